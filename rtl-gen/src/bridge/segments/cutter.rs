//! Cuts requests into segments.

use crate::bridge::format::{
    CONTINUES, FLIT_BITS, FOLLOWING, KIND, flit_of, header_of, kind, request_beats,
};
use crate::link::{DataPath, Flit, Flits};
use crate::rtl::{Block, Module, mux, named, pack, ports, zeros};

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
    m.with(io)
}
