//! The way from `s_axi` to the links and back.
//!
//! A router sends each burst to its link and writes a ticket. Tickets wait in order, and the oldest says
//! which link's data or response is next, so no table of IDs is needed.
//!
//! A link is shared with its movers, so it gets only a burst that it can finish whatever the other links do: the data
//! of all earlier writes to other links has gone, and its siding has room for the answer.

mod device_order;
mod reads;
mod router;
mod siding;
mod writes;

pub(super) use reads::reads;
pub(super) use writes::writes;

use crate::link::DataPath;
use crate::rtl::{Width, bits_for};

/// The reads, and the writes, that can be outstanding. A wider link carries each sooner, so more fit in a round trip.
fn most_tickets(path: DataPath) -> u32 {
    64 * path.flits
}

/// Counts them, and the few that are on their way to the queue.
pub(super) fn count_bits(path: DataPath) -> Width {
    bits_for(2 * most_tickets(path) - 1)
}
