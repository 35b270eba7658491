//! Carries register accesses to the link's clock, and answers them itself when that is gone.

use crate::amba::axi4::{IS_ERROR, SLVERR};
use crate::amba::lite::{AxiLite, LiteAddress, WORD_BITS};
use crate::amba::lite_port::axi_lite_port;
use crate::blocks::crossing::word_crossing;
use crate::link::control::ADDRESS_BITS;
use crate::rtl::{Block, Bundle, Domain, Module, Signal, Width, bundle, concat, mux, ports, zeros};

ports! {
    struct RegisterCrossing {
        /// Register accesses
        input s_axil: AxiLite = AxiLite::shape(ADDRESS_BITS),
        /// They wait
        input starting = 1,
        /// Answer them with SLVERR
        input unreachable = 1,
        /// On `link_clk`: the registers are in reset, so an access waits, or begins afresh
        input link_reset = 1,
        /// On `link_clk`: the same accesses
        output m_axil: AxiLite = AxiLite::shape(ADDRESS_BITS),
    }
}

bundle! {
    struct Question(word_bits: Width) {
        /// It is a write
        writing = 1,
        /// Its address, in words
        word = word_bits,
        /// The value to write
        data = WORD_BITS,
        /// Its bytes that count
        strobes = WORD_BITS / 8,
    }
}

bundle! {
    struct Answer {
        /// There is no such register
        refused = 1,
        /// The value that was read
        data = WORD_BITS,
    }
}

pub(super) fn register_crossing() -> Block<RegisterCrossing> {
    let m = Module::new(
        "link_register_access",
        "Sends one AXI4-Lite access at a time to `link_clk`. One that is given up stays on its way: the next waits for \
         its answer, which is dropped.",
    )
    .latency("8 clocks, and 5 of `link_clk`, more than the register file");
    let io = m.ports(RegisterCrossing::shape());
    let link = m.clock_input("link");
    link.claim(&io.m_axil);
    link.claim(&io.link_reset);

    let port = m.instance("port", axi_lite_port(ADDRESS_BITS));
    let question = Question {
        writing: port.writing,
        word: port.word,
        data: port.write_data,
        strobes: port.write_strobes,
    };
    let there = m.instance_across(
        "question",
        word_crossing(question.word().width()),
        &[link, Domain::CORE],
    );
    let back = m.instance_across(
        "answer",
        word_crossing(Answer::shape().word().width()),
        &[Domain::CORE, link],
    );
    let answer = m.within(link, || {
        perform(
            &m,
            io,
            question.unpack(there.output),
            there.loaded,
            back.load,
        )
    });
    m.assign(there.input, question.word());
    m.assign(back.input, answer.word());

    m.comment("The user's side");
    let [open, sent, awaited] = ["open", "sent", "awaited"].map(|name| m.reg(name, 1).reset(0));
    sent.doc("The answer that is awaited is the open access's");
    let sends = m.wire(
        "sends",
        open & !sent & !awaited & !io.starting & !io.unreachable,
    );
    let answered = m.wire("answered", sent & back.loaded);
    let done = m.wire("done", answered | open & io.unreachable);
    m.update(open).when(port.start, 1).when(done, 0);
    m.update(sent).when(sends, 1).when(done, 0);
    m.update(awaited).when(sends, 1).when(back.loaded, 0);
    m.assign(there.load, sends);
    let answer = answer.unpack(back.output);
    m.assign(port.done, done);
    m.assign(port.refused, answer.refused);
    m.assign(port.read_data, answer.data.gated(answered));

    let mut bus = port.bus;
    for (kind, is_kind, resp) in [
        ("write", port.writing, &mut bus.b.payload.resp),
        ("read", !port.writing, &mut bus.r.payload.resp),
    ] {
        let failed = m
            .capture(&format!("{kind}_failed"), done & is_kind, !answered)
            .reset(0);
        *resp = mux(failed, SLVERR, *resp);
    }
    m.join(io.s_axil, bus);
    m.with(io)
}

/// Drives `ends` with the answer that it returns.
fn perform(
    m: &Module,
    io: RegisterCrossing,
    question: Question,
    arrives: Signal,
    ends: Signal,
) -> Answer {
    m.comment("The link's side. Its register file takes a write's address and data together.");
    let AxiLite { aw, w, b, ar, r } = io.m_axil;
    let [pending, taken] = ["pending", "taken"].map(|name| m.reg(name, 1).reset(0));
    let offers = m.wire("offers", pending & !taken & !io.link_reset);
    m.assign(ends, (b.valid | r.valid) & !io.link_reset);
    m.update(pending).when(arrives, 1).when(ends, 0);
    m.update(taken)
        .when(ends | io.link_reset, 0)
        .when(aw.ready | ar.ready, 1);

    let address = LiteAddress {
        addr: concat([zeros(ADDRESS_BITS - question.word.width()), question.word]),
        prot: zeros(aw.prot.width()),
    };
    m.join(address, aw.payload);
    m.join(address, ar.payload);
    m.assign(w.data, question.data);
    m.assign(w.strb, question.strobes);
    m.assign(aw.valid, offers & question.writing);
    m.assign(w.valid, offers & question.writing);
    m.assign(ar.valid, offers & !question.writing);
    m.assign(b.ready, 1);
    m.assign(r.ready, 1);
    m.unused(concat([w.ready, b.resp, r.resp]));
    Answer {
        refused: mux(question.writing, b.resp, r.resp).field(IS_ERROR),
        data: r.data,
    }
}
