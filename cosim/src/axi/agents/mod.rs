//! AXI4 managers, subordinates and protocol checks for any port with 128-bit data.
//!
//! At each clock: `drive` every agent, settle the model, `observe` with every agent, and tick.

mod access;
mod burst;
mod driver;
mod manager;
mod memory;
mod pace;
mod port;
mod protocol;
mod reference;
mod spare_vcs;
mod stream;
mod subordinate;
mod traffic;

pub(crate) use access::{Access, Completion, Operation};
pub(crate) use burst::{
    BUS_BYTES, Burst, DECERR, EXOKAY, FIXED, INCR, OKAY, PAGE_BYTES, ReadBeat, SLVERR, WriteBeat,
    WriteResponse, byte_mask,
};
pub(crate) use driver::Driver;
pub(crate) use manager::Manager;
pub(crate) use memory::Memory;
pub(crate) use pace::{Pace, Paces};
pub(crate) use port::Cycle;
pub(crate) use reference::Reference;
pub(crate) use spare_vcs::Streams;
pub(crate) use stream::{Beat, Sink, Source};
pub(crate) use subordinate::{Behaviour, Subordinate};
pub(crate) use traffic::Mix;
