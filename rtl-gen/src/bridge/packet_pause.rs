//! Holds packets back.

use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Module, mux, ports};

ports! {
    struct PacketPause(path: DataPath) {
        /// The next packet waits
        input pause = 1,
        /// Packets
        input source: Flits = path.receiving(),
        /// The same, later
        output sink: Flits = path.receiving(),
    }
}

pub(super) fn packet_pause(path: DataPath) -> Block<PacketPause> {
    let m = Module::new(
        "packet_pause",
        "Stops a stream between packets, so that no burst is left half done. It may withdraw a first flit that the \
         sink has not taken.",
    )
    .latency("none; `pause` acts one clock later");
    let io = m.ports(PacketPause::shape(path));
    let (source, sink) = (io.source, io.sink);

    let [in_packet, paused] = ["in_packet", "paused"].map(|name| m.reg(name, 1).reset(0));
    let in_packet_next = m.wire("in_packet_d", mux(source.moves(), !source.last, in_packet));
    m.next(in_packet, in_packet_next);
    m.next(paused, io.pause & !in_packet_next);

    m.join(source.payload, sink.payload);
    m.assign(sink.valid, source.valid & !paused);
    m.assign(source.ready, sink.ready & !paused);
    m.with(io)
}
