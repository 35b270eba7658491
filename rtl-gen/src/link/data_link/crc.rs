//! CRC-25, a flit at a time: r = (r x^128 + flit) mod g.

use super::xor_network::XorNetwork;
use crate::link::format::{FLIT_BITS, crc, header::CRC};
use crate::rtl::{Module, Width, concat};
use std::sync::LazyLock;

/// x^n mod g, for n from 0 up.
fn powers() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(1u32), |power| {
        Some(
            power << 1
                ^ if power >> (CRC.width - 1) == 1 {
                    crc::POLYNOMIAL
                } else {
                    0
                },
        )
    })
}

/// Reduces `width` coefficients, from that of x^`low` up.
fn reduction(low: Width, width: Width) -> XorNetwork {
    XorNetwork::factor(
        &powers()
            .skip(low as usize)
            .take(width as usize)
            .collect::<Vec<_>>(),
    )
}

static FLIT: LazyLock<XorNetwork> = LazyLock::new(|| reduction(0, FLIT_BITS));
static STATE: LazyLock<XorNetwork> = LazyLock::new(|| reduction(FLIT_BITS, CRC.width));

fn reducer(name: &str, purpose: &str, width: Width, network: &XorNetwork) -> Module {
    let m = Module::new(
        name,
        format!("{purpose}, for the CRC's polynomial g. A bit of `shared` is one LUT, and serves several outputs."),
    )
    .latency("none");
    m.old_output(
        "remainder",
        network.build(&m, m.old_input("value", width), CRC.width),
    );
    m
}

pub(super) fn flit_part() -> Module {
    reducer("crc_of_flit", "`value` mod g", FLIT_BITS, &FLIT)
}

pub(super) fn state_part() -> Module {
    reducer("crc_of_state", "`value` x^128 mod g", CRC.width, &STATE)
}

pub(super) fn crc_inserter() -> Module {
    let m = Module::new(
        "crc_inserter",
        "Puts into each header the CRC of the payload before it and of the header itself.",
    )
    .latency("1 clock; `out_flit` then holds until the next")
    .duty("Leave a header's CRC field zero.");
    let valid = m.old_input("valid", 1);
    let flit = m.old_input("flit", FLIT_BITS);
    let is_header = m.old_input("is_header", 1);
    let blank = m.old_input("blank", 1).doc("Put out zeros");
    let spoil = m
        .old_input("spoil", 1)
        .doc("With a header: invert bit 0 of its CRC");

    let start = m.constant("START", CRC.width, crc::START);
    let state = m.reg("state", CRC.width).reset(start);
    let of_flit = m
        .instance("of_flit", flit_part())
        .drive("value", flit)
        .port("remainder");
    let of_state = m
        .instance("of_state", state_part())
        .drive("value", state)
        .port("remainder");
    let next = m.wire("next", of_flit ^ of_state);
    m.update(state)
        .when(valid & is_header, start)
        .when(valid, next);

    let (body, crc) = (m.reg("body", FLIT_BITS), m.reg("crc", CRC.width));
    m.update(body)
        .when(blank, 0)
        .when(valid, flit ^ spoil.extend(FLIT_BITS));
    m.update(crc)
        .when(blank | valid & !is_header, 0)
        .when(valid, next);
    m.old_output(
        "out_flit",
        concat([body.field(CRC) ^ crc, body.above(CRC.end())]),
    );
    m
}

pub(super) fn crc_checker() -> Module {
    let m = Module::new(
        "crc_checker",
        "Gives two verdicts on each flit as a header: with the payload before it, and alone.",
    )
    .latency("2 clocks; `is_header` comes 1 clock after its flit");
    let valid = m.delay("valid", m.old_input("valid", 1)).reset(0);
    let flit = m.old_input("flit", FLIT_BITS);
    let is_header = m.old_input("is_header", 1);

    m.comment("The flit's part is outside the loop.");
    let of_flit = m.delay(
        "flit_part",
        m.instance("of_flit", flit_part())
            .drive("value", flit)
            .port("remainder"),
    );
    let start = m.constant("START", CRC.width, crc::START);
    let state = m.reg("state", CRC.width).reset(start);
    let next = m.wire(
        "next",
        of_flit
            ^ m.instance("of_state", state_part())
                .drive("value", state)
                .port("remainder"),
    );
    m.update(state)
        .when(valid & is_header, start)
        .when(valid, next);

    let start_part = powers()
        .skip(FLIT_BITS as usize)
        .zip(0..CRC.width)
        .filter(|(_, bit)| crc::START >> bit & 1 == 1);
    let start_part = m.constant(
        "START_PART",
        CRC.width,
        start_part.fold(0, |sum, (power, _)| sum ^ power),
    );
    m.old_output("good", m.delay("remainder", next).eq(0));
    m.old_output("good_alone", m.delay("good_alone", of_flit.eq(start_part)));
    m
}
