//! Verilated models: building, loading and stepping them.

mod bridge;
mod compile;
mod design;
mod instance;
mod memo;
mod model;
mod spec;
#[cfg(test)]
mod tests;

pub(crate) use compile::{Sources, digest};
pub(crate) use design::{Design, Probes, sources};
pub(crate) use model::Start;
pub use model::{Clocks, LinkPorts, Model, Port};
pub use spec::{Spec, Top};

/// How long every top module needs its reset.
pub(crate) const RESET_CLOCKS: u64 = 16;
