//! On a wide link, a request can have more beats than a packet. It then travels in *segments*.

mod cutter;
mod joiner;

pub(super) use cutter::segment_cutter;
pub(super) use joiner::{WholeRequests, segment_joiner};

use super::proof;
use crate::link::DataPath;
use crate::proof::Proof;

pub(super) fn proofs() -> [Proof; 2] {
    let path = DataPath::of_flits(4);
    [
        proof("axi_segment_cutter", move || segment_cutter(path)),
        proof("axi_segment_joiner", move || segment_joiner(path)),
    ]
}
