//! The scrambler's PRBS31, a word at a time.

use crate::link::format::prbs31::{SEED, TAPS};
use crate::rtl::{Module, Width, concat};

pub(super) fn key_stream(width: Width) -> Module {
    let m = Module::new(
        "key_stream",
        "The scrambler's key: PRBS31, with the earliest bit on top.",
    )
    .latency("1 clock from `rewind` or `advance` to `key`")
    .duty("Raise `rewind` before the first use.");
    let rewind = m.old_input("rewind", 1);
    let advance = m.old_input("advance", 1);
    let state = m.reg("state", width.max(32));

    // Squaring the polynomial doubles both taps, so the more bits are known, the more follow at once.
    let [far, near] = TAPS.map(|tap| tap << (state.width() / TAPS[0]).ilog2());
    let mut known = state;
    for (step, done) in (0..width).step_by(near as usize).enumerate() {
        let bits = near.min(width - done);
        let fresh = known.slice(far - bits, bits) ^ known.slice(near - bits, bits);
        known = concat([m.wire(&format!("fresh{step}"), fresh), known]);
    }
    m.update(state)
        .when(
            rewind,
            m.constant("SEED", state.width(), first_bits(state.width())),
        )
        .when(advance, known.low(state.width()));
    m.old_output("key", state.above(state.width() - width));
    m
}

fn first_bits(count: u32) -> u128 {
    (0..count).fold(0, |earlier: u128, n| {
        let bit = if n < TAPS[0] {
            u128::from(SEED >> n)
        } else {
            earlier >> (TAPS[0] - 1) ^ earlier >> (TAPS[1] - 1)
        };
        earlier << 1 | bit & 1
    })
}
