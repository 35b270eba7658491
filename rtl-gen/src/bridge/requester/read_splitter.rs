//! From AR to READ requests.

use super::Source;
use crate::amba::axi4::{Address, PAGE_BITS};
use crate::amba::lanes::within;
use crate::bridge::format::{self, ADDRESS, BURST, KIND, LEN, MAX_BEATS, SIZE, kind};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Stream, Width, concat, lit, mux, named, ports};

ports! {
    struct ReadSplitter(id_width: Width) {
        /// Read bursts
        input ar: Stream<Address> = Stream::of(Address::shape(id_width)),
        /// Their requests
        output source as "": Source = Source::shape(id_width),
    }
}

pub(super) fn read_splitter(id_width: Width, path: DataPath) -> Block<ReadSplitter> {
    let m = Module::new(
        format!("axi_read_splitter_id{id_width}"),
        "Cuts each read burst into requests of 16 beats, and a last one with the rest. Only INCR can be longer than \
         16 beats, so each request starts where the one before ends.",
    )
    .latency("1 clock; takes a burst every other clock");
    let io = m.ports(ReadSplitter::shape(id_width));
    let (ar, request) = (io.ar, io.source.request);
    m.unused(ar.lock);

    m.comment("What all requests of the burst share");
    let busy = m.reg("busy", 1).reset(0);
    let keep = |name: &str, value| m.capture(name, !busy, value);
    let page = keep("page", ar.addr.above(PAGE_BITS));
    let (id, size, burst) = (
        keep("id", ar.id),
        keep("size", ar.size),
        keep("burst", ar.burst),
    );
    let (cache, prot, qos) = (
        keep("cache", ar.cache),
        keep("prot", ar.prot),
        keep("qos", ar.qos),
    );
    let last_len = keep("last_len", ar.len.low(LEN.width));
    let stride = keep(
        "stride",
        lit(PAGE_BITS, named("MAX_BEATS", MAX_BEATS)) << ar.size,
    );

    m.comment("From one request to the next");
    let offset = m.reg("offset", PAGE_BITS);
    let later = m
        .reg("later", ar.len.width() - LEN.width)
        .doc("Requests of this burst after the one on offer");
    let last = m.wire("last", later.eq(0));
    let within_beat = within(size, path.byte_lane_bits());
    let aligned = m.wire("aligned", offset & !within_beat.extend(PAGE_BITS));
    m.update(offset)
        .when(!busy, ar.addr.low(PAGE_BITS))
        .when(request.ready, aligned + stride);
    m.update(later)
        .when(!busy, ar.len.above(LEN.width))
        .when(request.ready, later - 1);
    m.update(busy)
        .when(!busy, ar.valid & io.source.accepting)
        .when(request.ready & last, 0);
    m.assign(ar.ready, !busy & io.source.accepting);
    m.assign(io.source.idle, !busy);

    let address = concat([offset, page]);
    let header = format::header([
        KIND.is(kind::READ),
        SIZE.is(size),
        BURST.is(burst),
        LEN.is(mux(last, last_len, named("FULL_LEN", MAX_BEATS - 1))),
        ADDRESS.is(address.low(ADDRESS.width)),
    ]);
    m.assign(request.header, header);
    m.assign(
        request.extension,
        format::extension(address, cache, prot, qos),
    );
    m.assign(request.owner.id, id);
    m.assign(request.owner.ends_burst, last);
    m.assign(request.valid, busy);
    m.with(io)
}
