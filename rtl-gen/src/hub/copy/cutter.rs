//! Cuts a piece into bursts.

use super::{BEAT_BITS, BURST_BITS, PIECE_LENGTH_BITS, last_byte};
use crate::hub::ADDRESS_BITS;
use crate::rtl::{Module, concat, mux, old_bundle, zeros};

old_bundle! {
    /// Consecutive bytes, 1 to 4096 of them.
    struct Span { address: Forward, bytes: Forward, valid: Forward, ready: Backward }
}

old_bundle! {
    /// An INCR burst of `len` + 1 whole beats. The `last` one ends its span.
    struct Burst { address: Forward, len: Forward, last: Forward, valid: Forward, ready: Backward }
}

pub(in crate::hub) fn cutter() -> Module {
    let m = Module::new(
        "hub_copy_cutter",
        "Covers a span of bytes with bursts that end at multiples of 256 bytes.",
    )
    .latency("1 clock");
    let span: Span = m.old_inputs(
        "span",
        Span {
            address: ADDRESS_BITS,
            bytes: PIECE_LENGTH_BITS,
            valid: 1,
            ready: 1,
        },
    );
    let allow = m
        .old_input("allow", 1)
        .doc("A burst may be offered; once it is, it stands");
    let burst: Burst = m.old_outputs(
        "burst",
        Burst {
            address: ADDRESS_BITS,
            len: BURST_BITS,
            last: 1,
            valid: 1,
            ready: 1,
        },
    );

    let [busy, offered] = ["busy", "offered"].map(|name| m.reg(name, 1).reset(0));
    let beat = m
        .reg("beat", ADDRESS_BITS - BEAT_BITS)
        .reset(0)
        .doc("The burst's address, in beats");
    let (load, sent) = (
        m.wire("load", span.valid & !busy),
        m.wire("sent", burst.valid & burst.ready),
    );

    m.comment("The span's last beat, counted from the multiple of 256 bytes below the burst");
    let end = last_byte(
        &m,
        "span_end",
        span.address.low(BEAT_BITS + BURST_BITS),
        span.bytes,
    )
    .above(BEAT_BITS);
    let end_in_block = m.capture("end_in_block", load, end.low(BURST_BITS));
    let blocks_left = m.reg("blocks_left", end.width() - BURST_BITS);
    m.update(blocks_left)
        .when(load, end.above(BURST_BITS))
        .when(sent, blocks_left - 1);
    m.update(beat)
        .when(load, span.address.above(BEAT_BITS))
        .when(
            sent,
            concat([zeros(BURST_BITS), beat.above(BURST_BITS) + 1]),
        );
    m.update(busy).when(load, 1).when(sent & burst.last, 0);
    m.next(offered, burst.valid & !burst.ready);

    m.assign(span.ready, !busy);
    m.assign(burst.address, concat([zeros(BEAT_BITS), beat]));
    m.assign(burst.last, blocks_left.eq(0));
    m.assign(
        burst.len,
        mux(burst.last, end_in_block, (1 << BURST_BITS) - 1) - beat.low(BURST_BITS),
    );
    m.assign(burst.valid, busy & (allow | offered));

    m.ensure(
        "burst_stands",
        m.offer_stands(
            "burst",
            burst.valid,
            burst.ready,
            concat([burst.address, burst.len]),
        ),
    );
    m.cover("sends_a_whole_block", sent & burst.len.all());
    m
}
