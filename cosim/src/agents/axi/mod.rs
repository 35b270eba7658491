//! AXI4 managers, subordinates and protocol checks for any port with 128-bit data.

mod access;
mod burst;
mod driver;
mod manager;
pub(super) mod port;
mod protocol;
mod reference;
mod subordinate;
mod traffic;

pub(crate) use access::{Access, Completion, Operation};
pub(crate) use burst::{
    BUS_BYTES, Burst, DECERR, EXOKAY, FIXED, INCR, OKAY, PAGE_BYTES, ReadBeat, SLVERR, WriteBeat,
    WriteResponse, byte_mask,
};
pub(crate) use driver::Driver;
pub(crate) use manager::Manager;
pub(crate) use port::Cycle;
pub(crate) use reference::Reference;
pub(crate) use subordinate::{Behaviour, Subordinate};
pub(crate) use traffic::Mix;
