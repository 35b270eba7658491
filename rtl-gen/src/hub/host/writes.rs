//! The write channels of `s_axi`.

use super::TICKETS;
use super::router::route;
use crate::amba::axi4::{Address, DECERR, WriteData, WriteResponse};
use crate::amba::channel::{gather, scatter, wires};
use crate::blocks::fifo;
use crate::bridge::format::{RESULT_BITS, USER_BITS};
use crate::rtl::{Module, OldStream, Signal, Width, concat, lit, mux, one_hot_mux};

/// The addresses that can run ahead of their data.
const EARLY_ADDRESSES: u32 = 4;

pub(in crate::hub) fn writes(links: Width, id_width: Width) -> Module {
    let m = Module::new(
        "hub_host_writes",
        "Sends each write to its link and each flush to its whole gang, and returns the responses in order.",
    )
    .latency("2 clocks for an address, none for data and responses");
    let aw: Address = m.old_inputs("aw", Address::of(id_width));
    let ticket = route(&m, "aw", aw, Some(m.old_input("aw_user", USER_BITS)), links);

    let word = concat([ticket.link, ticket.last, ticket.id]);
    let unsent = m.instance("unsent", fifo(word.width(), EARLY_ADDRESSES));
    let unanswered = m.instance("unanswered", fifo(word.width(), TICKETS));
    m.join(
        OldStream {
            data: word,
            valid: ticket.valid,
            ready: ticket.ready,
        },
        unsent.old_bundle("in"),
    );
    send_data(
        &m,
        links,
        unsent.old_bundle("out"),
        unanswered.old_bundle("in"),
    );
    answer(&m, links, id_width, unanswered.old_bundle("out"));
    m
}

/// A ticket's link, and whether it is its burst's last.
fn unpack(ticket: OldStream, links: Width) -> (Signal, Signal) {
    (ticket.data.low(links), ticket.data.bit(links))
}

fn send_data(m: &Module, links: Width, ticket: OldStream, sent: OldStream) {
    m.comment(
        "Data follows its ticket. The one beat of a flush is held until every member has had it.",
    );
    let w: WriteData = m.old_inputs("w", WriteData::SHAPE);
    let (link, last_ticket) = unpack(ticket, links);
    let open = m.wire("w_open", ticket.valid & sent.ready);
    let link_ready = m.forward("w_link_ready", 1);
    let sinks = (0..links).map(|n| {
        (
            link.bit(n),
            m.old_outputs(&format!("link{n}_w"), WriteData::SHAPE),
        )
    });
    scatter(
        m,
        WriteData {
            valid: w.valid & open,
            ready: link_ready,
            ..w
        },
        sinks,
    );
    let room = m.wire("w_room", open & (link_ready | link.eq(0)));
    let ends = m.wire("w_ends", room & w.valid & w.last);
    m.assign(w.ready, room & last_ticket);
    m.assign(ticket.ready, ends);
    m.assign(sent.valid, ends);
    m.assign(sent.data, ticket.data);
}

fn answer(m: &Module, links: Width, id_width: Width, ticket: OldStream) {
    m.comment("The responses of a gang's members are merged into the last.");
    let b: WriteResponse = m.old_outputs("b", WriteResponse::of(id_width));
    let (link, last_ticket) = unpack(ticket, links);
    let link = m.wire("answering_link", link.gated(ticket.valid));
    let unmapped = m.wire("answering_unmapped", ticket.valid & link.eq(0));
    let far: WriteResponse = wires(m, "far", WriteResponse::of(1));
    gather(
        m,
        (0..links).map(|n| {
            (
                link.bit(n),
                m.old_inputs(&format!("link{n}_b"), WriteResponse::of(1)),
            )
        }),
        far,
    );
    m.unused(far.id);
    let result = |n| {
        (
            link.bit(n) & far.valid,
            m.old_input(&format!("link{n}_b_user"), RESULT_BITS),
        )
    };
    m.old_output("b_user", one_hot_mux((0..links).map(result)));

    let answered = m.wire("answered", far.valid | unmapped);
    let earlier = m.reg("earlier_resp", 2).reset(0);
    m.update(earlier)
        .when(ticket.ready, mux(last_ticket, 0, b.resp));
    m.assign(far.ready, b.ready | !last_ticket);
    m.assign(ticket.ready, answered & far.ready);
    m.assign(b.id, ticket.data.above(links + 1));
    m.assign(b.resp, earlier | far.resp | lit(2, DECERR).gated(unmapped));
    m.assign(b.valid, answered & last_ticket);
}
