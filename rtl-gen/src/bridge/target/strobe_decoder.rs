//! From a write's header and BE flit back to WSTRB.

use super::request_parser::Parsed;
use crate::amba::axi4::{DATA_BITS, LANES};
use crate::amba::lanes::{LANE_BITS, beat_lanes, within_beat};
use crate::bridge::format::{ADDRESS, FIRST_LANE, HAS_ENABLES, LAST_LANE, SIZE};
use crate::rtl::{Module, Width, concat, mux, old_bundle, ones};

old_bundle! {
    /// A beat for W, which cannot wait.
    struct WriteBeat { data: Forward, strobes: Forward, last: Forward, valid: Forward }
}

impl WriteBeat {
    pub(super) const SHAPE: WriteBeat<Width> = WriteBeat {
        data: DATA_BITS,
        strobes: LANES,
        last: 1,
        valid: 1,
    };
}

pub(super) fn strobe_decoder(atomics: bool) -> Module {
    let m = Module::new(
        "axi_strobe_decoder",
        "Gives each data flit its write strobes.",
    )
    .latency("1 clock");
    let parsed: Parsed = m.old_inputs("parsed", Parsed::SHAPE);
    let beat: WriteBeat = m.old_outputs("beat", WriteBeat::SHAPE);
    let (flit, is_header) = (parsed.flit, parsed.is_header);

    let within = m.capture("within_beat", is_header, within_beat(flit.field(SIZE)));
    let offset = m.reg("offset", LANE_BITS);
    m.update(offset)
        .when(is_header, flit.field(ADDRESS).low(LANE_BITS))
        .when(parsed.is_data, (offset | within) + 1);
    let lanes = m.wire("lanes", beat_lanes(offset, within));

    m.comment("Without a BE flit, the header trims the first and the last beat. AXI allows nothing below the address.");
    let untrimmed = flit.field(HAS_ENABLES).repeat(LANES);
    let from_address = ones(LANES) << flit.field(ADDRESS).low(LANE_BITS);
    let from_first = m.reg("from_first", LANES);
    m.update(from_first).when(parsed.is_data, ones(LANES)).when(
        is_header,
        from_address & (untrimmed | (ones(LANES) << flit.field(FIRST_LANE))),
    );
    let up_to_last = m.capture(
        "up_to_last",
        is_header,
        untrimmed | (ones(LANES) >> !flit.field(LAST_LANE)),
    );
    let trimmed = m.wire(
        "trimmed",
        from_first & mux(parsed.last, up_to_last, ones(LANES)),
    );

    let enables = m
        .reg("enables", DATA_BITS)
        .doc("Of this beat and those after it; all ones without a BE flit");
    m.update(enables)
        .when(is_header, ones(DATA_BITS))
        .when(parsed.is_enables, flit)
        .when(parsed.is_data, concat([enables.above(LANES), ones(LANES)]));
    let chosen = m.wire("chosen", trimmed & enables.low(LANES));

    let (mut data, mut strobes, mut valid) = (flit, chosen, parsed.is_data);
    if atomics {
        m.comment(
            "An atomic's write takes the place of its data flit, which has waited in the parser.",
        );
        let store = m.old_input("atomic_stores", 1);
        data = mux(
            store,
            m.old_input("atomic_value", DATA_BITS / 2).repeat(2),
            data,
        );
        strobes = mux(
            store,
            m.old_input("atomic_changes", 1).repeat(LANES),
            strobes,
        );
        valid = valid | store;
    }
    let valid = m.wire("arrives", valid);
    m.assign(beat.data, m.capture("data", valid, data));
    m.assign(beat.strobes, m.delay("strobes", lanes & strobes));
    m.assign(beat.last, m.delay("last", parsed.last));
    m.assign(beat.valid, m.delay("valid", valid).reset(0));
    m
}
