//! How long accesses wait for a link that gets nowhere.

use crate::rtl::{Block, Module, Signal, Width, bundle, ports, zeros};

pub(super) const TIMEOUT_BITS: Width = 32;

bundle! {
    struct Limits(has_startup: bool) {
        /// Clocks without progress before accesses fail; 0 waits for ever
        timeout = TIMEOUT_BITS,
        /// The least that they wait for the link to come up for the first time
        startup: Option<Signal> = has_startup.then(|| zeros(TIMEOUT_BITS)),
    }
}

ports! {
    struct Timeout(has_startup: bool) {
        input limits as "": Limits = Limits::shape(has_startup),
        /// Packets can flow
        input link_up = 1,
        /// The link is down, or gets nowhere
        input stalled = 1,
        /// The partner has sent READY in this session
        input online = 1,
        /// Accesses fail at once
        output timed_out = 1,
        /// A pulse: the time is up
        output expired = 1,
    }
}

pub(super) fn timeout(has_startup: bool) -> Block<Timeout> {
    let m = Module::new(
        "axi_timeout",
        "Counts the clocks in a row in which the link is stalled or the requester is offline. It also runs after it has \
         expired, since a target that has begun to serve can lose the link again.",
    )
    .latency("4 clocks after the timeout");
    let io @ Timeout { limits, .. } = m.ports(Timeout::shape(has_startup));

    m.unused(io.link_up);
    let timed_out = m.reg("timed_out", 1).reset(0);
    let expired = m.reg("expired", 1).reset(0);
    let waited = m.reg("waited", TIMEOUT_BITS).reset(0);
    let mut waits = io.stalled | !(io.online | timed_out);
    let mut reached =
        m.delay("armed", limits.timeout.ne(0)) & m.delay("reached", waited.ge(limits.timeout));
    if let Some(startup) = limits.startup {
        m.comment("A transceiver takes far longer to start than a link may pause. The count begins afresh once it has.");
        let starting = m.reg("starting", 1).reset(1);
        m.update(starting).when(io.link_up, 0);
        waits = waits & !(starting & io.link_up);
        reached = reached & m.delay("start_is_over", !starting | waited.ge(startup));
    }

    m.comment("The count");
    let waiting = m.delay("waiting", waits).reset(0);
    m.update(waited)
        .when(!waiting | expired, 0)
        .otherwise(waited + 1);
    let counting = m
        .delay("counting", waiting & !expired)
        .reset(0)
        .doc("`reached_q` is about this wait");
    m.next(expired, waiting & counting & reached & !expired);
    m.update(timed_out)
        .when(!io.stalled & io.online, 0)
        .when(expired, 1)
        .into_gates();
    m.assign(io.timed_out, timed_out);
    m.assign(io.expired, expired);
    m.with(io)
}
