//! How flits lie on the lanes.
//!
//! A *bus* is one clock of all lanes, as on `lane_tx`. The buses of one flit time, the first in the
//! lowest bits, always fill a `u128`.

use std::ops::Deref;

use crate::bench::Lanes;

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
    /// Clocks in a flit time.
    pub flit_clocks: u64,
    transposition: [Swap; 6],
}

impl Geometry {
    pub fn new(lanes: usize, width: usize) -> Self {
        // Striping transposes each bus, which is to rotate the low bits of every bit's index.
        let lane_bits = lanes.ilog2() as usize;
        let index_bits = lane_bits + width.ilog2() as usize;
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
            flit_clocks: (128 / (lanes * width)) as u64,
            transposition,
        }
    }

    /// Every geometry that a configuration may have.
    pub fn all() -> impl Iterator<Item = Self> {
        let pairs = [1, 2, 4, 8]
            .into_iter()
            .flat_map(|lanes| [16, 32, 64].map(|w| (lanes, w)));
        pairs
            .filter(|(lanes, width)| lanes * width <= 128)
            .map(|(l, w)| Self::new(l, w))
    }

    /// The buses that carry `flit`.
    pub fn stripe(&self, flit: u128) -> u128 {
        self.transposition
            .iter()
            .fold(flit.reverse_bits(), Swap::apply)
    }

    /// The flit that `buses` carry.
    pub fn gather(&self, buses: u128) -> u128 {
        self.transposition
            .iter()
            .rev()
            .fold(buses, Swap::apply)
            .reverse_bits()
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
        for geometry in Geometry::all() {
            let (lanes, width) = (geometry.lanes, geometry.width);
            for wire_bit in 0..128 {
                let (j, i, b) = (
                    wire_bit / (lanes * width),
                    wire_bit / width % lanes,
                    wire_bit % width,
                );
                let flit = 1 << (127 - ((j * width + b) * lanes + i));
                assert_eq!(geometry.stripe(flit), 1 << wire_bit);
                assert_eq!(geometry.gather(1 << wire_bit), flit);
            }
        }
    }
}
