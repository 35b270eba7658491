//! The sequenced flits that a sender keeps.

use super::header::Seq;
use super::row::Packing;

/// Each packet is found by its first sequence number. Headers are without their fresh fields.
pub(crate) struct History {
    flits: Vec<u128>,
    flits_per_number: usize,
}

impl History {
    pub fn new(packing: Packing) -> Self {
        let flits_per_number = packing.most_flits_in_beat().next_power_of_two();
        Self {
            flits: vec![0; Seq::COUNT * flits_per_number],
            flits_per_number,
        }
    }

    /// A flit of the packet that starts at `number`. Its header is at `index` 0.
    pub fn flit(&mut self, number: Seq, index: usize) -> &mut u128 {
        let place = (number.index() * self.flits_per_number + index) & (self.flits.len() - 1);
        &mut self.flits[place]
    }
}
