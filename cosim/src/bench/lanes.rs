//! A *bus* is one clock of all lanes, as on `lane_tx`: a word for each, lane 0 lowest.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitXor, Deref, DerefMut, Not};

use rand::prelude::*;
use rtl_gen::Config;

pub(crate) const MAX_LANES: usize = 8;
/// The 128-bit pieces of the widest bus.
pub(super) const MAX_PIECES: usize = 4;

/// A bus. Bits beyond a word's width, and words beyond the last lane, are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Words(pub [u64; MAX_LANES]);

impl Words {
    pub const ZERO: Self = Self([0; MAX_LANES]);

    /// The bus that has `word` on one lane, and zeros on the others.
    pub fn on_lane(lane: usize, word: u64) -> Self {
        let mut bus = Self::ZERO;
        bus[lane] = word;
        bus
    }

    pub fn count_ones(&self) -> u64 {
        self.iter().map(|word| u64::from(word.count_ones())).sum()
    }
}

impl Deref for Words {
    type Target = [u64; MAX_LANES];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Words {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

macro_rules! word_by_word {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Words {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|lane| self[lane].$method(other[lane])))
            }
        }
    )*};
}

word_by_word!(BitAnd bitand, BitOr bitor, BitXor bitxor);

/// For masks only, as it sets the unused bits too.
impl Not for Words {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.map(Not::not))
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:04x?}", self.0)
    }
}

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

    /// The 128-bit pieces that a port holds a bus in.
    pub fn pieces(&self) -> usize {
        self.bus_bits().div_ceil(128)
    }

    pub fn word_mask(&self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// The bus that has `word(lane)` on each lane.
    #[inline]
    pub fn bus(&self, mut word: impl FnMut(usize) -> u64) -> Words {
        let (mut bus, mask) = (Words::ZERO, self.word_mask());
        for (lane, place) in bus[..self.lanes].iter_mut().enumerate() {
            *place = word(lane) & mask;
        }
        bus
    }

    /// The bus that a port holds.
    #[inline]
    pub fn unpack(&self, port: &[u128]) -> Words {
        self.bus(|lane| {
            let bit = lane * self.width;
            (port[bit / 128] >> (bit & 64)) as u64 >> (bit % 64)
        })
    }

    #[inline]
    pub fn pack(&self, bus: &Words, port: &mut [u128]) {
        let mut halves = [0; 2 * MAX_PIECES];
        for (lane, word) in bus[..self.lanes].iter().enumerate() {
            let bit = lane * self.width;
            halves[bit / 64] |= word << (bit % 64);
        }
        for (piece, halves) in port.iter_mut().zip(halves.chunks_exact(2)) {
            *piece = u128::from(halves[1]) << 64 | u128::from(halves[0]);
        }
    }

    pub fn noise(&self, rng: &mut impl Rng) -> Words {
        let mut port = [0; MAX_PIECES];
        port[..self.pieces()].fill_with(|| rng.random());
        self.unpack(&port)
    }

    /// The word that ended `bits_ago` bits (less than a word) before the end of `newer`.
    pub fn straddle(&self, older: u64, newer: u64, bits_ago: usize) -> u64 {
        (older >> 1 >> (self.width - 1 - bits_ago) | newer << bits_ago) & self.word_mask()
    }
}
