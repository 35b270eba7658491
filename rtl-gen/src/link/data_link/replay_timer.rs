//! Notices that the link makes no progress.

use crate::rtl::{Block, Module, Width, ports};

pub(crate) const TIMEOUT_BITS: Width = 16;
const TIMEOUTS_BEFORE_RETRAINING: u32 = 32;

ports! {
    struct ReplayTimer {
        /// Flit times without progress before a replay
        input timeout = TIMEOUT_BITS,
        /// A flit time passes
        input tick = 1,
        /// The lanes carry data
        input live = 1,
        /// A replay's markers are being sent
        input marking = 1,
        /// No flit is outstanding
        input all_acked = 1,
        /// A pulse: the partner has acknowledged more
        input ack_advanced = 1,
        /// This end's receiver looks for markers
        input hunting = 1,
        /// A pulse: replay
        output expired = 1,
        /// It has done so since the last progress
        output has_expired = 1,
        /// Replays do not help: train again
        output replays_failed = 1,
    }
}

pub(super) fn replay_timer() -> Block<ReplayTimer> {
    let m = Module::new(
        "replay_timer",
        format!(
            "Asks for a replay when no ACK advances or the receiver goes on hunting, and for retraining after \
             {TIMEOUTS_BEFORE_RETRAINING} such timeouts in a row."
        ),
    )
    .latency("2 clocks after the timeout");
    let io = m.ports(ReplayTimer::shape());

    let progress = m
        .delay("progress", io.ack_advanced | io.all_acked & !io.hunting)
        .reset(1);
    let timer = m.reg("timer", TIMEOUT_BITS);
    let restart = m.wire("restart", progress | io.marking | io.expired);
    m.update(timer).when(restart, 0).when(io.tick, timer + 1);
    m.registered(io.expired, !restart & timer.eq(io.timeout))
        .reset(0);

    let failures = m
        .reg("failures", TIMEOUTS_BEFORE_RETRAINING.ilog2() + 1)
        .reset(0);
    m.update(failures)
        .when(progress | !io.live, 0)
        .when(io.expired, failures + 1);
    m.assign(io.has_expired, failures.any());
    m.assign(
        io.replays_failed,
        failures.reaches(TIMEOUTS_BEFORE_RETRAINING),
    );
    m.with(io)
}
