//! Decides where the beats of a write are cut into packets.

use super::write_intake::Beat;
use crate::amba::axi4::{LANES, PAGE_BITS};
use crate::amba::lanes::{LANE_BITS, lane_number};
use crate::bridge::format::{LEN, MAX_BEATS, MAX_BEATS_WITH_ENABLES, USER_BITS};
use crate::rtl::{Module, Width, concat, mux, old_bundle, zeros};

old_bundle! {
    /// What a write's header says about its beats.
    struct Packet {
        offset: Forward, len: Forward, first_lane: Forward, last_lane: Forward, has_holes: Forward,
        ends_burst: Forward, user: Forward,
    }
}

impl Packet {
    const SHAPE: Packet<Width> = Packet {
        offset: PAGE_BITS,
        len: LEN.width,
        first_lane: LANE_BITS,
        last_lane: LANE_BITS,
        has_holes: 1,
        ends_burst: 1,
        user: USER_BITS,
    };
}

pub(super) fn write_packer() -> Module {
    let m = Module::new(
        "axi_write_packer",
        "Groups beats into the longest packets that the format allows: 16 beats without holes, or 8 with byte enables.",
    )
    .latency("2 clocks from a packet's last beat, or 1 from the beat that cannot join it");
    let beat: Beat = m.old_inputs("beat", Beat::SHAPE);
    let packet: Packet = m.old_outputs("packet", Packet::SHAPE);

    m.comment("The shape of each beat's strobes: whether they are one stretch, and whether it reaches the beat's ends.");
    let (strobes, lane) = (beat.strobes, beat.offset.low(LANE_BITS));
    let rises = m.wire(
        "rises",
        strobes & !concat([zeros(1), strobes.low(LANES - 1)]),
    );
    let falls = m.wire("falls", strobes & !strobes.above(1).extend(LANES));
    let special = m
        .wire("special", beat.user.any())
        .doc("A flush or an atomic, whose strobes mean nothing");
    let valid = m.delay("valid", beat.valid).reset(0);
    let one_stretch = m.delay(
        "one_stretch",
        special | (strobes.any() & (rises & (rises - 1)).eq(0)),
    );
    let from_bottom = m.delay(
        "from_bottom",
        special | strobes.window(lane & !beat.within_beat, 1),
    );
    let to_top = m.delay(
        "to_top",
        special | strobes.window(lane | beat.within_beat, 1),
    );
    let lowest = m.delay("lowest", lane_number(rises));
    let highest = m.delay("highest", lane_number(falls));
    let offset = m.delay("offset", beat.offset);
    let ends_run = m.delay("ends_run", beat.ends_run);
    let ends_burst = m.delay("ends_burst", beat.ends_burst);
    let user = m.delay("user", beat.user);
    let strobes = m.delay("strobes", strobes);

    m.comment("The packet being gathered. A hole that comes too late for byte enables starts the next one.");
    let open = m.reg("open", 1).reset(0);
    let len = m.reg("len", LEN.width);
    let long = m.reg("long", 1).doc("it has 8 beats or more");
    let has_holes = m.reg("has_holes", 1);
    let reached_top = m.capture("reached_top", valid, to_top);
    let hole = m.wire("hole", !(reached_top & one_stretch & from_bottom));
    let splits = m.wire("splits", open & long & hole);
    let starts = m.wire("starts", !open | splits);
    let eighth = m.wire("eighth", len.eq(MAX_BEATS_WITH_ENABLES - 2));
    let fills = m.wire(
        "fills",
        len.eq(MAX_BEATS - 2) | (eighth & (has_holes | hole)),
    );
    let closes = m.wire("closes", ends_run | (!starts & fills));
    m.update(open).when(valid, !closes);
    m.update(len).when(valid, mux(starts, 0, len + 1));
    m.update(long).when(valid, !starts & (long | eighth));
    m.update(has_holes)
        .when(valid, mux(starts, !one_stretch, has_holes | hole));
    let closed = m.delay("closed", valid & closes).reset(0);

    m.assign(
        packet.offset,
        m.capture("packet_offset", valid & starts, offset),
    );
    m.assign(
        packet.first_lane,
        m.capture("first_lane", valid & starts, lowest),
    );
    m.assign(packet.last_lane, m.capture("last_lane", valid, highest));
    m.assign(
        packet.ends_burst,
        m.capture("packet_ends_burst", valid, ends_burst),
    );
    m.assign(packet.user, m.capture("packet_user", valid, user));
    m.assign(packet.len, len);
    m.assign(packet.has_holes, has_holes);
    let finished = m.old_output("packet_valid", closed | (valid & splits));
    let too_long_for_enables = len.reaches(MAX_BEATS_WITH_ENABLES);
    m.ensure(
        "holes_only_in_short_packets",
        finished.implies(!(has_holes & too_long_for_enables)),
    );
    m.ensure(
        "long_means_eight_beats",
        open.implies(long.eq(len.ge(MAX_BEATS_WITH_ENABLES - 1))),
    );
    m.ensure(
        "open_packets_have_room",
        open.implies(len.ne(MAX_BEATS - 1) & !(long & has_holes)),
    );
    m.cover("late_hole_splits", valid & splits);
    m.cover("sixteen_beats", finished & len.eq(MAX_BEATS - 1));

    m.comment("The BE flit, gathered in case it is needed.");
    let mut enables = vec![m.capture("enables0", valid & starts, strobes)];
    for index in 1..MAX_BEATS_WITH_ENABLES {
        let of_beat = m.reg(&format!("enables{index}"), LANES);
        m.update(of_beat)
            .when(!open | long, 0)
            .when(len.eq(index - 1), strobes);
        enables.push(of_beat);
    }
    m.old_output("enables", concat(enables));
    m.old_output("enables_valid", closed & has_holes);
    m
}
