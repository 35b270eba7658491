//! From packets to frames.

use super::{FrameBeat, HeaderFields};
use crate::amba::channel::ensure_handshake;
use crate::link::format::{beside, header};
use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, concat, mux, ones, ports, zeros};

ports! {
    struct FrameReceiver(path: DataPath) {
        /// Packets from the link
        input packets: Flits = path.receiving(),
        /// Frames that have arrived
        output frames: Stream<FrameBeat> = Stream::of(FrameBeat::shape(path.bits())),
        /// With an empty last beat: a restart has cut the frame short
        output broken = 1,
    }
}

/// What the link's offer means for the frame.
#[derive(Clone, Copy)]
struct Offer {
    /// It is payload. Otherwise it can only end a broken frame.
    is_payload: Signal,
    /// The header's fields that describe the packet's last beat.
    keep: Signal,
    ends_frame: Signal,
    /// It becomes a beat.
    gives: Signal,
    /// It stays on offer after that.
    stays: Signal,
}

pub(super) fn frame_receiver(path: DataPath) -> Block<FrameReceiver> {
    let m = Module::new(
        "frame_receiver",
        "Joins packets into frames. A frame that a restart has cut short ends in an empty beat with `broken` high, \
         and the packets of a frame whose start was lost are dropped.",
    )
    .latency("1 clock");
    let io = m.ports(FrameReceiver::shape(path));
    let (link, sink) = (io.packets, io.frames);

    let in_packet = m.reg("in_packet", 1).reset(0);
    m.update(in_packet).when(link.moves(), !link.last);
    let in_frame = m
        .reg("in_frame", 1)
        .reset(0)
        .doc("The sink has had a beat of a frame, but not its last");
    let fields = HeaderFields::of(path);
    let offer = match link.user.zip(link.keep) {
        Some(beside) => read_header_beside(&m, link, beside, fields, in_packet, in_frame),
        None => read_header_first(&m, link, fields, in_packet, in_frame),
    };
    let is_payload = offer.is_payload;
    let beat = FrameBeat {
        data: link.data.gated(is_payload),
        keep: mux(link.last, offer.keep, ones(path.byte_lanes())).gated(is_payload),
        last: m.wire("last", !is_payload | (link.last & offer.ends_frame)),
    };

    m.comment("The output register");
    let valid = m.reg("valid", 1).reset(0);
    let room = m.wire("room", !valid | sink.ready);
    m.update(valid).when(room, offer.gives);
    let load = m.wire("load", offer.gives & room);
    m.update(in_frame).when(load, !beat.last);
    let give = |name: &str, value| m.capture(name, load, value).reset(0);
    m.join(beat.map_named("out", give), sink.payload);
    m.assign(io.broken, give("out_user", !is_payload));
    m.assign(sink.valid, valid);
    m.assign(link.ready, room & !offer.stays);

    ensure_handshake(&m, "out", sink);
    m.ensure(
        "user_stands",
        m.offer_stands("user", valid, sink.ready, io.broken),
    );
    m.with(io)
}

/// What a header with `starts` and `after_restart` does: whether it breaks the frame, and whether its packet is wanted.
fn judge_header(
    m: &Module,
    starts: Signal,
    after_restart: Signal,
    in_frame: Signal,
) -> [Signal; 2] {
    [
        m.wire("breaks_frame", in_frame & (starts | after_restart)),
        starts | (in_frame & !after_restart),
    ]
}

fn keep_wanted(m: &Module, is_header: Signal, wanted: Signal) -> Signal {
    m.capture("wanted", is_header, wanted)
        .reset(0)
        .doc("The packet belongs to a frame that began here")
}

fn read_header_first(
    m: &Module,
    link: Flits,
    fields: HeaderFields,
    in_packet: Signal,
    in_frame: Signal,
) -> Offer {
    m.comment("A header gives no beat, so its clock is free for the one that ends a broken frame.");
    let (flit, is_header) = (link.data, m.wire("is_header", link.moves() & !in_packet));
    let after_restart = flit.field(header::FIRST_SINCE_RESTART);
    let [breaks_frame, wanted] =
        judge_header(m, flit.field(fields.starts_frame), after_restart, in_frame);
    let wanted = keep_wanted(m, is_header, wanted);
    Offer {
        is_payload: in_packet,
        keep: m.capture("keep", is_header, flit.field(fields.keep)),
        ends_frame: m.capture("ends_frame", is_header, flit.field(fields.ends_frame)),
        gives: m.wire("gives", link.valid & mux(in_packet, wanted, breaks_frame)),
        stays: zeros(1),
    }
}

fn read_header_beside(
    m: &Module,
    link: Flits,
    (user, kept): (Signal, Signal),
    fields: HeaderFields,
    in_packet: Signal,
    in_frame: Signal,
) -> Offer {
    m.comment("A first beat waits for a clock if a broken frame must be ended before it.");
    m.unused(concat([user, kept]));
    let flit = concat([zeros(header::USER.low), user.field(beside::USER)]);
    let after_restart = user.field(beside::FIRST_SINCE_RESTART);
    let [breaks_frame, wanted] =
        judge_header(m, flit.field(fields.starts_frame), after_restart, in_frame);
    let stays = m.wire("stays", link.valid & !in_packet & breaks_frame);
    let wanted = mux(
        in_packet,
        keep_wanted(m, !in_packet, wanted),
        wanted & kept.bit(0),
    );
    let of_packet = |name: &str, value| mux(in_packet, m.capture(name, !in_packet, value), value);
    Offer {
        is_payload: !stays,
        keep: of_packet("keep", flit.field(fields.keep)),
        ends_frame: of_packet("ends_frame", flit.field(fields.ends_frame)),
        gives: m.wire("gives", stays | link.valid & wanted),
        stays,
    }
}
