//! Two AXI4 managers on one subordinate.

use super::axi4::{Axi4, Reads, Writes};
use super::channel::{decouple, ensure_handshake, gather, handshake_holds, scatter};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, mux, ports};

ports! {
    struct AxiMux(id_width: Width, data_bits: Width) {
        /// The manager whose IDs have the owner's bit low
        input s0 as "s0_axi": Axi4 = Axi4::shape(id_width, data_bits),
        /// The manager whose IDs have it high
        input s1 as "s1_axi": Axi4 = Axi4::shape(id_width, data_bits),
        /// The subordinate that they share
        output shared as "m_axi": Axi4 = Axi4::shape(id_width, data_bits),
    }
}

/// Bit `owner` of an ID says whose it is.
pub(crate) fn axi_mux(
    name: &str,
    id_width: Width,
    data_bits: Width,
    owner: Width,
) -> Block<AxiMux> {
    let m = Module::new(
        name,
        "Lets two AXI4 managers take turns, burst by burst, on one subordinate. Reads and writes have turns of their \
         own, and a manager keeps its turn while the other wants none. A response goes where its ID says, so its \
         READY depends on that ID.",
    )
    .latency("none, but W starts a clock after AW is offered; a change of manager takes 1 clock")
    .duty(format!("Keep bit {owner} of the ID low on `s0_axi`, and high on `s1_axi`."));
    let io = m.ports(AxiMux::shape(id_width, data_bits));
    share_reads(&m, [io.s0.reads, io.s1.reads], io.shared.reads, owner);
    share_writes(&m, [io.s0.writes, io.s1.writes], io.shared.writes, owner);
    prove(&m, io);
    m.with(io)
}

ports! {
    struct WriteMux(id_width: Width, data_bits: Width) {
        /// The manager whose IDs have the owner's bit low
        input s0 as "s0_axi": Writes = Writes::shape(id_width, data_bits),
        /// The manager whose IDs have it high
        input s1 as "s1_axi": Writes = Writes::shape(id_width, data_bits),
        /// The subordinate that they share
        output shared as "m_axi": Writes = Writes::shape(id_width, data_bits),
    }
}

/// The writing half of [`axi_mux`].
pub(crate) fn write_mux(id_width: Width, data_bits: Width, owner: Width) -> Block<WriteMux> {
    let m = Module::new(
        "axi_write_mux",
        format!("Lets two AXI4 managers that only write take turns, burst by burst. Bit {owner} of an ID says whose it is."),
    )
    .latency("none, but W starts a clock after AW is offered; a change of manager takes 1 clock");
    let io = m.ports(WriteMux::shape(id_width, data_bits));
    share_writes(&m, [io.s0, io.s1], io.shared, owner);
    m.with(io)
}

/// Joins a mux's shared side to a port that the user sees.
pub(crate) fn join_shared(m: &Module, shared: Axi4, memory: Axi4) {
    m.comment("The mux's READY depends on a response's ID, and AXI allows no such path from an input to an output.");
    let (Writes { aw, w, b }, Reads { ar, r }) = (shared.writes, shared.reads);
    m.join(aw, memory.writes.aw);
    m.join(w, memory.writes.w);
    m.join(ar, memory.reads.ar);
    decouple(m, "b", memory.writes.b, b);
    decouple(m, "r", memory.reads.r, r);
}

fn share_reads(m: &Module, [s0, s1]: [Reads; 2], Reads { ar, r }: Reads, owner: Width) {
    m.comment("Reads");
    let reader = m.reg("reader", 1).reset(0);
    let rival = m.wire("rival_reads", mux(reader, s0.ar.valid, s1.ar.valid));
    m.update(reader)
        .when(rival & (!ar.valid | ar.ready), !reader);
    gather(m, [(!reader, s0.ar), (reader, s1.ar)], ar);
    answer(m, r, r.id.bit(owner), [s0.r, s1.r]);
}

fn share_writes(m: &Module, [s0, s1]: [Writes; 2], Writes { aw, w, b }: Writes, owner: Width) {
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
    let may_send = m.wire("may_send", owed.ne(0));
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
    answer(m, b, b.id.bit(owner), [s0.b, s1.b]);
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
