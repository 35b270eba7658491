//! Keeps a partner's new writes behind those that an ended session has left on another link.

use crate::Config;
use crate::bridge::Standing;
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, Width, bundle, concat, lit, mux, ports, zeros};

pub(super) const PARTNER_BITS: Width = 3;
pub(super) const TIMEOUT_BITS: Width = 32;
/// A backlog has no gap of 2^5 clocks.
const GAP_BITS: Width = 5;
/// Three bad slots take a link down, so it notices a partner's reset within 2^12 row times.
const NOTICE_BITS: Width = 12;

/// Nothing here knows how much faster than its lanes a link with `tx_clock` runs.
const CLOCKS_IN_A_WORD_TIME: u32 = 8;

const HOW_IT_WORKS: &str = "\
Keeps a partner's new writes behind those that an ended session has left on a sibling, which is a link with the \
same partner number. A link is sound while it is up and has sent READY.

A new session gets its READY only once no sibling has writes left. A sibling that is still sound long after this \
link came up is excused: it would have noticed a reset by then, so its writes are not old.

A session that goes on is paused while a sibling that is not sound empties its backlog into memory. That ends if \
the backlog waits for its own link, or if memory answers none of it for `timeout` clocks.";

bundle! {
    /// What the fence knows of a link, and does to it.
    struct Fenced {
        /// The link is up, and is not restarting
        up = 1,
        /// Its session
        standing as "": Standing = Standing::shape(),
        /// A pulse: memory has answered one of the partner's writes
        written = 1,
        /// The partner's next request waits
        <- pause = 1,
    }
}

ports! {
    struct Fence(links: Width) {
        /// Link #
        input links as "link#": Vec<Fenced> = vec![Fenced::shape(); links as usize],
        /// The number of the partner behind link #
        input partners as "partner#": Vec<Signal> = vec![zeros(PARTNER_BITS); links as usize],
        /// Clocks that a pause outlasts the last write; 0 is for ever
        input timeout = TIMEOUT_BITS,
        /// The links that are not sound and have writes left
        output draining = links,
    }
}

/// A bit for each link.
#[derive(Clone, Copy)]
struct Backlogs {
    sound: Signal,
    /// Writes may be left.
    held: Signal,
    /// They do not wait for their own link.
    flowing: Signal,
}

pub(super) fn fence(config: &Config) -> Block<Fence> {
    let m = Module::new("hub_fence", HOW_IT_WORKS).latency("2 clocks");
    let io = m.ports(Fence::shape(config.hub().links()));
    let siblings = find_siblings(&m, &io.partners);
    let backlogs = watch_backlogs(&m, &io.links);
    m.assign(io.draining, backlogs.held & !backlogs.sound);

    let notice_bits = NOTICE_BITS + longest_row_time(config).next_power_of_two().ilog2();
    for (n, (&link, &siblings)) in io.links.iter().zip(&siblings).enumerate() {
        admit_session(&m, n, link, siblings, backlogs, notice_bits);
    }
    pause_sessions(&m, &io, &siblings, backlogs);
    m.with(io)
}

/// In clocks.
fn longest_row_time(config: &Config) -> u32 {
    let lanes = if config.lane_fallback() {
        1
    } else {
        config.lanes()
    };
    let row_bits = DataPath::of(config).bits();
    match config.tx_clock() {
        true => row_bits / (lanes * config.lane_width()) * CLOCKS_IN_A_WORD_TIME,
        false => row_bits.div_ceil(lanes * config.transceiver_width()),
    }
}

/// For each link, the others that lead to its partner.
fn find_siblings(m: &Module, partners: &[Signal]) -> Vec<Signal> {
    m.comment("Siblings");
    if let [only] = partners {
        m.unused(*only);
    }
    let of_link = |(n, &own): (usize, &Signal)| {
        let same = concat(partners.iter().map(|&other| other.eq(own)));
        let others = same & !lit(same.width(), 1u32 << n);
        m.delay(&format!("link{n}_siblings"), others).reset(0)
    };
    partners.iter().enumerate().map(of_link).collect()
}

fn watch_backlogs(m: &Module, links: &[Fenced]) -> Backlogs {
    m.comment("A pause hides the requests that wait, so it counts as a backlog.");
    let lately = |name: &str, happens: fn(&Fenced) -> Signal| {
        let of_link = |(n, link): (usize, &Fenced)| {
            let since = m
                .reg(&format!("link{n}_since_{name}"), GAP_BITS + 1)
                .reset(1u32 << GAP_BITS);
            m.update(since)
                .when(happens(link) | link.pause, 0)
                .when(!since.msb(), since + 1);
            !since.msb()
        };
        m.wire(name, concat(links.iter().enumerate().map(of_link)))
    };
    let sound = concat(links.iter().map(|link| link.up & link.standing.serving));
    m.unused(concat(links.iter().map(|link| link.standing.online)));
    Backlogs {
        sound: m.delay("sound", sound).reset(0),
        held: lately("held", |link| link.standing.backlog.writes),
        flowing: lately("flowing", |link| {
            link.standing.backlog.writes & !link.standing.backlog.stuck
        }),
    }
}

fn admit_session(
    m: &Module,
    n: usize,
    link: Fenced,
    siblings: Signal,
    backlogs: Backlogs,
    notice_bits: Width,
) {
    m.comment(&format!("When link {n} may send READY"));
    let name = |name: &str| format!("link{n}_{name}");
    let up_for = m.reg(&name("up_for"), notice_bits + 1).reset(0);
    m.update(up_for)
        .when(!link.up, 0)
        .when(!up_for.msb(), up_for + 1);
    let excused = backlogs.sound.gated(up_for.msb());
    let awaited = m.wire(&name("awaited"), siblings & backlogs.held & !excused);
    let admitted = m.reg(&name("admitted"), 1).reset(0);
    m.update(admitted).when(!link.up, 0).when(awaited.eq(0), 1);
    m.assign(link.standing.may_serve, admitted & !link.pause);
}

fn pause_sessions(m: &Module, io: &Fence, siblings: &[Signal], backlogs: Backlogs) {
    m.comment("A link that fails while it is paused has the newer writes, so it waits for those that were not paused.");
    let width = backlogs.sound.width();
    let [paused, abandoned] = ["paused", "abandoned"].map(|name| m.reg(name, width).reset(0));
    let failed = m.wire("failed", backlogs.flowing & !backlogs.sound & !abandoned);
    let oldest = m.wire("oldest", failed & !paused);
    let waits = |(n, &siblings): (u32, &Signal)| {
        let stays = paused.bit(n) & (siblings & oldest).any();
        mux(backlogs.sound.bit(n), (siblings & failed).any(), stays)
    };
    m.next(paused, concat((0..).zip(siblings).map(waits)));
    m.join(
        paused.bits(),
        io.links.iter().map(|link| link.pause).collect(),
    );

    m.comment("A backlog whose memory port stands still is abandoned, until it moves again.");
    let written = concat(io.links.iter().map(|link| link.written));
    let written = m.delay("written", written).reset(0);
    let still = m.reg("still", TIMEOUT_BITS).reset(0);
    let expired = m.reg("expired", 1).reset(0);
    m.update(still)
        .when(oldest.eq(0) | (oldest & written).any() | expired, 0)
        .otherwise(still + 1);
    m.next(expired, io.timeout.any() & still.ge(io.timeout) & !expired);
    m.next(
        abandoned,
        (abandoned | oldest.gated(expired)) & backlogs.held & !written,
    );
}
