//! The link: virtual channels over a data link layer over a logical PHY, as `docs/protocol.md` defines them.

mod data_link;
pub(crate) mod format;
mod management;
mod phy;
mod registers;
mod vc;

pub(crate) use phy::domains;

use crate::proof::Proof;
use crate::regmap::RegisterMap;
use crate::rtl::{Domain, Module, Signal, Stream, Width, bundle, old_bundle};
use crate::{Clocking, Config};
use management::Layers;

// The transmit pipeline never stalls. The PHY asks for each flit ahead of time with a `tick`.
/// Clocks from a tick until the virtual channels present its flit.
const FRESH_LEAD: u32 = 4;
/// Clocks from a tick until the data link layer presents its flit.
const FLIT_LEAD: u32 = FRESH_LEAD + 2;

old_bundle! {
    /// AXI4-Stream, a flit a beat.
    struct PacketStream { tdata: Forward, tlast: Forward, tvalid: Forward, tready: Backward }
}

impl PacketStream {
    pub(crate) const SHAPE: PacketStream<Width> = PacketStream {
        tdata: format::FLIT_BITS,
        tlast: 1,
        tvalid: 1,
        tready: 1,
    };

    pub(crate) fn moves(self) -> Signal {
        self.tvalid & self.tready
    }
}

bundle! {
    struct Flit {
        /// A flit. The first of a packet is its header
        data = format::FLIT_BITS,
        /// It ends the packet
        last = 1,
    }
}

/// Packets, a flit a beat.
pub(crate) type Flits = Stream<Flit>;

impl Flit {
    pub(crate) fn stream() -> Flits {
        Stream::of(Self::shape())
    }
}

pub(crate) fn tops(config: &Config) -> Vec<Module> {
    vec![link(config)]
}

pub(crate) fn register_maps(config: &Config) -> Vec<RegisterMap> {
    vec![registers::register_map(config)]
}

pub(crate) fn proofs() -> Vec<Proof> {
    vc::proofs()
        .into_iter()
        .chain(data_link::proofs())
        .collect()
}

fn described(name: &str, purpose: &str, config: &Config) -> Module {
    let crossing = if config.clocking() == Clocking::Async {
        4
    } else {
        0
    };
    let latency = match config.lanes() * config.lane_width() {
        format::FLIT_BITS => format!(
            "{} clocks from end to end for a packet of one beat, plus the cable",
            19 + crossing
        ),
        _ => format!(
            "{} clocks and up to two flit times from end to end for a packet of one beat, plus the cable",
            19 + crossing
        ),
    };
    Module::new(name, purpose)
        .latency(latency)
        .duty("Hold the reset for 16 clocks. It works without `rx_clk`.")
}

fn link(config: &Config) -> Module {
    let purpose = "One end of a chip-to-chip link. It carries packets of 1 to 18 beats on independent AXI4-Stream channels, each \
                   once and in order, over raw transceiver lanes. It trains and recovers by itself.";
    let m = described("link", purpose, config);
    m.instance_across("core", link_core(config), &domains(&m, config))
        .drive("restart_req", 0)
        .export(&[
            "lane_*",
            "phy_down",
            "rx_reset_req",
            "link_up",
            "peer_reset",
            "s_axis_*",
            "m_axis_*",
            "s_axil_*",
            "irq",
        ]);
    m
}

/// The link, with an input `restart_req` for the layers above it.
pub(crate) fn link_core(config: &Config) -> Module {
    let m = described(
        "link_core",
        "The layers of one link, and their management.",
        config,
    );
    let restart_req = m
        .old_input("restart_req", 1)
        .doc("A pulse: restart both ends");

    let phy = m.instance_across("phy", phy::phy(config), &domains(&m, config));
    let session = Domain::CORE.reset_by(m.delay("session_reset", phy.port("restart")).reset(1));
    let data_link = m.instance_across(
        "dl",
        data_link::data_link(data_link::Sizes::of(config)),
        &[session],
    );
    let channels = m.instance("vcs", vc::virtual_channels(config));

    for (port, doc) in [
        (
            "lane_tx",
            "Raw transceiver words, lane 0 lowest. Bit 0 of a word is first on the wire",
        ),
        (
            "lane_rx",
            "The same, received, at any word alignment. On `rx_clk`, if there is one",
        ),
        (
            "phy_down",
            "The transceiver is not ready. It may change at any time",
        ),
        (
            "rx_reset_req",
            "High for 64 clocks: training keeps failing, so reset the transceiver's receiver",
        ),
        ("link_up", "Packets can flow"),
        (
            "peer_reset",
            "A pulse: both ends restart, so packets may have been lost",
        ),
    ] {
        phy.port(port).doc(doc);
        phy.export(&[port]);
    }
    let bad_credit = m.wire(
        "bad_credit",
        channels.port("bad_credit") | data_link.port("bad_vc"),
    );
    phy.drive("bad_credit", bad_credit).drive_from(
        data_link,
        &[
            "tx_flit",
            "drained",
            "replays_failed",
            "garbled",
            "bad_ack",
            "bad_marker",
        ],
    );
    data_link
        .drive_from(
            phy,
            &[
                "tick",
                "live",
                "link_up",
                "accepting",
                "rx_flit",
                "rx_flit_valid",
            ],
        )
        .drive_from(channels, &["fresh_flit", "fresh_valid", "fresh_continues"]);
    channels
        .drive_from(phy, &["tick", "restart"])
        .drive_from(
            data_link,
            &[
                "may_start",
                "hunting",
                "write",
                "beat",
                "last",
                "is_header",
                "commit_earlier",
                "commit_this",
            ],
        )
        .drive_from(data_link, &["retires", "credit_vc", "credits"])
        .export(&["s_axis_*", "m_axis_*"]);

    let protocol_error = bad_credit | data_link.port("bad_ack") | data_link.port("bad_marker");
    management::manage(
        &m,
        config,
        Layers {
            channels,
            data_link,
            phy,
        },
        restart_req,
        protocol_error,
    );
    m
}
