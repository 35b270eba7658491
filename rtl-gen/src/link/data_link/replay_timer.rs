//! Notices that the link makes no progress.

use crate::rtl::{Module, Width};

pub(crate) const TIMEOUT_BITS: Width = 16;
const TIMEOUTS_BEFORE_RETRAINING: u32 = 32;

pub(super) fn replay_timer() -> Module {
    let m = Module::new("replay_timer", "Asks for a replay when no ACK advances or the receiver goes on hunting, and for retraining if that does not help.")
        .latency("2 clocks after the timeout");
    let timeout = m.old_input("timeout", TIMEOUT_BITS);
    let [tick, live, marking, all_acked, ack_advanced, hunting] = [
        "tick",
        "live",
        "marking",
        "all_acked",
        "ack_advanced",
        "hunting",
    ]
    .map(|name| m.old_input(name, 1));

    let progress = m
        .delay("progress", ack_advanced | all_acked & !hunting)
        .reset(1);
    let (timer, expired) = (m.reg("timer", TIMEOUT_BITS), m.reg("expired", 1).reset(0));
    let restart = m.wire("restart", progress | marking | expired);
    m.update(timer).when(restart, 0).when(tick, timer + 1);
    m.next(expired, !restart & timer.eq(timeout));

    let failures = m
        .reg("failures", TIMEOUTS_BEFORE_RETRAINING.ilog2() + 1)
        .reset(0);
    m.update(failures)
        .when(progress | !live, 0)
        .when(expired, failures + 1);
    m.old_output("expired", expired).doc("A pulse");
    m.old_output("replays_failed", failures.msb());
    m
}
