//! From frames to packets.

use super::{FrameBeat, HeaderFields};
use crate::amba::channel::ensure_handshake;
use crate::amba::lanes::enabled_bytes;
use crate::blocks::queue::{SHALLOW, queue};
use crate::bridge::beats::send_beside;
use crate::link::format::{FLIT_BITS, header::USER};
use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Module, Signal, Stream, bits_for, bundle, mux, named, ones, pack, ports};

/// Enough to fill one packet while another leaves.
const BUFFER_BEATS: u32 = 64;

ports! {
    struct FrameSender(path: DataPath) {
        /// Frames to send
        input frames: Stream<FrameBeat> = Stream::of(FrameBeat::shape(path.bits())),
        /// Their packets, for the link
        output packets: Flits = path.sending(),
    }
}

bundle! {
    struct Header(path: DataPath) {
        /// The bytes that count in the packet's last beat
        keep = path.byte_lanes(),
        /// The packet is its frame's first
        starts_frame = 1,
        /// The packet is its frame's last
        ends_frame = 1,
    }
}

bundle! {
    struct Beat(path: DataPath) {
        /// With zeros for the bytes that do not count
        data = path.bits(),
        /// It is its packet's last
        ends_packet = 1,
    }
}

pub(super) fn frame_sender(path: DataPath) -> Block<FrameSender> {
    let max_beats = path.whole_beats();
    let m = Module::new(
        "frame_sender",
        format!(
            "Cuts frames into packets. A packet ends with its frame, at a beat that is not full, or after \
             {max_beats} beats. Its header describes its last beat, so it waits here until that has come."
        ),
    )
    .latency("5 clocks from a packet's last beat to its header");
    let io = m.ports(FrameSender::shape(path));
    let (headers, beats) = cut(&m, io.frames, max_beats);
    let flit = header_flit(path, headers.payload);
    match path.is_wide() {
        true => send_header_beside(&m, headers.carrying(flit), beats, io.packets),
        false => send_header_first(&m, headers.carrying(flit), beats, io.packets),
    }
    ensure_handshake(&m, "out", io.packets);
    m.with(io)
}

fn cut(m: &Module, source: Stream<FrameBeat>, max_beats: u32) -> (Stream<Header>, Stream<Beat>) {
    m.comment("Queue each beat, and a header when a packet ends.");
    let taken = m.wire("taken", source.moves());
    let count = m.reg("count", bits_for(max_beats - 1)).reset(0);
    let is_full = count.eq(named("LAST_BEAT", max_beats - 1));
    let ends_packet = m.wire("ends_packet", source.last | !source.keep.all() | is_full);
    m.update(count).when(taken, mux(ends_packet, 0, count + 1));
    let arrived = m.delay("arrived", taken).reset(0);
    let beat = Beat {
        data: m.capture(
            "data",
            source.valid,
            enabled_bytes(source.data, source.keep),
        ),
        ends_packet: m.delay("ends_packet", ends_packet),
    };
    let closes = m.wire("closes", arrived & beat.ends_packet);
    let ends_frame = m.delay("ends_frame", source.last);
    let header = Header {
        keep: m.delay("keep", source.keep),
        starts_frame: m.capture("starts_frame", closes, ends_frame).reset(1),
        ends_frame,
    };
    let beats = queue(m, "beats", BUFFER_BEATS, arrived, beat);
    let headers = queue(m, "headers", SHALLOW, closes, header);
    m.assign(source.ready, beats.room & headers.room);
    (headers.head, beats.head)
}

fn header_flit(path: DataPath, header: Header) -> Signal {
    let field = HeaderFields::of(path);
    let fields = [
        field.keep.is(header.keep),
        field.ends_frame.is(header.ends_frame),
        field.starts_frame.is(header.starts_frame),
    ];
    pack(FLIT_BITS, fields)
}

fn send_header_beside(m: &Module, header: Stream<Signal>, beat: Stream<Beat>, link: Flits) {
    m.comment(
        "Send a packet's beats once its header is known. Both come from the queues' registers.",
    );
    m.assign(link.data, beat.data);
    send_beside(m, link, header.payload.field(USER), ones(1));
    m.assign(link.last, beat.ends_packet);
    m.assign(link.valid, header.valid & beat.valid);
    m.assign(beat.ready, header.valid & link.ready);
    m.assign(header.ready, link.moves() & link.last);
}

fn send_header_first(m: &Module, header: Stream<Signal>, beat: Stream<Beat>, link: Flits) {
    m.comment("Send a header, and then its beats.");
    let valid = m.reg("valid", 1).reset(0);
    let at_data = m.reg("at_data", 1).reset(0);
    let advance = m.wire("advance", !valid | link.ready);
    let ends = m.wire("ends", at_data & beat.ends_packet);
    let sends = m.wire("sends", mux(at_data, beat.valid, header.valid));
    m.assign(header.ready, advance & !at_data);
    m.assign(beat.ready, advance & at_data);
    m.update(at_data).when(advance & sends, !ends);
    m.update(valid).when(advance, sends);
    let flit = mux(at_data, beat.data, header.payload);
    m.assign(link.data, m.capture("flit", advance, flit).reset(0));
    m.assign(link.last, m.capture("last", advance, ends).reset(0));
    m.assign(link.valid, valid);
}
