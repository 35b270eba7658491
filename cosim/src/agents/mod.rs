//! What drives and watches a model's user ports: streams, AXI4-Lite, AXI4 and memories.
//!
//! At each clock: `drive` every agent, settle the model, `observe` with every agent, and tick.

mod axi;
mod lite;
mod memory;
mod pace;
mod stream;

pub(crate) use axi::*;
pub(crate) use lite::{AxiLite, awkward as lite_port};
pub(crate) use memory::Memory;
pub(crate) use pace::{Pace, Paces};
pub(crate) use stream::{Beat, Sink, Source};
