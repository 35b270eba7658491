//! Sends the bursts of one address channel to their links.

use crate::amba::axi4::{Address, PAGE_BITS};
use crate::amba::channel::scatter;
use crate::blocks::priority_grant;
use crate::hub::address_map::{Lookup, lookup_shape};
use crate::hub::flush::is_flush;
use crate::hub::gang::spreader;
use crate::rtl::{Module, OldBundle, Signal, Width, concat, mux, old_bundle, zeros};

old_bundle! {
    /// A burst that has gone to `link`, or to none if it is unmapped. A flush has a ticket for each member
    /// of its gang; `last` marks the end of those, and every other burst's only one.
    struct Ticket { id: Forward, len: Forward, link: Forward, last: Forward, valid: Forward, ready: Backward }
}

/// Builds the router into `m`, with the ports `map_*` and `linkN_{channel}_*`. The caller
/// drives the ticket's `ready`, which must not fall by itself.
///
/// A write has `user`, which comes out as `link_aw_user`.
pub(super) fn route(
    m: &Module,
    channel: &str,
    input: Address,
    user: Option<Signal>,
    links: Width,
) -> Ticket {
    let lookup: Lookup = m.old_outputs("map", lookup_shape(links));
    let [mapped_valid, routed_valid] =
        ["mapped_valid", "routed_valid"].map(|name| m.reg(name, 1).reset(0));
    let routed_room = m.forward("routed_room", 1);
    // The fields that go through unchanged, one register stage on.
    let stage = |name: &str, enable: Signal, from: Address| {
        let mut fields = from.signals().into_iter().map(|(_, signal)| signal);
        Address::build(|field, _| match fields.next() {
            Some(signal) if !matches!(field, "valid" | "ready") => {
                m.capture(&format!("{name}_{field}"), enable, signal)
            }
            _ => enable,
        })
    };

    m.comment("Translate the address.");
    m.assign(input.ready, !mapped_valid | routed_room);
    let accept = m.wire("accept", input.valid & input.ready);
    m.assign(lookup.page, input.addr.above(PAGE_BITS));
    let mapped = stage(
        "mapped",
        accept,
        Address {
            addr: concat([input.addr.low(PAGE_BITS), lookup.far_page]),
            ..input
        },
    );
    let gang = m.capture("gang", accept, lookup.gang).reset(0);
    let user = user.map(|user| m.capture("mapped_user", accept, user));
    m.update(mapped_valid).when(input.ready, input.valid);

    m.comment("Choose the links.");
    let advance = m.wire("advance", mapped_valid & routed_room);
    let spreader = m
        .instance("spreader", spreader(links))
        .drive("page", mapped.addr.above(PAGE_BITS))
        .drive("gang", gang);
    let routed = stage("routed", advance, mapped);
    let mut whole_gang = zeros(1);
    if let Some(user) = user {
        m.old_output(
            "link_aw_user",
            m.capture("routed_user", advance, user).reset(0),
        );
        whole_gang = m.wire("flush", is_flush(user) & mapped.len.eq(0));
    }
    let unvisited = m.reg("unvisited", links).reset(0);
    m.update(routed_valid).when(routed_room, mapped_valid);

    m.comment("Hand the burst to each in turn.");
    let link = m.wire("link", priority_grant(unvisited));
    let (link_ready, ticket_ready) = (m.forward("link_ready", 1), m.forward("ticket_ready", 1));
    let offer = m.wire("offer", routed_valid & ticket_ready);
    let sinks = (0..links).map(|n| {
        (
            link.bit(n),
            m.old_outputs(&format!("link{n}_{channel}"), Address::of(1)),
        )
    });
    scatter(
        m,
        Address {
            id: zeros(1),
            valid: offer,
            ready: link_ready,
            ..routed
        },
        sinks,
    );
    let sent = m.wire("sent", offer & (link_ready | unvisited.eq(0)));
    let last = m.wire("last_link", unvisited.eq(link));
    m.update(unvisited)
        .when(advance, mux(whole_gang, gang, spreader.port("link")))
        .when(sent, unvisited & !link);
    m.assign(routed_room, !routed_valid | sent & last);

    Ticket {
        id: routed.id,
        len: routed.len,
        link,
        last,
        valid: sent,
        ready: ticket_ready,
    }
}
