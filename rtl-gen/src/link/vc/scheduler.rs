//! Chooses what each flit time carries.

use crate::blocks::{arbiter, encode, priority_grant};
use crate::config::MAX_WEIGHT;
use crate::link::FRESH_LEAD;
use crate::link::format::header::{self, CREDIT_VC, CREDITS, KIND, LENGTH, VC};
use crate::rtl::{Module, Signal, Width, bits_for, concat, mux, one_hot_mux, pack};
use crate::{Arbitration, Config};

pub(crate) const WEIGHT_BITS: Width = bits_for(MAX_WEIGHT);

pub(super) fn scheduler(config: &Config) -> Module {
    let vcs = config.vcs();
    let m = Module::new("scheduler", "Starts a packet on a ready VC, or else a credit packet, and builds the link's part of its header.")
        .latency(format!("from `tick`: 1 clock to `start`, 2 to `read` and {FRESH_LEAD} to `fresh_*`"));
    let tick = m.old_input("tick", 1);
    let may_start = m.old_input("may_start", 1);
    let ready = m
        .old_input("ready", vcs)
        .doc("A whole packet waits, and has credits");
    let lengths = m
        .old_input("lengths", vcs * LENGTH.width)
        .chunks(LENGTH.width);
    let has_payload = m.old_input("has_payload", vcs);
    let offered = m.old_input("offered", 1).doc("Credits wait for a header");
    let offer = [(CREDIT_VC, "offer_vc"), (CREDITS, "offer_credits")]
        .map(|(field, name)| field.is(m.old_input(name, field.width).gated(offered)));

    m.comment("Clock 1: arbitration");
    let open = m
        .reg("open", 1)
        .reset(0)
        .doc("A packet may start in this clock");
    let start = m.forward("granted", vcs);
    m.assign(start, grant(&m, config, ready, start).gated(open));
    let busy = m.reg("busy", 1).reset(0).doc("Payload is still to be read");
    let remaining = m.reg("remaining", LENGTH.width).reset(0);
    let continues = m.wire("continues", busy & m.delay("tick", tick).reset(0));
    let stays_busy = m.wire(
        "stays_busy",
        (start & has_payload).any() | busy & !(continues & remaining.eq(1)),
    );
    m.next(busy, stays_busy);
    m.next(open, tick & may_start & !stays_busy);
    m.next(
        remaining,
        mux(
            busy,
            remaining.minus(continues),
            one_hot_mux(start.bits().into_iter().zip(lengths)),
        ),
    );
    let current = m.capture("current", !busy, start);
    let read = m.delay("read", start | current.gated(continues)).reset(0);
    m.old_output("start", start);
    m.old_output("read", read);

    m.comment("Clock 2: the header");
    let opened = m.delay("opened", open).reset(0);
    let is_packet = m.wire("is_packet", opened & read.any());
    let is_credit = m.wire("is_credit", opened & !read.any() & offered);
    let fields = [
        VC.is(encode(read).extend(VC.width)),
        KIND.is(concat([read.any(), !read.any() & offered])),
        LENGTH.is(remaining),
    ];
    let fields = pack(header::USER.low, fields.into_iter().chain(offer)).above(LENGTH.low);
    let fields = m.delay("fields", m.delay("early_fields", fields.gated(opened)));
    m.old_output("read_header", opened)
        .doc("It also takes the offer of credits");
    m.old_output("packet_started", is_packet);
    m.old_output("fresh_fields", fields)
        .doc("A header's bits from `length` to `vc`, or zero");
    m.old_output(
        "fresh_valid",
        m.delay_line("valid", read.any() | is_credit, FRESH_LEAD - 2),
    );
    m.old_output(
        "fresh_continues",
        m.delay_line("payload_follows", busy & read.any(), FRESH_LEAD - 2),
    );

    m.ensure(
        "starts_one_ready_vc",
        (start & (start - 1)).eq(0) & (start & !ready).eq(0),
    );
    m.ensure(
        "finishes_each_packet_first",
        busy.implies(!open & remaining.any() & current.any() & (current & (current - 1)).eq(0)),
    );
    m
}

fn grant(m: &Module, config: &Config, ready: Signal, start: Signal) -> Signal {
    let served = match config.arbitration() {
        Arbitration::Priority => return priority_grant(ready),
        Arbitration::RoundRobin => start,
        Arbitration::Weighted => {
            let weights = m
                .old_input("weights", config.vcs() * WEIGHT_BITS)
                .chunks(WEIGHT_BITS);
            let ends_turn = weights.into_iter().zip(config.weights()).zip(0..).map(
                |((weight, first_weight), vc)| {
                    let left = m
                        .reg(&format!("vc{vc}_left_in_turn"), WEIGHT_BITS)
                        .reset(first_weight);
                    let last = !left.reaches(2);
                    m.update(left)
                        .when(start.bit(vc), mux(last, weight, left - 1));
                    last
                },
            );
            start & concat(ends_turn.collect::<Vec<_>>())
        }
    };
    m.instance("turns", arbiter(config.vcs()))
        .drive("requests", ready)
        .drive("served", served)
        .port("grant")
}
