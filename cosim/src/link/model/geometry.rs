//! How rows of flits lie on the lanes.
//!
//! A *bus* is one clock of all lanes, as on `lane_tx`. The *buses* of one row time, one after the
//! other, never have more words than the widest bus.

use std::ops::Deref;

use crate::bench::{Lanes, Words};

/// No word is narrower, and no lane has less of a flit.
const STRETCH_BITS: usize = 16;

/// For each byte that a lane may carry, its bits as they lie in a flit: `lanes` apart, the first highest.
const fn spread(lanes: usize) -> [u64; 256] {
    let (mut table, mut byte) = ([0; 256], 1_usize);
    while byte < table.len() {
        let first = byte.trailing_zeros() as usize;
        table[byte] = table[byte & (byte - 1)] | 1 << ((7 - first) * lanes);
        byte += 1;
    }
    table
}

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    bus: Lanes,
    pub row_flits: usize,
    /// Clocks in a row time, which on a narrow link is a flit time.
    pub flit_clocks: u64,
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
        Self {
            bus: Lanes { lanes, width },
            row_flits,
            flit_clocks: (128 * row_flits / (lanes * width)) as u64,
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

    /// The stretches of 16 bit times that the flit at `offset` takes, in order. Each is given by where its bus starts
    /// among the buses, and by its lowest bit in the words.
    #[inline]
    fn stretches(&self, lanes: usize, offset: usize) -> impl Iterator<Item = (usize, usize)> {
        let count = 128 / (STRETCH_BITS * lanes);
        (0..count).map(move |index| {
            let time = STRETCH_BITS * (offset * count + index);
            (
                (time >> self.width.trailing_zeros()) * lanes,
                time & (self.width - 1),
            )
        })
    }

    /// The buses that carry `row`.
    pub fn stripe(&self, row: &[u128]) -> Words {
        let mut buses = Words::ZERO;
        for (offset, mut flit) in row.iter().copied().enumerate() {
            for (first, lowest) in self.stretches(self.lanes, offset) {
                for bit in lowest..lowest + STRETCH_BITS {
                    for word in &mut buses[first..][..self.lanes] {
                        *word |= ((flit >> 127) as u64) << bit;
                        flit <<= 1;
                    }
                }
            }
        }
        buses
    }

    /// The flit at `offset` of the row that `buses` carry.
    #[inline]
    pub fn gather(&self, buses: &Words, offset: usize) -> u128 {
        match self.lanes {
            1 => self.interleave::<1>(buses, offset),
            2 => self.interleave::<2>(buses, offset),
            4 => self.interleave::<4>(buses, offset),
            _ => self.interleave::<8>(buses, offset),
        }
    }

    /// With the lanes a constant, the loops unroll.
    fn interleave<const LANES: usize>(&self, buses: &Words, offset: usize) -> u128 {
        let spread = &const { spread(LANES) };
        let append = |flit: u128, bits: u64| flit << (8 * LANES) | u128::from(bits);
        self.stretches(LANES, offset)
            .fold(0, |flit, (first, lowest)| {
                let (mut earlier, mut later) = (0, 0);
                for word in &buses[first..][..LANES] {
                    let [low, high] = ((word >> lowest) as u16).to_le_bytes();
                    earlier = 2 * earlier + spread[usize::from(low)];
                    later = 2 * later + spread[usize::from(high)];
                }
                append(append(flit, earlier), later)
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
        let buses = Words::on_lane(word, 1 << (time % self.width));
        let row = Vec::from_iter((0..self.row_flits).map(|offset| self.gather(&buses, offset)));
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
                let gathered = (0..row.len()).map(|offset| geometry.gather(&buses, offset));
                assert_eq!(Vec::from_iter(gathered), row);
            }
        }
    }
}
