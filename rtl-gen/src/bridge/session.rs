//! When the two ends may talk: the start and end of a session.

use super::timeout::{Limits, timeout};
use crate::rtl::{Block, Module, Signal, Width, bundle, ports, zeros};

/// After a restart, the link has delivered its last old response within 2^5 clocks.
const DRAIN_BITS: Width = 5;
/// 2^6 idle clocks are longer than any pipeline in the link's receiver or in the target.
const QUIET_BITS: Width = 6;

bundle! {
    struct LinkState(user_clock: bool) {
        /// Packets can flow
        link_up = 1,
        /// A pulse: both ends restart, so packets may have been lost
        peer_reset = 1,
        /// Something went wrong, and nothing has got through since
        stalled as "link_stalled" = 1,
        /// Responses that arrive are of an ended session
        restarting: Option<Signal> = user_clock.then(|| zeros(1)),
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
    struct Session(has_startup: bool, user_clock: bool) {
        /// The link
        input link as "": LinkState = LinkState::shape(user_clock),
        input limits as "": Limits = Limits::shape(has_startup),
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

pub(super) fn session(has_startup: bool, user_clock: bool) -> Block<Session> {
    let m = Module::new(
        "axi_session",
        "Takes the requester online at the partner's READY, has the target send its own once nothing of an earlier \
         session is left, and ends the session when the link restarts or stays stalled.",
    )
    .latency("1 clock from `peer_reset` to the requester and the target; none to the two `_open` outputs");
    let io = m.ports(Session::shape(has_startup, user_clock));
    go_online(&m, io);
    begin_serving(&m, io);
    time_out(&m, io);
    m.with(io)
}

fn go_online(m: &Module, io: Session) {
    m.comment("The requester. A READY that follows a restart closely is of the session before.");
    let restarts = io.link.peer_reset;
    let draining = io.link.restarting.unwrap_or_else(|| {
        let since_restart = m.reg("since_restart", DRAIN_BITS + 1).reset(0);
        m.update(since_restart)
            .when(restarts, 0)
            .when(!since_restart.msb(), since_restart + 1);
        !since_restart.msb()
    });
    let drained = m.wire("old_responses_drained", !draining);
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
    m.comment("Only a restart makes sure that what has failed is not performed later.");
    let (link, online) = (io.link, io.requester.online);
    let stalled = m.wire("stalled", link.stalled | !link.link_up);

    let timer = m.instance("timer", timeout(io.limits.startup.is_some()));
    m.join(io.limits, timer.limits);
    m.assign(timer.link_up, link.link_up);
    m.assign(timer.stalled, stalled);
    m.assign(timer.online, online);
    m.assign(io.requester.timed_out, timer.timed_out);
    m.comment("A new session is stalled until its first ACK. If that could end it, none would outlive a short timeout.");
    let is_stuck = m.wire(
        "stuck",
        online & stalled | io.target.serving & !link.link_up,
    );
    m.registered(link.restart_req, timer.expired & is_stuck)
        .reset(0);
}
