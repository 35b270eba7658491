//! Two AXI4 managers on one subordinate.

use super::axi4::{Axi4, Reads, Writes};
use super::channel::{ensure_handshake, gather, handshake_holds, scatter};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, mux, ports};

ports! {
    struct AxiMux {
        /// The manager with ID 0
        input s0 as "s0_axi": Axi4 = Axi4::shape(1),
        /// The manager with ID 1
        input s1 as "s1_axi": Axi4 = Axi4::shape(1),
        /// The subordinate that they share
        output shared as "m_axi": Axi4 = Axi4::shape(1),
    }
}

pub(crate) fn axi_mux() -> Block<AxiMux> {
    let m = Module::new(
        "hub_axi_mux",
        "Lets two AXI4 managers take turns, burst by burst, on one subordinate. Reads and writes have turns of their \
         own, and a manager keeps its turn while the other wants none. A response goes where its ID says, so its \
         READY depends on that ID.",
    )
    .latency("none; a change of manager takes 1 clock")
    .duty("Use ID 0 on `s0_axi` and ID 1 on `s1_axi`.");
    let io = m.ports(AxiMux::shape());
    share_reads(&m, [io.s0.reads, io.s1.reads], io.shared.reads);
    share_writes(&m, [io.s0.writes, io.s1.writes], io.shared.writes);
    prove(&m, io);
    m.with(io)
}

fn share_reads(m: &Module, [s0, s1]: [Reads; 2], Reads { ar, r }: Reads) {
    m.comment("Reads");
    let reader = m.reg("reader", 1).reset(0);
    let rival = m.wire("rival_reads", mux(reader, s0.ar.valid, s1.ar.valid));
    m.update(reader)
        .when(rival & (!ar.valid | ar.ready), !reader);
    gather(m, [(!reader, s0.ar), (reader, s1.ar)], ar);
    answer(m, r, r.id, [s0.r, s1.r]);
}

fn share_writes(m: &Module, [s0, s1]: [Writes; 2], Writes { aw, w, b }: Writes) {
    m.comment(
        "Writes. The turn passes only between bursts, so write data needs no queue of owners.",
    );
    let [writer, had_turn, waiting] =
        ["writer", "had_turn", "aw_waiting"].map(|name| m.reg(name, 1).reset(0));
    let owed = m
        .reg("bursts_owed", 2)
        .reset(0)
        .doc("Their address has been offered, and their data is not complete");
    let rival = m.wire("rival_writes", mux(writer, s0.aw.valid, s1.aw.valid));
    let owes_two = m.wire("owes_two", owed.msb());
    let may_offer = m.wire("may_offer", waiting | !owes_two & !(rival & had_turn));
    let offers = m.wire("offers_new", aw.valid & !waiting);
    let may_send = m.wire("may_send", offers | owed.ne(0));
    let hand_over = m.wire("hand_over", rival & !aw.valid & owed.eq(0));
    m.update(writer).when(hand_over, !writer);
    m.update(had_turn).when(hand_over, 0).when(offers, 1);
    m.next(waiting, aw.valid & !aw.ready);
    m.next(owed, owed.plus(offers).minus(w.moves() & w.last));
    gather(
        m,
        [(!writer & may_offer, s0.aw), (writer & may_offer, s1.aw)],
        aw,
    );
    gather(
        m,
        [(!writer & may_send, s0.w), (writer & may_send, s1.w)],
        w,
    );
    answer(m, b, b.id, [s0.b, s1.b]);
}

fn answer<P: Bundle + Copy>(m: &Module, source: Stream<P>, id: Signal, [s0, s1]: [Stream<P>; 2]) {
    let ready = scatter(m, source.payload, source.valid, [(!id, s0), (id, s1)]);
    m.assign(source.ready, ready);
}

fn prove(m: &Module, io: AxiMux) {
    fn require<P: Bundle + Copy>(m: &Module, name: String, channel: Stream<P>) {
        m.require(
            &format!("{name}_stands"),
            handshake_holds(m, &name, channel),
        );
    }
    for (name, manager) in [("s0", io.s0), ("s1", io.s1)] {
        require(m, format!("{name}_ar"), manager.reads.ar);
        require(m, format!("{name}_aw"), manager.writes.aw);
        require(m, format!("{name}_w"), manager.writes.w);
    }
    ensure_handshake(m, "ar", io.shared.reads.ar);
    ensure_handshake(m, "aw", io.shared.writes.aw);
    ensure_handshake(m, "w", io.shared.writes.w);
}
