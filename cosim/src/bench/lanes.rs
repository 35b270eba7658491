//! A *bus* is one clock of all lanes, as on `lane_tx`: a word for each, lane 0 lowest.

use rtl_gen::Config;

pub(crate) const MAX_LANES: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    pub lanes: usize,
    /// The bits in a word.
    pub width: usize,
}

impl Lanes {
    pub fn of(config: &Config) -> Self {
        Self {
            lanes: config.lanes() as usize,
            width: config.lane_width() as usize,
        }
    }

    pub fn bus_bits(&self) -> usize {
        self.lanes * self.width
    }

    pub fn bus_mask(&self) -> u128 {
        u128::MAX >> (128 - self.bus_bits())
    }

    pub fn word_mask(&self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// The word of one lane.
    pub fn word(&self, bus: u128, lane: usize) -> u64 {
        (bus >> (lane * self.width)) as u64 & self.word_mask()
    }

    /// The bus that has `word(lane)` on each lane.
    pub fn bus(&self, mut word: impl FnMut(usize) -> u64) -> u128 {
        let lanes = (0..self.lanes).rev();
        lanes.fold(0, |bus, lane| {
            bus << self.width | u128::from(word(lane) & self.word_mask())
        })
    }

    /// The word that ended `bits_ago` bits (less than a word) before the end of `newer`.
    pub fn straddle(&self, older: u64, newer: u64, bits_ago: usize) -> u64 {
        (older >> 1 >> (self.width - 1 - bits_ago) | newer << bits_ago) & self.word_mask()
    }
}
