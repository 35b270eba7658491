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
mod walker;

pub(super) use cutter::cutter;
pub(super) use dispatcher::dispatcher;
pub(super) use engine::engine;
pub(super) use mover::{Way, mover};

use crate::amba::axi4::{ADDRESS_BITS, LANES, PAGE_BITS};
use crate::rtl::{Module, Signal, Width, old_bundle};

const LENGTH_BITS: Width = 32;
const PIECE_LENGTH_BITS: Width = PAGE_BITS + 1;
/// The address bits within a beat, and the next ones, within the longest burst.
const BEAT_BITS: Width = LANES.ilog2();
const BURST_BITS: Width = 4;

old_bundle! {
    /// A copy of at least one byte, with its far address and gang looked up.
    struct Job { local: Forward, far: Forward, bytes: Forward, gang: Forward }
}

pub(super) fn job_shape(links: Width) -> Job<Width> {
    Job {
        local: ADDRESS_BITS,
        far: ADDRESS_BITS,
        bytes: LENGTH_BITS,
        gang: links,
    }
}

old_bundle! {
    /// How movers end, with a bit for each. The errors count while `done` pulses.
    struct Outcome { done: Forward, local_error: Forward, remote_error: Forward }
}

fn outcome_shape(movers: Width) -> Outcome<Width> {
    Outcome {
        done: movers,
        local_error: movers,
        remote_error: movers,
    }
}

/// The offset of the last byte of a piece that starts at `offset`.
fn last_byte(m: &Module, name: &str, offset: Signal, bytes: Signal) -> Signal {
    let last = m.wire(name, bytes.plus(offset) - 1);
    m.unused(last);
    last
}
