//! AXI4-Stream frames of any length over one VC.

use crate::amba::axi4::{DATA_BITS, LANES, ensure_handshake};
use crate::amba::lanes::enabled_bytes;
use crate::blocks::queue::{SHALLOW, queue};
use crate::bridge::format::{FIRST_SINCE_RESTART, FLIT_BITS};
use crate::bridge::proof;
use crate::link::PacketStream as Flits;
use crate::proof::Proof;
use crate::rtl::{Field, Module, Width, bits_for, mux, old_bundle, ones, pack};

const KEEP: Field = Field::new(127, 112);
const ENDS_FRAME: Field = Field::new(111, 111);
const STARTS_FRAME: Field = Field::new(110, 110);
const MAX_BEATS: u32 = 17;
/// Enough to fill one packet while another leaves.
const BUFFER_BEATS: u32 = 64;

old_bundle! {
    struct Frames { tdata: Forward, tkeep: Forward, tlast: Forward, tvalid: Forward, tready: Backward }
}

const FRAMES: Frames<Width> = Frames {
    tdata: DATA_BITS,
    tkeep: LANES,
    tlast: 1,
    tvalid: 1,
    tready: 1,
};

old_bundle! {
    struct Header { keep: Forward, starts_frame: Forward, ends_frame: Forward }
}

old_bundle! {
    struct Beat { data: Forward, ends_packet: Forward }
}

pub(crate) fn proofs() -> Vec<Proof> {
    vec![
        proof("frame_sender", frame_sender),
        proof("frame_receiver", frame_receiver),
    ]
}

pub(crate) fn frames() -> Module {
    let m = Module::new(
        "frames",
        "Carries AXI4-Stream frames of any byte length over one VC of a link.",
    )
    .latency("5 clocks from a packet's last beat to its header, and 1 to receive")
    .duty("Connect `m_axis_link` to a VC's `s_axis`, and `s_axis_link` to the same VC's `m_axis`.");
    let sender = m
        .instance("sender", frame_sender())
        .export_as("in_*", "s_axis_*");
    let receiver = m
        .instance("receiver", frame_receiver())
        .export_as("out_*", "m_axis_*");
    sender.export_as("out_*", "m_axis_link_*");
    receiver.export_as("in_*", "s_axis_link_*");
    m
}

fn frame_sender() -> Module {
    let m = Module::new(
        "frame_sender",
        "Cuts frames into packets, each of which waits until its header is known.",
    )
    .latency("5 clocks from a packet's last beat to its header");
    let source: Frames = m.old_inputs("in", FRAMES);
    let link: Flits = m.old_outputs("out", Flits::SHAPE);

    let taken = m.wire("taken", source.tvalid & source.tready);
    let count = m.reg("count", bits_for(MAX_BEATS - 1)).reset(0);
    let ends_packet = m.wire(
        "ends_packet",
        source.tlast | !source.tkeep.all() | count.eq(MAX_BEATS - 1),
    );
    m.update(count).when(taken, mux(ends_packet, 0, count + 1));
    let arrived = m.delay("arrived", taken).reset(0);
    let beat = Beat {
        data: m.capture(
            "data",
            source.tvalid,
            enabled_bytes(source.tdata, source.tkeep),
        ),
        ends_packet: m.delay("ends_packet", ends_packet),
    };
    let closes = m.wire("closes", arrived & beat.ends_packet);
    let ends_frame = m.delay("ends_frame", source.tlast);
    let header = Header {
        keep: m.delay("keep", source.tkeep),
        starts_frame: m.capture("starts_frame", closes, ends_frame).reset(1),
        ends_frame,
    };
    let beats = queue(&m, "beats", BUFFER_BEATS, arrived, beat);
    let headers = queue(&m, "headers", SHALLOW, closes, header);
    m.assign(source.tready, beats.room & headers.room);

    let valid = m.reg("valid", 1).reset(0);
    let at_data = m.reg("at_data", 1).reset(0);
    let advance = m.wire("advance", !valid | link.tready);
    let ends = m.wire("ends", at_data & beats.head.ends_packet);
    let sends = m.wire("sends", mux(at_data, beats.valid, headers.valid));
    m.assign(headers.pop, advance & !at_data);
    m.assign(beats.pop, advance & at_data);
    m.update(at_data).when(advance & sends, !ends);
    m.update(valid).when(advance, sends);
    let Header {
        keep,
        starts_frame,
        ends_frame,
    } = headers.head;
    let header = pack(
        FLIT_BITS,
        [
            KEEP.is(keep),
            ENDS_FRAME.is(ends_frame),
            STARTS_FRAME.is(starts_frame),
        ],
    );
    m.assign(
        link.tdata,
        m.capture("flit", advance, mux(at_data, beats.head.data, header))
            .reset(0),
    );
    m.assign(link.tlast, m.capture("last", advance, ends).reset(0));
    m.assign(link.tvalid, valid);
    ensure_handshake(&m, "out", link);
    m
}

fn frame_receiver() -> Module {
    let m = Module::new(
        "frame_receiver",
        "Joins packets into frames. A frame that a restart has cut short ends in an empty beat with `out_tuser` high.",
    )
    .latency("1 clock");
    let link: Flits = m.old_inputs("in", Flits::SHAPE);
    let sink: Frames = m.old_outputs("out", FRAMES);

    let valid = m.reg("valid", 1).reset(0);
    m.assign(link.tready, !valid | sink.tready);
    let taken = m.wire("taken", link.moves());
    let in_packet = m.reg("in_packet", 1).reset(0);
    m.update(in_packet).when(taken, !link.tlast);
    let is_header = m.wire("is_header", taken & !in_packet);
    let keep = m.capture("keep", is_header, link.tdata.field(KEEP));
    let ends_frame = m.capture("ends_frame", is_header, link.tdata.field(ENDS_FRAME));

    m.comment("A header gives no beat, so its clock is free for the one that ends a broken frame.");
    let in_frame = m
        .reg("in_frame", 1)
        .reset(0)
        .doc("the sink has had a beat of a frame, but not its last");
    let wanted = m
        .reg("wanted", 1)
        .reset(0)
        .doc("the packet belongs to a frame that began here");
    let (starts, after_restart) = (
        link.tdata.field(STARTS_FRAME),
        link.tdata.field(FIRST_SINCE_RESTART),
    );
    m.update(wanted)
        .when(is_header, starts | (in_frame & !after_restart));
    let gives = m.wire(
        "gives",
        link.tvalid & mux(in_packet, wanted, in_frame & (starts | after_restart)),
    );
    let last = m.wire("last", !in_packet | (link.tlast & ends_frame));
    let load = m.wire("load", gives & link.tready);
    m.update(in_frame).when(load, !last);
    m.update(valid).when(link.tready, gives);

    let give = |name: &str, value| m.capture(name, load, value).reset(0);
    m.assign(sink.tdata, give("out_data", link.tdata.gated(in_packet)));
    m.assign(
        sink.tkeep,
        give(
            "out_keep",
            mux(link.tlast, keep, ones(LANES)).gated(in_packet),
        ),
    );
    m.assign(sink.tlast, give("out_last", last));
    m.assign(sink.tvalid, valid);
    let broken = m.old_output("out_tuser", give("out_user", !in_packet));
    ensure_handshake(&m, "out", sink);
    m.ensure(
        "user_stands",
        m.offer_stands("user", valid, sink.tready, broken),
    );
    m
}
