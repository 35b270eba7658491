//! Keeps the packets of an ended session off the link.

use super::Flits;
use crate::rtl::{Module, mux};

pub(super) fn packet_gate() -> Module {
    let m = Module::new(
        "packet_gate",
        "Passes packets, or swallows them whole while it is shut. A packet whose first flit has passed is finished.",
    )
    .latency("none; `open` acts one clock later");
    let open = m.old_input("open", 1);
    let source: Flits = m.old_inputs("in", Flits::SHAPE);
    let link: Flits = m.old_outputs("out", Flits::SHAPE);

    let in_packet = m.reg("in_packet", 1).reset(0);
    let swallow = m.reg("swallow", 1).reset(1);
    let in_packet_next = m.wire("in_packet_d", mux(source.moves(), !source.tlast, in_packet));
    m.next(in_packet, in_packet_next);
    m.update(swallow).when(!in_packet_next, !open);

    m.assign(link.tdata, source.tdata);
    m.assign(link.tlast, source.tlast);
    m.assign(link.tvalid, source.tvalid & !swallow);
    m.assign(source.tready, link.tready | swallow);
    m
}
