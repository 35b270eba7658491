//! Keeps the atomics of different links apart.

use crate::blocks::arbiter;
use crate::rtl::{Module, Width};

pub(super) fn atomic_lock(links: Width) -> Module {
    let m = Module::new(
        "hub_atomic_lock",
        "Lets one link at a time perform a read-modify-write.",
    )
    .latency("1 clock from `request` to `grant`")
    .duty("Hold `request` until the write has been answered, and then lower it for a clock.");
    let request = m.old_input("request", links);
    let holder = m.reg("holder", links).reset(0);
    let free = m.wire("free", (holder & request).eq(0));
    let turns = m
        .instance("turns", arbiter(links))
        .drive("requests", request);
    turns.drive("served", turns.port("grant").gated(free));
    m.update(holder).when(free, turns.port("grant"));
    m.old_output("grant", holder);

    m.ensure("has_one_holder", (holder & (holder - 1)).eq(0));
    m.cover("is_held", !free);
    m
}
