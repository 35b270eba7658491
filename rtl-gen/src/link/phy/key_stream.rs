//! The scrambler's PRBS31, a word at a time.

use crate::link::format::FLIT_BITS;
use crate::link::format::prbs31::{SEED, TAPS};
use crate::rtl::{Block, Module, Signal, Width, concat, ports, zeros};
use num_bigint::BigUint;

/// Adds the next bits of the key to `word`. `rewind` takes the key back to its start, and `advance` uses them up.
pub(super) fn with_key(m: &Module, word: Signal, rewind: Signal, advance: Signal) -> Signal {
    let stream = m.instance("key", key_stream(word.width()));
    m.assign(stream.rewind, rewind);
    m.assign(stream.advance, advance);
    stream
        .rest
        .into_iter()
        .fold(word ^ stream.key, |sum, rest| sum ^ rest)
}

ports! {
    struct KeyStream(width: Width) {
        /// Go back to the start
        input rewind = 1,
        /// Go on to the next word
        input advance = 1,
        /// The current word
        output key = width,
        /// With a wide word, that is the XOR of `key` and this. Added one by one, they fit into spare LUT inputs
        output rest: Option<Signal> = (width > FLIT_BITS).then(|| zeros(width)),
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
    let (mut known, mut far_taps, mut near_taps) = (state, state, zeros(state.width()));
    for (step, done) in (0..width).step_by(near as usize).enumerate() {
        let bits = near.min(width - done);
        let [at_far, at_near] = [far, near].map(|tap| known.slice(tap - bits, bits));
        (far_taps, near_taps) = (concat([at_far, far_taps]), concat([at_near, near_taps]));
        known = concat([m.wire(&format!("fresh{step}"), at_far ^ at_near), known]);
    }
    m.update(state)
        .when(
            io.rewind,
            m.constant("SEED", state.width(), &first_bits(state.width())),
        )
        .when(io.advance, known.low(state.width()));
    let earliest = |bits: Signal| bits.above(known.width() - width);
    match io.rest {
        Some(rest) => {
            m.assign(io.key, earliest(far_taps));
            m.assign(rest, earliest(near_taps));
        }
        None => m.assign(io.key, earliest(known)),
    }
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
