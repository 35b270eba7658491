//! The requester: accesses on `s_axi` become requests, and responses complete them.

mod read_splitter;
mod read_tracker;
mod request_sender;
mod request_stage;
mod response_parser;
mod write_buffer;
mod write_intake;
mod write_packer;
mod write_tracker;

use super::format::{EXTENSION_BITS, HEADER_BITS, USER_BITS};
use super::{Flits, pipe, proof};
use crate::amba::axi4::Axi4;
use crate::proof::Proof;
use crate::rtl::{Instance, Module, OldStream, Signal, Width, any, old_bundle};
use response_parser::Response;

old_bundle! {
    /// A request without its payload, and whose it is.
    struct Request {
        header: Forward, extension: Forward, id: Forward, ends_burst: Forward, valid: Forward, ready: Backward,
    }
}

old_bundle! {
    /// A request whose place on the link is settled.
    struct Sent { header: Forward, id: Forward, ends_burst: Forward, valid: Forward }
}

impl Request {
    fn of(id: Width) -> Request<Width> {
        Request {
            header: HEADER_BITS,
            extension: EXTENSION_BITS,
            id,
            ends_burst: 1,
            valid: 1,
            ready: 1,
        }
    }
}

impl Sent {
    fn of(id: Width) -> Sent<Width> {
        Sent {
            header: HEADER_BITS,
            id,
            ends_burst: 1,
            valid: 1,
        }
    }
}

pub(super) fn requester(id_width: Width, read_buffer_flits: u32) -> Module {
    let m = Module::new(
        format!("axi_requester_id{id_width}"),
        "Turns AXI4 accesses into requests, and their responses into R and B.",
    )
    .latency("3 clocks from AR to its request, and 5 from read data to R");
    let online = m.old_input("online", 1);
    let timed_out = m.old_input("timed_out", 1);
    let axi = Axi4::subordinate(&m, "s_axi", id_width);
    let user = m.old_input("s_axi_awuser", USER_BITS);
    let requests: Flits = m.old_outputs("requests", Flits::SHAPE);
    let responses: Flits = m.old_inputs("responses", Flits::SHAPE);

    let splitter = m.instance("splitter", read_splitter::read_splitter(id_width));
    m.join(axi.ar, splitter.old_bundle("ar"));
    let buffer = m
        .instance("buffer", write_buffer::write_buffer(id_width))
        .drive("aw_user", user);
    m.join(axi.aw, buffer.old_bundle("aw"));
    m.join(axi.w, buffer.old_bundle("w"));

    let sender = m.instance("sender", request_sender::request_sender(id_width));
    pipe::<OldStream>(&m, "enables", buffer, sender);
    pipe::<OldStream>(&m, "data", buffer, sender);
    m.join(sender.old_bundle("out"), requests);

    let parser = m
        .instance("parser", response_parser::response_parser())
        .drive("online", online);
    m.join(responses, parser.old_bundle("in"));
    parser.export(&["ready_received", "posted_failed"]);

    let reads = m.instance(
        "reads",
        read_tracker::read_tracker(id_width, read_buffer_flits),
    );
    m.join(reads.old_bundle("r"), axi.r);
    let writes = m.instance("writes", write_tracker::write_tracker(id_width));
    m.join(writes.old_bundle("b"), axi.b);
    writes.export_as("b_user", "s_axi_buser");

    let group = |name: &str, source: Instance, source_idle: Signal, tracker: Instance| {
        let failing = tracker.port("failing");
        let stage = m.instance(
            &format!("{name}_stage"),
            request_stage::request_stage(id_width),
        );
        stage
            .drive("failing", failing)
            .drive("room", tracker.port("room"));
        let staged: Request = stage.old_bundle("out");
        m.join::<Request>(source.old_bundle("request"), stage.old_bundle("in"));
        m.join(staged, sender.old_bundle(name));
        let Request {
            header,
            id,
            ends_burst,
            ..
        } = staged;
        m.join(
            Sent {
                header,
                id,
                ends_burst,
                valid: staged.ready,
            },
            tracker.old_bundle("sent"),
        );
        pipe::<Response>(&m, "response", parser, tracker);
        tracker
            .drive("online", online)
            .drive("may_resume", source_idle & !staged.valid & !timed_out);
        source.drive("accepting", !failing | timed_out);
        sender.drive(&format!("{name}s_failing"), failing);
        stage.port("next_tag")
    };
    m.unused(group(
        "read",
        splitter,
        !splitter.port("request_valid"),
        reads,
    ));
    writes.drive(
        "next_tag",
        group("write", buffer, buffer.port("idle"), writes),
    );

    m.old_output(
        "malformed",
        any([parser, reads, writes].map(|part| part.port("malformed"))),
    );
    m
}

/// A tracker's `failing`: high from the end of a session until a new one has begun and nothing of the old one is
/// left. Reads and writes each have their own, since a manager may hold up one until the other has finished.
fn failing_until_drained(m: &Module, drained: Signal) -> Signal {
    let online = m.old_input("online", 1);
    let may_resume = m
        .old_input("may_resume", 1)
        .doc("no access is on its way here, and none will be accepted");
    let failing = m.reg("failing", 1).reset(1);
    m.update(failing)
        .when(!online, 1)
        .when(may_resume & drained, 0);
    m.old_output("failing", failing);
    failing
}

pub(super) fn proofs(id_width: Width, read_buffer_flits: u32) -> [Proof; 4] {
    [
        proof("axi_r", move || {
            read_tracker::read_tracker(id_width, read_buffer_flits)
        }),
        proof("axi_b", move || write_tracker::write_tracker(id_width)),
        proof("axi_requests", move || {
            request_sender::request_sender(id_width)
        }),
        proof("axi_write_packets", write_packer::write_packer),
    ]
}
