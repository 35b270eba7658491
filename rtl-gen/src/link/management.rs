//! Wires the register file to the layers.

use super::format::message;
use super::registers::{INTERRUPTS, register_map};
use super::{phy, vc};
use crate::rtl::{Instance, Module, Signal, any, bits_for, concat, zeros};
use crate::{Arbitration, Config};

/// The children of the link's core.
#[derive(Clone, Copy)]
pub(super) struct Layers<'m> {
    pub channels: Instance<'m>,
    pub data_link: Instance<'m>,
    pub phy: Instance<'m>,
}

pub(super) fn manage(
    m: &Module,
    config: &Config,
    layers: Layers,
    restart_req: Signal,
    protocol_error: Signal,
) {
    let Layers {
        channels,
        data_link,
        phy,
    } = layers;
    m.comment("Management");
    let regs = m
        .instance("regs", register_map(config).module())
        .export(&["s_axil_*"]);

    let sleep = regs.port("control_sleep");
    phy.drive("sleep", sleep)
        .drive("retrain_req", regs.port("command_retrain"))
        .drive("restart_req", restart_req | regs.port("command_restart"));
    data_link
        .drive("sleep", sleep)
        .drive("fast_retry", regs.port("control_fast_retry"))
        .drive_from(regs, &["timeout"]);
    if config.arbitration() == Arbitration::Weighted {
        channels.drive(
            "weights",
            concat((0..config.vcs()).map(|vc| regs.port(&format!("weights_vc{vc}")))),
        );
    }

    let (link_up, partner, mismatch) = (
        phy.port("link_up"),
        phy.port("partner"),
        phy.port("mismatch"),
    );
    let asleep = m.wire("asleep", sleep & !link_up);
    m.unused(partner);
    regs.drive("status_link_up", link_up)
        .drive("status_hunting", data_link.port("hunting"))
        .drive("status_phy_down", phy.port("phy_is_down"))
        .drive("status_asleep", asleep)
        .drive("cause_retrain", phy.port("retrain_cause"))
        .drive("cause_restart", phy.port("restart_cause"))
        .drive("partner_present", phy.port("informed"))
        .drive("partner_version", partner.field(message::VERSION))
        .drive("partner_lanes_log2", partner.field(message::LANES))
        .drive("partner_last_vc", partner.field(message::VCS))
        .drive("partner_hears", partner.field(message::HEARD))
        .drive("partner_asleep", partner.field(message::ASLEEP));
    for name in ["state", "aligned", "session", "rx_clock", "locked"] {
        regs.drive(&format!("status_{name}"), phy.port(name));
    }
    for (name, wrong) in ["version", "lanes", "vcs"].into_iter().zip(mismatch.bits()) {
        regs.drive(&format!("partner_wrong_{name}"), wrong);
    }

    let rises =
        |name: &str, level: Signal| level & !m.delay(&format!("was_{name}"), level).reset(0);
    let events: [Signal; INTERRUPTS.len()] = [
        rises("up", link_up),
        phy.port("went_down"),
        phy.port("peer_reset"),
        protocol_error,
        rises("mismatched", mismatch.any()),
        rises("failing", phy.port("rx_reset_req")),
        data_link.port("crc_error"),
        channels.port("oversize").any(),
        rises("asleep", asleep),
    ];
    let raised = INTERRUPTS.iter().zip(events).map(|((name, _), event)| {
        let name = name.to_lowercase();
        regs.drive(&format!("irq_status_{name}"), event);
        regs.port(&format!("irq_status_{name}_pending")) & regs.port(&format!("irq_enable_{name}"))
    });
    m.old_output("irq", m.delay("irq", any(raised)).reset(0))
        .doc("An enabled bit of IRQ_STATUS is set");

    if config.diagnostics() {
        diagnose(m, config, layers, regs);
    } else {
        m.unused(concat(
            ["packet_started", "flit_started", "stalled", "held_credits"]
                .map(|port| channels.port(port)),
        ));
        m.unused(concat(
            ["packet_retires", "packet_flits"].map(|port| data_link.port(port)),
        ));
    }
}

fn diagnose(
    m: &Module,
    config: &Config,
    Layers {
        channels,
        data_link,
        phy,
    }: Layers,
    regs: Instance,
) {
    phy.drive("loopback", regs.port("control_loopback"))
        .drive("prbs_test", regs.port("control_prbs"))
        .drive("force_polarity", regs.port("polarity_force"))
        .drive("forced_inverted", regs.port("polarity_inverted"))
        .drive_from(data_link, &["tx_flit_valid"]);
    data_link.drive("inject_error", regs.port("command_inject_error"));

    let count = |counter: &str, step: Signal| {
        regs.drive(counter, m.delay(&format!("{counter}_step"), step).reset(0))
    };
    let oversize = channels.port("oversize").bits().into_iter();
    count("tx_flits", channels.port("flit_started"));
    count("tx_packets", channels.port("packet_started"));
    count(
        "rx_flits",
        data_link
            .port("packet_flits")
            .gated(data_link.port("packet_retires")),
    );
    count("rx_packets", data_link.port("packet_retires"));
    count("replays", data_link.port("replay_started"));
    count(
        "oversize",
        oversize.fold(zeros(bits_for(config.vcs())), Signal::plus),
    );
    regs.drive("crc_errors", data_link.port("crc_error"))
        .drive("retrains", phy.port("went_down"))
        .drive("restarts", phy.port("peer_reset"));

    for (lane, delay) in (0..).zip(phy.port("delays").chunks(phy::delay_bits(config))) {
        regs.drive(&format!("lane{lane}_locked"), phy.port("locked").bit(lane))
            .drive(
                &format!("lane{lane}_inverted"),
                phy.port("inverted").bit(lane),
            )
            .drive(&format!("lane{lane}_reversed"), phy.port("reversed"))
            .drive(&format!("lane{lane}_delay"), delay)
            .drive(
                &format!("lane_errors{lane}"),
                phy.port("lane_errors").bit(lane),
            );
    }
    for (vc, credits) in (0..).zip(channels.port("held_credits").chunks(vc::CREDIT_BITS)) {
        regs.drive(&format!("credits{vc}"), credits);
        count(
            &format!("credit_stalls{vc}"),
            channels.port("stalled").bit(vc) & phy.port("link_up"),
        );
    }
}
