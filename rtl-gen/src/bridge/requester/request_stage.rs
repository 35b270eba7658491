//! Tags, and the sticky address extension.

use super::Request;
use crate::bridge::format::{
    HAS_EXTENSION, KIND, STREAM_BITS, STREAMED, TAG, flit_of, header_of, kind, of_header,
};
use crate::rtl::{Block, Bundle, Module, Stream, Width, bundle, mux, ports};

bundle! {
    struct Streaming {
        /// A request's tag is its stream
        in_use = 1,
        /// The stream of the untagged request
        number = STREAM_BITS,
    }
}

ports! {
    struct RequestStage(id_width: Width, by_id: bool) {
        /// Ordering by ID
        input stream: Option<Streaming> = by_id.then(Streaming::shape),
        /// The session is over
        input failing = 1,
        /// There is room for the response
        input room = 1,
        /// Requests from the group's source
        input untagged: Stream<Request> = Stream::of(Request::shape(id_width)),
        /// The same, ready to send
        output tagged: Stream<Request> = Stream::of(Request::shape(id_width)),
        /// The first tag that is not in use
        output next_tag = TAG.width,
    }
}

pub(super) fn request_stage(id_width: Width, by_id: bool) -> Block<RequestStage> {
    let m = Module::new(
        format!("axi_request_stage_id{id_width}"),
        "Holds the next request of one group, and completes its header with a tag and the need for an AE flit.",
    )
    .latency("1 clock; takes a request every other clock")
    .duty("End `failing` only while the stage is empty.");
    let io = m.ports(RequestStage::shape(id_width, by_id));
    let (source, staged) = (io.untagged, io.tagged);
    m.unused(source.header);

    let full = m.reg("full", 1).reset(0);
    m.assign(source.ready, !full & io.room);
    let load = m.wire("load", source.moves());
    m.update(full)
        .when(load, 1)
        .when(staged.ready, 0)
        .into_gates();

    m.comment("Tags count from 0 in each session. A posted write has none.");
    let has_tag = m.wire("has_tag", of_header(source.header, KIND).ne(kind::POSTED));
    let tag = m.reg("tag", TAG.width).reset(0);
    m.update(tag)
        .when(io.failing, 0)
        .when(load & has_tag, tag + 1);
    m.assign(io.next_tag, tag);

    m.comment("The partner keeps the last extension, so only a change is sent.");
    let has_address = m.wire(
        "has_address",
        of_header(source.header, KIND).ne(kind::FLUSH),
    );
    let extension = m.capture("extension", load & has_address, source.extension);
    let known = m
        .reg("known", 1)
        .reset(0)
        .doc("The partner has `extension_q`");
    m.update(known)
        .when(io.failing, 0)
        .when(load & has_address, 1)
        .into_gates();
    let changed = m.wire(
        "changed",
        has_address & (!known | source.extension.ne(extension)),
    );

    m.comment("The staged request");
    let mut flit = flit_of(source.header)
        .with(TAG, tag.gated(has_tag))
        .with(HAS_EXTENSION, changed);
    if let Some(stream) = io.stream {
        let is_access = has_address & of_header(source.header, KIND).ne(kind::ATOMIC);
        flit = flit
            .with(
                TAG,
                mux(
                    stream.in_use,
                    stream.number.extend(TAG.width),
                    flit.field(TAG),
                ),
            )
            .with(STREAMED, flit.field(STREAMED) | stream.in_use & is_access);
    }
    let keep = |name: &str, value| m.capture(name, !full, value);
    m.assign(staged.header, keep("header", header_of(flit)));
    m.assign(staged.extension, extension);
    m.join(source.owner.map_named("", keep), staged.owner);
    m.assign(staged.valid, full);
    m.with(io)
}
