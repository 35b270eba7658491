//! The bytes of a beat of any width.

use std::fmt;

const WORD_BYTES: u64 = 16;

/// Up to 512 bits, the lowest 128 first. Those beyond its bus are zero.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Data(pub [u128; 4]);

impl Data {
    pub const ZERO: Self = Self([0; 4]);

    /// The lowest 128 bits.
    pub fn low(self) -> u128 {
        self.0[0]
    }

    pub fn byte(self, lane: u64) -> u8 {
        self.part(lane, 1) as u8
    }

    /// The `count` bytes from `lane` on, which lie within 16 aligned ones.
    pub fn part(self, lane: u64, count: u64) -> u128 {
        let word = self.0[(lane / WORD_BYTES) as usize];
        word >> (8 * (lane % WORD_BYTES)) & u128::MAX >> (8 * (WORD_BYTES - count))
    }

    /// The other way round, where those bytes are still zero.
    pub fn insert(&mut self, lane: u64, value: u128) {
        self.0[(lane / WORD_BYTES) as usize] |= value << (8 * (lane % WORD_BYTES));
    }

    /// `total` bytes that are copies of the `count` aligned ones from `lane` on.
    pub fn repeated(self, lane: u64, count: u64, total: u64) -> Self {
        let (mut copies, step) = (Self::ZERO, count.min(WORD_BYTES));
        for place in (0..total).step_by(step as usize) {
            copies.insert(place, self.part(lane + place % count, step));
        }
        copies
    }

    /// With these `lanes` taken from `other`.
    pub fn merged(mut self, other: Self, lanes: u64) -> Self {
        for (index, word) in self.0.iter_mut().enumerate() {
            *word ^= (*word ^ other.0[index]) & byte_mask((lanes >> (16 * index)) as u16);
        }
        self
    }

    /// With zeros in all other lanes.
    pub fn only(self, lanes: u64) -> Self {
        Self::ZERO.merged(self, lanes)
    }
}

impl From<u128> for Data {
    fn from(low: u128) -> Self {
        Self([low, 0, 0, 0])
    }
}

/// In hexadecimal, the highest byte first.
impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let highest = self.0.iter().rposition(|&word| word != 0).unwrap_or(0);
        write!(f, "{:#034x}", self.0[highest])?;
        let mut lower = self.0[..highest].iter().rev();
        lower.try_for_each(|word| write!(f, "_{word:032x}"))
    }
}

/// The data bits that `strobes` enable.
pub(crate) fn byte_mask(strobes: u16) -> u128 {
    match strobes {
        0 => 0,
        u16::MAX => u128::MAX,
        _ => u128::from_le_bytes(std::array::from_fn(|lane| {
            0xFF * (strobes >> lane & 1) as u8
        })),
    }
}

#[test]
fn a_part_is_repeated_within_and_across_words() {
    let data = Data([0x0403_0201, 6, 7, 8]);
    assert_eq!(data.repeated(2, 2, 4), Data::from(0x0403_0403));
    assert_eq!(data.repeated(32, 32, 64), Data([7, 8, 7, 8]));
    assert_eq!(data.only(0x1_0000_0002), Data([0x200, 0, 7, 0]));
}
