//! How flits lie on the lanes.
//!
//! A *bus* is one clock of all lanes, as on `lane_tx`. The buses of one flit time, the first in the
//! lowest bits, always fill a `u128`.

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
    pub lanes: usize,
    pub width: usize,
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
            lanes,
            width,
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

    pub fn bus_bits(&self) -> usize {
        self.lanes * self.width
    }

    pub fn bus_mask(&self) -> u128 {
        u128::MAX >> (128 - self.bus_bits())
    }

    pub fn word_mask(&self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// The word of one lane.
    pub fn word(&self, bus: u128, lane: usize) -> u64 {
        (bus >> (lane * self.width)) as u64 & self.word_mask()
    }

    /// The bus that has `word(lane)` on each lane.
    pub fn bus(&self, mut word: impl FnMut(usize) -> u64) -> u128 {
        let lanes = (0..self.lanes).rev();
        lanes.fold(0, |bus, lane| {
            bus << self.width | u128::from(word(lane) & self.word_mask())
        })
    }

    /// The word that ended `bits_ago` bits (less than a word) before the end of `newer`.
    pub fn straddle(&self, older: u64, newer: u64, bits_ago: usize) -> u64 {
        (older >> 1 >> (self.width - 1 - bits_ago) | newer << bits_ago) & self.word_mask()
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
