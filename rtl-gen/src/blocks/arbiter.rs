//! Arbiters. Requests and grants have a bit for each requester.

use crate::rtl::{Module, Signal, all, any, bits_for, concat, zeros};

/// Round-robin, as a matrix of who goes before whom, which keeps a grant two LUTs deep.
pub(crate) fn arbiter(requesters: u32) -> Module {
    let m = Module::new(
        format!("arbiter_{requesters}"),
        "Grants the requester that was served least recently.",
    )
    .latency("none from `requests` to `grant`")
    .duty("Raise at most one bit of `served`. That requester goes to the back.");
    let requests = m.input("requests", requesters);
    let served = m.input("served", requesters);
    m.unused(served);

    let mut before = std::collections::BTreeMap::new();
    for (a, b) in (0..requesters).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let a_first = m.reg(&format!("r{a}_before_r{b}"), 1).reset(1);
        m.next(a_first, served.bit(b) | a_first & !served.bit(a));
        before.extend([((a, b), a_first), ((b, a), !a_first)]);
    }
    let rivals = |me: u32| (0..requesters).filter(move |&rival| rival != me);
    let wins = |me: u32| {
        requests.bit(me) & !any(rivals(me).map(|rival| requests.bit(rival) & before[&(rival, me)]))
    };
    let grant = m.output(
        "grant",
        concat((0..requesters).map(|me| m.wire(&format!("r{me}_wins"), wins(me)))),
    );

    let at_most_one = |bits: Signal| (bits & (bits - 1)).eq(0);
    m.require("serves_one", at_most_one(served));
    m.ensure(
        "grants_one_requester",
        at_most_one(grant) & (grant & !requests).eq(0) & grant.any().eq(requests.any()),
    );
    if requesters > 1 {
        m.in_proofs(|| {
            let passed_over = (0..requesters).map(|me| {
                let count = m
                    .reg(&format!("r{me}_passed_over"), bits_for(requesters))
                    .reset(0);
                let fairly_served = served.any() & served.eq(grant);
                m.update(count)
                    .when(
                        !requests.bit(me) | served.bit(me) | served.any() & !fairly_served,
                        0,
                    )
                    .when(fairly_served, count + 1);
                count
            });
            let passed_over: Vec<_> = passed_over.collect();
            let place = |me: u32| {
                rivals(me).fold(zeros(bits_for(requesters) + 1), |ahead, rival| {
                    ahead.plus(before[&(rival, me)])
                })
            };
            let places: Vec<_> = (0..requesters)
                .map(|me| m.wire(&format!("r{me}_place"), place(me)))
                .collect();
            m.ensure(
                "order_is_total",
                all(before.iter().map(|(&(a, b), first)| {
                    first.implies(places[a as usize].lt(places[b as usize]))
                })),
            );
            m.ensure(
                "waiting_moves_up",
                all(places
                    .iter()
                    .zip(&passed_over)
                    .map(|(place, count)| place.plus(*count).lt(requesters))),
            );
            m.ensure(
                "starves_none",
                all(passed_over.iter().map(|count| count.lt(requesters))),
            );
            m.cover("waits_for_all_others", passed_over[0].eq(requesters - 1));
        });
    }
    m
}

/// The lowest set bit of `requests`.
pub(crate) fn priority_grant(requests: Signal) -> Signal {
    concat((0..requests.width()).map(|me| requests.bit(me) & !requests.low(me).any()))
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
