//! One copy engine: the state of a copy, as software sees it.

use super::{Outcome, outcome_shape};
use crate::rtl::{Module, Signal, Width, mux};

pub(in crate::hub) fn engine(links: Width) -> Module {
    let m = Module::new(
        "hub_copy_engine",
        "Follows one copy from its start, through the movers, to its end.",
    )
    .latency("1 clock from the last mover's `done` to `done`");
    let (start_push, start_pull) = (m.old_input("start_push", 1), m.old_input("start_pull", 1));
    let taken = m
        .old_input("taken", 1)
        .doc("The dispatcher has dealt with the copy");
    let taken_by = m
        .old_input("taken_by", links)
        .doc("With `taken`: the movers that it started");
    let refused = m
        .old_input("refused", 1)
        .doc("With `taken`: the copy is unmapped");
    let [pushes, pulls]: [Outcome; 2] =
        ["push", "pull"].map(|name| m.old_inputs(name, outcome_shape(links)));

    let [busy, waiting, unmapped, local_error] =
        ["busy", "waiting", "unmapped", "local_error"].map(|name| m.reg(name, 1).reset(0));
    let moving = m
        .reg("moving", links)
        .reset(0)
        .doc("The movers that still work on the copy");
    let failed_links = m.reg("failed_links", links).reset(0);
    let start = m.wire("start", !busy & (start_push | start_pull));
    let pull = m.capture("pull", start, start_pull).reset(0);

    let own = |field: fn(Outcome) -> Signal| mux(pull, field(pulls), field(pushes));
    let ending = m.wire("ending", moving & own(|movers| movers.done));
    let done = m.old_output("done", busy & !waiting & moving.eq(0));
    m.update(busy).when(start, 1).when(done, 0);
    m.update(waiting).when(start, 1).when(taken, 0);
    m.update(moving)
        .when(taken, taken_by)
        .otherwise(moving & !ending);
    m.update(unmapped).when(start, 0).when(taken, refused);
    m.update(local_error)
        .when(start, 0)
        .when((ending & own(|movers| movers.local_error)).any(), 1);
    m.update(failed_links)
        .when(start, 0)
        .otherwise(failed_links | ending & own(|movers| movers.remote_error));

    m.old_output("waiting", waiting);
    m.old_output("pull", pull);
    m.old_output("status_busy", busy);
    m.old_output("status_unmapped", unmapped);
    m.old_output("status_local_error", local_error);
    m.old_output("status_failed_links", failed_links);
    m
}
