//! Arbiters. Requests and grants have a bit for each requester.

use crate::rtl::{Block, Module, Signal, all, any, bits_for, concat, mux, ports, zeros};
use std::collections::BTreeMap;

ports! {
    struct Arbiter(requesters: u32) {
        /// Who wants a turn
        input requests = requesters,
        /// Who has had one, and goes to the back of the line
        input served = requesters,
        /// The requester that is first in line, or zero
        output grant = requesters,
    }
}

const HOW_IT_WORKS: &str = "\
Grants the requester that was served least recently, so none waits for more than one turn of each other.

The requesters stand in a line. It is kept as one bit for each pair, which says who of the two is ahead. A \
requester wins if no one ahead of it requests, which is two LUTs deep where a rotating pointer needs a carry \
chain. Serving one puts all others ahead of it, and leaves their order alone.

For example, the line is 0, 1, 2 after a reset. If 1 and 2 request, 1 wins. Once it is served the line is \
0, 2, 1, and the same requests grant 2.";

pub(crate) fn arbiter(requesters: u32) -> Block<Arbiter> {
    let m = Module::new(format!("arbiter_{requesters}"), HOW_IT_WORKS)
        .latency("none from `requests` to `grant`")
        .duty(match requesters {
            2 => "If both bits of `served` are high, take it that the first in line was served.",
            _ => "Raise at most one bit of `served`.",
        });
    let io = m.ports(Arbiter::shape(requesters));
    m.unused(io.served);

    let line = Line::new(&m, io.served);
    let wins = |me: u32| {
        let beaten = any(line
            .rivals(me)
            .map(|(rival, ahead)| io.requests.bit(rival) & ahead));
        m.wire(&format!("r{me}_wins"), io.requests.bit(me) & !beaten)
    };
    m.assign(io.grant, concat((0..requesters).map(wins)));

    m.in_proofs(|| {
        grants_one(&m, io);
        if requesters > 1 {
            starves_none(&m, io, &line);
        }
    });
    m.with(io)
}

/// For each pair of requesters, whether the first is ahead of the second.
struct Line(BTreeMap<(u32, u32), Signal>);

impl Line {
    fn new(m: &Module, served: Signal) -> Self {
        let mut ahead = BTreeMap::new();
        for (a, b) in (0..served.width()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let a_first = m.reg(&format!("r{a}_before_r{b}"), 1).reset(1);
            let (a_goes, b_goes) = (served.bit(a), served.bit(b));
            let next = match served.width() {
                2 => mux(a_first, !a_goes, b_goes),
                _ => b_goes | a_first & !a_goes,
            };
            m.next(a_first, next);
            ahead.extend([((a, b), a_first), ((b, a), !a_first)]);
        }
        Self(ahead)
    }

    /// Each other requester, and whether it is ahead of `me`.
    fn rivals(&self, me: u32) -> impl Iterator<Item = (u32, Signal)> {
        let pairs = self.0.iter().filter(move |((_, second), _)| *second == me);
        pairs.map(|(&(rival, _), &ahead)| (rival, ahead))
    }
}

fn grants_one(m: &Module, io: Arbiter) {
    let grant = io.grant;
    let at_most_one = |bits: Signal| (bits & (bits - 1)).eq(0);
    if grant.width() != 2 {
        m.require("serves_one", at_most_one(io.served));
    }
    m.ensure(
        "grants_one_requester",
        at_most_one(grant) & (grant & !io.requests).eq(0) & grant.any().eq(io.requests.any()),
    );
}

/// While the caller serves what is granted, a requester moves up each time that it is passed over.
fn starves_none(m: &Module, io: Arbiter, line: &Line) {
    let served = io.served;
    let requesters = io.requests.width();
    let fairly_served = served.any() & served.eq(io.grant);
    let (mut places, mut passed_over) = (Vec::new(), Vec::new());
    for me in 0..requesters {
        let count = m
            .reg(&format!("r{me}_passed_over"), bits_for(requesters))
            .reset(0);
        let starts_anew = !io.requests.bit(me) | served.bit(me) | served.any() & !fairly_served;
        m.update(count)
            .when(starts_anew, 0)
            .when(fairly_served, count + 1);
        passed_over.push(count);
        let ahead = line.rivals(me).map(|(_, ahead)| ahead);
        let place = ahead.fold(zeros(count.width() + 1), Signal::plus);
        places.push(m.wire(&format!("r{me}_place"), place));
    }
    let in_order = |(&(a, b), ahead): (&(u32, u32), &Signal)| {
        ahead.implies(places[a as usize].lt(places[b as usize]))
    };
    let moved_up = |(place, count): (&Signal, &Signal)| place.plus(*count).lt(requesters);
    m.ensure("order_is_total", all(line.0.iter().map(in_order)));
    m.ensure(
        "waiting_moves_up",
        all(places.iter().zip(&passed_over).map(moved_up)),
    );
    m.ensure(
        "starves_none",
        all(passed_over.iter().map(|count| count.lt(requesters))),
    );
    m.cover("waits_for_all_others", passed_over[0].eq(requesters - 1));
}

/// The lowest set bit of `requests`.
pub(crate) fn priority_grant(requests: Signal) -> Signal {
    concat((0..requests.width()).map(|me| requests.bit(me) & !requests.low(me).any()))
}

/// The number, from 1, of the lowest set bit of `causes`, or zero.
pub(crate) fn first_cause(m: &Module, name: &str, causes: Signal) -> Signal {
    encode(concat([
        zeros(1),
        m.wire(&format!("first_{name}"), priority_grant(causes)),
    ]))
}

/// The number of the set bit of `one_hot`, or zero.
pub(crate) fn encode(one_hot: Signal) -> Signal {
    let with_bit = |bit| {
        (0..one_hot.width())
            .filter(move |index| index >> bit & 1 == 1)
            .map(|index| one_hot.bit(index))
    };
    concat((0..bits_for(one_hot.width() - 1)).map(|bit| any(with_bit(bit))))
}
