//! Cuts a piece into bursts.

use super::{BURST_BITS, PIECE_LENGTH_BITS, last_byte, page};
use crate::amba::axi4::{ADDRESS_BITS, PAGE_BITS, PAGE_NUMBER_BITS};
use crate::amba::channel::handshake_holds;
use crate::rtl::{Block, Module, Stream, Width, bundle, concat, mux, named, ports, zeros};

bundle! {
    struct Span {
        /// The first of some consecutive bytes
        address = ADDRESS_BITS,
        /// Their number, 1 to 4096
        bytes = PIECE_LENGTH_BITS,
    }
}

bundle! {
    struct Burst {
        /// Where an INCR burst of whole beats starts
        address = ADDRESS_BITS,
        /// Its beats, less one
        len = BURST_BITS,
        /// It ends its span
        last = 1,
    }
}

ports! {
    struct Cutter {
        /// The bytes to cover
        input span: Stream<Span> = Stream::of(Span::shape()),
        /// A burst may be offered; once it is, it stands
        input allow = 1,
        /// The bursts
        output burst: Stream<Burst> = Stream::of(Burst::shape()),
    }
}

pub(in crate::hub) fn cutter(lane_bits: Width) -> Block<Cutter> {
    let m = Module::new(
        "hub_copy_cutter",
        "Covers a span of bytes with bursts that end at multiples of 16 beats.",
    )
    .latency("1 clock");
    let io = m.ports(Cutter::shape());
    let Cutter { span, allow, burst } = io;

    let [busy, offered] = ["busy", "offered"].map(|name| m.reg(name, 1).reset(0));
    let load = m.wire("load", span.valid & !busy);
    let sent = m.wire("sent", burst.moves());
    m.update(busy).when(load, 1).when(sent & burst.last, 0);
    m.next(offered, burst.valid & !burst.ready);
    m.assign(span.ready, !busy);
    m.assign(burst.valid, busy & (allow | offered));

    m.comment("The burst's address in beats, and the span's last beat, counted from the multiple of 16 beats below it");
    let beat = m.reg("beat", PAGE_BITS - lane_bits).reset(0);
    let block = beat.above(BURST_BITS);
    m.update(beat)
        .when(load, span.address.slice(lane_bits, beat.width()))
        .when(sent, concat([zeros(BURST_BITS), block + 1]));
    let page = m.reg("page", PAGE_NUMBER_BITS).reset(0);
    let carries = m.capture("carries", !busy, page::carries(span.address));
    carries.doc("They hold for the whole span, which leaves its page once at most");
    m.update(page)
        .when(load, span.address.above(PAGE_BITS))
        .when(sent & block.all(), page::after(page, carries));
    let start = span.address.low(lane_bits + BURST_BITS);
    let end = last_byte(&m, "span_end", start, span.bytes).above(lane_bits);
    let end_in_block = m.capture("end_in_block", load, end.low(BURST_BITS));
    let blocks_left = m.reg("blocks_left", end.width() - BURST_BITS);
    m.update(blocks_left)
        .when(load, end.above(BURST_BITS))
        .when(sent, blocks_left - 1);

    let burst_end = mux(
        burst.last,
        end_in_block,
        named("END_OF_BLOCK", (1 << BURST_BITS) - 1),
    );
    m.assign(burst.address, concat([zeros(lane_bits), beat, page]));
    m.assign(burst.len, burst_end - beat.low(BURST_BITS));
    m.assign(burst.last, blocks_left.eq(0));

    m.ensure("burst_stands", handshake_holds(&m, "burst", burst));
    m.cover("sends_a_whole_block", sent & burst.len.all());
    m.with(io)
}
