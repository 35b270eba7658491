//! The layers of one link, joined.

use super::user_clock::{Handover, LinkStatus, user_side};
use super::{Clocks, LinkCore, control, data_link, described, phy, vc};
use crate::Config;
use crate::rtl::{Block, Domain, Module, bundle};

bundle! {
    struct Layers(config: &Config) {
        /// All on `clk`, but for the streams
        link: LinkCore = LinkCore::shape(config),
        /// To the user's side
        handover: Handover = Handover::shape(),
    }
}

/// Fills `m` with the layers.
pub(super) fn join_layers(
    m: &Module,
    config: &Config,
    clocks: &Clocks,
    io: &LinkCore,
    handover: Option<Handover>,
) {
    let control = m.instance("control", control::control(config));
    let channels = m.instance_across("vcs", vc::virtual_channels(config), &clocks.of_queues());
    let session = Domain::CORE.reset_by(m.delay("session_reset", control.restart).reset(1));
    let data_link = m.instance_across(
        "dl",
        data_link::data_link(data_link::Sizes::of(config)),
        &[session],
    );
    let phy = m.instance_across("phy", phy::phy(config), &clocks.lanes.all());

    m.join(io.tx.clone(), channels.tx.clone());
    m.join(channels.roomy, io.roomy);
    m.join(channels.fresh, data_link.fresh);
    m.join(data_link.tx, phy.tx);
    m.assign(io.pins.lane_tx.on_clock(clocks.lanes.tx()), phy.lane_tx);
    m.assign(phy.lane_rx, io.pins.lane_rx.on_clock(clocks.lanes.rx()));
    m.join(phy.rx, data_link.rx);
    m.join(data_link.delivery, channels.delivery);
    m.join(data_link.credits, channels.credits);
    m.join(channels.rx.clone(), io.rx.clone());
    m.join(handover, channels.handover);

    m.join(control.channels, channels.control);
    m.join(control.data_link, data_link.control);
    m.join(control.phy, phy.control);
    m.join(io.s_axil, control.s_axil);
    m.assign(control.restart_req, io.restart_req);
    m.assign(control.phy_down, io.pins.phy_down.unclocked());
    m.assign(io.pins.rx_reset_req, control.rx_reset_req);
    m.assign(io.pins.link_up, control.link_up);
    m.assign(io.pins.peer_reset, control.peer_reset);
    m.assign(io.irq, control.irq);

    let watch = m.instance("watch", control::stall_watch());
    m.assign(watch.link_up, control.link_up);
    m.join(data_link.progress, watch.progress);
    m.assign(io.stalled, watch.stalled);
}

/// The layers as a module of their own, so that they can have a reset of their own.
fn layers(config: &Config) -> Block<Layers> {
    let m = described(
        "link_layers",
        "The layers of one link, and their control. Only the streams are on `user_clk`.",
        config,
    );
    let clocks = Clocks::of(&m, config);
    let link = m.ports(LinkCore {
        drain: None,
        ..LinkCore::shape(config)
    });
    let handover = m.inputs(
        "handover",
        Handover::shape(),
        "Restarts and resets, as the user's clock needs them",
    );
    clocks.user().claim(&link.tx);
    clocks.user().claim(&link.rx);
    handover.claim_for(clocks.user());
    join_layers(&m, config, &clocks, &link, Some(handover));
    m.with(Layers { link, handover })
}

/// Fills `m` with the layers, and with what brings their ports onto the user's clock.
pub(super) fn join_across_clocks(m: &Module, config: &Config, clocks: &Clocks, io: &LinkCore) {
    let user = clocks.user();
    let pins = io.pins;
    user.claim(io);
    Domain::CORE.claim(&pins.rx_reset_req);

    let side = m.instance_across("user_side", user_side(config), &clocks.of_queues());
    let mut domains = clocks.all();
    domains[0] = Domain::CORE.reset_only_by(side.handover.link_reset);
    let layers = m.instance_across("layers", layers(config), &domains);
    let link = &layers.link;
    m.join(side.handover, layers.handover);
    m.join(io.tx.clone(), link.tx.clone());
    m.join(link.rx.clone(), io.rx.clone());
    m.assign(pins.lane_tx.on_clock(clocks.lanes.tx()), link.pins.lane_tx);
    m.assign(link.pins.lane_rx, pins.lane_rx.on_clock(clocks.lanes.rx()));
    m.assign(link.pins.phy_down, pins.phy_down.unclocked());
    m.assign(pins.rx_reset_req, link.pins.rx_reset_req);

    let status = LinkStatus {
        link_up: link.pins.link_up,
        flowing: !link.stalled,
        irq: link.irq,
    };
    m.join(status, side.link);
    m.unused(link.pins.peer_reset);
    m.assign(link.restart_req, side.link_restart_req);
    m.join(side.m_axil, link.s_axil);

    m.assign(pins.link_up, side.user.link_up);
    m.assign(io.stalled, !side.user.flowing);
    m.assign(io.irq, side.user.irq);
    m.assign(side.restart_req, io.restart_req);
    m.assign(pins.peer_reset, side.peer_reset);
    m.join(Some(side.drain), io.drain);
    m.join(io.s_axil, side.s_axil);
}
