//! Chooses the credits that the next header returns.

use crate::blocks::{arbiter, encode};
use crate::link::bundles::Credits;
use crate::link::format::header::{CREDIT_VC, CREDITS};
use crate::rtl::{Block, Module, Signal, Width, concat, mux, one_hot_mux, ones, ports};

/// From choosing a VC until its flags show the payment.
const SETTLING_CLOCKS: u32 = 4;

ports! {
    struct CreditPayer(vcs: u32, owed_bits: Width) {
        /// The credits that each VC owes, VC 0 lowest
        input owed = vcs * owed_bits,
        /// A header carries the offer, if there is one
        input taken = 1,
        /// A pulse: take `offer_count` off what this VC owes
        output pay = vcs,
        /// The next payment, until a header takes it
        output offer: Credits = Credits::shape(),
    }
}

pub(super) fn credit_payer(vcs: u32, owed_bits: Width) -> Block<CreditPayer> {
    let m = Module::new(
        "credit_payer",
        "Prepares one payment of credits at a time. VCs that are owed more than a header can carry go first, so that a busy \
         VC is not held back by small payments to the others. A payment is larger than a packet, so those debts run out and \
         the others are paid too.",
    )
    .latency(format!("3 clocks from `owed` to `offer_valid`; a payment every {} at most", SETTLING_CLOCKS + 1));
    let io = m.ports(CreditPayer::shape(vcs, owed_bits));

    m.comment("What each VC could be paid");
    let (mut due, mut urgent, mut payable) = (Vec::new(), Vec::new(), Vec::new());
    for (vc, owed) in io.owed.chunks(owed_bits).into_iter().enumerate() {
        let owed = m.wire(&format!("vc{vc}_owed"), owed);
        let is_large = owed.reaches(1 << CREDITS.width);
        let capped = mux(is_large, ones(CREDITS.width), owed.low(CREDITS.width));
        due.push(owed.any());
        urgent.push(is_large);
        payable.push(m.delay(&format!("vc{vc}_payable"), capped));
    }
    let due = m.delay("due", concat(due)).reset(0);
    let urgent = m.delay("urgent", concat(urgent)).reset(0);

    m.comment("Choose a VC once the last offer has gone, and its payment shows in `owed`.");
    let offered = m.reg("offered", 1).reset(0);
    let chosen = m.reg("chosen", vcs).reset(0);
    let settling = m
        .reg("settling", SETTLING_CLOCKS)
        .reset(ones(SETTLING_CLOCKS));
    let idle = m.wire("idle", !offered & !settling.bit(0));
    let turns = m.instance("turns", arbiter(vcs));
    m.assign(turns.requests, mux(urgent.any(), urgent, due));
    m.assign(turns.served, chosen);
    m.next(chosen, turns.grant.gated(idle));
    m.update(settling)
        .when(idle & due.any(), ones(SETTLING_CLOCKS))
        .otherwise(settling.above(1).extend(SETTLING_CLOCKS));

    m.comment("The offer");
    let load = m.wire("load", chosen.any());
    m.update(offered).when(load, 1).when(io.taken, 0);
    let offer = Credits {
        valid: offered,
        vc: m
            .capture("vc", !offered, encode(chosen))
            .extend(CREDIT_VC.width),
        count: m.capture(
            "payment",
            !offered,
            one_hot_mux(chosen.bits().into_iter().zip(payable)),
        ),
    };
    m.join(offer, io.offer);
    m.registered(io.pay, chosen).reset(0);

    pays_one_at_a_time(&m, io, settling, load);
    m.with(io)
}

fn pays_one_at_a_time(m: &Module, io: CreditPayer, settling: Signal, load: Signal) {
    m.ensure(
        "settles_after_choosing",
        (settling & (settling + 1)).eq(0)
            & load.implies(settling.msb() & !io.offer.valid & !io.pay.any()),
    );
    m.ensure(
        "settles_after_paying",
        io.pay.any().implies(settling.bit(SETTLING_CLOCKS - 2)),
    );
}
