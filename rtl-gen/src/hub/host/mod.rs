//! The way from `s_axi` to the links and back.
//!
//! A router sends each burst to its link and writes a ticket. Tickets wait in order, and the oldest says
//! which link's data or response is next, so no table of IDs is needed.

mod reads;
mod router;
mod writes;

pub(super) use reads::reads;
pub(super) use writes::writes;

/// The reads, and the writes, that can be outstanding.
const TICKETS: u32 = 64;
