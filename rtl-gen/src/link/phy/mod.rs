//! The logical PHY: from flits to raw transceiver words and back. It sends and finds training frames, and the
//! link's control decides when.

mod aligner;
mod clocks;
mod deskew_crossing;
mod findings;
mod gears;
mod geometry;
mod key_stream;
mod narrowing;
mod patterns;
mod receiver;
mod striping;
mod transmitter;

pub(super) use aligner::ERROR_SPACING;
pub(crate) use clocks::LaneClocks;
pub(super) use gears::proofs;
pub(super) use geometry::Geometry;
pub(super) use narrowing::{Fallback, Offer};
pub(super) use receiver::{LaneTests, Partner, Reception};
pub(super) use transmitter::Sending;

use super::bundles::{Incoming, Outgoing};
use super::format::message;
use crate::Config;
use crate::rtl::{Block, Module, Signal, bundle, lit, ports, zeros};
use receiver::ReceiverControl;

bundle! {
    struct TransmitClock {
        /// No word has left for a long time
        stopped as "tx_stopped" = 1,
        /// The lanes have gone without a word
        starved as "tx_starved" = 1,
    }
}

bundle! {
    /// Between the link's control and the PHY.
    struct PhyControl(config: &Config) {
        /// The training message to send, with zero for the lane number
        message = message::BITS,
        tx as "": Sending = Sending::shape(),
        rx as "": ReceiverControl = ReceiverControl::shape(Geometry::of(config), config.diagnostics()),
        /// A word time passes
        <- step: Option<Signal> = config.has_gears().then(|| zeros(1)),
        <- tx_clock as "": Option<TransmitClock> = config.tx_clock().then(TransmitClock::shape),
    }
}

ports! {
    struct Phy(config: &Config, geometry: Geometry) {
        /// Raw words for the transceivers, lane 0 lowest
        output lane_tx = geometry.transceiver_bits(),
        /// Raw words from them. On `rx_clk`, if there is one
        input lane_rx = geometry.transceiver_bits(),
        /// From the data link layer
        input tx: Outgoing = Outgoing::shape(geometry.path, config.diagnostics()),
        /// To the data link layer
        output rx: Incoming = Incoming::shape(geometry.path),
        /// The link's control
        input control as "": PhyControl = PhyControl::shape(config),
    }
}

pub(super) fn phy(config: &Config) -> Block<Phy> {
    let m = Module::new(
        "phy",
        "The logical PHY: training frames, scrambling, striping, alignment and clock compensation.",
    )
    .latency("see its transmitter and receiver");
    let (geometry, clocks) = (Geometry::of(config), LaneClocks::of(&m, config, ""));
    let io = m.ports(Phy::shape(config, geometry));

    let transmitter = m.instance("transmitter", transmitter::transmitter(config));
    m.assign(transmitter.message, io.control.message);
    m.join(io.control.tx, transmitter.sending);
    m.assign(transmitter.flit, io.tx.flit);
    let mut lane_tx = transmitter.lane_tx;
    if config.has_gears() {
        let gears = m.instance_across(
            "gears",
            gears::transmit_gears(config),
            &clocks.of_transmitter(),
        );
        m.join(Some(gears.step), transmitter.step);
        m.join(Some(gears.step), io.control.step);
        m.join(gears.clock, io.control.tx_clock);
        m.assign(gears.word, lane_tx);
        lane_tx = gears.lane_tx;
    }
    m.assign(io.lane_tx.on_clock(clocks.tx()), lane_tx);

    let receiver = m.instance_across(
        "receiver",
        receiver::receiver(config),
        &clocks.of_receiver(),
    );
    m.assign(receiver.lane_rx, io.lane_rx.on_clock(clocks.rx()));
    m.join(io.control.rx, receiver.control);
    m.join(receiver.rx, io.rx);
    m.join(receiver.narrowing, transmitter.narrowing);
    m.join(
        io.tx.valid.map(|valid| Incoming {
            valid,
            flit: io.tx.flit,
        }),
        receiver.looped,
    );

    let looping = io
        .control
        .rx
        .tests
        .map_or(lit(1, 0), |tests| tests.loopback);
    m.assign(io.tx.tick, transmitter.tick);
    m.assign(io.tx.live, transmitter.live | looping);
    m.with(io)
}
