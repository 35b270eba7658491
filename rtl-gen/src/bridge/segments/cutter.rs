//! Cuts requests into segments.

use crate::amba::channel::{ensure_handshake, handshake_holds};
use crate::bridge::format::{
    CONTINUES, FLIT_BITS, FOLLOWING, KIND, MAX_REQUEST_BEATS, flit_of, header_of, kind,
    request_beats,
};
use crate::link::{DataPath, Flit, Flits};
use crate::rtl::{Block, Module, Signal, mux, named, pack, ports, zeros};

ports! {
    struct SegmentCutter(path: DataPath) {
        /// Requests, each as one packet of any length
        input requests: Flits = path.sending(),
        /// The same in packets that the link can carry
        output segments: Flits = path.sending(),
    }
}

pub(in crate::bridge) fn segment_cutter(path: DataPath) -> Block<SegmentCutter> {
    let longest = path.whole_beats();
    let m = Module::new(
        "axi_segment_cutter",
        format!(
            "Ends a packet after every {longest} beats of a request, and gives the next the header MORE. Each header \
             says whether another follows, which the request's own header tells."
        ),
    )
    .latency("none")
    .duty("Give each request as many beats as its header implies.");
    let io = m.ports(SegmentCutter::shape(path));
    let (source, sink) = (io.requests, io.segments);
    let own_header = flit_of(source.user.unwrap_or(zeros(0)));

    let in_request = m
        .capture("in_request", source.moves(), !source.last)
        .reset(0);
    let place = m
        .reg("place", longest.ilog2())
        .reset(0)
        .doc("Of the beat in its segment");
    m.update(place)
        .when(source.moves(), mux(source.last, 0, place + 1));
    let later = m
        .reg("later", FOLLOWING.width)
        .doc("Beats of the request that have not passed");
    let left = m.wire("left", mux(in_request, later, request_beats(own_header)));
    m.update(later).when(source.moves(), left - 1);

    let header = mux(
        in_request,
        pack(FLIT_BITS, [KIND.is(kind::MORE)]),
        own_header,
    );
    let continues = m.wire("continues", left.gt(named("SEGMENT_BEATS", longest)));
    m.unused(own_header);
    let beat = Flit {
        last: source.last | place.all(),
        user: Some(header_of(header.with(CONTINUES, continues))),
        ..source.payload
    };
    m.join(source.carrying(beat), sink);
    m.in_proofs(|| prove(&m, io, longest, [in_request, place, left]));
    m.with(io)
}

/// No segment is too long, and each header tells the truth about the next.
fn prove(m: &Module, io: SegmentCutter, longest: u32, [in_request, place, left]: [Signal; 3]) {
    let (source, sink) = (io.requests, io.segments);
    m.require("requests_stand", handshake_holds(m, "requests", source));
    m.require(
        "beats_follow_the_header",
        source.valid.implies(source.last.eq(left.le(1))),
    );
    ensure_handshake(m, "segments", sink);

    let sent = m.reg("beats_sent", FOLLOWING.width).reset(0);
    m.update(sent)
        .when(sink.moves(), mux(sink.last, 0, sent + 1));
    let on_offer = flit_of(sink.user.unwrap_or(zeros(0))).field(CONTINUES);
    let promised = m.capture("promised", sent.eq(0), on_offer);
    let promises_more = mux(sent.eq(0), on_offer, promised);
    let ends = sink.valid & sink.last;
    m.ensure("segments_fit", sent.eq(place.extend(sent.width())));
    m.ensure(
        "headers_foretell_more",
        ends.implies(promises_more.eq(!source.last)),
    );
    m.ensure(
        "only_the_last_is_short",
        (ends & promises_more).implies(sent.eq(longest - 1)),
    );
    m.ensure(
        "promise_is_kept",
        sent.any()
            .implies(in_request & promised.eq((left + sent).gt(longest))),
    );
    m.ensure(
        "beats_are_left",
        in_request.implies(left.any() & left.lt(MAX_REQUEST_BEATS)),
    );
    m.cover("sends_more", sink.moves() & in_request & sent.eq(0));
}
