//! An atomic's new value, 32 bits at a time.
//!
//! Four passes follow each other through one short pipeline. Each takes a half of the old value, low and then high. The
//! first two meet the value to compare with, and the others the operand. With 32 bits, all take the low halves.

use super::atomic_unit::{AtomicLoad, HeldAtomic};
use crate::blocks::Choice;
use crate::bridge::format::{
    ADDRESS, FLIT_BITS, OPERATION, RESULT_BITS, SIZE, of_header, operation,
};
use crate::link::DataPath;
use crate::rtl::{Module, Named, Signal, Width, concat, mux, select};

const HALF: Width = RESULT_BITS / 2;

pub(super) struct Outcome {
    /// A pulse. The rest then stands until the next atomic.
    pub is_ready: Signal,
    pub old: Signal,
    pub new: Signal,
    /// Memory does not stay as it is.
    pub changes: Signal,
}

/// The halves of one pass.
#[derive(Clone, Copy)]
struct Pass {
    old: Signal,
    other: Signal,
    code: Signal,
    /// 64 bits, not 32.
    wide: Signal,
    /// Bit n: the halves are, or would be, those of pass n.
    number: Signal,
}

pub(super) fn work_out(m: &Module, path: DataPath, held: HeldAtomic, load: AtomicLoad) -> Outcome {
    m.comment("The halves of each pass");
    let steps = m.reg("steps", 7).reset(0);
    m.next(steps, concat([load.valid, steps.low(6)]));
    let wide = m.delay("wide", of_header(held.header, SIZE).bit(0));
    let is_high = wide & (steps.bit(0) | steps.bit(2));
    let address = of_header(held.header, ADDRESS).slice(2, path.byte_lane_bits() - 2);
    let word = Choice::registered(m, "word", address.low(2) | is_high.extend(2));
    let words = select(address.above(2), &load.data.chunks(FLIT_BITS)).chunks(HALF);
    let is_expected = load.valid | steps.bit(0);
    let part = Choice::registered(m, "part", concat([is_high, is_expected]));
    let old = word.among(m, "old_word", |index| words[index]);
    let other = part.among(m, "other_word", |index| held.operands.chunks(HALF)[index]);
    let is_busy = m.delay("takes_halves", load.valid | steps.low(3).any());
    let pass = Pass {
        old: m.capture("old", is_busy, old),
        other: m.capture("other", is_busy, other),
        code: of_header(held.header, OPERATION),
        wide,
        number: steps.above(1),
    };

    let low = m.capture("old_low", pass.number.bit(0), pass.old);
    let high = m.reg("old_high", HALF);
    m.update(high)
        .when(!wide, 0)
        .when(pass.number.bit(1), pass.old);
    Outcome {
        is_ready: steps.msb(),
        old: concat([low, high]),
        new: pass.new_value(m),
        changes: pass.changes_memory(m),
    }
}

impl Pass {
    fn is(self, operation: Named) -> Signal {
        self.code.eq(operation)
    }

    fn new_value(self, m: &Module) -> Signal {
        m.comment("Every result is a sum: of a function of both halves, which is one LUT a bit, and for an add of the old one.");
        let Self { old, other, .. } = self;
        let [and, or, xor] =
            [operation::AND, operation::OR, operation::XOR].map(|code| self.is(code));
        let function = m.delay("function", concat([and | xor, or | xor]));
        let bitwise = select(function, &[other, old & other, old | other, old ^ other]);
        let addend = m.reg("addend", HALF);
        m.update(addend)
            .when(m.delay("is_no_add", !self.is(operation::ADD)), 0)
            .otherwise(old);
        let carry = m.reg("carry", 1);
        let sum = concat([carry, m.delay("bitwise", bitwise)]).extend(HALF + 2)
            + concat([carry, addend]).extend(HALF + 2);
        let sum = m.wire("sum", sum);
        m.unused(sum);
        m.next(carry, sum.msb() & self.wide & self.number.bit(3));
        let half = |name, pass: u32| m.capture(name, self.number.bit(pass + 1), sum.slice(1, HALF));
        concat([half("new_low", 2), half("new_high", 3)])
    }

    fn changes_memory(self, m: &Module) -> Signal {
        m.comment("A signed comparison is the unsigned one, reversed if the signs differ.");
        let Self { old, other, .. } = self;
        let [high_below, high_same] =
            [("below", other.lt(old)), ("same", other.eq(old))].map(|(name, it)| m.delay(name, it));
        let (low_below, low_same) = (
            m.delay("low_below", high_below),
            m.delay("low_same", high_same),
        );
        let same = m.wire("both_same", low_same & high_same);
        let matches = m.capture("as_expected", self.number.bit(2), same);

        let (signed_min, signed_max) = (
            self.is(operation::SIGNED_MIN),
            self.is(operation::SIGNED_MAX),
        );
        let signs_differ = old.msb() ^ other.msb();
        let reversed = m.delay("reversed", (signed_min | signed_max) & signs_differ);
        let smaller = m.wire("smaller", mux(high_same, low_below, high_below) ^ reversed);
        let minimum = m.delay("minimum", signed_min | self.is(operation::UNSIGNED_MIN));
        let maximum = m.delay("maximum", signed_max | self.is(operation::UNSIGNED_MAX));
        let compares = m.delay("compares", self.is(operation::COMPARE_AND_SWAP));
        let stays = (minimum & !smaller) | (maximum & (smaller | same)) | (compares & !matches);
        m.capture("changes", self.number.bit(4), !stays)
    }
}
