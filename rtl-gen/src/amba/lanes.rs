//! Arithmetic on byte lanes, in whole words so that it simulates fast.

use crate::rtl::{Signal, Width, all, concat, lit, mux, ones};

/// The address bits that select a byte lane of a bus.
pub(crate) fn lane_bits(data_bits: Width) -> Width {
    (data_bits / 8).ilog2()
}

/// For each bit of a lane's number, those of `lanes` lanes that have it set.
fn lanes_with_each_bit(lanes: Width) -> impl Iterator<Item = u64> {
    let with_bit = move |bit| {
        (0..lanes)
            .map(|lane| u64::from(lane >> bit & 1) << lane)
            .sum()
    };
    (0..lanes.ilog2()).map(with_bit)
}

/// Those of the low `bits` of an address that select a byte within a beat of this AxSIZE.
pub(crate) fn within(size: Signal, bits: Width) -> Signal {
    !(ones(bits) << size)
}

/// `size`, or `limit` if that is less.
pub(crate) fn size_at_most(size: Signal, limit: Width) -> Signal {
    mux(size.gt(limit), limit, size)
}

/// The lanes of the aligned beat that holds lane `offset`.
pub(crate) fn beat_lanes(offset: Signal, within_beat: Signal) -> Signal {
    let lanes = 1 << offset.width();
    all((0..).zip(lanes_with_each_bit(lanes)).map(|(bit, set)| {
        let agreeing = mux(offset.bit(bit), lit(lanes, set), !lit(lanes, set));
        mux(within_beat.bit(bit), ones(lanes), agreeing)
    }))
}

/// The number of the only lane that is set.
pub(crate) fn lane_number(one_hot: Signal) -> Signal {
    concat(lanes_with_each_bit(one_hot.width()).map(|set| (one_hot & set).any()))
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
