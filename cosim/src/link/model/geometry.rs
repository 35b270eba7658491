//! How rows of flits lie on the lanes.
//!
//! A *bus* is one clock of all lanes, as on `lane_tx`. The *buses* of one row time, one after the
//! other, never have more words than the widest bus.

use std::ops::Deref;

use super::row::Row;
use crate::bench::{Lanes, Words};

/// Exchanges the bits in `mask` with those `distance` places above them.
#[derive(Clone, Copy, Default)]
struct Swap {
    mask: u128,
    distance: u32,
}

impl Swap {
    /// The swap that exchanges bits `low` and `high` of every bit's index.
    fn of_index_bits(low: usize, high: usize) -> Self {
        let moves_up = (0..128).filter(|index| index >> low & 1 == 1 && index >> high & 1 == 0);
        Self {
            mask: moves_up.map(|index| 1 << index).sum(),
            distance: (1 << high) - (1 << low),
        }
    }

    fn apply(bits: u128, swap: &Self) -> u128 {
        let differing = (bits >> swap.distance ^ bits) & swap.mask;
        bits ^ differing ^ differing << swap.distance
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    bus: Lanes,
    pub row_flits: usize,
    /// Clocks in a row time, which on a narrow link is a flit time.
    pub flit_clocks: u64,
    /// The bits that a flit has in a word. It may share that with others of its row.
    share: usize,
    transposition: [Swap; 6],
}

impl Geometry {
    pub fn new(lanes: usize, width: usize) -> Self {
        Self::with_rows(lanes, width, (lanes * width).div_ceil(128))
    }

    /// That of the data after a fallback to `lanes`.
    pub fn narrowed(&self, lanes: usize) -> Self {
        Self::with_rows(lanes, self.width, self.row_flits)
    }

    fn with_rows(lanes: usize, width: usize, row_flits: usize) -> Self {
        let share = width.min(128 / lanes);
        // Striping transposes each bus, which is to rotate the low bits of every bit's index.
        let lane_bits = lanes.ilog2() as usize;
        let index_bits = lane_bits + share.ilog2() as usize;
        let mut order: Vec<usize> = (0..index_bits).collect();
        let mut transposition = [Swap::default(); 6];
        for (place, swap) in transposition.iter_mut().enumerate().take(index_bits) {
            let wanted = (place + lane_bits) % index_bits;
            let from = place
                + order[place..]
                    .iter()
                    .take_while(|&&bit| bit != wanted)
                    .count();
            order.swap(place, from);
            *swap = Swap::of_index_bits(place, from);
        }
        Self {
            bus: Lanes { lanes, width },
            row_flits,
            flit_clocks: (128 * row_flits / (lanes * width)) as u64,
            share,
            transposition,
        }
    }

    /// Every geometry that a configuration may have.
    pub fn all() -> impl Iterator<Item = Self> {
        let of_lanes = |lanes| [16, 32, 64].map(|width| Self::new(lanes, width));
        [1, 2, 4, 8].into_iter().flat_map(of_lanes)
    }

    /// Those, and every one that their data may have after a fallback.
    #[cfg(test)]
    pub fn all_of_data() -> impl Iterator<Item = Self> {
        Self::all().flat_map(|all| (0..=all.lanes.ilog2()).map(move |it| all.narrowed(1 << it)))
    }

    pub fn is_wide(&self) -> bool {
        self.row_flits > 1
    }

    /// How the flit at `offset` is cut up, the first of the words that it is in, and its lowest bit in them.
    #[inline]
    fn place_of(&self, offset: usize) -> (Lanes, usize, usize) {
        let (lanes, width) = (128 >> self.share.ilog2(), self.share);
        let bit = offset * width;
        (
            Lanes { lanes, width },
            (bit >> self.width.ilog2()) * lanes,
            bit & (self.width - 1),
        )
    }

    /// The buses that carry `row`.
    pub fn stripe(&self, row: &[u128]) -> Words {
        let mut buses = Words::ZERO;
        for (offset, flit) in row.iter().enumerate() {
            let (shares, first, shift) = self.place_of(offset);
            let bits = self
                .transposition
                .iter()
                .fold(flit.reverse_bits(), Swap::apply);
            for (word, share) in buses[first..].iter_mut().zip(*shares.unpack(&[bits])) {
                *word |= share << shift;
            }
        }
        buses
    }

    /// The row that `buses` carry.
    #[inline]
    pub fn gather(&self, buses: &Words) -> Row {
        Row::from_fn(self.row_flits, |offset| {
            let ((shares, first, shift), mut bits) = (self.place_of(offset), [0]);
            shares.pack(
                &shares.bus(|share| buses[first + share] >> shift),
                &mut bits,
            );
            self.transposition
                .iter()
                .rev()
                .fold(bits[0], Swap::apply)
                .reverse_bits()
        })
    }

    /// The bus that is sent in clock `place` of a row time.
    pub fn bus_at(&self, buses: &Words, place: usize) -> Words {
        self.bus(|lane| buses[place * self.lanes + lane])
    }

    #[inline]
    pub fn put_bus(&self, buses: &mut Words, place: usize, bus: &Words) {
        if self.flit_clocks == 1 {
            *buses = *bus;
        } else {
            buses[place * self.lanes..][..self.lanes].copy_from_slice(&bus[..self.lanes]);
        }
    }

    /// The offset of the flit, and the bit of it, that `lane` carries at `time` bits into a row.
    #[cfg(test)]
    pub fn carried_by(&self, lane: usize, time: usize) -> (usize, usize) {
        let word = time / self.width * self.lanes + lane;
        let row = self.gather(&Words::on_lane(word, 1 << (time % self.width)));
        let offset = row
            .iter()
            .position(|&flit| flit != 0)
            .expect("a row has every bit");
        (offset, row[offset].ilog2() as usize)
    }
}

impl Deref for Geometry {
    type Target = Lanes;

    fn deref(&self) -> &Lanes {
        &self.bus
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn striping_follows_the_documented_formula() {
        for geometry in Geometry::all_of_data() {
            let (lanes, width) = (geometry.lanes, geometry.width);
            for wire_bit in 0..128 * geometry.row_flits {
                let (j, i, b) = (
                    wire_bit / (lanes * width),
                    wire_bit / width % lanes,
                    wire_bit % width,
                );
                let place = (j * width + b) * lanes + i;
                let mut row = vec![0; geometry.row_flits];
                row[place / 128] = 1 << (127 - place % 128);
                let buses = Words::on_lane(j * lanes + i, 1 << b);
                assert_eq!(geometry.stripe(&row), buses);
                assert_eq!(*geometry.gather(&buses), *row);
            }
        }
    }
}
