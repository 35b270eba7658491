//! The read channels of `s_axi`.

use super::TICKETS;
use super::router::route;
use crate::amba::axi4::{Address, DECERR, ReadData};
use crate::amba::channel::{gather, wires};
use crate::blocks::fifo;
use crate::rtl::{Module, OldStream, Width, concat, lit, mux};

pub(in crate::hub) fn reads(links: Width, id_width: Width) -> Module {
    let m = Module::new(
        "hub_host_reads",
        "Sends each read to its link, and returns the data in the order of the reads.",
    )
    .latency("2 clocks for an address, none for data");
    let ar: Address = m.old_inputs("ar", Address::of(id_width));
    let r: ReadData = m.old_outputs("r", ReadData::of(id_width));
    let ticket = route(&m, "ar", ar, None, links);

    m.comment("The oldest ticket says whose data is next.");
    let word = concat([ticket.link, ticket.len, ticket.id]);
    let tickets = m.instance("tickets", fifo(word.width(), TICKETS));
    m.join(
        OldStream {
            data: word,
            valid: ticket.valid,
            ready: ticket.ready,
        },
        tickets.old_bundle("in"),
    );
    let oldest: OldStream = tickets.old_bundle("out");
    let link = m.wire("oldest_link", oldest.data.low(links).gated(oldest.valid));
    let unmapped = m.wire("oldest_unmapped", oldest.valid & link.eq(0));
    let far: ReadData = wires(&m, "far", ReadData::of(1));
    gather(
        &m,
        (0..links).map(|n| {
            (
                link.bit(n),
                m.old_inputs(&format!("link{n}_r"), ReadData::of(1)),
            )
        }),
        far,
    );
    m.unused(concat([far.id, far.last]));

    let beat = m.reg("beat", ar.len.width()).reset(0);
    m.update(beat)
        .when(r.valid & r.ready, mux(r.last, 0, beat + 1));
    m.assign(r.id, oldest.data.above(links + beat.width()));
    m.assign(r.data, far.data);
    m.assign(r.resp, far.resp | lit(2, DECERR).gated(unmapped));
    m.assign(r.last, beat.eq(oldest.data.slice(links, beat.width())));
    m.assign(r.valid, far.valid | unmapped);
    m.assign(far.ready, r.ready);
    m.assign(oldest.ready, r.valid & r.ready & r.last);
    m
}
