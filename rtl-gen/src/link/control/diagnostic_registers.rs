//! The registers that exist only with `diagnostics`.

use crate::Config;
use crate::link::DataPath;
use crate::link::format::{MAX_PACKET_FLITS, header};
use crate::link::{phy, vc};
use crate::regmap::Access::{self, ReadOnly, ReadWrite};
use crate::regmap::{Register, SCAN_CLOCKS};
use crate::rtl::bits_for;

pub(super) fn diagnostics(config: &Config) -> Vec<Register> {
    let polarity = Register::new(
        "POLARITY",
        0x24,
        "Overrides the receiver's polarity, from the next training on",
    )
    .field(
        "FORCE",
        0,
        config.lanes(),
        ReadWrite(0),
        "The lanes that lock only with the polarity given here",
    )
    .field(
        "INVERTED",
        8,
        config.lanes(),
        ReadWrite(0),
        "Those of them that are inverted",
    );
    let lanes = (0..config.lanes()).map(|lane| {
        Register::new(
            format!("LANE{lane}"),
            0x40 + 4 * lane,
            format!("What training found on receive lane {lane}"),
        )
        .field("LOCKED", 0, 1, ReadOnly, "It is locked")
        .field("INVERTED", 1, 1, ReadOnly, "Its polarity is inverted")
        .field(
            "REVERSED",
            2,
            1,
            ReadOnly,
            "The order of the lanes is reversed",
        )
        .field(
            "DELAY",
            8,
            phy::Geometry::of(config).delay_bits(),
            ReadOnly,
            "Bits of delay added to it. Differences between lanes are their skew",
        )
    });
    let credits = (0..config.vcs()).map(|vc| {
        Register::new(
            format!("CREDITS{vc}"),
            0x60 + 4 * vc,
            format!("Credits that VC {vc} holds"),
        )
        .value(vc::held_flits_bits(DataPath::of(config)), ReadOnly)
    });
    [polarity].into_iter().chain(lanes).chain(credits).collect()
}

pub(super) fn counters(config: &Config) -> Vec<Register> {
    let counter = |name: &str, slot: u32, doc: &str, step_bits, max_per_scan| {
        Register::new(name, 0x80 + 4 * slot, doc).value(
            config.counter_bits(),
            Access::Counter {
                step_bits,
                max_per_scan,
            },
        )
    };
    let path = DataPath::of(config);
    let flits_per_beat = path.flits + u32::from(path.is_wide());
    let flits_per_scan = SCAN_CLOCKS * flits_per_beat + MAX_PACKET_FLITS;
    let mut counters = vec![
        counter(
            "TX_FLITS",
            0,
            "Flits of packets sent, not counting replays",
            vc::flit_count_bits(path),
            if path.is_wide() {
                flits_per_scan
            } else {
                SCAN_CLOCKS
            },
        ),
        counter(
            "TX_PACKETS",
            1,
            "Packets sent, not counting replays",
            1,
            SCAN_CLOCKS,
        ),
        counter(
            "RX_FLITS",
            2,
            "Flits of packets committed",
            header::LENGTH.width,
            flits_per_scan,
        ),
        counter("RX_PACKETS", 3, "Packets committed", 1, SCAN_CLOCKS),
        // A run of markers, or a stay in DOWN, lasts longer than a scan.
        counter(
            "CRC_ERRORS",
            4,
            "Times that the receiver lost framing",
            1,
            1,
        ),
        counter(
            "REPLAYS",
            5,
            "Replays, except the one that follows each training",
            1,
            1,
        ),
        counter("RETRAINS", 6, "Falls of link_up", 1, 1),
        counter("RESTARTS", 7, "Restarts", 1, SCAN_CLOCKS / 2 - 1),
        counter(
            "OVERSIZE",
            8,
            "Packets dropped for having more than 17 payload flits",
            bits_for(config.vcs()),
            SCAN_CLOCKS.div_ceil(path.max_beats()) * config.vcs(),
        ),
    ];
    counters.extend((0..config.lanes()).map(|lane| {
        let doc = format!("CRC errors traced to receive lane {lane}, its bad slots, and its errors in the PRBS test");
        counter(
            &format!("LANE_ERRORS{lane}"),
            16 + lane,
            &doc,
            1,
            SCAN_CLOCKS / phy::ERROR_SPACING + 2,
        )
    }));
    counters.extend((0..config.vcs()).map(|vc| {
        let doc =
            format!("Clocks in which the link was up and a packet on VC {vc} waited for credits");
        counter(&format!("CREDIT_STALLS{vc}"), 24 + vc, &doc, 1, SCAN_CLOCKS)
    }));
    counters
}
