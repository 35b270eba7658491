//! Turns AXI4-Lite into one register access at a time.

use super::axi4::DECERR;
use super::channel::handshake_holds;
use super::lite::{AxiLite, WORD_BITS};
use crate::rtl::{Block, Bundle, Module, Signal, Width, concat, lit, mux, ports};

/// The address bits that select a byte of a word.
const BYTE_BITS: Width = 2;

ports! {
    struct LitePort(address_bits: Width) {
        /// Register accesses
        input bus as "s_axil": AxiLite = AxiLite::shape(address_bits),
        /// A pulse: an access begins. The outputs below then stand until `done`
        output start = 1,
        /// It is a write
        output writing = 1,
        /// Its address, in words
        output word = address_bits - BYTE_BITS,
        /// The value to write
        output write_data = WORD_BITS,
        /// Its bytes that count
        output write_strobes = WORD_BITS / 8,
        /// A pulse: the access is over
        input done = 1,
        /// With `done`: answer DECERR
        input refused = 1,
        /// With `done`: the value that was read
        input read_data = WORD_BITS,
    }
}

pub(crate) fn axi_lite_port(address_bits: Width) -> Block<LitePort> {
    let m = Module::new(
        format!("axi_lite_port_{address_bits}"),
        "Turns AXI4-Lite into one register access at a time. A write waits for both its address and its data. \
         Neither kind starves: each waits for its own last response to be taken, and the other goes meanwhile.",
    )
    .latency("2 clocks from a valid address to `start`, and 1 from `done` to the response")
    .duty("Answer each `start` with one `done`, a clock or more later.");
    let io = m.ports(LitePort::shape(address_bits));
    let awaits_done = take_access(&m, io);
    respond(&m, io);

    m.require("done_follows_start", io.done.implies(awaits_done));
    m.ensure("b_stands", handshake_holds(&m, "b", io.bus.b));
    m.ensure("r_stands", handshake_holds(&m, "r", io.bus.r));
    m.cover("both_answers_wait", io.bus.b.valid & io.bus.r.valid);
    m.with(io)
}

/// Returns whether an access has started and is not done.
fn take_access(m: &Module, io: LitePort) -> Signal {
    let AxiLite { aw, w, b, ar, r } = io.bus;
    m.unused(concat([aw.payload.word(), ar.payload.word()]));
    m.comment("Take an access; a read, if there are both.");
    let busy = m.reg("busy", 1).reset(0);
    let read_wanted = m.wire("read_wanted", ar.valid & !r.valid);
    let write_wanted = m.wire("write_wanted", aw.valid & w.valid & !b.valid);
    let take_read = m.delay("take_read", !busy & read_wanted).reset(0);
    let take_write = m
        .delay("take_write", !busy & !read_wanted & write_wanted)
        .reset(0);
    m.update(busy)
        .when(io.done, 0)
        .when(read_wanted | write_wanted, 1);
    m.assign(aw.ready, take_write);
    m.assign(w.ready, take_write);
    m.assign(ar.ready, take_read);

    let take = m.wire("take", take_read | take_write);
    let address = mux(take_write, aw.addr, ar.addr);
    m.registered(io.start, take).reset(0);
    m.assign(io.writing, m.capture("writing", take, take_write));
    m.assign(io.word, m.capture("word", take, address.above(BYTE_BITS)));
    m.assign(io.write_data, m.capture("data", take_write, w.data));
    m.assign(io.write_strobes, m.capture("strobes", take_write, w.strb));
    busy & !take & !io.start
}

fn respond(m: &Module, io: LitePort) {
    m.comment("Responses");
    let AxiLite { b, r, .. } = io.bus;
    let answer = |kind: &str, done: Signal, valid: Signal, ready: Signal| {
        let waiting = m.reg(&format!("{kind}_valid"), 1).reset(0);
        m.update(waiting).when(done, 1).when(ready, 0);
        m.assign(valid, waiting);
        let refused = m
            .capture(&format!("{kind}_refused"), done, io.refused)
            .reset(0);
        lit(r.resp.width(), DECERR).gated(refused)
    };
    let read_done = m.wire("read_done", io.done & !io.writing);
    let write_done = m.wire("write_done", io.done & io.writing);
    m.assign(b.resp, answer("write", write_done, b.valid, b.ready));
    m.assign(r.resp, answer("read", read_done, r.valid, r.ready));
    m.assign(
        r.data,
        m.capture("result", read_done, io.read_data).reset(0),
    );
}
