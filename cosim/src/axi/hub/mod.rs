//! The hub's reference model, test bench and scenarios, written from `docs/hub.md` alone.

mod model;
mod registers;
pub(super) mod scenarios;
mod testbench;
