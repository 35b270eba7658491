//! From packets to frames.

use super::{BEAT_BITS, BEAT_BYTES, ENDS_FRAME, FrameBeat, KEEP, STARTS_FRAME};
use crate::amba::channel::ensure_handshake;
use crate::link::format::header::FIRST_SINCE_RESTART;
use crate::link::{Flit, Flits};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, mux, ones, ports};

ports! {
    struct FrameReceiver {
        /// Packets from the link
        input packets: Flits = Flit::stream(),
        /// Frames that have arrived
        output frames: Stream<FrameBeat> = Stream::of(FrameBeat::shape(BEAT_BITS)),
        /// With an empty last beat: a restart has cut the frame short
        output broken = 1,
    }
}

pub(super) fn frame_receiver() -> Block<FrameReceiver> {
    let m = Module::new(
        "frame_receiver",
        "Joins packets into frames. A frame that a restart has cut short ends in an empty beat with `broken` high, \
         and the packets of a frame whose start was lost are dropped.",
    )
    .latency("1 clock");
    let io = m.ports(FrameReceiver::shape());
    let (link, sink) = (io.packets, io.frames);

    let in_packet = m.reg("in_packet", 1).reset(0);
    m.update(in_packet).when(link.moves(), !link.last);
    let is_header = m.wire("is_header", link.moves() & !in_packet);
    let keep = m.capture("keep", is_header, link.data.field(KEEP));
    let ends_frame = m.capture("ends_frame", is_header, link.data.field(ENDS_FRAME));
    let beat = FrameBeat {
        data: link.data.gated(in_packet),
        keep: mux(link.last, keep, ones(BEAT_BYTES)).gated(in_packet),
        last: m.wire("last", !in_packet | (link.last & ends_frame)),
    };
    let gives = gives_a_beat(&m, link, is_header, in_packet, beat.last);

    m.comment("The output register");
    let valid = m.capture("valid", link.ready, gives).reset(0);
    let load = m.wire("load", gives & link.ready);
    let give = |name: &str, value| m.capture(name, load, value).reset(0);
    m.join(beat.map_named("out", give), sink.payload);
    m.assign(io.broken, give("out_user", !in_packet));
    m.assign(sink.valid, valid);
    m.assign(link.ready, !valid | sink.ready);

    ensure_handshake(&m, "out", sink);
    m.ensure(
        "user_stands",
        m.offer_stands("user", valid, sink.ready, io.broken),
    );
    m.with(io)
}

/// Whether the flit on offer becomes a beat, which would end its frame if `last`.
fn gives_a_beat(
    m: &Module,
    link: Flits,
    is_header: Signal,
    in_packet: Signal,
    last: Signal,
) -> Signal {
    m.comment("A header gives no beat, so its clock is free for the one that ends a broken frame.");
    let in_frame = m
        .reg("in_frame", 1)
        .reset(0)
        .doc("The sink has had a beat of a frame, but not its last");
    let wanted = m
        .reg("wanted", 1)
        .reset(0)
        .doc("The packet belongs to a frame that began here");
    let starts = link.data.field(STARTS_FRAME);
    let after_restart = link.data.field(FIRST_SINCE_RESTART);
    let breaks_frame = m.wire("breaks_frame", in_frame & (starts | after_restart));
    let gives = m.wire("gives", link.valid & mux(in_packet, wanted, breaks_frame));
    m.update(wanted)
        .when(is_header, starts | (in_frame & !after_restart));
    m.update(in_frame).when(gives & link.ready, !last);
    gives
}
