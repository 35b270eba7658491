//! Chooses the credits that the next header returns.

use crate::blocks::{arbiter, encode};
use crate::link::format::header::{CREDIT_VC, CREDITS};
use crate::rtl::{Module, Width, concat, mux, one_hot_mux, ones};

/// From choosing a VC until its flags show the payment.
const SETTLING_CLOCKS: u32 = 4;

pub(super) fn credit_payer(vcs: u32, owed_bits: Width) -> Module {
    let m = Module::new(
        "credit_payer",
        "Prepares one payment of credits at a time. VCs that are owed more than a header can carry go first, so that a busy \
         VC is not held back by small payments to the others. A payment is larger than a packet, so those debts run out and \
         the others are paid too.",
    )
    .latency(format!("3 clocks from `owed` to `offered`; a payment every {} at most", SETTLING_CLOCKS + 1));
    let owed = m.old_input("owed", vcs * owed_bits).chunks(owed_bits);
    let taken = m
        .old_input("taken", 1)
        .doc("A header carries the offer, if there is one");

    let urgent = concat(owed.iter().map(|owed| owed.above(CREDITS.width).any()));
    let due = m
        .delay("due", concat(owed.iter().map(|owed| owed.any())))
        .reset(0);
    let payable = owed.iter().enumerate().map(|(vc, owed)| {
        m.delay(
            &format!("vc{vc}_payable"),
            mux(
                urgent.bit(vc as u32),
                ones(CREDITS.width),
                owed.low(CREDITS.width),
            ),
        )
    });
    let payable: Vec<_> = payable.collect();
    let urgent = m.delay("urgent", urgent).reset(0);

    let offered = m.reg("offered", 1).reset(0);
    let chosen = m.reg("chosen", vcs).reset(0);
    let settling = m
        .reg("settling", SETTLING_CLOCKS)
        .reset(ones(SETTLING_CLOCKS));
    let idle = m.wire("idle", !offered & !settling.bit(0));
    let turns = m
        .instance("turns", arbiter(vcs))
        .drive("requests", mux(urgent.any(), urgent, due))
        .drive("served", chosen);
    m.next(chosen, turns.port("grant").gated(idle));
    m.update(settling)
        .when(idle & due.any(), ones(SETTLING_CLOCKS))
        .otherwise(settling.above(1).extend(SETTLING_CLOCKS));
    let load = m.wire("load", chosen.any());
    m.update(offered).when(load, 1).when(taken, 0);

    m.old_output("offered", offered);
    m.old_output(
        "vc",
        m.capture("vc", load, encode(chosen))
            .extend(CREDIT_VC.width),
    )
    .doc("With `offered`");
    m.old_output(
        "payment",
        m.capture(
            "payment",
            load,
            one_hot_mux(chosen.bits().into_iter().zip(payable)),
        ),
    )
    .doc("With `offered` or `pay`");
    let pay = m.old_output("pay", m.delay("pay", chosen).reset(0));

    m.ensure(
        "settles_after_choosing",
        (settling & (settling + 1)).eq(0) & load.implies(settling.msb() & !offered & !pay.any()),
    );
    m.ensure(
        "settles_after_paying",
        pay.any().implies(settling.bit(SETTLING_CLOCKS - 2)),
    );
    m
}
