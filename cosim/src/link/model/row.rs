//! Rows of flits, and how packets lie in them. A narrow link has rows of one flit.

use std::ops::{Deref, DerefMut};

use super::MAX_PAYLOAD_FLITS;
use super::packet::Packet;

pub(crate) const MAX_ROW_FLITS: usize = 4;

/// The flits of one row time, by offset.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    flits: [u128; MAX_ROW_FLITS],
    length: usize,
}

impl Row {
    pub fn zeros(length: usize) -> Self {
        Self::from_fn(length, |_| 0)
    }

    #[inline]
    pub fn from_fn(length: usize, mut flit: impl FnMut(usize) -> u128) -> Self {
        let flits = std::array::from_fn(|offset| if offset < length { flit(offset) } else { 0 });
        Self { flits, length }
    }
}

impl Deref for Row {
    type Target = [u128];

    fn deref(&self) -> &[u128] {
        &self.flits[..self.length]
    }
}

impl DerefMut for Row {
    fn deref_mut(&mut self) -> &mut [u128] {
        &mut self.flits[..self.length]
    }
}

/// What follows from the number of flits in a row. On a narrow link every flit is a *beat*.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    pub row_flits: usize,
}

impl Packing {
    pub const fn of_rows(row_flits: usize) -> Self {
        Self { row_flits }
    }

    pub const fn is_wide(self) -> bool {
        self.row_flits > 1
    }

    /// The sequence numbers and credits that a packet with so many payload flits takes.
    pub const fn beats(self, payload: usize) -> usize {
        if !self.is_wide() || payload == 0 {
            1 + payload
        } else {
            payload.div_ceil(self.row_flits)
        }
    }

    pub fn beats_of(self, packet: &Packet) -> usize {
        self.beats(packet.payload().len())
    }

    pub const fn most_beats(self) -> usize {
        self.beats(MAX_PAYLOAD_FLITS)
    }

    /// The most flits in a beat. A wide link's first has the header too.
    pub fn most_flits_in_beat(self) -> usize {
        self.row_flits + usize::from(self.is_wide())
    }

    /// Whether a packet's flit is the first of a beat. Its header is number 0.
    pub fn begins_beat(self, index: usize) -> bool {
        index == 0 || self.beats(index) > self.beats(index - 1)
    }

    /// The flits of padding after a packet whose header is at `offset`.
    pub fn padding(self, offset: usize, payload: usize) -> usize {
        (self.beats(payload) * self.row_flits).saturating_sub(offset + 1 + payload)
    }

    /// Credits for which nvl waits, whatever the packet's length.
    pub const fn credits_to_start(self) -> u64 {
        self.most_beats() as u64 + if self.row_flits > 1 { 4 } else { 2 }
    }

    /// Row times by which nvl's deadlines for receiving are longer.
    pub fn rows_held(self) -> u64 {
        2 * u64::from(self.is_wide())
    }
}

#[test]
fn packets_lie_as_in_the_protocol_s_figure() {
    let (packing, mut rows) = (Packing::of_rows(4), String::new());
    for payload in [16, 5, 0] {
        let padding = packing.padding(rows.len() % 4, payload);
        rows += &format!("H{}{}", "p".repeat(payload), "0".repeat(padding));
    }
    assert_eq!(
        rows,
        ["Hppp", &"pppp".repeat(3), "pHpp", "ppp0", "H000"].concat()
    );
}
