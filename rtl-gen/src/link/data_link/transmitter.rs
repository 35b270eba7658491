//! The sending half of the data link layer.

use super::{Sizes, replay_buffer::replay_buffer, replay_timer::replay_timer};

use crate::link::format::{FLIT_BITS, header, kind};
use crate::link::{FLIT_LEAD, FRESH_LEAD};
use crate::rtl::{Module, bits_for, concat, lit, mux, pack};

/// From `may_start` falling until a packet that started just before shows as outstanding.
const DRAIN_CLOCKS: u32 = FRESH_LEAD + 5;

pub(crate) fn transmitter(sizes: Sizes) -> Module {
    let Sizes {
        sequence_bits,
        markers_sent,
        ..
    } = sizes;
    let m = Module::new(
        "dl_transmitter",
        "Sends fresh flits, replay markers, resent flits and idles, and completes their headers.\n\nEvery fresh flit goes into \
         the replay buffer, even if markers take its place on the wire. A replay can therefore start at any packet boundary, \
         with no need to stall the pipeline.",
    )
    .latency(format!("{FLIT_LEAD} clocks from `tick` to `flit`"))
    .duty(format!("Present a fresh flit, or zero, {FRESH_LEAD} clocks after each `tick`. Start packets only with `may_start`."));
    let tick = m.old_input("tick", 1);
    let live = m
        .old_input("live", 1)
        .doc("With `tick`: the flit will be sent");
    let fresh = m
        .old_input("fresh_flit", FLIT_BITS)
        .doc("With `hunting`, `ack` and `crc` zero");
    let fresh_valid = m.old_input("fresh_valid", 1);
    let fresh_continues = m
        .old_input("fresh_continues", 1)
        .doc("Payload follows this flit");
    let link_up = m.old_input("link_up", 1);
    let sleep = m.old_input("sleep", 1);
    let expected = m
        .old_input("expected", sequence_bits)
        .doc("The ACK to send");
    let hunting = m.old_input("hunting", 1);
    let acked = m.old_input("acked", sequence_bits);
    let replay_req = m.old_input("replay_req", 1);

    let read_tick = m.delay_line("read_tick", tick, FRESH_LEAD - 2);
    let tick = m.delay_line("merge_tick", read_tick, 2);
    let live = m.delay_line("merge_live", live, FRESH_LEAD);
    let marking = m
        .reg("marking", 1)
        .reset(1)
        .doc("The next flit is a marker");
    let base = m
        .reg("base", sequence_bits)
        .reset(0)
        .doc("The number in the markers");
    let buffer = m.instance("buffer", replay_buffer(sizes));
    buffer
        .drive("write", fresh_valid)
        .drive("flit", fresh)
        .drive("continues", fresh_continues)
        .drive("acked", acked);
    buffer
        .drive("rewind", marking)
        .drive("base", base)
        .drive("tick", read_tick)
        .export(&["bad_ack"]);
    let timer = m
        .instance("timer", replay_timer())
        .drive_from(buffer, &["all_acked", "ack_advanced"]);
    timer
        .drive("tick", tick)
        .drive("live", live)
        .drive("marking", marking)
        .drive("hunting", hunting);
    timer.export(&["timeout", "replays_failed"]);

    m.comment("A replay starts between packets. Data starts with one.");
    let wanted = m.reg("wanted", 1).reset(0);
    let markers = m.reg("markers", bits_for(markers_sent - 1)).reset(0);
    let last_marker = m.reg("last_marker", 1).reset(0);
    let continues = m.wire(
        "continues",
        fresh_continues | buffer.port("resent_continues"),
    );
    let may_begin = m.wire("may_begin", tick & mux(marking, last_marker, !continues));
    let begins = m.wire("begins", may_begin & wanted | !live);
    m.update(wanted)
        .when(begins, 0)
        .when(replay_req | timer.port("expired"), 1);
    m.update(marking).when(begins, 1).when(may_begin, 0);
    m.update(base).when(begins, acked);
    m.update(markers)
        .when(!live | !marking | tick & last_marker, 0)
        .when(tick, markers + 1);
    m.update(last_marker)
        .when(!live, 0)
        .when(tick, markers.eq(markers_sent - 2));

    m.comment(
        "The sources are zero when silent, so an OR merges them, and gives an idle if all are.",
    );
    let in_payload = m
        .capture("in_payload", tick, continues & !marking & live)
        .reset(0);
    let is_header = m.wire("is_header", marking | !in_payload);
    let marker = pack(
        FLIT_BITS,
        [
            header::KIND.is(kind::MARKER),
            header::MARKER_SEQUENCE.is(base.extend(header::MARKER_SEQUENCE.width)),
        ],
    );
    let status = pack(
        FLIT_BITS,
        [
            header::ACK.is(expected.gated(is_header).extend(header::ACK.width)),
            header::HUNTING.is(hunting & is_header),
        ],
    );
    let flit = m.delay(
        "flit",
        mux(marking, marker, fresh | buffer.port("resent_flit")) | status,
    );
    let flit_is_header = m.delay("flit_is_header", is_header | !live);
    let flit_valid = m.delay("flit_valid", tick).reset(0);
    let flit_live = m.delay("flit_live", live).reset(0);

    let mut spoil = lit(1, 0);
    if sizes.diagnostics {
        let armed = m.reg("injection_armed", 1).reset(0);
        spoil = m.wire("spoil", armed & flit_valid & flit_live & flit_is_header);
        m.update(armed)
            .when(m.old_input("inject_error", 1), 1)
            .when(spoil, 0);
        m.old_output(
            "flit_valid",
            m.delay("sent", flit_valid & flit_live).reset(0),
        );
        let started = m
            .delay("started", tick & live & marking & markers.eq(0))
            .reset(0);
        let past_first = m.reg("past_first", 1).reset(0);
        m.update(past_first).when(!live, 0).when(last_marker, 1);
        m.old_output("replay_started", started & past_first)
            .doc("A pulse, except for the replay that starts data");
    }
    let crc = m
        .instance("crc", (sizes.crc_inserter)())
        .drive("valid", flit_valid)
        .drive("flit", flit);
    crc.drive("is_header", flit_is_header)
        .drive("blank", !flit_live)
        .drive("spoil", spoil)
        .export_as("out_flit", "flit");

    let may_start = link_up & !sleep & !marking & !buffer.port("resending") & buffer.port("room");
    m.old_output("may_start", m.delay("may_start", may_start).reset(0));
    let sleepy = m.reg("sleepy", DRAIN_CLOCKS).reset(0);
    m.update(sleepy)
        .when(!sleep, 0)
        .otherwise(concat([lit(1, 1), sleepy.low(DRAIN_CLOCKS - 1)]));
    m.old_output("drained", sleepy.msb() & buffer.port("all_acked"))
        .doc("Told to sleep, and all that was sent is acknowledged");
    m
}
