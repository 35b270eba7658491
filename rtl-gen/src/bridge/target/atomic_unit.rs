//! Read, modify, write.

use crate::amba::axi4::DATA_BITS;
use crate::bridge::format::{
    ADDRESS, HEADER_BITS, OPERATION, Operation, RESULT_BITS, SIZE, flit_of,
};
use crate::rtl::{Module, Signal, Width, concat, mux, select};

const HALF: Width = RESULT_BITS / 2;

pub(super) fn atomic_unit() -> Module {
    let m = Module::new(
        "axi_atomic_unit",
        "Performs one atomic at a time, as a read and a write that take the same paths as any other.",
    )
    .latency("4 clocks from the old value to the write")
    .duty("Hold `header` and `operands` from `arrived` until `answered`.");
    let arrived = m.old_input("arrived", 1);
    let header = m.old_input("header", HEADER_BITS);
    let operands = m.old_input("operands", DATA_BITS);
    let grant = m
        .old_input("grant", 1)
        .doc("no other link's atomic is under way");
    let loaded = m.old_input("loaded", 1);
    let loaded_data = m.old_input("loaded_data", DATA_BITS);
    let loaded_status = m.old_input("loaded_status", 2);
    let written = m.old_input("written", 1);
    let answered = m.old_input("answered", 1);
    let drained = m
        .old_input("drained", 1)
        .doc("no earlier request waits for memory or for the link");
    m.unused(header);

    m.comment("Each step starts the next.");
    let busy = m.reg("busy", 1).reset(0);
    m.update(busy).when(arrived, 1).when(answered, 0);
    m.old_output("busy", busy);
    let asking = m.reg("asking", 1).reset(0);
    let request = m
        .reg("request", 1)
        .reset(0)
        .doc("Never high while waiting for the link, whose cable may be out");
    m.update(asking).when(arrived, 1).when(request & grant, 0);
    m.update(request).when(written, 0).when(asking & drained, 1);
    m.old_output("request", request);
    m.old_output("loads", m.delay("loads", asking & request & grant).reset(0));
    let comparing = m.delay("comparing", loaded).reset(0);
    let choosing = m.delay("choosing", comparing).reset(0);
    m.old_output("stores", m.delay("stores", choosing).reset(0));
    m.old_output("status", m.capture("status", loaded, loaded_status));

    let header = flit_of(header);
    let wide = m
        .wire("wide", header.field(SIZE).bit(0))
        .doc("64 bits, not 32");
    let word = header.field(ADDRESS).slice(2, 2);
    let words = loaded_data.chunks(HALF);
    let upper = select(word.above(1), &[words[1], words[3]]).gated(wide);
    let old = m.capture("old", loaded, concat([select(word, &words), upper]));
    m.old_output("result", old);

    let (value, changes) = modify(
        &m,
        header.field(OPERATION),
        wide,
        old,
        operands,
        [comparing, choosing],
    );
    m.old_output("value", value)
        .doc("a 32-bit value fills both halves");
    m.old_output("changes", changes);
    m
}

/// The value to write, and whether to write it, over two clocks.
fn modify(
    m: &Module,
    code: Signal,
    wide: Signal,
    old: Signal,
    operands: Signal,
    [first, second]: [Signal; 2],
) -> (Signal, Signal) {
    let (operand, expected) = (operands.low(RESULT_BITS), operands.above(RESULT_BITS));
    let is = |operation: Operation| code.eq(operation.declare(m));

    m.comment("Two bits choose among and, or, xor and the operand, so that each bit's function is one LUT.");
    let (and, or, xor) = (is(Operation::And), is(Operation::Or), is(Operation::Xor));
    let function = m.delay("function", concat([and | xor, or | xor]));
    let bitwise = select(
        function,
        &[operand, old & operand, old | operand, old ^ operand],
    );
    let adds = m.delay("adds", is(Operation::Add));
    let new = m.capture("new_value", first, mux(adds, old + operand, bitwise));
    let value = m.capture(
        "value",
        second,
        concat([new.low(HALF), mux(wide, new.above(HALF), new.low(HALF))]),
    );

    m.comment("Comparisons are made by halves. A signed one is the unsigned one, reversed if the signs differ.");
    let [low, high] = [("low", 0), ("high", HALF)].map(|(half, from)| {
        let [old, operand, expected] =
            [old, operand, expected].map(|value| value.slice(from, HALF));
        [
            ("below", operand.lt(old)),
            ("same", operand.eq(old)),
            ("matches", expected.eq(old)),
        ]
        .map(|(name, holds)| m.capture(&format!("{half}_{name}"), first, holds))
    });
    let below = m.wire("below", mux(wide & !high[1], high[0], low[0]));
    let same = m.wire("same", low[1] & (high[1] | !wide));
    let matches = m.wire("as_expected", low[2] & (high[2] | !wide));
    let (signed_min, signed_max) = (is(Operation::SignedMin), is(Operation::SignedMax));
    let signs_differ = mux(
        wide,
        old.msb() ^ operand.msb(),
        old.bit(HALF - 1) ^ operand.bit(HALF - 1),
    );
    let reversed = m.delay("reversed", (signed_min | signed_max) & signs_differ);
    let smaller = m.wire("smaller", below ^ reversed);
    let minimum = m.delay("minimum", signed_min | is(Operation::UnsignedMin));
    let maximum = m.delay("maximum", signed_max | is(Operation::UnsignedMax));
    let compares = m.delay("compares", is(Operation::CompareAndSwap));
    let stays = (minimum & !smaller) | (maximum & (smaller | same)) | (compares & !matches);
    (value, m.capture("changes", second, !stays))
}
