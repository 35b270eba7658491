//! Two AXI4 managers on one subordinate.

use super::axi4::{Axi4, ensure_handshake, handshake_holds};
use super::channel::{gather, scatter};
use crate::rtl::{Module, Signal, mux};

pub(crate) fn axi_mux() -> Module {
    let m = Module::new(
        "hub_axi_mux",
        "Lets two AXI4 managers take turns, burst by burst, on one subordinate.",
    )
    .latency("none; a change of manager takes 1 clock")
    .duty("Use ID 0 on `s0_axi` and ID 1 on `s1_axi`.");
    let managers = ["s0_axi", "s1_axi"].map(|name| Axi4::subordinate(&m, name, 1));
    let out = Axi4::manager(&m, "m_axi", 1);

    m.comment("Reads");
    let reader = m.reg("reader", 1).reset(0);
    let rival = mux(reader, managers[0].ar.valid, managers[1].ar.valid);
    m.update(reader)
        .when(rival & (!out.ar.valid | out.ar.ready), !reader);
    gather(
        &m,
        [!reader, reader]
            .into_iter()
            .zip(managers.map(|manager| manager.ar)),
        out.ar,
    );

    m.comment(
        "Writes. The turn passes only between bursts, so write data needs no queue of owners.",
    );
    let [writer, had_turn, waiting] =
        ["writer", "had_turn", "aw_waiting"].map(|name| m.reg(name, 1).reset(0));
    let owed = m
        .reg("bursts_owed", 2)
        .reset(0)
        .doc("Their address has been offered, and their data is not complete");
    let rival = m.wire(
        "rival_writes",
        mux(writer, managers[0].aw.valid, managers[1].aw.valid),
    );
    let may_offer = m.wire("may_offer", waiting | !owed.msb() & !(rival & had_turn));
    let offers = m.wire("offers_new", out.aw.valid & !waiting);
    let hand_over = m.wire("hand_over", rival & !out.aw.valid & owed.eq(0));
    m.update(writer).when(hand_over, !writer);
    m.update(had_turn).when(hand_over, 0).when(offers, 1);
    m.next(waiting, out.aw.valid & !out.aw.ready);
    m.next(
        owed,
        owed.plus(offers)
            .minus(out.w.valid & out.w.ready & out.w.last),
    );
    let may_send = m.wire("may_send", offers | owed.ne(0));
    gather(
        &m,
        [!writer & may_offer, writer & may_offer]
            .into_iter()
            .zip(managers.map(|manager| manager.aw)),
        out.aw,
    );
    gather(
        &m,
        [!writer & may_send, writer & may_send]
            .into_iter()
            .zip(managers.map(|manager| manager.w)),
        out.w,
    );

    m.comment("Responses go where their ID says.");
    let ids = |id: Signal| [!id, id];
    scatter(
        &m,
        out.r,
        ids(out.r.id)
            .into_iter()
            .zip(managers.map(|manager| manager.r)),
    );
    scatter(
        &m,
        out.b,
        ids(out.b.id)
            .into_iter()
            .zip(managers.map(|manager| manager.b)),
    );

    for (index, manager) in managers.into_iter().enumerate() {
        m.require(
            &format!("s{index}_ar_stands"),
            handshake_holds(&m, &format!("s{index}_ar"), manager.ar),
        );
        m.require(
            &format!("s{index}_aw_stands"),
            handshake_holds(&m, &format!("s{index}_aw"), manager.aw),
        );
        m.require(
            &format!("s{index}_w_stands"),
            handshake_holds(&m, &format!("s{index}_w"), manager.w),
        );
    }
    ensure_handshake(&m, "ar", out.ar);
    ensure_handshake(&m, "aw", out.aw);
    ensure_handshake(&m, "w", out.w);
    m
}
