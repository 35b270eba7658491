//! CRC-25, a flit at a time: r = (r x^128 + flit) mod g.

use super::xor_network::{LUT_INPUTS, XorNetwork};
use crate::link::format::{FLIT_BITS, crc, header::CRC};
use crate::rtl::{Block, Module, Signal, Width, ports, zeros};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

fn times_x(value: u32) -> u32 {
    (value << 1) ^ ((value >> (CRC.width - 1)) * crc::POLYNOMIAL)
}

fn over_x(value: u32) -> u32 {
    (value ^ ((value & 1) * crc::POLYNOMIAL)) >> 1
}

/// `value` x^(128 `flits`) mod g.
fn shifted(value: u32, flits: i32) -> u32 {
    let step = if flits < 0 { over_x } else { times_x };
    (0..flits.unsigned_abs() * FLIT_BITS).fold(value, |value, _| step(value))
}

/// Reduces `width` coefficients, from that of x^(128 `flits`) up. Factoring is slow, so each is made once.
fn reduction(flits: i32, width: Width) -> XorNetwork {
    type Key = (i32, Width);
    static MADE: Mutex<BTreeMap<Key, XorNetwork>> = Mutex::new(BTreeMap::new());
    let powers = std::iter::successors(Some(shifted(1, flits)), |&power| Some(times_x(power)));
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    let columns = Vec::from_iter(powers.take(width as usize));
    made.entry((flits, width))
        .or_insert_with(|| XorNetwork::factor(&columns))
        .clone()
}

ports! {
    struct Reducer(width: Width, pieces: u32) {
        /// A polynomial's coefficients, that of x^0 lowest
        input value = width,
        /// What the division leaves
        output remainder = pieces * CRC.width,
    }
}

fn reducer(width: Width, flits: i32) -> Block<Reducer> {
    let name = match (width, flits) {
        (FLIT_BITS, 0) => "flit".into(),
        (FLIT_BITS, _) => format!("flit_before_{flits}"),
        (_, 1) => "state".into(),
        (_, ..=0) => format!("state_back_{}", -flits),
        _ => format!("state_past_{flits}"),
    };
    let weight = match flits {
        0 => String::new(),
        _ => format!(" x^{}", flits * FLIT_BITS as i32),
    };
    let (pieces, in_pieces) = match width {
        FLIT_BITS => (LUT_INPUTS, ", in pieces that are yet to be added"),
        _ => (1, ""),
    };
    let m = Module::new(
        format!("crc_of_{name}"),
        format!("`value`{weight} mod g, for the CRC's polynomial g{in_pieces}. A shared sum is one LUT, and serves several outputs."),
    )
    .latency("none");
    let io = m.ports(Reducer::shape(width, pieces as u32));
    let network = reduction(flits, width);
    m.assign(io.remainder, network.build(&m, io.value, CRC.width, pieces));
    m.with(io)
}

/// What a flit or a remainder leaves with so many `flits` of zeros behind it: `value` x^(128 `flits`) mod g.
/// A flit's comes in pieces, for [`added_up`].
pub(super) fn weighed(m: &Module, name: &str, value: Signal, flits: i32) -> Signal {
    if (value.width(), flits) == (CRC.width, 0) {
        return value;
    }
    let reducer = m.instance(name, reducer(value.width(), flits));
    m.assign(reducer.value, value);
    reducer.remainder
}

/// A register between a flit's pieces and this leaves time for its bits to come from afar.
pub(super) fn added_up(pieces: Signal) -> Signal {
    sum(pieces.chunks(CRC.width))
}

pub(super) fn sum(parts: impl IntoIterator<Item = Signal>) -> Signal {
    parts
        .into_iter()
        .fold(zeros(CRC.width), |sum, part| sum ^ part)
}

/// The start value, [`weighed`] by so many `flits`.
pub(super) fn start_shifted(m: &Module, flits: i32) -> Signal {
    let name = format!("START_PAST_{flits}");
    m.constant(&name, CRC.width, shifted(crc::START, flits))
}

/// `flit` mod g, on a narrow link.
pub(super) fn flit_part(m: &Module, name: &str, flit: Signal) -> Signal {
    added_up(weighed(m, name, flit, 0))
}

/// `state` x^128 mod g.
pub(super) fn state_part(m: &Module, name: &str, state: Signal) -> Signal {
    weighed(m, name, state, 1)
}

ports! {
    struct CrcInserter {
        /// There is a flit
        input valid = 1,
        /// The flit
        input flit = FLIT_BITS,
        /// It is a header
        input is_header = 1,
        /// Put out zeros
        input blank = 1,
        /// With a header: invert bit 0 of its CRC
        input spoil = 1,
        /// The flit, with its CRC if it is a header
        output out_flit = FLIT_BITS,
    }
}

pub(super) fn crc_inserter() -> Block<CrcInserter> {
    let m = Module::new(
        "crc_inserter",
        "Puts into each header the CRC of the payload before it and of the header itself.",
    )
    .latency("1 clock, and logic; `out_flit` then holds until the next")
    .duty("Leave a header's CRC field zero.");
    let io = m.ports(CrcInserter::shape());
    let valid = io.valid;
    m.comment("The flit's part takes a whole clock, so the state's is added behind its register. The state is kept times x^128.");
    let of_flit = m.capture("flit_part", valid, flit_part(&m, "of_flit", io.flit));
    let ended = m.capture("ended", valid, io.is_header).reset(1);
    let state = m.reg("state", CRC.width);
    let remainder = m.wire("remainder", of_flit ^ state);
    m.update(state)
        .when(valid & ended, start_shifted(&m, 1))
        .when(valid, state_part(&m, "of_state", remainder));

    let (body, has_crc) = (m.reg("body", FLIT_BITS), m.reg("has_crc", 1));
    m.update(body)
        .when(io.blank, 0)
        .when(valid, io.flit ^ io.spoil.extend(FLIT_BITS));
    m.update(has_crc)
        .when(io.blank, 0)
        .when(valid, io.is_header);
    let crc = body.field(CRC) ^ remainder.gated(has_crc);
    m.assign(io.out_flit, body.with(CRC, crc));
    m.with(io)
}

ports! {
    struct CrcChecker {
        /// There is a flit
        input valid = 1,
        /// The flit
        input flit = FLIT_BITS,
        /// The flit of the clock before is a header
        input is_header = 1,
        /// That flit verifies, with the payload before it
        output good = 1,
        /// It verifies without that payload
        output good_alone = 1,
        /// What the division leaves, which is zero if it is `good`
        output remainder = CRC.width,
    }
}

pub(super) fn crc_checker() -> Block<CrcChecker> {
    let m = Module::new(
        "crc_checker",
        "Gives two verdicts on each flit as a header: with the payload before it, and alone.",
    )
    .latency("1 clock, and logic; `is_header` comes 1 clock after its flit");
    let io = m.ports(CrcChecker::shape());

    m.comment("The flit's part is outside the loop.");
    let valid = m.delay("valid", io.valid).reset(0);
    let of_flit = m.delay("flit_part", flit_part(&m, "of_flit", io.flit));
    m.comment("The state is kept times x^128, so that the verdict needs only a comparison.");
    let start = start_shifted(&m, 1);
    let state = m.reg("state", CRC.width).reset(start);
    m.assign(io.remainder, of_flit ^ state);
    m.update(state)
        .when(valid & io.is_header, start)
        .when(valid, state_part(&m, "of_state", io.remainder));
    m.assign(io.good, io.remainder.eq(0));
    m.assign(io.good_alone, of_flit.eq(start));
    m.with(io)
}
