//! The scrambler's PRBS31, a word at a time.

use crate::link::format::FLIT_BITS;
use crate::link::format::prbs31::{SEED, TAPS};
use crate::rtl::{Block, Module, Signal, Width, concat, ports, zeros};
use num_bigint::BigUint;

/// A word of the key. A wide one is left as two terms, which fit into spare inputs of the LUTs that use them.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub first: Signal,
    /// For the later half of the word.
    pub second: Option<Signal>,
}

impl Key {
    pub fn added_to(self, word: Signal) -> Signal {
        let sum = word ^ self.first;
        self.second.map_or(sum, |it| sum ^ it.extend(sum.width()))
    }

    /// The same, with the later half's sum of two kept in LUTs of its own.
    pub fn added_by_steps(self, m: &Module, word: Signal) -> Signal {
        let sum = word ^ self.first;
        self.second.map_or(sum, |second| {
            let sum = m.wire("with_first_term", sum);
            let later = m.wire("later_half", sum.low(second.width()));
            later.attribute("keep", "true");
            concat([later ^ second, sum.above(second.width())])
        })
    }
}

/// The next `width` bits of the key. `rewind` takes it back to its start, and `advance` uses them up.
pub(super) fn key(m: &Module, width: Width, rewind: Signal, advance: Signal) -> Key {
    let stream = m.instance("key", key_stream(width));
    m.assign(stream.rewind, rewind);
    m.assign(stream.advance, advance);
    Key {
        first: stream.key,
        second: stream.rest,
    }
}

ports! {
    struct KeyStream(width: Width) {
        /// Go back to the start
        input rewind = 1,
        /// Go on to the next word
        input advance = 1,
        /// The current word
        output key = width,
        /// What is yet to be added to the low half of a wide one
        output rest: Option<Signal> = (width > FLIT_BITS).then(|| zeros(width / 2)),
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
    let (mut known, mut far_taps, mut near_taps) = (state, state, zeros(state.width()));
    let mut step = 0;
    for goal in [width, width + state.width()] {
        while known.width() < goal {
            let [far, near] = TAPS.map(|tap| tap << (known.width() / TAPS[0]).ilog2());
            let bits = near.min(goal - known.width());
            let [at_far, at_near] = [far, near].map(|tap| known.slice(tap - bits, bits));
            (far_taps, near_taps) = (concat([at_far, far_taps]), concat([at_near, near_taps]));
            known = concat([m.wire(&format!("fresh{step}"), at_far ^ at_near), known]);
            step += 1;
        }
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
            m.unused(known);
            m.assign(io.key, earliest(far_taps));
            m.assign(rest, earliest(near_taps).low(rest.width()));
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
