//! When the two ends may talk: the start and end of a session, and the timeout.

use crate::rtl::{Module, Width};

pub(super) const TIMEOUT_BITS: Width = 32;
/// After a restart, the link has delivered its last old response within 2^5 clocks.
const DRAIN_BITS: Width = 5;
/// 2^6 idle clocks are longer than any pipeline in the link's receiver or in the target.
const QUIET_BITS: Width = 6;

pub(super) fn session() -> Module {
    let m = Module::new(
        "axi_session",
        "Takes the requester online at the partner's READY, has the target send its own once nothing of an earlier \
         session is left, and ends the session when the link restarts or stays down.",
    )
    .latency("1 clock from `peer_reset` to `online` and `serving`; none to the two `_open` outputs");
    let link_up = m.old_input("link_up", 1);
    let peer_reset = m.old_input("peer_reset", 1);
    let ready_received = m.old_input("ready_received", 1);
    let target_idle = m.old_input("target_idle", 1);
    let timeout = m
        .old_input("timeout", TIMEOUT_BITS)
        .doc("clocks; 0 waits for ever");

    m.comment("The requester. A READY that follows a restart closely is of the session before.");
    let since_restart = m.reg("since_restart", DRAIN_BITS + 1).reset(0);
    m.update(since_restart)
        .when(peer_reset, 0)
        .when(!since_restart.msb(), since_restart + 1);
    let online = m.reg("online", 1).reset(0);
    m.update(online)
        .when(peer_reset, 0)
        .when(ready_received & since_restart.msb(), 1);
    m.old_output("online", online);
    m.old_output("requests_open", online & !peer_reset);
    m.old_output(
        "session_lost",
        m.delay("session_lost", online & peer_reset).reset(0),
    );

    m.comment("The target.");
    let serving = m.reg("serving", 1).reset(0);
    let quiet = m.reg("quiet", QUIET_BITS + 1).reset(0);
    let announce = m.wire("announce", quiet.msb() & !serving);
    m.update(quiet)
        .when(peer_reset | serving | !link_up | !target_idle, 0)
        .otherwise(quiet + 1);
    m.update(serving).when(peer_reset, 0).when(announce, 1);
    m.old_output("serving", serving);
    m.old_output("send_ready", announce);
    m.old_output("responses_open", serving & !peer_reset);

    m.comment("The timer also runs after it has expired, since a target that has begun to serve can lose the link again.");
    let timed_out = m.reg("timed_out", 1).reset(0);
    let expired = m.reg("expired", 1).reset(0);
    let waited = m.reg("waited", TIMEOUT_BITS).reset(0);
    let waiting = m
        .delay("waiting", !link_up | !(online | timed_out))
        .reset(0);
    let armed = m.delay("armed", timeout.ne(0));
    let reached = m.delay("reached", waited.ge(timeout));
    m.update(waited)
        .when(!waiting | expired, 0)
        .otherwise(waited + 1);
    let counting = m
        .delay("counting", waiting & !expired)
        .reset(0)
        .doc("`reached_q` is about this wait");
    m.next(expired, waiting & counting & armed & reached & !expired);
    m.update(timed_out)
        .when(link_up & online, 0)
        .when(expired, 1);
    m.old_output("timed_out", timed_out);
    m.old_output(
        "restart_req",
        m.delay("restart_req", expired & !link_up & (online | serving))
            .reset(0),
    );
    m
}
