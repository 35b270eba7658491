//! Tells headers from payload, and checks them.

use super::Sizes;
use crate::link::format::{FLIT_BITS, header, kind};
use crate::rtl::{Module, concat, mux, pack};

pub(super) fn deframer(sizes: Sizes) -> Module {
    let m = Module::new(
        "dl_deframer",
        "Tells headers from payload, and judges each header. It follows a length before the verdict on it is known, which does no \
         harm: after a bad header only `marker` counts, and that does not depend on framing.",
    )
    .latency("3 clocks")
    .duty("After a bad header, raise `resync` until a few flits before the end of the markers.");
    let valid = m.old_input("valid", 1);
    let flit = m.old_input("flit", FLIT_BITS);
    let resync = m.old_input("resync", 1).doc("Take every flit for a header");

    m.comment("Clock 1: framing");
    let at_header = m.reg("at_header", 1).reset(1);
    let remaining = m.reg("remaining", header::LENGTH.width).reset(0);
    let length = flit.field(header::LENGTH);
    m.update(remaining)
        .when(valid, mux(at_header, length, remaining - 1));
    m.update(at_header)
        .when(resync, 1)
        .when(valid, mux(at_header, length.eq(0), remaining.eq(1)));
    let (valid1, flit1, header1) = (
        m.delay("valid1", valid).reset(0),
        m.delay("flit1", flit),
        m.delay("header1", at_header),
    );
    let crc = m
        .instance("crc", (sizes.crc_checker)())
        .drive("valid", valid)
        .drive("flit", flit)
        .drive("is_header", header1);

    m.comment("Clock 2: the CRC's loop");
    let flit2 = m.delay("flit2", flit1);
    let (header2, payload2) = (
        m.delay("header2", valid1 & header1).reset(0),
        m.delay("payload2", valid1 & !header1).reset(0),
    );
    let last2 = m.delay("last2", at_header);
    let sane2 = m
        .delay(
            "sane2",
            valid1 & header1 & !flit1.field(header::LENGTH).reaches(sizes.max_packet_flits),
        )
        .reset(0);
    let marker2 = m
        .delay(
            "marker2",
            valid1 & flit1.field(header::KIND).eq(kind::MARKER) & flit1.field(header::LENGTH).eq(0),
        )
        .reset(0);

    m.comment("Clock 3: the verdicts");
    let flag = |name: &str, value| m.old_output(name, m.delay(name, value).reset(0));
    flag("good", sane2 & crc.port("good")).doc("A header that verifies");
    flag("header", header2);
    flag("payload", payload2);
    flag("marker", marker2 & crc.port("good_alone")).doc("A marker that verifies alone");
    flag("good_alone", (header2 | payload2) & crc.port("good_alone"))
        .doc("Any flit that verifies alone");
    m.old_output("last", m.delay("last", last2))
        .doc("A header comes next");
    let (status, length) = (m.reg("status", header::USER.low), header::LENGTH);
    let only_length = pack(status.width(), [length.is(flit2.field(length))]);
    m.next(status, mux(header2, only_length, flit2.low(status.width())));
    m.old_output(
        "beat",
        concat([status, m.delay("user", flit2.field(header::USER))]),
    )
    .doc("The flit as its sink will see it");
    m.old_output("next_flit", flit2)
        .doc("The flit that the other outputs will be about in the next clock");
    m
}
