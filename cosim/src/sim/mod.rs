//! Verilated models: building, loading and stepping them.

mod bridge;
mod compile;
mod design;
mod instance;
mod memo;
mod model;
pub(crate) mod netlist;
mod spec;
#[cfg(test)]
mod tests;
mod twins;

pub(crate) use bridge::new_plain_loop;
pub(crate) use compile::{Sources, digest};
pub(crate) use design::{Design, Probes, sources};
pub(crate) use instance::Contents;
pub(crate) use model::Start;
pub use model::{Clocks, LinkPorts, Model, Port};
pub use spec::{Spec, Top};

/// How long every top module needs its reset.
pub(crate) const RESET_CLOCKS: u64 = 16;

/// The names that a reset input may have, and the level at which each is active.
pub(crate) const RESET_PINS: [(&str, bool); 2] = [("rst", true), ("rst_n", false)];

/// The same for the reset that comes with `user_clk`.
pub(crate) const USER_RESET_PINS: [(&str, bool); 2] = [("user_rst", true), ("user_rst_n", false)];
