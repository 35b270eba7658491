//! The sizes that follow from the number and width of the lanes.

use crate::Config;
use crate::link::bundles::DataPath;
use crate::link::format::SLOT_PERIOD;
use crate::rtl::{Width, bits_for};

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub path: DataPath,
    pub lanes: u32,
    pub lane_width: Width,
    /// The most words by which one lane may lead another.
    pub skew_words: u32,
}

impl Geometry {
    pub fn of(config: &Config) -> Self {
        let (lanes, lane_width) = (config.lanes(), config.lane_width());
        let skew_words = if lanes == 1 {
            0
        } else {
            config.max_skew_bits().div_ceil(lane_width)
        };
        Self {
            path: DataPath::of(config),
            lanes,
            lane_width,
            skew_words,
        }
    }

    /// Bits on all lanes in a clock.
    pub fn bits(self) -> Width {
        self.lanes * self.lane_width
    }

    pub fn clocks_per_flit(self) -> u32 {
        self.path.bits() / self.bits()
    }

    /// The width of the number of bits by which the PHY delays a lane.
    pub fn delay_bits(self) -> Width {
        self.lane_width.ilog2() + bits_for(self.skew_words)
    }

    /// The width of a counter of the words from one slot to the next.
    pub fn period_bits(self) -> Width {
        (SLOT_PERIOD * self.clocks_per_flit()).ilog2()
    }
}
