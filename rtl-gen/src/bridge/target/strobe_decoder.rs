//! From a write's header and byte enables back to WSTRB.

use super::atomic_unit::AtomicStore;
use super::request_parser::Parsed;
use crate::amba::axi4::{INCR, WRAP, WriteData};
use crate::amba::lanes::{beat_lanes, within};
use crate::blocks::Choice;
use crate::bridge::format::{
    ADDRESS, BURST, FIRST_LANE, HAS_ENABLES, LANE_GROUPS, LAST_LANE, LEN, RESULT_BITS, SIZE,
    recode_write_burst,
};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, Width, bundle, concat, mux, ones, ports};

bundle! {
    struct WriteBeat(data_bits: Width) {
        /// A beat for W
        w as "": WriteData = WriteData::shape(data_bits),
        /// There is a beat, which cannot wait
        valid = 1,
    }
}

ports! {
    struct StrobeDecoder(path: DataPath, atomics: bool) {
        /// The requests' flits
        input parsed: Parsed = Parsed::shape(path),
        /// An atomic's write
        input atomic: Option<AtomicStore> = atomics.then(AtomicStore::shape),
        /// The beats of writes
        output beat: WriteBeat = WriteBeat::shape(path.bits()),
    }
}

pub(super) fn strobe_decoder(path: DataPath, atomics: bool) -> Block<StrobeDecoder> {
    let m = Module::new(
        "axi_strobe_decoder",
        "Gives each data flit its write strobes. Whatever the request says, they lie within the lanes that AXI \
         allows for the beat's address and size.",
    )
    .latency("1 clock");
    let io = m.ports(StrobeDecoder::shape(path, atomics));
    let parsed = io.parsed;
    m.unused(parsed.flit);
    let lanes = addressed_lanes(&m, parsed, path);
    let has_enables = m.capture(
        "has_enables",
        parsed.is_header,
        parsed.flit.field(HAS_ENABLES),
    );
    let mut strobes = mux(
        has_enables,
        ones(lanes.width()),
        trimmed_lanes(&m, parsed, path),
    );
    let (mut data, mut valid) = (parsed.data(), parsed.is_data);
    if let Some(store) = io.atomic {
        m.comment(
            "An atomic's write takes the place of its data flit, which has waited in the parser.",
        );
        data = mux(
            store.valid,
            store.value.repeat(path.bits() / RESULT_BITS),
            data,
        );
        strobes = mux(
            store.valid,
            store.changes.repeat(path.byte_lanes()),
            strobes,
        );
        valid = valid | store.valid;
    }
    let valid = m.wire("arrives", valid);
    m.assign(io.beat.w.data, m.capture("data", valid, data));
    let allowed = m.delay("allowed", lanes & strobes);
    let enabled = enabled_lanes(&m, parsed, path, has_enables);
    m.assign(io.beat.w.strb, allowed & enabled);
    m.registered(io.beat.w.last, parsed.last);
    m.registered(io.beat.valid, valid).reset(0);
    m.with(io)
}

fn addressed_lanes(m: &Module, parsed: Parsed, path: DataPath) -> Signal {
    m.comment("The lanes of the beat, from its address to the end of its container. The burst type says which address bits count.");
    let (flit, is_header) = (parsed.flit, parsed.is_header);
    let (size, lane_bits) = (flit.field(SIZE), path.byte_lane_bits());
    let burst = m.wire("burst", recode_write_burst(flit.field(BURST)));
    let wrapping = (flit.field(LEN).extend(lane_bits) << size).gated(burst.eq(WRAP));
    let counting = m.capture(
        "counting",
        is_header,
        mux(burst.eq(INCR), ones(lane_bits), wrapping),
    );
    let within = m.capture("within_beat", is_header, within(size, lane_bits));
    let offset = m.reg("offset", lane_bits);
    let following = m.wire("following", (offset | within) + 1);
    m.update(offset)
        .when(is_header, flit.field(ADDRESS).low(lane_bits))
        .when(
            parsed.is_data,
            (following & counting) | (offset & !counting),
        );
    m.wire(
        "lanes",
        beat_lanes(offset, within) & (ones(path.byte_lanes()) << offset),
    )
}

fn trimmed_lanes(m: &Module, parsed: Parsed, path: DataPath) -> Signal {
    m.comment("Without byte enables, the header trims the first and the last beat.");
    let (flit, all) = (parsed.flit, ones(LANE_GROUPS));
    let from_first = m.reg("from_first", LANE_GROUPS);
    // On a wide link, the next header can come with a last beat.
    m.update(from_first)
        .when(parsed.is_data & !(parsed.is_header & path.is_wide()), all)
        .when(parsed.is_header, all << flit.field(FIRST_LANE));
    let up_to_last = m.capture(
        "up_to_last",
        parsed.is_header,
        all >> !flit.field(LAST_LANE),
    );
    let groups = m.wire("trimmed", from_first & mux(parsed.last, up_to_last, all));
    concat(
        groups
            .bits()
            .into_iter()
            .map(|group| group.repeat(path.flits)),
    )
}

/// A clock after the beat. All of them if it has no byte enables.
fn enabled_lanes(m: &Module, parsed: Parsed, path: DataPath, has_enables: Signal) -> Signal {
    m.comment("The byte enables of this beat, from the BE flit or from the ENABLES packet before");
    let halves = [
        m.capture("enables", parsed.is_enables, parsed.data()),
        m.capture("later_enables", parsed.is_later_enables, parsed.data()),
    ];
    let index = m.reg("index", LEN.width);
    let next = m.wire(
        "next_index",
        index.plus(parsed.is_data).gated(!parsed.is_header),
    );
    m.next(index, next);
    let in_four = Choice {
        is_odd: index.bit(0),
        is_upper: index.bit(1),
        is_lower: m.delay("in_lower_pair", !next.bit(1)),
    };
    let of_each_beat = concat(halves).chunks(path.byte_lanes());
    let fours = Vec::from_iter(of_each_beat.chunks(4).enumerate().map(|(n, four)| {
        let chosen = m.reg(&format!("of_four{n}"), path.byte_lanes());
        m.update(chosen)
            .when(!has_enables, ones(chosen.width()))
            .otherwise(in_four.among(m, &format!("next_of_four{n}"), |beat| four[beat]));
        chosen
    }));
    Choice::registered(m, "four", index.above(2)).among(m, "enabled", |n| fours[n])
}
