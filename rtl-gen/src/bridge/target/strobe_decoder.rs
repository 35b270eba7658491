//! From a write's header and BE flit back to WSTRB.

use super::atomic_unit::AtomicStore;
use super::request_parser::Parsed;
use crate::amba::axi4::{DATA_BITS, LANES, WriteData};
use crate::amba::lanes::{LANE_BITS, beat_lanes, within_beat};
use crate::bridge::format::{
    ADDRESS, FIRST_LANE, FLIT_BITS, FLIT_BYTES, HAS_ENABLES, LAST_LANE, RESULT_BITS, SIZE,
    beat_of_flit,
};
use crate::rtl::{Block, Module, Signal, bundle, concat, mux, ones, ports};

bundle! {
    struct WriteBeat {
        /// A beat for W
        w as "": WriteData = WriteData::shape(),
        /// There is a beat, which cannot wait
        valid = 1,
    }
}

ports! {
    struct StrobeDecoder(atomics: bool) {
        /// The requests' flits
        input parsed: Parsed = Parsed::shape(),
        /// An atomic's write
        input atomic: Option<AtomicStore> = atomics.then(AtomicStore::shape),
        /// The beats of writes
        output beat: WriteBeat = WriteBeat::shape(),
    }
}

pub(super) fn strobe_decoder(atomics: bool) -> Block<StrobeDecoder> {
    let m = Module::new(
        "axi_strobe_decoder",
        "Gives each data flit its write strobes. Whatever the request says, they lie within the lanes that AXI \
         allows for the beat's address and size.",
    )
    .latency("1 clock");
    let io = m.ports(StrobeDecoder::shape(atomics));
    let parsed = io.parsed;
    let lanes = addressed_lanes(&m, parsed);
    let chosen = m.wire(
        "chosen",
        trimmed_lanes(&m, parsed) & enabled_lanes(&m, parsed),
    );

    let (mut data, mut strobes, mut valid) = (beat_of_flit(parsed.flit), chosen, parsed.is_data);
    if let Some(store) = io.atomic {
        m.comment(
            "An atomic's write takes the place of its data flit, which has waited in the parser.",
        );
        data = mux(
            store.valid,
            store.value.repeat(DATA_BITS / RESULT_BITS),
            data,
        );
        strobes = mux(store.valid, store.changes.repeat(LANES), strobes);
        valid = valid | store.valid;
    }
    let valid = m.wire("arrives", valid);
    m.assign(io.beat.w.data, m.capture("data", valid, data));
    m.registered(io.beat.w.strb, lanes & strobes);
    m.registered(io.beat.w.last, parsed.last);
    m.registered(io.beat.valid, valid).reset(0);
    m.with(io)
}

fn addressed_lanes(
    m: &Module,
    Parsed {
        flit,
        is_header,
        is_data,
        ..
    }: Parsed,
) -> Signal {
    m.comment("The lanes of the beat, by its address and size");
    let within = m.capture("within_beat", is_header, within_beat(flit.field(SIZE)));
    let offset = m.reg("offset", LANE_BITS);
    m.update(offset)
        .when(is_header, flit.field(ADDRESS).low(LANE_BITS))
        .when(is_data, (offset | within) + 1);
    m.wire("lanes", beat_lanes(offset, within))
}

fn trimmed_lanes(m: &Module, parsed: Parsed) -> Signal {
    m.comment("Without a BE flit, the header trims the first and the last beat. AXI allows nothing below the address.");
    let (flit, all) = (parsed.flit, ones(LANES));
    let untrimmed = flit.field(HAS_ENABLES).repeat(LANES);
    let from_address = all << flit.field(ADDRESS).low(LANE_BITS);
    let from_first = m.reg("from_first", LANES);
    m.update(from_first).when(parsed.is_data, all).when(
        parsed.is_header,
        from_address & (untrimmed | (all << flit.field(FIRST_LANE))),
    );
    let up_to_last = untrimmed | (all >> !flit.field(LAST_LANE));
    let up_to_last = m.capture("up_to_last", parsed.is_header, up_to_last);
    m.wire("trimmed", from_first & mux(parsed.last, up_to_last, all))
}

fn enabled_lanes(m: &Module, parsed: Parsed) -> Signal {
    m.comment("The byte enables of this beat and those after it; all ones without a BE flit");
    let enables = m.reg("enables", FLIT_BITS);
    m.update(enables)
        .when(parsed.is_header, ones(FLIT_BITS))
        .when(parsed.is_enables, parsed.flit)
        .when(
            parsed.is_data,
            concat([enables.above(FLIT_BYTES), ones(FLIT_BYTES)]),
        );
    enables.low(FLIT_BYTES)
}
