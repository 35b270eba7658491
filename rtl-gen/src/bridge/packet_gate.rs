//! Keeps the packets of an ended session off the link.

use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Module, mux, ports};

ports! {
    struct PacketGate(path: DataPath) {
        /// Packets may pass
        input open = 1,
        /// Packets from the bridge
        input source: Flits = path.sending(),
        /// Those that pass, for the link
        output link: Flits = path.sending(),
    }
}

pub(super) fn packet_gate(path: DataPath, user_clock: bool) -> Block<PacketGate> {
    let m = Module::new(
        "packet_gate",
        "Passes packets, or swallows them whole while it is shut. A packet whose first flit has passed is finished.",
    )
    .latency("none; `open` acts one clock later");
    let io = m.ports(PacketGate::shape(path));
    let PacketGate { open, source, link } = io;

    let in_packet = m.reg("in_packet", 1).reset(0);
    let swallow = m.reg("swallow", 1).reset(1);
    let in_packet_next = m.wire("in_packet_d", mux(source.moves(), !source.last, in_packet));
    m.next(in_packet, in_packet_next);
    m.update(swallow).when(!in_packet_next, !open);

    m.join(source.payload, link.payload);
    m.assign(link.valid, source.valid & !swallow);
    // It is shut only after a restart has emptied the link's queue. But across clocks that can take any time.
    m.assign(source.ready, link.ready | swallow & user_clock);
    m.with(io)
}
