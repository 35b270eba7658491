//! The logical PHY: from flits to raw transceiver words and back. It sends and finds training frames, and the
//! link's control decides when.

mod aligner;
mod geometry;
mod key_stream;
mod lane;
mod message_reader;
mod prbs_checker;
mod receiver;
mod striping;
mod transmitter;

pub(super) use geometry::Geometry;
pub(super) use prbs_checker::ERROR_SPACING;
pub(super) use receiver::{LaneTests, Partner, Reception};
pub(super) use transmitter::Sending;

use super::bundles::{Incoming, Outgoing};
use super::format::message;
use crate::rtl::{Block, Domain, Module, bundle, lit, ports};
use crate::{Clocking, Config};
use receiver::ReceiverControl;

bundle! {
    /// Between the link's control and the PHY.
    struct PhyControl(geometry: Geometry, diagnostics: bool) {
        /// The training message to send, with zero for the lane number
        message = message::BITS,
        tx as "": Sending = Sending::shape(),
        rx as "": ReceiverControl = ReceiverControl::shape(geometry, diagnostics),
    }
}

ports! {
    struct Phy(geometry: Geometry, diagnostics: bool) {
        /// Raw words for the transceivers, lane 0 lowest
        output lane_tx = geometry.bits(),
        /// Raw words from them. On `rx_clk`, if there is one
        input lane_rx = geometry.bits(),
        /// From the data link layer
        input tx: Outgoing = Outgoing::shape(geometry.path, diagnostics),
        /// To the data link layer
        output rx: Incoming = Incoming::shape(geometry.path),
        /// The link's control
        input control as "": PhyControl = PhyControl::shape(geometry, diagnostics),
    }
}

pub(super) fn phy(config: &Config) -> Block<Phy> {
    let m = Module::new(
        "phy",
        "The logical PHY: training frames, scrambling, striping, alignment and clock compensation.",
    )
    .latency("see its transmitter and receiver");
    let (geometry, domains) = (Geometry::of(config), domains(&m, config));
    let io = m.ports(Phy::shape(geometry, config.diagnostics()));

    let transmitter = m.instance("transmitter", transmitter::transmitter(geometry));
    m.assign(transmitter.message, io.control.message);
    m.join(io.control.tx, transmitter.sending);
    m.assign(transmitter.flit, io.tx.flit);
    m.assign(io.lane_tx, transmitter.lane_tx);

    let receiver = m.instance_across("receiver", receiver::receiver(config), &domains);
    m.assign(receiver.lane_rx, io.lane_rx.on_clock(rx_domain(&domains)));
    m.join(io.control.rx, receiver.control);
    m.join(receiver.rx, io.rx);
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

/// The clocks of a module that holds the PHY's receiver.
pub(super) fn domains(m: &Module, config: &Config) -> Vec<Domain> {
    let rx = (config.clocking() == Clocking::Async).then(|| m.clock_input("rx"));
    [Domain::CORE].into_iter().chain(rx).collect()
}

/// The one of a module's [`domains`] that `lane_rx` is on.
pub(super) fn rx_domain(domains: &[Domain]) -> Domain {
    domains[domains.len() - 1]
}
