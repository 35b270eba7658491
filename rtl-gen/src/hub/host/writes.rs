//! The write channels of `s_axi`.

use super::TICKETS;
use super::router::route;
use crate::amba::axi4::{DECERR, OKAY, RESP_BITS, WriteResponse, Writes};
use crate::amba::channel::{gather, scatter};
use crate::blocks::{fifo, queue::buffered};
use crate::bridge::format::UserSignals;
use crate::hub::address_map::Lookup;
use crate::rtl::{Block, Module, Stream, Width, bundle, lit, mux, one_hot_mux, ports};

/// The addresses that can run ahead of their data.
const EARLY_ADDRESSES: u32 = 4;

ports! {
    struct HostWrites(links: Width, id_width: Width) {
        /// The writes of the hub's `s_axi`
        input s_axi: Writes = Writes::shape(id_width),
        /// Flushes and atomics
        input s_axi_user as "s_axi": UserSignals = UserSignals::shape(),
        /// The address map
        output map: Lookup = Lookup::shape(links),
        /// Link #
        output links as "link#": Vec<Writes> = vec![Writes::shape(1); links as usize],
        /// Flushes and atomics on link #
        output link_users as "link#": Vec<UserSignals> = vec![UserSignals::shape(); links as usize],
    }
}

bundle! {
    struct WriteTicket(links: Width, id_width: Width) {
        /// The link that has the write, as one bit
        link = links,
        /// No other link has it after this one
        last = 1,
        /// AWID
        id = id_width,
    }
}

pub(in crate::hub) fn writes(links: Width, id_width: Width) -> Block<HostWrites> {
    let m = Module::new(
        "hub_host_writes",
        "Sends each write to its link and each flush to its whole gang, and returns the responses in order, whatever \
         their IDs. An unmapped write's data is dropped, and it gets DECERR.",
    )
    .latency("2 clocks for an address, none for data and responses");
    let io = m.ports(HostWrites::shape(links, id_width));
    let (aw, user) = (io.s_axi.aw, Some(io.s_axi_user.awuser));
    let routed = route(&m, aw, user, io.map, io.links.iter().map(|link| link.aw));
    for link in &io.link_users {
        m.join(routed.user, Some(link.awuser));
    }
    let ticket = WriteTicket {
        link: routed.link,
        last: routed.last,
        id: routed.burst.id,
    };
    let tickets = Stream {
        payload: ticket,
        valid: routed.valid,
        ready: routed.ready,
    };
    let unsent = buffered(&m, "unsent", fifo, EARLY_ADDRESSES, tickets);
    let sent = send_data(&m, &io, unsent);
    answer(&m, &io, buffered(&m, "unanswered", fifo, TICKETS, sent));
    m.with(io)
}

/// Returns the tickets whose data has gone.
fn send_data(m: &Module, io: &HostWrites, ticket: Stream<WriteTicket>) -> Stream<WriteTicket> {
    m.comment(
        "Data follows its ticket. The one beat of a flush is held until every member has had it.",
    );
    let w = io.s_axi.w;
    let ready = m.forward("sent_ready", 1);
    let open = m.wire("w_open", ticket.valid & ready);
    let sinks = ticket
        .link
        .bits()
        .into_iter()
        .zip(io.links.iter().map(|link| link.w));
    let taken = scatter(m, w.payload, w.valid & open, sinks);
    let room = m.wire("w_room", open & (taken | ticket.link.eq(0)));
    let valid = m.wire("w_ends", room & w.valid & w.last);
    m.assign(w.ready, room & ticket.last);
    m.assign(ticket.ready, valid);
    Stream {
        valid,
        ready,
        ..ticket
    }
}

fn answer(m: &Module, io: &HostWrites, ticket: Stream<WriteTicket>) {
    m.comment("The responses of a gang's members are merged into the last.");
    let b = io.s_axi.b;
    let link = m.wire("answering_link", ticket.link.gated(ticket.valid));
    let unmapped = m.wire("answering_unmapped", ticket.valid & link.eq(0));
    let far = m.forwards("far", Stream::of(WriteResponse::shape(1)));
    gather(
        m,
        link.bits()
            .into_iter()
            .zip(io.links.iter().map(|link| link.b)),
        far,
    );
    m.unused(far.id);
    let users = link.bits().into_iter().zip(&io.link_users);
    let results = users.map(|(answering, user)| (answering & far.valid, user.buser));
    m.assign(io.s_axi_user.buser, one_hot_mux(results));

    let answered = m.wire("answered", far.valid | unmapped);
    let earlier = m.reg("earlier_resp", RESP_BITS).reset(OKAY);
    m.update(earlier)
        .when(ticket.ready, mux(ticket.last, OKAY, b.resp));
    m.assign(far.ready, b.ready | !ticket.last);
    m.assign(ticket.ready, answered & far.ready);
    m.assign(b.id, ticket.id);
    m.assign(
        b.resp,
        earlier | far.resp | lit(RESP_BITS, DECERR).gated(unmapped),
    );
    m.assign(b.valid, answered & ticket.last);
}
