//! Hands the engines' copies to the movers.

use super::engine::Claim;
use super::turns::turns;
use super::{Job, LENGTH_BITS, fits};
use crate::HubConfig;
use crate::amba::axi4::{ADDRESS_BITS, PAGE_BITS, PAGE_NUMBER_BITS};
use crate::hub::address_map::Lookup;
use crate::rtl::{Block, Module, Signal, Width, bundle, concat, one_hot_mux, ports};

bundle! {
    /// A copy as software gives it.
    struct Extent {
        /// The copy's address in local memory
        local = ADDRESS_BITS,
        /// Its hub address in far memory
        remote = ADDRESS_BITS,
        /// Its bytes
        length = LENGTH_BITS,
    }
}

bundle! {
    /// The movers of one direction, with a bit for each link.
    struct Movers(links: Width) {
        /// A pulse: these take the job
        start = links,
        /// These still work on an earlier one
        <- busy = links,
    }
}

ports! {
    struct Dispatcher(links: Width, engines: usize) {
        /// Engine #
        input engines as "engine#": Vec<Claim> = vec![Claim::shape(links); engines],
        /// The registers of engine #
        input extents as "copy#": Vec<Extent> = vec![Extent::shape(); engines],
        /// The address map, for a copy's first page
        output map: Lookup = Lookup::shape(links),
        /// The copy's last page
        output map_last_page = PAGE_NUMBER_BITS,
        /// The links whose accesses wait for a session or a cable
        input stalled = links,
        /// The copy that starts
        output job: Job = Job::shape(links),
        /// The movers from local to far memory
        output pushers: Movers = Movers::shape(links),
        /// The movers from far to local memory
        output pullers: Movers = Movers::shape(links),
    }
}

pub(in crate::hub) fn dispatcher(hub: &HubConfig, address_bits: Width) -> Block<Dispatcher> {
    let m = Module::new(
        "hub_copy_dispatcher",
        "Visits the waiting engines, and starts the movers of a copy's gang if all of them are idle and it is that \
         copy's turn. Otherwise the engine goes on waiting for its next visit.",
    )
    .latency("7 clocks a visit");
    let io = m.ports(Dispatcher::shape(hub.links(), hub.copy_engines() as usize));
    let turns = m.instance("turns", turns(hub.links(), hub.copy_engines()));
    let of_engines = |field: fn(&Claim) -> Signal| concat(io.engines.iter().map(field));
    m.assign(turns.waiting, of_engines(|engine| engine.waiting));
    m.assign(turns.pulls, of_engines(|engine| engine.pull));
    m.assign(turns.push_busy, io.pushers.busy);
    m.assign(turns.pull_busy, io.pullers.busy);
    m.assign(turns.stalled, io.stalled);
    let (state, [pick, read, measure, ask, look_up, decide, start]) = m.states(
        "state",
        [
            "PICK", "READ", "MEASURE", "ASK", "LOOK_UP", "DECIDE", "START",
        ],
    );
    m.update(state)
        .in_state(pick, turns.next.any(), read)
        .in_state(read, true, measure)
        .in_state(measure, true, ask)
        .in_state(ask, true, look_up)
        .in_state(look_up, true, decide)
        .in_state(decide, true, start)
        .in_state(start, true, pick);

    m.assign(turns.picking, state.eq(pick));
    let chosen = m.capture("engine", turns.picking, turns.next).reset(0);
    let (pull, copy) = read_engine(&m, &io, chosen, state.eq(read));
    let empty = make_job(
        &m,
        &io,
        copy,
        address_bits,
        state.eq(measure),
        state.eq(look_up),
    );

    m.comment("An empty or unmapped copy needs no mover, so it is taken at once.");
    let (gang, go) = (io.job.gang, m.delay("go", turns.go).reset(0));
    m.assign(turns.visitor, chosen.gated(state.eq(decide)));
    m.assign(turns.gang, gang);
    let refused = m.wire("refused", !empty & gang.eq(0));
    m.assign(io.pushers.start, gang.gated(go & !pull));
    m.assign(io.pullers.start, gang.gated(go & pull));
    for (engine, chosen) in io.engines.iter().zip(chosen.bits()) {
        m.assign(engine.taken, chosen & go);
        m.assign(engine.taken_by, gang);
        m.assign(engine.refused, refused);
    }
    m.with(io)
}

/// Returns whether the engine pulls, and its registers.
fn read_engine(m: &Module, io: &Dispatcher, chosen: Signal, reading: Signal) -> (Signal, Extent) {
    m.comment("Read the chosen engine's registers once.");
    let reading = m.wire("reading", reading);
    let read = |name: &str, field: fn((&Claim, &Extent)) -> Signal| {
        let fields = io.engines.iter().zip(&io.extents).map(field);
        m.capture(
            name,
            reading,
            one_hot_mux(chosen.bits().into_iter().zip(fields)),
        )
    };
    let copy = Extent {
        local: read("local", |(_, copy)| copy.local),
        remote: read("remote", |(_, copy)| copy.remote),
        length: read("length", |(_, copy)| copy.length),
    };
    (read("pull", |(engine, _)| engine.pull), copy)
}

/// Drives the job, and returns whether the copy is empty.
fn make_job(
    m: &Module,
    io: &Dispatcher,
    copy: Extent,
    address_bits: Width,
    measuring: Signal,
    looking_up: Signal,
) -> Signal {
    m.comment("Find the entry that holds its first and last byte.");
    let last_byte = m.wire("last_byte", copy.remote.plus(copy.length) - 1);
    m.unused(last_byte.low(PAGE_BITS));
    let empty = m.capture("empty", measuring, copy.length.eq(0));
    m.assign(io.map.page, copy.remote.above(PAGE_BITS));
    m.assign(
        io.map_last_page,
        m.capture("last_page", measuring, last_byte.above(PAGE_BITS)),
    );
    let far_page = m.capture("far_page", looking_up, io.map.far_page);
    let mut possible = !empty;
    if address_bits < ADDRESS_BITS {
        let fits = fits(m, "last_local_byte", copy.local, copy.length, address_bits);
        possible = possible & m.capture("local_fits", measuring, fits);
    }
    let job = Job {
        local: copy.local,
        far: concat([copy.remote.low(PAGE_BITS), far_page]),
        bytes: copy.length,
        gang: m.capture("gang", looking_up, io.map.gang.gated(possible)),
    };
    m.join(job, io.job);
    empty
}
