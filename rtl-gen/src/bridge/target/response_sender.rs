//! Puts responses on VC 1, flit by flit.

use super::read_issuer::ReadBeat;
use super::write_completer::Reply;
use crate::amba::axi4::ensure_handshake;
use crate::bridge::Flits;
use crate::bridge::format::{FLIT_BITS, KIND, Kind, RESULT_BITS, STATUS, TAG, is_error};
use crate::rtl::{Module, Width, mux, pack, zeros};

/// Read data that pauses for 2^5 clocks gives way to a reply.
const PAUSE_BITS: Width = 5;

pub(super) fn response_sender(atomics: bool) -> Module {
    let m = Module::new(
        "axi_response_sender",
        "Sends read data and replies, with no gap. A header goes before its beats are known, so each beat waits \
         for a sight of the next: if that has another status, the packet ends.",
    )
    .latency("2 clocks to the header");
    let next: ReadBeat = m.old_inputs("beat", ReadBeat::SHAPE);
    let reply: Reply = m.old_inputs("reply", Reply::SHAPE);
    let out: Flits = m.old_outputs("out", Flits::SHAPE);

    let takes = m.wire("takes", next.valid & next.ready);
    let held = m.reg("held", 1).reset(0);
    let data = m.capture("data", takes, next.data.gated(!is_error(next.status)));
    let status = m.capture("status", takes, next.status);
    let tag = m.capture("tag", takes, next.tag);
    let last = m.capture("last", takes, next.last);
    let (for_atomic, result) = if atomics {
        m.comment("The beat that an atomic reads goes to the atomic unit.");
        let for_atomic = m.capture("for_atomic", takes, next.atomic);
        m.old_output("holds_beat", held);
        m.old_output("loaded", held & for_atomic);
        m.old_output("loaded_data", data);
        m.old_output("loaded_status", status);
        (for_atomic, m.old_input("result", RESULT_BITS))
    } else {
        m.unused(next.atomic);
        (zeros(1), zeros(RESULT_BITS))
    };

    let valid = m.reg("valid", 1).reset(0);
    let advance = m.wire("advance", !valid | out.tready);
    let at_data = m.reg("at_data", 1).reset(0);
    let at_result = m.reg("at_result", 1).reset(0);
    let pick_reply = m.wire("pick_reply", !at_data & !at_result & reply.valid);
    let pick_read = m.wire("pick_read", !at_data & !reply.valid & held & !for_atomic);

    let paused = m.reg("paused", PAUSE_BITS + 1).reset(0);
    m.update(paused)
        .when(!at_data | next.valid, 0)
        .when(!paused.msb(), paused + 1);
    let gives_way = m
        .delay(
            "gives_way",
            at_data & !next.valid & paused.msb() & reply.valid,
        )
        .reset(0);
    let sends_data = m.wire("sends_data", at_data & (last | next.valid | gives_way));
    let data_ends = m.wire("data_ends", last | !next.valid | next.status.ne(status));
    m.assign(next.ready, !held | (at_data & advance));
    m.update(held)
        .when(takes, 1)
        .when((sends_data & advance) | for_atomic, 0);
    m.update(at_data)
        .when(advance, pick_read | (at_data & !(sends_data & data_ends)));
    m.update(at_result)
        .when(advance, pick_reply & reply.has_result);
    m.assign(
        reply.ready,
        advance & ((pick_reply & !reply.has_result) | at_result),
    );

    let header = pack(
        FLIT_BITS,
        [
            KIND.is(mux(reply.valid, reply.kind, Kind::ReadData.declare(&m))),
            TAG.is(mux(reply.valid, reply.tag, tag)),
            STATUS.is(mux(reply.valid, reply.status, status)),
        ],
    );
    let flit = mux(
        at_data,
        data,
        mux(at_result, result.extend(FLIT_BITS), header),
    );
    let ends = mux(
        at_data,
        data_ends,
        at_result | (pick_reply & !reply.has_result),
    );
    m.update(valid)
        .when(advance, pick_reply | pick_read | sends_data | at_result);
    m.assign(out.tdata, m.capture("flit", advance, flit));
    m.assign(out.tlast, m.capture("ends", advance, ends));
    m.assign(out.tvalid, valid);
    ensure_handshake(&m, "out", out);
    m
}
