//! Tags, and the sticky address extension.

use super::Request;
use crate::bridge::format::{EXTENSION_BITS, HAS_EXTENSION, KIND, Kind, TAG, flit_of, header_of};
use crate::rtl::{Module, Width};

pub(super) fn request_stage(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_request_stage_id{id_width}"),
        "Holds the next request of one group, and completes its header with a tag and the need for an AE flit.",
    )
    .latency("1 clock; takes a request every other clock")
    .duty("End `failing` only while the stage is empty.");
    let failing = m.old_input("failing", 1).doc("the session is over");
    let room = m.old_input("room", 1).doc("there is room for the response");
    let source: Request = m.old_inputs("in", Request::of(id_width));
    let staged: Request = m.old_outputs("out", Request::of(id_width));

    let full = m.reg("full", 1).reset(0);
    m.assign(source.ready, !full & room);
    let load = m.wire("load", source.valid & source.ready);
    m.update(full).when(load, 1).when(staged.ready, 0);

    let flit = flit_of(source.header);
    let has_tag = m.wire("has_tag", flit.field(KIND).ne(Kind::Posted.declare(&m)));
    let tag = m.reg("tag", TAG.width).reset(0);
    m.update(tag).when(failing, 0).when(load & has_tag, tag + 1);
    m.old_output("next_tag", tag);

    let has_address = m.wire("has_address", flit.field(KIND).ne(Kind::Flush.declare(&m)));
    let extension = m.reg("extension", EXTENSION_BITS);
    m.update(extension)
        .when(load & has_address, source.extension);
    let known = m
        .reg("known", 1)
        .reset(0)
        .doc("the partner has `extension_q`");
    m.update(known).when(failing, 0).when(load & has_address, 1);
    let changed = m.wire(
        "changed",
        has_address & (!known | source.extension.ne(extension)),
    );

    let header = header_of(
        flit.with(TAG, tag.gated(has_tag))
            .with(HAS_EXTENSION, changed),
    );
    m.unused(source.header);
    m.assign(staged.header, m.capture("header", !full, header));
    m.assign(staged.extension, extension);
    m.assign(staged.id, m.capture("id", !full, source.id));
    m.assign(
        staged.ends_burst,
        m.capture("ends_burst", !full, source.ends_burst),
    );
    m.assign(staged.valid, full);
    m
}
