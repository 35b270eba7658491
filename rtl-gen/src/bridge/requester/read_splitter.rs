//! From AR to READ requests.

use super::Request;
use crate::amba::axi4::{ADDRESS_BITS, Address, PAGE_BITS};
use crate::amba::lanes::within_beat;
use crate::bridge::format::{self, ADDRESS, BURST, KIND, Kind, LEN, MAX_BEATS, SIZE};
use crate::rtl::{Module, Width, concat, lit, mux};

pub(super) fn read_splitter(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_read_splitter_id{id_width}"),
        "Cuts each read burst into requests of at most 16 beats.",
    )
    .latency("1 clock; takes a burst every other clock");
    let accepting = m.old_input("accepting", 1);
    let ar: Address = m.old_inputs("ar", Address::of(id_width));
    let request: Request = m.old_outputs("request", Request::of(id_width));
    m.unused(ar.lock);

    let busy = m.reg("busy", 1).reset(0);
    let id = m.capture("id", !busy, ar.id);
    let page = m.capture(
        "page",
        !busy,
        ar.addr.slice(PAGE_BITS, ADDRESS_BITS - PAGE_BITS),
    );
    let size = m.capture("size", !busy, ar.size);
    let burst = m.capture("burst", !busy, ar.burst);
    let cache = m.capture("cache", !busy, ar.cache);
    let prot = m.capture("prot", !busy, ar.prot);
    let qos = m.capture("qos", !busy, ar.qos);
    let last_len = m.capture("last_len", !busy, ar.len.low(LEN.width));

    let offset = m.reg("offset", PAGE_BITS);
    let later = m
        .reg("later", ar.len.width() - LEN.width)
        .doc("requests of this burst after the one on offer");
    let last = m.wire("last", later.eq(0));
    let aligned = m.wire("aligned", offset & !within_beat(size).extend(PAGE_BITS));
    let stride = m.capture("stride", !busy, lit(PAGE_BITS, MAX_BEATS) << ar.size);
    m.update(offset)
        .when(!busy, ar.addr.low(PAGE_BITS))
        .when(request.ready, aligned + stride);
    m.update(later)
        .when(!busy, ar.len.above(LEN.width))
        .when(request.ready, later - 1);
    m.update(busy)
        .when(!busy, ar.valid & accepting)
        .when(request.ready & last, 0);
    m.assign(ar.ready, !busy & accepting);

    let address = concat([offset, page]);
    let header = format::header([
        KIND.is(Kind::Read.declare(&m)),
        SIZE.is(size),
        BURST.is(burst),
        LEN.is(mux(last, last_len, MAX_BEATS - 1)),
        ADDRESS.is(address.low(ADDRESS.width)),
    ]);
    m.assign(request.header, header);
    m.assign(
        request.extension,
        format::extension(address, cache, prot, qos),
    );
    m.assign(request.id, id);
    m.assign(request.ends_burst, last);
    m.assign(request.valid, busy);
    m
}
