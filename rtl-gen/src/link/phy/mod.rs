//! The logical PHY: from flits to raw transceiver words and back, and the training that makes it possible.

mod aligner;
mod geometry;
mod handshake;
mod key_stream;
mod lane;
mod message_reader;
mod prbs_checker;
mod receiver;
mod striping;
mod supervisor;
mod transmitter;

pub(super) use handshake::SESSIONS;
pub(super) use prbs_checker::ERROR_SPACING;
pub(super) use supervisor::{RESTART_CAUSES, RETRAIN_CAUSES, STATES};

use super::format::FLIT_BITS;
use crate::rtl::{Domain, Module, lit};
use crate::{Clocking, Config};
use geometry::Geometry;

pub(super) fn phy(config: &Config) -> Module {
    let m = Module::new(
        "phy",
        "The logical PHY: training, scrambling, striping, alignment and clock compensation.",
    )
    .latency("see its transmitter and receiver");
    let tx_flit = m.old_input("tx_flit", FLIT_BITS);
    let sleep = m.old_input("sleep", 1);

    let transmitter = m.instance(
        "transmitter",
        transmitter::transmitter(Geometry::of(config)),
    );
    let receiver = m.instance_across("receiver", receiver::receiver(config), &domains(&m, config));
    let handshake = m.instance("handshake", handshake::handshake(config));
    let supervisor = m.instance("supervisor", supervisor::supervisor(config));

    transmitter
        .drive("flit", tx_flit)
        .drive_from(handshake, &["message"])
        .drive_from(supervisor, &["send_data", "send_prbs"])
        .export(&["lane_tx", "tick"]);
    receiver
        .drive_from(supervisor, &["listen"])
        .export(&[
            "lane_rx", "rx_clock", "locked", "aligned", "informed", "partner",
        ])
        .export_as("flit*", "rx_flit*");
    handshake
        .drive("sleep", sleep)
        .drive_from(supervisor, &["training", "new_attempt", "restart"])
        .drive_from(
            receiver,
            &["aligned", "informed", "partner", "partner_spoke"],
        )
        .export(&["session", "mismatch"]);
    supervisor
        .drive("sleep", sleep)
        .drive_from(transmitter, &["closed", "busy"])
        .drive_from(
            receiver,
            &["aligned", "partner_closed", "word_arrived", "overflow"],
        )
        .drive_from(
            handshake,
            &["agreed", "both_agreed", "partner_reset", "excused"],
        )
        .export(&[
            "phy_down",
            "phy_is_down",
            "rx_reset_req",
            "retrain_req",
            "restart_req",
            "drained",
            "replays_failed",
            "garbled",
            "bad_*",
        ])
        .export(&[
            "link_up",
            "accepting",
            "went_down",
            "restart",
            "restart_cause",
            "retrain_cause",
            "peer_reset",
            "state",
        ]);

    let mut looping = lit(1, 0);
    if config.diagnostics() {
        looping = supervisor.port("looping");
        supervisor.export(&["loopback", "prbs_test"]);
        receiver
            .drive("prbs_test", supervisor.port("send_prbs"))
            .drive("loopback", looping)
            .drive("looped_flit", tx_flit)
            .export_as("looped_valid", "tx_flit_valid")
            .export(&["force*", "inverted", "reversed", "delays", "lane_errors"]);
    } else {
        supervisor.drive("loopback", 0).drive("prbs_test", 0);
        m.unused(supervisor.port("looping"));
    }
    m.old_output("live", transmitter.port("live") | looping)
        .doc("With `tick`: the flit will be sent");
    m
}

/// The clocks of a module that holds the PHY's receiver.
pub(crate) fn domains(m: &Module, config: &Config) -> Vec<Domain> {
    let rx = (config.clocking() == Clocking::Async).then(|| m.clock_input("rx"));
    [Domain::CORE].into_iter().chain(rx).collect()
}

/// The width of the number of bits by which the PHY delays a lane.
pub(super) fn delay_bits(config: &Config) -> u32 {
    config.lane_width().ilog2() + crate::rtl::bits_for(Geometry::of(config).skew_words)
}
