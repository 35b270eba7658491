//! One copy engine: the state of a copy, as software sees it.

use super::Outcome;
use crate::rtl::{Block, Module, Signal, Width, bundle, mux, ports};

bundle! {
    /// An engine's registers START and STATUS.
    struct EngineControl(links: Width) {
        /// A pulse: copy from local to far memory
        start_push = 1,
        /// A pulse: copy from far to local memory
        start_pull = 1,
        /// The copy has not ended
        <- busy as "status_busy" = 1,
        /// No one entry of the map holds it
        <- unmapped as "status_unmapped" = 1,
        /// Local memory answered with an error
        <- local_error as "status_local_error" = 1,
        /// The links that answered with an error
        <- failed_links as "status_failed_links" = links,
    }
}

bundle! {
    /// An engine's call for movers.
    struct Claim(links: Width) {
        /// A copy waits for its movers
        waiting = 1,
        /// It is from far to local memory
        pull = 1,
        /// A pulse: the dispatcher has dealt with it
        <- taken = 1,
        /// With `taken`: the movers that it started
        <- taken_by = links,
        /// With `taken`: the copy is unmapped
        <- refused = 1,
    }
}

ports! {
    struct Engine(links: Width) {
        /// The engine's registers
        input control as "": EngineControl = EngineControl::shape(links),
        /// The dispatcher
        output claim as "": Claim = Claim::shape(links),
        /// The movers from local to far memory, a bit for each link
        input pushes as "push": Outcome = Outcome::shape(links),
        /// The movers from far to local memory, a bit for each link
        input pulls as "pull": Outcome = Outcome::shape(links),
        /// A pulse: the copy has ended
        output done = 1,
    }
}

pub(crate) fn engine(links: Width) -> Block<Engine> {
    let m = Module::new(
        "hub_copy_engine",
        "Follows one copy from its start, through the movers, to its end. A start while it is busy does nothing, and \
         both starts at once are a pull. The status stands until the next start.",
    )
    .latency("1 clock from the last mover's `done` to `done`");
    let io = m.ports(Engine::shape(links));
    let Engine { control, claim, .. } = io;
    let [busy, waiting, unmapped, local_error] =
        ["busy", "waiting", "unmapped", "local_error"].map(|name| m.reg(name, 1).reset(0));
    let [moving, failed_links] = ["moving", "failed_links"].map(|name| m.reg(name, links).reset(0));
    moving.doc("The movers that still work on the copy");

    let start = m.wire("start", !busy & (control.start_push | control.start_pull));
    let pull = m.capture("pull", start, control.start_pull).reset(0);
    let own = |field: fn(Outcome) -> Signal| mux(pull, field(io.pulls), field(io.pushes));
    let ending = m.wire("ending", moving & own(|movers| movers.done));
    m.update(busy).when(start, 1).when(io.done, 0);
    m.update(waiting).when(start, 1).when(claim.taken, 0);
    m.update(moving)
        .when(claim.taken, claim.taken_by)
        .otherwise(moving & !ending);
    m.assign(claim.waiting, waiting);
    m.assign(claim.pull, pull);
    m.assign(io.done, busy & !waiting & moving.eq(0));

    m.comment("The status");
    m.update(unmapped)
        .when(start, 0)
        .when(claim.taken, claim.refused);
    m.update(local_error)
        .when(start, 0)
        .when((ending & own(|movers| movers.local_error)).any(), 1);
    m.update(failed_links)
        .when(start, 0)
        .otherwise(failed_links | ending & own(|movers| movers.remote_error));
    m.assign(control.busy, busy);
    m.assign(control.unmapped, unmapped);
    m.assign(control.local_error, local_error);
    m.assign(control.failed_links, failed_links);
    m.with(io)
}
