//! Copy engines.
//!
//! An engine is only registers and state. The work is done by movers, one for each link and direction,
//! which all get the whole job and each pick out the pages of their own link. So a copy fills a gang with
//! no crossbar in the data path.

mod aligner;
mod cutter;
mod dispatcher;
mod engine;
mod mover;
mod page;
mod pieces;
mod turns;
mod walker;

pub(super) use cutter::cutter;
pub(crate) use dispatcher::Extent;
pub(super) use dispatcher::{Movers, dispatcher};
pub(crate) use engine::{EngineControl, engine};
pub(crate) use mover::{MoverControl, Way, mover};

use crate::amba::axi4::{ADDRESS_BITS, PAGE_BITS};
use crate::rtl::{Module, Signal, Width, bundle};

const LENGTH_BITS: Width = 32;
const PIECE_LENGTH_BITS: Width = PAGE_BITS + 1;
/// The address bits that select a beat within the longest burst.
const BURST_BITS: Width = 4;

bundle! {
    /// A copy that has been looked up in the address map.
    struct Job(links: Width) {
        /// The copy's address in local memory
        local = ADDRESS_BITS,
        /// Its address in far memory
        far = ADDRESS_BITS,
        /// Its length, at least 1
        bytes = LENGTH_BITS,
        /// The links that share it
        gang = links,
    }
}

bundle! {
    /// How movers end, with a bit for each.
    struct Outcome(movers: Width) {
        /// A pulse: the mover's share of its copy has ended
        done = movers,
        /// With `done`: local memory answered with an error
        local_error = movers,
        /// With `done`: the link answered with an error
        remote_error = movers,
    }
}

/// Whether `bytes` bytes from `address`, at least one, all have addresses of `bits` bits.
pub(crate) fn fits(m: &Module, name: &str, address: Signal, bytes: Signal, bits: Width) -> Signal {
    let last = m.wire(name, address.extend(ADDRESS_BITS + 1).plus(bytes) - 1);
    m.unused(last);
    last.above(bits).eq(0)
}

/// The offset of the last byte of a piece that starts at `offset`.
fn last_byte(m: &Module, name: &str, offset: Signal, bytes: Signal) -> Signal {
    let last = m.wire(name, bytes.plus(offset) - 1);
    m.unused(last);
    last
}
