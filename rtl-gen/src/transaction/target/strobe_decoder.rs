//! From a write's header and BE flit back to WSTRB.

use super::request_parser::Parsed;
use crate::rtl::{Module, Width, bundle, mux, ones, select};
use crate::transaction::axi4::{DATA_BITS, LANES};
use crate::transaction::format::{
    ADDRESS, FIRST_LANE, HAS_ENABLES, LAST_LANE, MAX_BEATS_WITH_ENABLES, SIZE,
};
use crate::transaction::lanes::{LANE_BITS, beat_lanes, within_beat};

bundle! {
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
    let parsed: Parsed = m.inputs("parsed", Parsed::SHAPE);
    let beat: WriteBeat = m.outputs("beat", WriteBeat::SHAPE);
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

    let has_enables = m.capture("has_enables", is_header, flit.field(HAS_ENABLES));
    let enables = m.capture("enables", parsed.is_enables, flit);
    let index = m.reg("index", MAX_BEATS_WITH_ENABLES.ilog2());
    m.update(index)
        .when(is_header, 0)
        .when(parsed.is_data, index + 1);
    let chosen = m.wire(
        "chosen",
        trimmed
            & mux(
                has_enables,
                select(index, &enables.chunks(LANES)),
                ones(LANES),
            ),
    );

    let (mut data, mut strobes, mut valid) = (flit, chosen, parsed.is_data);
    if atomics {
        m.comment(
            "An atomic's write takes the place of its data flit, which has waited in the parser.",
        );
        let store = m.input("atomic_stores", 1);
        data = mux(
            store,
            m.input("atomic_value", DATA_BITS / 2).repeat(2),
            data,
        );
        strobes = mux(store, m.input("atomic_changes", 1).repeat(LANES), strobes);
        valid = valid | store;
    }
    let valid = m.wire("arrives", valid);
    m.assign(beat.data, m.capture("data", valid, data));
    m.assign(beat.strobes, m.delay("strobes", lanes & strobes));
    m.assign(beat.last, m.delay("last", parsed.last));
    m.assign(beat.valid, m.delay("valid", valid).reset(0));
    m
}
