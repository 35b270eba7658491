//! Events that happen independently, with one probability, at each of a series of chances.

use rand::prelude::*;

use super::{Lanes, Words};

pub(super) struct RareEvents {
    probability: f64,
    pub chances_to_next: u64,
}

impl RareEvents {
    pub const NEVER: Self = Self {
        probability: 0.0,
        chances_to_next: u64::MAX,
    };

    pub fn new(probability: f64, rng: &mut SmallRng) -> Self {
        if probability <= 0.0 {
            return Self::NEVER;
        }
        let gap = (1.0 - rng.random::<f64>()).ln() / (-probability).ln_1p();
        Self {
            probability,
            chances_to_next: gap as u64,
        }
    }

    /// Takes the next `chances` chances, and names each at which there is an event.
    #[inline]
    pub fn within(&mut self, chances: usize, rng: &mut SmallRng, mut event: impl FnMut(usize)) {
        while self.chances_to_next < chances as u64 {
            event(self.chances_to_next as usize);
            let gap = Self::new(self.probability, rng).chances_to_next;
            self.chances_to_next = gap.saturating_add(self.chances_to_next + 1);
        }
        self.chances_to_next -= chances as u64;
    }

    /// The events at the bits of one bus, if there are any.
    #[inline]
    pub fn in_bus(&mut self, lanes: &Lanes, rng: &mut SmallRng) -> Option<Words> {
        if let Some(left) = self.chances_to_next.checked_sub(lanes.bus_bits() as u64) {
            self.chances_to_next = left;
            return None;
        }
        let mut events = None;
        self.within(lanes.bus_bits(), rng, |bit| {
            events.get_or_insert(Words::ZERO)[bit / lanes.width] |= 1 << (bit % lanes.width);
        });
        events
    }
}
