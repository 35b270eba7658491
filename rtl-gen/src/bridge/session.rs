//! When the two ends may talk: the start and end of a session, and the timeout.

use crate::rtl::{Block, Module, Width, bundle, ports};

pub(super) const TIMEOUT_BITS: Width = 32;
/// After a restart, the link has delivered its last old response within 2^5 clocks.
const DRAIN_BITS: Width = 5;
/// 2^6 idle clocks are longer than any pipeline in the link's receiver or in the target.
const QUIET_BITS: Width = 6;

bundle! {
    struct LinkState {
        /// Packets can flow
        link_up = 1,
        /// A pulse: both ends restart, so packets may have been lost
        peer_reset = 1,
        /// A pulse: restart both ends
        <- restart_req = 1,
    }
}

bundle! {
    struct RequesterState {
        /// The partner has sent READY in this session
        online = 1,
        /// Accesses fail at once
        timed_out = 1,
        /// A pulse: a READY has arrived
        <- ready_received = 1,
    }
}

bundle! {
    struct TargetState {
        /// READY has been sent in this session
        serving = 1,
        /// A pulse: send READY
        send_ready = 1,
        /// No request is waiting or under way
        <- idle = 1,
    }
}

ports! {
    struct Session {
        /// The link
        input link as "": LinkState = LinkState::shape(),
        /// Clocks without a link before accesses fail; 0 waits for ever
        input timeout = TIMEOUT_BITS,
        /// The requester
        output requester: RequesterState = RequesterState::shape(),
        /// The target
        output target: TargetState = TargetState::shape(),
        /// Requests may go to the link
        output requests_open = 1,
        /// Responses may go to the link
        output responses_open = 1,
        /// A pulse: the requester has gone offline
        output lost = 1,
    }
}

pub(super) fn session() -> Block<Session> {
    let m = Module::new(
        "axi_session",
        "Takes the requester online at the partner's READY, has the target send its own once nothing of an earlier \
         session is left, and ends the session when the link restarts or stays down.",
    )
    .latency("1 clock from `peer_reset` to the requester and the target; none to the two `_open` outputs");
    let io = m.ports(Session::shape());
    go_online(&m, io);
    begin_serving(&m, io);
    time_out(&m, io);
    m.with(io)
}

fn go_online(m: &Module, io: Session) {
    m.comment("The requester. A READY that follows a restart closely is of the session before.");
    let restarts = io.link.peer_reset;
    let since_restart = m.reg("since_restart", DRAIN_BITS + 1).reset(0);
    let drained = m.wire("old_responses_drained", since_restart.msb());
    m.update(since_restart)
        .when(restarts, 0)
        .when(!drained, since_restart + 1);
    let online = m.reg("online", 1).reset(0);
    m.update(online)
        .when(restarts, 0)
        .when(io.requester.ready_received & drained, 1);
    m.assign(io.requester.online, online);
    m.assign(io.requests_open, online & !restarts);
    m.registered(io.lost, online & restarts).reset(0);
}

fn begin_serving(m: &Module, io: Session) {
    m.comment("The target. It announces itself once it has long been idle on a link that is up.");
    let restarts = io.link.peer_reset;
    let serving = m.reg("serving", 1).reset(0);
    let quiet = m.reg("quiet", QUIET_BITS + 1).reset(0);
    let announce = m.wire("announce", quiet.reaches(1 << QUIET_BITS) & !serving);
    m.update(quiet)
        .when(restarts | serving | !io.link.link_up | !io.target.idle, 0)
        .otherwise(quiet + 1);
    m.update(serving).when(restarts, 0).when(announce, 1);
    m.assign(io.target.serving, serving);
    m.assign(io.target.send_ready, announce);
    m.assign(io.responses_open, serving & !restarts);
}

fn time_out(m: &Module, io: Session) {
    m.comment("The timer also runs after it has expired, since a target that has begun to serve can lose the link again.");
    let (link_up, online) = (io.link.link_up, io.requester.online);
    let timed_out = m.reg("timed_out", 1).reset(0);
    let expired = m.reg("expired", 1).reset(0);
    let waited = m.reg("waited", TIMEOUT_BITS).reset(0);
    let waiting = m
        .delay("waiting", !link_up | !(online | timed_out))
        .reset(0);
    let armed = m.delay("armed", io.timeout.ne(0));
    let reached = m.delay("reached", waited.ge(io.timeout));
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
    m.assign(io.requester.timed_out, timed_out);
    let gives_up = expired & !link_up & (online | io.target.serving);
    m.registered(io.link.restart_req, gives_up).reset(0);
}
