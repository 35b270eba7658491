//! Moves a piece's bytes from the lanes of its source to those of its destination.

use super::{BEAT_BITS, BURST_BITS, PIECE_LENGTH_BITS, last_byte};
use crate::amba::axi4::{DATA_BITS, LANES};
use crate::rtl::{Module, OldStream, concat, mux, old_bundle, ones, zeros};

old_bundle! {
    /// A piece: where it starts in its first source beat, and in its first 256-byte block of the destination.
    struct Placing { source: Forward, target: Forward, bytes: Forward, valid: Forward, ready: Backward }
}

old_bundle! {
    /// A beat to write. The `last` one ends a burst.
    struct Beat { data: Forward, strobes: Forward, last: Forward, valid: Forward, ready: Backward }
}

pub(super) fn aligner() -> Module {
    let m = Module::new(
        "hub_copy_aligner",
        "Turns the beats that hold a piece's source into those to write.",
    )
    .latency("1 clock; a piece takes at most 2 clocks more than it has beats to write");
    let shape = Placing {
        source: BEAT_BITS,
        target: BEAT_BITS + BURST_BITS,
        bytes: PIECE_LENGTH_BITS,
        valid: 1,
        ready: 1,
    };
    let piece: Placing = m.old_inputs("piece", shape);
    let input: OldStream = m.old_inputs("in", OldStream::of(DATA_BITS));
    let output: Beat = m.old_outputs(
        "out",
        Beat {
            data: DATA_BITS,
            strobes: LANES,
            last: 1,
            valid: 1,
            ready: 1,
        },
    );

    m.comment("A step takes a beat while the source has any, and gives one unless it is priming.");
    let [busy, taking, valid] = ["busy", "taking", "valid"].map(|name| m.reg(name, 1).reset(0));
    let priming = m
        .reg("priming", 1)
        .doc("The first beat to write needs two of the source");
    let load = m.wire("load", piece.valid & !busy);
    let room = m.wire("room", !valid | output.ready);
    let step = m.wire("step", busy & room & (!taking | input.valid));
    let give = m.wire("give", step & !priming);
    m.assign(piece.ready, !busy);
    m.assign(input.ready, taking & room);

    m.comment("Progress on each side, in beats");
    let target_lane = piece.target.low(BEAT_BITS);
    let source_end = last_byte(&m, "source_end", piece.source, piece.bytes).above(BEAT_BITS);
    let target_end = last_byte(&m, "target_end", target_lane, piece.bytes);
    let [to_take, to_give] =
        ["more_to_take", "more_to_give"].map(|name| m.reg(name, source_end.width()));
    let (place, first_lane) = (
        m.reg("place_in_block", BURST_BITS),
        m.reg("first_lane", BEAT_BITS),
    );
    let last_lane = m.capture("last_lane", load, target_end.low(BEAT_BITS));
    let lag = m
        .capture("lag", load, target_lane - piece.source)
        .doc("The lanes by which each byte moves up");
    let ending = m.wire("ending", to_give.eq(0));
    m.update(to_take)
        .when(load, source_end)
        .when(input.moves(), to_take - 1);
    m.update(to_give)
        .when(load, target_end.above(BEAT_BITS))
        .when(give, to_give - 1);
    m.update(place)
        .when(load, piece.target.above(BEAT_BITS))
        .when(give, place + 1);
    m.update(first_lane).when(load, target_lane).when(give, 0);
    m.update(priming)
        .when(load, piece.source.gt(target_lane))
        .when(step, 0);
    m.update(taking)
        .when(load, 1)
        .when(input.moves() & to_take.eq(0), 0);
    m.update(busy).when(load, 1).when(give & ending, 0);

    m.comment("A beat to write is a window on the last two of the source. The reset keeps X out of idle lanes.");
    let newer = m.capture("newer", input.moves(), input.data).reset(0);
    let older = m.capture("older", step, newer.above(8));
    let both = m.wire("both", concat([older, newer]));
    let window = m.capture("window", step, !lag);
    let wanted = (ones(LANES) << first_lane) & mux(ending, ones(LANES) >> !last_lane, ones(LANES));
    m.update(valid).when(room, give);
    m.assign(
        output.data,
        both.window(concat([zeros(3), window]), DATA_BITS),
    );
    m.assign(output.strobes, m.capture("strobes", step, wanted));
    m.assign(output.last, m.capture("last", step, ending | place.all()));
    m.assign(output.valid, valid);
    m
}
