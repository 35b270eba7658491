//! What drives and watches a design's ports: AXI4-Stream, AXI4-Lite, AXI4 and memories.
//!
//! The scenarios use these, and [`design::Bench`](crate::design::Bench) attaches them to your own
//! design. Each checks its bus's rules on both sides of the port.

mod axi;
mod channel;
mod lite;
mod memory;
mod pace;
mod payload;
mod solo;
mod stream;

use std::any::Any;

use anyhow::Result;
pub use axi::*;
pub(crate) use channel::{Channel, Handshake};
pub(crate) use lite::{AxiLite, Managed, Request, alone as lite_port};
pub use memory::Memory;
pub(crate) use memory::Storage;
pub use pace::{Pace, Paces};

pub(crate) use solo::Solo;
pub(crate) use stream::StreamBeat;
pub use stream::{Sink, Source};

use crate::sim::Model;

/// Something that acts on a model's ports at every edge of one clock, except during a reset.
pub trait Agent: Any {
    /// Sets inputs for the coming edge.
    fn drive(&mut self, model: &mut Model);

    /// Sees the ports as the edge will, once every agent has driven them.
    fn observe(&mut self, model: &Model) -> Result<()>;

    /// Abandons all that is under way, because the design is about to be reset.
    fn reset(&mut self, _model: &mut Model) {}
}

impl<A: Agent, B: Agent> Agent for (A, B) {
    #[inline]
    fn drive(&mut self, model: &mut Model) {
        self.0.drive(model);
        self.1.drive(model);
    }

    #[inline]
    fn observe(&mut self, model: &Model) -> Result<()> {
        self.0.observe(model)?;
        self.1.observe(model)
    }

    fn reset(&mut self, model: &mut Model) {
        self.0.reset(model);
        self.1.reset(model);
    }
}

impl<A: Agent> Agent for Vec<A> {
    fn drive(&mut self, model: &mut Model) {
        self.iter_mut().for_each(|agent| agent.drive(model));
    }

    fn observe(&mut self, model: &Model) -> Result<()> {
        self.iter_mut().try_for_each(|agent| agent.observe(model))
    }

    fn reset(&mut self, model: &mut Model) {
        self.iter_mut().for_each(|agent| agent.reset(model));
    }
}
