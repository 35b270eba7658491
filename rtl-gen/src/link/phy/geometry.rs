//! The sizes that follow from the number and width of the lanes.

use crate::Config;
use crate::link::format::{FLIT_BITS, SLOT_PERIOD};
use crate::rtl::Width;

#[derive(Clone, Copy)]
pub(super) struct Geometry {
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
        FLIT_BITS / self.bits()
    }

    /// The width of a counter of the words from one slot to the next.
    pub fn period_bits(self) -> Width {
        (SLOT_PERIOD * self.clocks_per_flit()).ilog2()
    }
}
