//! Keeps the atomics of different links apart.

use crate::blocks::arbiter;
use crate::bridge::AtomicLock;
use crate::rtl::{Block, Module, Width, concat, ports};

ports! {
    struct SharedLock(links: Width) {
        /// Link #
        input links as "link#": Vec<AtomicLock> = vec![AtomicLock::shape(); links as usize],
    }
}

pub(super) fn atomic_lock(links: Width) -> Block<SharedLock> {
    let m = Module::new(
        "hub_atomic_lock",
        "Lets one link at a time perform a read-modify-write. The link that had the lock least recently is next.",
    )
    .latency("1 clock from a request to its grant")
    .duty("Hold a request until the write has been answered, and then lower it for a clock.");
    let io = m.ports(SharedLock::shape(links));
    let requests = m.wire("requests", concat(io.links.iter().map(|link| link.request)));
    let holder = m.reg("holder", links).reset(0);
    let free = m.wire("free", (holder & requests).eq(0));
    let turns = m.instance("turns", arbiter(links));
    m.assign(turns.requests, requests);
    m.assign(turns.served, turns.grant.gated(free));
    m.update(holder).when(free, turns.grant);
    m.join(
        holder.bits(),
        io.links.iter().map(|link| link.grant).collect(),
    );

    m.ensure("has_one_holder", (holder & (holder - 1)).eq(0));
    m.cover("is_held", !free);
    m.with(io)
}
