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

    /// With the width a constant, so are all the shifts.
    #[inline]
    fn unpack<const WIDTH: usize>(port: &[u128]) -> Self {
        Self(std::array::from_fn(|lane| {
            let piece = port.get(lane * WIDTH / 128).unwrap_or(&0);
            (piece >> (lane * WIDTH % 128)) as u64 & u64::MAX >> (64 - WIDTH)
        }))
    }

    #[inline]
    fn pack<const WIDTH: usize>(&self, port: &mut [u128]) {
        for (piece, words) in port.iter_mut().zip(self.chunks_exact(128 / WIDTH)) {
            let placed = (0..)
                .zip(words)
                .map(|(at, &word)| u128::from(word) << (at * WIDTH));
            *piece = placed.fold(0, BitOr::bitor);
        }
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

    /// The bus that a port holds. Bits beyond it must be zero.
    #[inline]
    pub fn unpack(&self, port: &[u128]) -> Words {
        match self.width {
            16 => Words::unpack::<16>(port),
            32 => Words::unpack::<32>(port),
            _ => Words::unpack::<64>(port),
        }
    }

    #[inline]
    pub fn pack(&self, bus: &Words, port: &mut [u128]) {
        match self.width {
            16 => bus.pack::<16>(port),
            32 => bus.pack::<32>(port),
            _ => bus.pack::<64>(port),
        }
    }

    pub fn noise(&self, rng: &mut impl Rng) -> Words {
        let mut port = [0; MAX_PIECES];
        port[..self.pieces()].fill_with(|| rng.random());
        let words = self.unpack(&port);
        self.bus(|lane| words[lane])
    }

    /// The word that ended `bits_ago` bits (less than a word) before the end of `newer`.
    pub fn straddle(&self, older: u64, newer: u64, bits_ago: usize) -> u64 {
        (older >> 1 >> (self.width - 1 - bits_ago) | newer << bits_ago) & self.word_mask()
    }
}

#[test]
fn a_port_holds_the_words_side_by_side_with_lane_0_lowest() {
    let mut rng = SmallRng::seed_from_u64(1);
    for width in [16, 32, 64] {
        for lanes in [1, 2, 4, 8].map(|lanes| Lanes { lanes, width }) {
            let (bus, mut port) = (lanes.noise(&mut rng), vec![u128::MAX; lanes.pieces()]);
            lanes.pack(&bus, &mut port);
            for bit in 0..128 * port.len() {
                let expected = bit < lanes.bus_bits() && bus[bit / width] >> (bit % width) & 1 == 1;
                assert_eq!(port[bit / 128] >> (bit % 128) & 1 == 1, expected);
            }
            assert_eq!(lanes.unpack(&port), bus);
        }
    }
}
