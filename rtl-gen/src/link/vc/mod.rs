//! Virtual channels: their buffers, their credits, and their turns on the link.

mod credit_counter;
mod credit_payer;
mod proofs;
mod rx_queue;
mod scheduler;
mod tx_queue;

pub(super) use credit_counter::CREDIT_BITS;
pub(super) use proofs::proofs;
pub(super) use scheduler::WEIGHT_BITS;

use super::format::{FLIT_BITS, header};
use crate::rtl::{Domain, Instance, Module, any, concat, zeros};
use crate::{Arbitration, Config};

pub(super) fn virtual_channels(config: &Config) -> Module {
    let (vcs, depth) = (config.vcs(), config.rx_buffer_flits());
    let m = Module::new(
        "virtual_channels",
        "Shares the data link layer among streams, none of which can hold up another.",
    )
    .latency(
        "5 clocks from a last beat in to `fresh_flit`, and 3 from a commit to a first beat out",
    );
    let restart = m
        .old_input("restart", 1)
        .doc("A pulse, one clock before the restart");
    let hunting = m.old_input("hunting", 1);
    let [beat, last, is_header] = [("beat", FLIT_BITS), ("last", 1), ("is_header", 1)]
        .map(|(name, width)| m.old_input(name, width));
    let [write, commit_earlier, commit_this] =
        ["write", "commit_earlier", "commit_this"].map(|name| m.old_input(name, vcs));
    let retires = m
        .old_input("retires", 1)
        .doc("A packet has committed, and returns these credits");
    let credit_vc = m.old_input("credit_vc", header::CREDIT_VC.width);
    let credits = m.old_input("credits", header::CREDITS.width);

    let restarting = m.delay("restarting", restart).reset(0);
    let session = [Domain::CORE.reset_by(m.delay("session_reset", restart).reset(1))];
    let scheduler = m.instance_across("scheduler", scheduler::scheduler(config), &session);
    let payer = m.instance_across(
        "payer",
        credit_payer::credit_payer(vcs, depth.ilog2() + 1),
        &session,
    );

    let (mut senders, mut counters, mut receivers) = (Vec::new(), Vec::new(), Vec::new());
    for vc in 0..vcs {
        let read = scheduler.port("read").bit(vc);
        senders.push(
            m.instance(&format!("tx{vc}"), tx_queue::tx_queue())
                .export_as("s_axis_*", &format!("s_axis_vc{vc}_*"))
                .drive("restart", restart)
                .drive("start", scheduler.port("start").bit(vc))
                .drive("read", read)
                .drive_from(scheduler, &["read_header"]),
        );
        counters.push(
            m.instance_across(
                &format!("counter{vc}"),
                credit_counter::credit_counter(),
                &session,
            )
            .drive("receive", retires & credit_vc.eq(vc))
            .drive("received", credits)
            .drive("spend", read),
        );
        receivers.push(
            m.instance(&format!("rx{vc}"), rx_queue::rx_queue(depth))
                .export_as("m_axis_*", &format!("m_axis_vc{vc}_*"))
                .drive("write", write.bit(vc))
                .drive("beat", beat)
                .drive("last", last)
                .drive("is_header", is_header)
                .drive("commit_earlier", commit_earlier.bit(vc))
                .drive("commit_this", commit_this.bit(vc))
                .drive("forget", hunting)
                .drive("restart", restarting)
                .drive("pay", payer.port("pay").bit(vc))
                .drive_from(payer, &["payment"]),
        );
    }
    let each = |instances: &[Instance], port: &str| {
        concat(instances.iter().map(|instance| instance.port(port)))
    };
    let (waiting, room) = (
        m.wire("waiting", each(&senders, "waiting")),
        m.wire("room", each(&counters, "room")),
    );

    payer
        .drive("owed", each(&receivers, "owed"))
        .drive("taken", scheduler.port("read_header"));
    scheduler
        .drive("ready", waiting & room)
        .drive("lengths", each(&senders, "length"))
        .drive("has_payload", each(&senders, "has_payload"))
        .drive_from(payer, &["offered"])
        .drive("offer_vc", payer.port("vc"))
        .drive("offer_credits", payer.port("payment"))
        .export(&[
            "tick",
            "may_start",
            "fresh_valid",
            "fresh_continues",
            "packet_started",
        ]);
    if config.arbitration() == Arbitration::Weighted {
        scheduler.export(&["weights"]);
    }
    let fields =
        concat([zeros(header::LENGTH.low), scheduler.port("fresh_fields")]).extend(FLIT_BITS);
    m.old_output(
        "fresh_flit",
        any(senders.iter().map(|sender| sender.port("flit"))) | fields,
    );
    m.old_output("flit_started", scheduler.port("read").any());
    m.old_output("oversize", each(&senders, "oversize"));
    m.old_output("stalled", waiting & !room)
        .doc("A packet waits for credits");
    m.old_output("held_credits", each(&counters, "credits"));
    m.old_output(
        "bad_credit",
        each(&counters, "too_many").any() | each(&receivers, "overrun").any(),
    );
    m
}
