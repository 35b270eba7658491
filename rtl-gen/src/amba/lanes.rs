//! Arithmetic on byte lanes, in whole words so that it simulates fast.

use super::axi4::LANES;
use crate::rtl::{Signal, Width, all, concat, lit, mux, ones};

pub(crate) const LANE_BITS: Width = LANES.ilog2();

/// For each bit of a lane's number, the lanes that have it set.
const LANES_WITH_BIT: [u32; LANE_BITS as usize] = [0xAAAA, 0xCCCC, 0xF0F0, 0xFF00];

/// The address bits that select a byte within a beat of this AxSIZE.
pub(crate) fn within_beat(size: Signal) -> Signal {
    within(size, LANE_BITS)
}

/// The same among the low `bits` of an address, for a bus of another width.
pub(crate) fn within(size: Signal, bits: Width) -> Signal {
    !(ones(bits) << size)
}

/// `size`, or `limit` if that is less.
pub(crate) fn size_at_most(size: Signal, limit: Width) -> Signal {
    mux(size.gt(limit), limit, size)
}

/// The lanes of the aligned beat that holds lane `offset`.
pub(crate) fn beat_lanes(offset: Signal, within_beat: Signal) -> Signal {
    all((0..).zip(LANES_WITH_BIT).map(|(bit, set)| {
        let agreeing = mux(offset.bit(bit), lit(LANES, set), !lit(LANES, set));
        mux(within_beat.bit(bit), ones(LANES), agreeing)
    }))
}

/// The number of the only lane that is set.
pub(crate) fn lane_number(one_hot: Signal) -> Signal {
    concat(LANES_WITH_BIT.map(|set| (one_hot & set).any()))
}

/// `data` with the bytes that are not enabled set to zero, so that no unknown value reaches the link's CRC.
pub(crate) fn enabled_bytes(data: Signal, enables: Signal) -> Signal {
    concat(
        data.chunks(8)
            .into_iter()
            .zip(enables.bits())
            .map(|(byte, enable)| byte.gated(enable)),
    )
}
