//! The scrambler's PRBS31, a word at a time.

use crate::link::format::FLIT_BITS;
use crate::link::format::prbs31::{SEED, TAPS};
use crate::rtl::{Block, Module, Signal, Width, concat, ports};
use num_bigint::BigUint;

/// The next `width` bits of the key. `rewind` takes it back to its start, and `advance` uses them up.
pub(super) fn key(m: &Module, width: Width, rewind: Signal, advance: Signal) -> Signal {
    let stream = m.instance("key", key_stream(width));
    m.assign(stream.rewind, rewind);
    m.assign(stream.advance, advance);
    stream.key
}

ports! {
    struct KeyStream(width: Width) {
        /// Go back to the start
        input rewind = 1,
        /// Go on to the next word
        input advance = 1,
        /// The current word
        output key = width,
    }
}

fn key_stream(width: Width) -> Block<KeyStream> {
    let m = Module::new(
        "key_stream",
        "The scrambler's key: PRBS31, with the earliest bit on top.",
    )
    .latency("1 clock from `rewind` or `advance` to `key`")
    .duty("Raise `rewind` before the first use.");
    let io = m.ports(KeyStream::shape(width));
    // Half of a wide word follows from the other half, in the LUTs that scramble it.
    let kept = if width > FLIT_BITS { width / 2 } else { width };
    let state = m.reg("state", kept.max(32));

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
            io.rewind,
            m.constant("SEED", state.width(), &first_bits(state.width())),
        )
        .when(io.advance, known.low(state.width()));
    m.assign(io.key, known.above(known.width() - width));
    m.with(io)
}

fn first_bits(count: u32) -> BigUint {
    (0..count).fold(BigUint::ZERO, |earlier, n| {
        let [far, near] = TAPS.map(|tap| earlier.bit(u64::from(tap - 1)));
        let bit = if n < TAPS[0] {
            SEED >> n & 1 == 1
        } else {
            far ^ near
        };
        (earlier << 1u8) + u8::from(bit)
    })
}
