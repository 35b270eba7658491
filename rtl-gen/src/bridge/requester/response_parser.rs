//! Takes responses off VC 1.

use crate::bridge::Flits;
use crate::bridge::format::{FLIT_BITS, FOLLOWING, KIND, Kind};
use crate::rtl::{Module, Width, old_bundle};

old_bundle! {
    /// A flit of a response. At most one of the three strobes is high.
    struct Response {
        flit: Forward,
        /// It is the header of a READ_DATA.
        read_data: Forward,
        /// It is the header of a DONE.
        done: Forward,
        /// It follows a header, of whatever kind.
        payload: Forward,
        last: Forward,
    }
}

impl Response {
    pub(super) const SHAPE: Response<Width> = Response {
        flit: FLIT_BITS,
        read_data: 1,
        done: 1,
        payload: 1,
        last: 1,
    };
}

pub(super) fn response_parser() -> Module {
    let m = Module::new(
        "axi_response_parser",
        "Sorts responses by kind. It never stalls the link.",
    )
    .latency("1 clock");
    let online = m.old_input("online", 1);
    let link: Flits = m.old_inputs("in", Flits::SHAPE);
    let response: Response = m.old_outputs("response", Response::SHAPE);
    m.assign(link.tready, 1);

    let in_packet = m.reg("in_packet", 1).reset(0);
    m.update(in_packet).when(link.tvalid, !link.tlast);
    let header = m.wire("header", link.tvalid & !in_packet);
    let alone = m.wire("alone", link.tdata.field(FOLLOWING).eq(0));
    let [ready, read_data, done, posted_failed] =
        [Kind::Ready, Kind::ReadData, Kind::Done, Kind::PostedFailed]
            .map(|kind| link.tdata.field(KIND).eq(kind.declare(&m)));
    let known = m.wire(
        "known",
        read_data | done | (alone & (ready | posted_failed)),
    );
    let heeded = m.wire("heeded", header & online);

    m.assign(response.flit, m.capture("flit", link.tvalid, link.tdata));
    m.assign(response.last, m.delay("last", link.tlast));
    m.assign(
        response.payload,
        m.delay("payload", link.tvalid & in_packet).reset(0),
    );
    m.assign(
        response.read_data,
        m.delay("read_data", heeded & read_data).reset(0),
    );
    m.assign(response.done, m.delay("done", heeded & done).reset(0));
    m.old_output(
        "ready_received",
        m.delay("ready_received", header & ready & alone).reset(0),
    );
    m.old_output(
        "posted_failed",
        m.delay("posted_failed", heeded & posted_failed & alone)
            .reset(0),
    );
    let unknown = m.delay("unknown", heeded & !known).reset(0);
    m.old_output("malformed", m.delay("malformed", unknown).reset(0))
        .doc("in step with the trackers' verdicts");
    m
}
