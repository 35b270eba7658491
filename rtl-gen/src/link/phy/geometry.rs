//! The sizes that follow from the number and width of the lanes.

use crate::link::bundles::DataPath;
use crate::link::format::{SLOT_PERIOD, frame};
use crate::rtl::{Module, Signal, Width, bits_for, zeros};
use crate::{Clocking, Config};

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub path: DataPath,
    pub lanes: u32,
    pub lane_width: Width,
    /// The most words by which one lane may lead another.
    pub skew_words: u32,
    pub transceiver_width: Width,
    pub falls_back: bool,
    /// The lanes' words cross to `clk` in the RAMs that deskew them, and do not pass the rest of the aligner.
    pub deskews_across_clocks: bool,
}

impl Geometry {
    pub fn of(config: &Config) -> Self {
        let (lanes, lane_width) = (config.lanes(), config.lane_width());
        let skew_words = if lanes == 1 {
            0
        } else {
            config.max_skew_bits().div_ceil(lane_width)
        };
        let path = DataPath::of(config);
        // A gearbox crosses before the aligner, and fallback gathers whole words within it.
        let has_plain_crossing = config.clocking() == Clocking::Async
            && config.transceiver_width() == lane_width
            && !config.lane_fallback();
        Self {
            path,
            deskews_across_clocks: path.is_wide() && has_plain_crossing,
            lanes,
            lane_width,
            skew_words,
            transceiver_width: config.transceiver_width(),
            falls_back: config.lane_fallback(),
        }
    }

    /// The link that the data is for, once the width has been halved so many times.
    pub fn halved(self, times: u32) -> Self {
        Self {
            lanes: self.lanes >> times,
            ..self
        }
    }

    /// Whether words are cut anew. The aligner then comes after the clock crossing, and has none in some clocks.
    pub fn has_gearbox(self) -> bool {
        self.transceiver_width != self.lane_width
    }

    /// The shape of the port that tells a part of the aligner that a word arrives.
    pub fn receive_step(self) -> Option<Signal> {
        self.has_gearbox().then(|| zeros(1))
    }

    /// The bits of each word that the aligner deskews. The lowest is enough to read a lane's number.
    pub fn deskewed_bits(self) -> Width {
        match self.deskews_across_clocks {
            true => 1,
            false => self.lane_width,
        }
    }

    /// Clocks from the transmitter's plan for a word until it is on its `lane_tx`. Narrowing takes one.
    pub fn word_lead(self) -> u32 {
        self.path.row_lead() + 2 + u32::from(self.falls_back)
    }

    pub fn mark(self, m: &Module) -> Signal {
        match self.path.is_wide() {
            true => m.constant("MARK", 2 * frame::MARK_BITS, frame::WIDE_MARK),
            false => m.constant("MARK", frame::MARK_BITS, frame::MARK),
        }
    }

    pub fn symbol_0(self, m: &Module) -> Signal {
        let bits = match self.path.is_wide() {
            true => frame::WIDE_SYMBOL_0,
            false => frame::SYMBOL_0,
        };
        m.constant("SYMBOL_0", frame::SYMBOL_BITS, bits)
    }

    pub fn transceiver_bits(self) -> Width {
        self.lanes * self.transceiver_width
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
