//! Words that are folded into four parts, so that a flit fits the width of one block RAM.

use super::fifo::Pointer;
use super::{Choice, RamWrite, block_ram};
use crate::rtl::{Block, Module, Signal, Stream, Width, bits_for, concat, ones, ports};

/// The parts of a word, and so the clocks from one write to the next.
pub(crate) const FOLDS: u32 = 4;
/// Clocks from a write until its word can be read.
pub(crate) const WRITE_LAG: u32 = FOLDS + 3;

const HOW_IT_WORKS: &str = "\
A RAM for words that come seldom, in a block RAM of a quarter of their width. A reset does not clear it.

It has no commands. It goes round the four parts for ever, writing those of the last word that it was given, and \
fetching those at `read_address`. Fetching is one part behind writing, so the two never meet.";

ports! {
    struct FoldedRam(width: Width, depth: u32) {
        input write as "": RamWrite = RamWrite::shape(width, depth),
        /// Where to read
        input read_address = bits_for(depth - 1),
        /// The word that is there, once both have stood for long enough
        output read_data = width,
    }
}

pub(crate) fn folded_ram(width: Width, depth: u32) -> Block<FoldedRam> {
    let m = Module::new(format!("folded_ram_{depth}x{width}"), HOW_IT_WORKS)
        .latency(format!(
            "{} clocks from `read_address` to `read_data`, and {WRITE_LAG} from a write. A change shows after 2 at the soonest",
            FOLDS + 1
        ))
        .duty(format!("Write at most once in {FOLDS} clocks."));
    let io = m.ports(FoldedRam::shape(width, depth));
    let part_bits = width.div_ceil(FOLDS);
    let ram = m.instance("ram", block_ram(part_bits, FOLDS * depth));
    let coming = m.reg("coming", FOLDS.ilog2()).reset(0);
    m.next(coming, coming + 1);
    let writing = m.delay("writing", coming).reset(3);
    let reading = m.delay("reading", writing).reset(2);
    let fetched = m.delay("fetched", reading).reset(1);

    let word = m.capture("word", io.write.enable, io.write.data);
    let place = m.capture("place", io.write.enable, io.write.address);
    let parts = word.extend(FOLDS * part_bits).chunks(part_bits);
    let write = RamWrite {
        enable: ones(1),
        address: concat([writing, place.reset(0)]),
        data: Choice::registered(&m, "turn", coming).among(&m, "part", |n| parts[n]),
    };
    m.join(write, ram.write);
    require_rests(&m, io.write.enable);

    m.assign(ram.read, 1);
    m.assign(ram.read_address, concat([reading, io.read_address]));
    let part = |n: u32| {
        let bits = ram.read_data.low(part_bits.min(width - n * part_bits));
        m.capture(&format!("part{n}"), fetched.eq(n), bits)
    };
    m.assign(io.read_data, concat((0..FOLDS).map(part)));
    m.with(io)
}

pub(super) fn require_rests(m: &Module, writes: Signal) {
    m.in_proofs(|| {
        let earlier = m.reg("earlier_writes", FOLDS - 1).reset(0);
        m.next(earlier, concat([writes, earlier.low(FOLDS - 2)]));
        m.require("rests", writes.implies(earlier.eq(0)));
    });
}

/// High while a register that is loaded now may allow a write in the next clock.
pub(crate) fn has_rested(m: &Module, name: &str, writes: Signal) -> Signal {
    let recent = m.reg(name, FOLDS - 2).reset(0);
    m.next(recent, concat([writes, recent.low(FOLDS - 3)]));
    !writes & !recent.any()
}

/// Streams a folded RAM out, at a word in [`WRITE_LAG`] clocks, while `stored` says that `pointer` is at a word that
/// was written before this clock. Returns the pulse with which that word leaves the RAM.
pub(crate) fn unfold(
    m: &Module,
    ram: FoldedRam,
    pointer: Pointer,
    stored: Signal,
    output: Stream,
) -> Signal {
    let age = m.reg("age", WRITE_LAG - 1).reset(0);
    age.doc("A bit for each clock in which the RAM has been fetching the oldest word");
    let valid = m.reg("valid", 1).reset(0);
    let takes = m.wire("takes", age.msb() & (!valid | output.ready));
    m.update(age)
        .when(!stored | takes, 0)
        .otherwise(concat([ones(1), age.low(age.width() - 1)]));
    m.update(valid).when(takes, 1).when(output.ready, 0);
    pointer.step(m, takes);
    m.assign(ram.read_address, pointer.place(ram.read_address.width()));
    m.assign(
        output.data,
        m.capture("data", takes, ram.read_data).reset(0),
    );
    m.assign(output.valid, valid);
    takes
}
