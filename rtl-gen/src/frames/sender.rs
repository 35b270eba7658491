//! From frames to packets.

use super::{BEAT_BITS, BEAT_BYTES, ENDS_FRAME, FrameBeat, KEEP, STARTS_FRAME};
use crate::amba::channel::ensure_handshake;
use crate::amba::lanes::enabled_bytes;
use crate::blocks::queue::{SHALLOW, queue};
use crate::link::format::FLIT_BITS;
use crate::link::{Flit, Flits};
use crate::rtl::{Block, Module, Stream, bits_for, bundle, mux, named, pack, ports};

const MAX_BEATS: u32 = 17;
/// Enough to fill one packet while another leaves.
const BUFFER_BEATS: u32 = 64;

ports! {
    struct FrameSender {
        /// Frames to send
        input frames: Stream<FrameBeat> = Stream::of(FrameBeat::shape(BEAT_BITS)),
        /// Their packets, for the link
        output packets: Flits = Flit::stream(),
    }
}

bundle! {
    struct Header {
        /// The bytes that count in the packet's last beat
        keep = BEAT_BYTES,
        /// The packet is its frame's first
        starts_frame = 1,
        /// The packet is its frame's last
        ends_frame = 1,
    }
}

bundle! {
    struct Beat {
        /// With zeros for the bytes that do not count
        data = BEAT_BITS,
        /// It is its packet's last
        ends_packet = 1,
    }
}

pub(super) fn frame_sender() -> Block<FrameSender> {
    let m = Module::new(
        "frame_sender",
        format!(
            "Cuts frames into packets. A packet ends with its frame, at a beat that is not full, or after \
             {MAX_BEATS} beats. Its header describes its last beat, so it waits here until that has come."
        ),
    )
    .latency("5 clocks from a packet's last beat to its header");
    let io = m.ports(FrameSender::shape());
    let (headers, beats) = cut(&m, io.frames);
    send(&m, headers, beats, io.packets);
    ensure_handshake(&m, "out", io.packets);
    m.with(io)
}

fn cut(m: &Module, source: Stream<FrameBeat>) -> (Stream<Header>, Stream<Beat>) {
    m.comment("Queue each beat, and a header when a packet ends.");
    let taken = m.wire("taken", source.moves());
    let count = m.reg("count", bits_for(MAX_BEATS - 1)).reset(0);
    let is_full = count.eq(named("LAST_BEAT", MAX_BEATS - 1));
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

fn send(m: &Module, header: Stream<Header>, beat: Stream<Beat>, link: Flits) {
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
    let fields = [
        KEEP.is(header.keep),
        ENDS_FRAME.is(header.ends_frame),
        STARTS_FRAME.is(header.starts_frame),
    ];
    let flit = mux(at_data, beat.data, pack(FLIT_BITS, fields));
    m.assign(link.data, m.capture("flit", advance, flit).reset(0));
    m.assign(link.last, m.capture("last", advance, ends).reset(0));
    m.assign(link.valid, valid);
}
