//! The link's state machine: when to train, when to give up, and when to restart.

use crate::Config;
use crate::blocks::{crossing::synchronised, encode, priority_grant};
use crate::rtl::{Module, Signal, concat, lit, mux};

pub(crate) const STATES: [&str; 6] = ["DOWN", "TRAIN", "CLOSE", "UP", "LOOPBACK", "PRBS"];
pub(crate) const RETRAIN_CAUSES: [&str; 11] = [
    "NONE",
    "RESTART",
    "REQUEST",
    "PHY_DOWN",
    "TEST",
    "SLEEP",
    "OVERFLOW",
    "LANE_LOST",
    "RX_STOPPED",
    "REPLAYS_FAILED",
    "GARBLED",
];
pub(crate) const RESTART_CAUSES: [&str; 7] = [
    "NONE",
    "PARTNER",
    "REQUEST",
    "LOOPBACK",
    "BAD_ACK",
    "BAD_MARKER",
    "BAD_CREDIT",
];

/// The time in DOWN, and the longest silence in UP.
const SHORT_WAIT: u32 = 64;
const TIMEOUTS_PER_RX_RESET: u32 = 4;

pub(super) fn supervisor(config: &Config) -> Module {
    let m = Module::new(
        "phy_supervisor",
        "Takes the link through training, brings it down on a fault, and restarts it when it must.",
    )
    .latency("2 clocks from a fault to `link_up` falling");
    let [retrain_req, restart_req, sleep, loopback, prbs_test] = [
        "retrain_req",
        "restart_req",
        "sleep",
        "loopback",
        "prbs_test",
    ]
    .map(|name| m.old_input(name, 1));
    let [
        aligned,
        partner_closed,
        word_arrived,
        overflow,
        closed,
        busy,
    ] = [
        "aligned",
        "partner_closed",
        "word_arrived",
        "overflow",
        "closed",
        "busy",
    ]
    .map(|name| m.old_input(name, 1));
    let [agreed, both_agreed, partner_reset, excused] =
        ["agreed", "both_agreed", "partner_reset", "excused"].map(|name| m.old_input(name, 1));
    let [
        drained,
        replays_failed,
        garbled,
        bad_ack,
        bad_marker,
        bad_credit,
    ] = [
        "drained",
        "replays_failed",
        "garbled",
        "bad_ack",
        "bad_marker",
        "bad_credit",
    ]
    .map(|name| m.old_input(name, 1));
    let phy_down = m.old_output(
        "phy_is_down",
        synchronised(&m, "phy_down_sync", m.old_input("phy_down", 1).unclocked()),
    );

    let (state, codes @ [down, train, close, up, looped_back, testing]) = m.states("state", STATES);
    let [is_down, in_train, in_close, is_up, in_loopback, in_prbs] = std::array::from_fn(|index| {
        m.wire(
            &format!("in_{}", STATES[index].to_lowercase()),
            state.eq(codes[index]),
        )
    });
    let timer = m
        .reg("timer", config.training_timeout().ilog2() + 1)
        .reset(0);
    let waited = m.wire("waited", timer.bit(SHORT_WAIT.ilog2()));
    let training = m.wire("in_training", in_train | in_close);
    let link_up = m.reg("link_up", 1).reset(0);

    m.comment("A restart that this end decides on waits in DOWN until the last data has left.");
    let looped = m
        .reg("looped", 1)
        .reset(0)
        .doc("The session is with this end itself");
    let restart_wanted = m.reg("restart_wanted", 1).reset(0);
    let rested = m.reg("rested", 1).reset(0);
    let restarted = m.reg("restarted", 1).reset(0);
    let restart = m.wire("restart_now", partner_reset | rested & restart_wanted);
    let demands = m.wire(
        "demands",
        concat([
            restart_req,
            loopback ^ looped,
            bad_ack,
            bad_marker,
            bad_credit,
        ]),
    );
    m.next(restarted, restart);
    m.update(restart_wanted)
        .when(restart | restarted, 0)
        .when(demands.any(), 1);
    m.update(looped).when(restart & is_down, loopback);
    let new_cause = m.wire(
        "new_restart_cause",
        partner_reset | demands.any() & !restart_wanted & !restarted,
    );
    let restart_cause = m
        .capture(
            "restart_cause",
            new_cause,
            first(&m, "demand", concat([partner_reset, demands])),
        )
        .reset(0);

    m.comment("Reasons to go down");
    let timed_out = m.wire("timed_out", training & timer.msb());
    let faults = [
        restart_wanted,
        retrain_req,
        phy_down & !looped,
        prbs_test ^ in_prbs,
        is_up & sleep & drained,
        is_up & overflow,
        is_up & !aligned,
        is_up & waited,
        replays_failed,
        garbled,
    ];
    let faults = m
        .delay("faults", concat(faults))
        .reset(0)
        .doc("In the order of `retrain_cause`");
    let abandoned = m
        .delay(
            "abandoned",
            timed_out | (in_close | in_train & partner_closed) & !agreed,
        )
        .reset(0);
    let fall = m.wire(
        "fall",
        !is_down & m.delay("has_started", !is_down).reset(0) & (faults.any() | abandoned),
    );
    let retrain_cause = m
        .capture("retrain_cause", fall & link_up, first(&m, "fault", faults))
        .reset(0);

    m.comment("The states");
    let start = m.wire(
        "start",
        rested & !restart_wanted & !restarted & (!phy_down | looped),
    );
    let finish = m.wire("finish", in_close & closed & partner_closed);
    m.update(state)
        .when(fall, down)
        .when(
            start,
            mux(prbs_test, testing, mux(looped, looped_back, train)),
        )
        .when(in_train & agreed & (both_agreed | partner_closed), close)
        .when(finish, up);
    m.update(link_up)
        .when(fall, 0)
        .when(finish | start & looped & !prbs_test, 1);
    m.next(rested, is_down & waited & !busy & !start);
    m.update(timer)
        .when(fall | start | finish | is_up & word_arrived, 0)
        .when(!(is_down & waited), timer + 1);

    m.comment("Training that keeps failing may be the transceiver's fault.");
    let failed = m.delay("failed", fall & timed_out & !excused).reset(0);
    let failures = m.reg("failures", TIMEOUTS_PER_RX_RESET.ilog2()).reset(0);
    let rx_reset_req = m.reg("rx_reset_req", 1).reset(0);
    m.update(failures)
        .when(link_up, 0)
        .when(failed, failures + 1);
    m.update(rx_reset_req)
        .when(failed & failures.all(), 1)
        .when(waited, 0);

    let registered = |name: &str, value: Signal| m.old_output(name, m.delay(name, value).reset(0));
    registered("listen", training | is_up | in_prbs);
    registered(
        "accepting",
        (training & agreed & partner_closed | link_up) & !fall,
    )
    .doc("The data link layer takes flits in");
    registered("send_data", in_close | is_up);
    registered("send_prbs", in_prbs);
    registered("looping", in_loopback);
    registered("new_attempt", fall);
    registered("went_down", fall & link_up).doc("A pulse");
    m.old_output("training", training);
    m.old_output("restart", restart)
        .doc("A pulse, one clock before `peer_reset`");
    m.old_output("peer_reset", restarted);
    m.old_output("link_up", link_up);
    m.old_output("rx_reset_req", rx_reset_req);
    m.old_output("state", state);
    m.old_output("retrain_cause", retrain_cause);
    m.old_output("restart_cause", restart_cause);
    m
}

/// The number, from 1, of the lowest bit that is set.
fn first(m: &Module, name: &str, causes: Signal) -> Signal {
    encode(concat([
        lit(1, 0),
        m.wire(&format!("first_{name}"), priority_grant(causes)),
    ]))
}
