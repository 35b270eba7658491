//! A link's streams, as the layers above it see them: whole beats, and a header before or beside them.

use super::format::{FLIT_BITS, FOLLOWING, TAGS, flit_of};
use crate::amba::guard::GuardedBus;
use crate::amba::lanes::lane_bits;
use crate::blocks::queue::SHALLOW;
use crate::link::format::{MAX_PACKET_FLITS, beside};
use crate::link::{DataPath, Flits};
use crate::rtl::{Module, Signal, Width, zeros};

impl DataPath {
    /// The byte lanes of the AXI4 bus inside, whose beat is the stream's.
    pub(crate) fn byte_lanes(self) -> Width {
        self.bits() / 8
    }

    /// The address bits that select one of them.
    pub(crate) fn byte_lane_bits(self) -> Width {
        lane_bits(self.bits())
    }

    /// The whole beats that fit in one packet.
    pub(crate) fn whole_beats(self) -> u32 {
        (MAX_PACKET_FLITS - 1) / self.flits
    }

    /// The depth of a table of requests that are under way. A compact link keeps it out of block RAM.
    pub(super) fn requests_tracked(self) -> u32 {
        if self.is_compact { SHALLOW } else { TAGS }
    }

    /// A narrow link spends a clock on each header, in which a guard can take an address. A wide one has none to spare.
    pub(crate) fn guarded_bus(self) -> GuardedBus {
        GuardedBus {
            data_bits: self.bits(),
            gapless: self.is_wide(),
        }
    }

    /// The shape of a beat that needs wires of its own, because a header does not take turns with it.
    pub(super) fn beat_beside_header(self) -> Option<Signal> {
        self.is_wide().then(|| zeros(self.bits()))
    }
}

/// The flit with the header of a packet whose first beat `link` offers. On a wide link its [`FOLLOWING`] counts beats.
pub(super) fn arriving_header(m: &Module, link: Flits) -> Signal {
    let Some((user, keep)) = link.user.zip(link.keep) else {
        return link.data;
    };
    m.unused(user);
    m.unused(keep);
    let flits_in_beat = link.data.width() / FLIT_BITS;
    let (flits, in_beat) = (user.field(beside::LENGTH), flits_in_beat.ilog2());
    let whole = flits.above(in_beat).extend(FOLLOWING.width);
    let beats = m.wire("arriving_beats", whole.plus(flits.low(in_beat).any()));
    flit_of(user.field(beside::USER)).with(FOLLOWING, beats)
}

/// Drives what a wide stream has beside its data: `header`, and a whole beat of payload or none.
pub(crate) fn send_beside(m: &Module, out: Flits, header: Signal, has_payload: Signal) {
    m.join(Some(header), out.user);
    m.join(
        out.keep.map(|keep| has_payload.repeat(keep.width())),
        out.keep,
    );
}
