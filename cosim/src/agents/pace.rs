//! When an agent stalls.

use rand::prelude::*;

use crate::runner::Rng;

/// In which clocks a channel offers or takes a transfer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Pace {
    /// In all.
    #[default]
    Full,
    /// In none.
    Stopped,
    /// In one of this many, on average.
    OneIn(u32),
    /// Spells of full speed, of slow going and of standstill, so that queues both fill and run dry.
    Random,
    /// Goes in this many clocks of 256, until the spell ends.
    #[doc(hidden)]
    Spell(u16),
}

impl Pace {
    const SPELLS: [u16; 10] = [256, 256, 256, 256, 256, 230, 128, 128, 40, 0];
    const MEAN_SPELL_CLOCKS: u32 = 64;

    /// Whether to offer or take a transfer in this clock.
    #[inline]
    pub(crate) fn goes(&mut self, rng: &mut Rng) -> bool {
        *self == Self::Full || self.draw(rng)
    }

    fn draw(&mut self, rng: &mut Rng) -> bool {
        match *self {
            Self::Full => true,
            Self::Stopped => false,
            Self::OneIn(clocks) => rng.random_ratio(1, clocks.max(1)),
            Self::Spell(share) if !rng.random_ratio(1, Self::MEAN_SPELL_CLOCKS) => {
                u16::from(rng.random::<u8>()) < share
            }
            Self::Random | Self::Spell(_) => {
                *self = Self::Spell(Self::SPELLS[rng.random_range(0..Self::SPELLS.len())]);
                false
            }
        }
    }
}

/// The pace of each channel of a port.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "these are AXI's names")]
pub struct Paces {
    pub aw: Pace,
    pub w: Pace,
    pub b: Pace,
    pub ar: Pace,
    pub r: Pace,
}

impl Paces {
    /// Every channel stalls at random.
    pub const RANDOM: Self = Self::all(Pace::Random);

    /// The same pace on every channel.
    pub const fn all(pace: Pace) -> Self {
        Self {
            aw: pace,
            w: pace,
            b: pace,
            ar: pace,
            r: pace,
        }
    }
}
