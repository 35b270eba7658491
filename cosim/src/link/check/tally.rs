//! What the model counted: the RTL's counters, and functional coverage.

use super::WireChecker;
use crate::bench::Coverage;
use crate::link::model::header::{Header, Kind};
use crate::link::model::row::MAX_ROW_FLITS;
use crate::link::model::{MAX_LANES, MAX_VCS};

/// The model's value for each of an end's counters, since its last reset.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub tx_flits: u64,
    pub tx_packets: u64,
    pub rx_flits: u64,
    pub rx_packets: u64,
    pub crc_errors: u64,
    /// What the error monitor counts.
    pub line_errors: u64,
    pub replays: u64,
    pub retrains: u64,
    pub restarts: u64,
    pub oversize: u64,
    pub lane_errors: [u64; MAX_LANES],
    /// The CRC errors among them.
    pub traced_errors: [u64; MAX_LANES],
    /// Clocks in which a packet surely waited for credits.
    pub credit_stalls: [u64; MAX_VCS],
}

#[derive(Default)]
pub(crate) struct Tally {
    pub counts: Counts,
    /// By how much the RTL may rightly differ, mostly through events just as the link went down.
    pub fewer: Counts,
    pub more: Counts,
    /// It outlasts resets.
    pub coverage: Coverage,
    /// On a wide link, for each direction and each offset of a header, a mask of the lengths that it has had.
    pub placements: [[u32; MAX_ROW_FLITS]; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Sent,
    Received,
}

impl WireChecker {
    pub(super) fn cover_placement(&mut self, direction: Direction, header: &Header, offset: usize) {
        let packing = self.params.packing;
        if !packing.is_wide() || header.kind != Kind::Packet {
            return;
        }
        let (lengths, length) = (
            &mut self.tally.placements[direction as usize][offset],
            header.length,
        );
        // Only the first of each is named, as that costs more than checking the packet.
        if *lengths >> length & 1 == 0 {
            *lengths |= 1 << length;
            let (flits, way) = (packing.row_flits, ["sent", "received"][direction as usize]);
            let point = format_args!("rows_of_{flits}/{way}/offset/{offset}/payload/{length}");
            self.tally.coverage.hit(point);
        }
    }
}
