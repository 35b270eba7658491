//! The read channels of `s_axi`.

use super::TICKETS;
use super::router::route;
use crate::amba::axi4::{DECERR, LEN_BITS, RESP_BITS, ReadData, Reads};
use crate::amba::channel::gather;
use crate::blocks::{fifo, queue::buffered};
use crate::hub::address_map::Lookup;
use crate::rtl::{Block, Module, Stream, Width, bundle, concat, lit, mux, ports};

ports! {
    struct HostReads(links: Width, id_width: Width) {
        /// The reads of the hub's `s_axi`
        input s_axi: Reads = Reads::shape(id_width),
        /// The address map
        output map: Lookup = Lookup::shape(links),
        /// Link #
        output links as "link#": Vec<Reads> = vec![Reads::shape(1); links as usize],
    }
}

bundle! {
    struct ReadTicket(links: Width, id_width: Width) {
        /// The link that has the read, as one bit
        link = links,
        /// ARLEN
        len = LEN_BITS,
        /// ARID
        id = id_width,
    }
}

pub(in crate::hub) fn reads(links: Width, id_width: Width) -> Block<HostReads> {
    let m = Module::new(
        "hub_host_reads",
        "Sends each read to its link, and returns the data in the order of the reads, whatever their IDs. An \
         unmapped read gets beats of DECERR.",
    )
    .latency("2 clocks for an address, none for data");
    let io = m.ports(HostReads::shape(links, id_width));
    let Reads { ar, r } = io.s_axi;
    let routed = route(&m, ar, None, io.map, io.links.iter().map(|link| link.ar));

    m.comment("The oldest ticket says whose data is next.");
    let ticket = ReadTicket {
        link: routed.link,
        len: routed.burst.len,
        id: routed.burst.id,
    };
    let tickets = Stream {
        payload: ticket,
        valid: routed.valid,
        ready: routed.ready,
    };
    let oldest = buffered(&m, "tickets", fifo, TICKETS, tickets);
    let link = m.wire("oldest_link", oldest.link.gated(oldest.valid));
    let unmapped = m.wire("oldest_unmapped", oldest.valid & link.eq(0));
    let far = m.forwards("far", Stream::of(ReadData::shape(1)));
    gather(
        &m,
        link.bits()
            .into_iter()
            .zip(io.links.iter().map(|link| link.r)),
        far,
    );
    m.unused(concat([far.id, far.last]));

    let beat = m.reg("beat", LEN_BITS).reset(0);
    m.update(beat).when(r.moves(), mux(r.last, 0, beat + 1));
    m.assign(r.id, oldest.id);
    m.assign(r.data, far.data);
    m.assign(r.resp, far.resp | lit(RESP_BITS, DECERR).gated(unmapped));
    m.assign(r.last, beat.eq(oldest.len));
    m.assign(r.valid, far.valid | unmapped);
    m.assign(far.ready, r.ready);
    m.assign(oldest.ready, r.moves() & r.last);
    m.with(io)
}
