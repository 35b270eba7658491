//! The `[pins]` table.

use super::hashing::stable_hash;
use super::key::{Key, Table};
use super::{Clocking, Config};
use crate::rtl::Technology;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

/// Each pin's delay may settle on another bit. A delay line is up to 4 ns long, which is this many bits at the top rate.
const LEAST_SKEW_BITS: u32 = 8;

/// Where the forwarded clock's edges lie in the bits that are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Alignment {
    /// What a partner of the same technology needs.
    Auto,
    Edge,
    #[serde(alias = "center")]
    Centre,
}

/// The settings of `nvl_pins`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PinsConfig {
    mbps: u32,
    differential: bool,
    alignment: Alignment,
}

stable_hash!(PinsConfig {
    version_1: [],
    later: [mbps, differential, alignment],
});

impl Default for PinsConfig {
    fn default() -> Self {
        Self {
            mbps: 0,
            differential: false,
            alignment: Alignment::Auto,
        }
    }
}

impl PinsConfig {
    /// The rate of one pin, or 0 if there is no PHY.
    pub(crate) fn mbps(&self) -> u32 {
        self.mbps
    }

    /// The length of a bit.
    pub(crate) fn bit_ps(&self) -> f64 {
        1e6 / f64::from(self.mbps)
    }

    pub(crate) fn differential(&self) -> bool {
        self.differential
    }
}

impl Table for PinsConfig {
    fn keys(&mut self) -> Vec<Key<'_>> {
        vec![
            Key::range("mbps", &mut self.mbps, 0..=1600).means(
                "Megabits a second on each pin of the top \"pins\", a PHY for plain I/O. 0 leaves it out.",
            ),
            Key::flag("differential", &mut self.differential)
                .means("Use a pair of pins for each lane and each clock."),
            Key::choice("alignment", &mut self.alignment, r#""auto", "edge" or "centre""#).means(
                "Where the forwarded clock changes in the bits that are sent. A partner without delay cells\n\
                 needs \"centre\", which adds quarter_clk. \"auto\" suits a partner of the same technology.",
            ),
        ]
    }
}

impl Config {
    pub(crate) fn pins(&self) -> &PinsConfig {
        &self.pins
    }

    pub(crate) fn technology(&self) -> Technology {
        self.technology
    }

    /// Whether the forwarded clock changes in the middle of each bit.
    pub(crate) fn centres_pin_clock(&self) -> bool {
        match self.pins.alignment {
            Alignment::Auto => !matches!(self.technology, Technology::Ecp5 | Technology::Xilinx),
            alignment => alignment == Alignment::Centre,
        }
    }

    pub(super) fn check_pins(&self) -> Result<()> {
        let (mbps, bits) = (self.pins.mbps, self.transceiver_width());
        if self.pins == PinsConfig::default() {
            return Ok(());
        }
        if mbps == 0 {
            bail!(
                "`pins.mbps = 0` and the other keys of `[pins]` conflict: give the rate of a pin"
            );
        }
        if self.row_flits() > 1 {
            bail!(
                "`pins.mbps = {mbps}`, `lanes = {}` and `lane_width = {}` conflict: the pins find their eyes in a narrow link's training frames, so lanes x lane_width must be at most 128",
                self.lanes,
                self.lane_width
            );
        }
        let (widths, rule): (&[u32], _) = match self.technology {
            Technology::Xilinx => (&[2, 4, 8], "2, 4 or 8"),
            Technology::Ecp5 => (&[2, 4], "2 or 4"),
            _ => (&[2], "2"),
        };
        if !widths.contains(&bits) {
            bail!(
                "`pins.mbps = {mbps}` and `transceiver_width = {}` conflict: with `technology = {}`, a pin moves {rule} bits in a clock",
                self.transceiver_width,
                toml::Value::try_from(self.technology)?
            );
        }
        if self.clocking == Clocking::Sync {
            bail!(
                r#"`pins.mbps = {mbps}` and `clocking = "sync"` conflict: the pins are received on the partner's clock"#
            );
        }
        if self.lanes > 1 && self.max_skew_bits < LEAST_SKEW_BITS {
            bail!(
                "`pins.mbps = {mbps}` and `max_skew_bits = {}` conflict: each pin may be sampled in another bit, so allow at least {LEAST_SKEW_BITS}",
                self.max_skew_bits
            );
        }
        if bits > 2 && !self.tx_clock {
            bail!(
                "`pins.mbps = {mbps}`, `transceiver_width = {bits}` and `tx_clock = false` conflict: geared pins make a transmit clock of their own"
            );
        }
        if bits > 2 && self.centres_pin_clock() {
            bail!(
                r#"`pins.alignment = "centre"` and `transceiver_width = {bits}` conflict: only pins of 2 bits a clock can centre their clock"#
            );
        }
        Ok(())
    }
}
