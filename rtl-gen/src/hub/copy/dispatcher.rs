//! Hands the engines' copies to the movers.

use super::{Job, LENGTH_BITS, job_shape};
use crate::HubConfig;
use crate::blocks::arbiter;
use crate::hub::address_map::{Lookup, lookup_shape};
use crate::hub::{ADDRESS_BITS, PAGE_BITS, PAGE_NUMBER_BITS};
use crate::rtl::{Module, concat, mux, one_hot_mux};

pub(in crate::hub) fn dispatcher(hub: &HubConfig) -> Module {
    let (links, engines) = (hub.links(), hub.copy_engines());
    let m = Module::new(
        "hub_copy_dispatcher",
        "Visits the waiting engines in turn, and starts the movers of a copy's gang if all of them are idle.",
    )
    .latency("4 clocks a visit");
    let waiting = m.old_input("waiting", engines);
    let [push_busy, pull_busy] = ["push_busy", "pull_busy"].map(|name| m.old_input(name, links));
    let lookup: Lookup = m.old_outputs("map", lookup_shape(links));
    let job: Job = m.old_outputs("job", job_shape(links));

    let (state, [pick, measure, look_up, decide]) =
        m.states("state", ["PICK", "MEASURE", "LOOK_UP", "DECIDE"]);
    m.update(state)
        .when(state.eq(measure), look_up)
        .when(state.eq(look_up), decide)
        .when(state.eq(pick) & waiting.any(), measure)
        .otherwise(pick);

    m.comment("Pick an engine, and read its registers once.");
    let picking = m.wire("picking", state.eq(pick) & waiting.any());
    let turns = m
        .instance("turns", arbiter(engines))
        .drive("requests", waiting);
    let grant = turns.port("grant");
    turns.drive("served", grant.gated(picking));
    let engine = m.capture("engine", picking, grant).reset(0);
    let read = |name: &str, width| {
        let of = |engine| {
            (
                grant.bit(engine),
                m.old_input(&format!("copy{engine}_{name}"), width),
            )
        };
        m.capture(name, picking, one_hot_mux((0..engines).map(of)))
    };
    let (local, remote) = (read("local", ADDRESS_BITS), read("remote", ADDRESS_BITS));
    let (bytes, pull) = (read("length", LENGTH_BITS), read("pull", 1));

    m.comment("Find the entry that holds its first and last byte.");
    let last_byte = m.wire("last_byte", remote.plus(bytes) - 1);
    m.unused(last_byte.low(PAGE_BITS));
    let last_page = m.reg("last_page", PAGE_NUMBER_BITS);
    m.update(last_page)
        .when(state.eq(measure), last_byte.above(PAGE_BITS));
    let empty = m.capture("empty", state.eq(measure), bytes.eq(0));
    m.assign(lookup.page, remote.above(PAGE_BITS));
    m.old_output("map_last_page", last_page);
    let far_page = m.capture("far_page", state.eq(look_up), lookup.far_page);
    let gang = m.capture("gang", state.eq(look_up), lookup.gang.gated(!empty));

    m.comment("An empty or unmapped copy needs no mover, so it is taken at once.");
    let go = m.wire(
        "go",
        state.eq(decide) & (mux(pull, pull_busy, push_busy) & gang).eq(0),
    );
    m.old_output("taken", engine.gated(go));
    m.old_output("refused", !empty & gang.eq(0));
    m.old_output("push_start", gang.gated(go & !pull));
    m.old_output("pull_start", gang.gated(go & pull));
    m.assign(job.local, local);
    m.assign(job.far, concat([remote.low(PAGE_BITS), far_page]));
    m.assign(job.bytes, bytes);
    m.assign(job.gang, gang);
    m
}
