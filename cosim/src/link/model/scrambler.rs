//! The PRBS31 key stream, 128 bits at a time.

use super::geometry::Geometry;
use super::row::Row;
use crate::bench::Words;

const SEED: u32 = 0x2B6E_51C9;

/// The first `bits` bits of the key stream, straight from its definition.
fn key_bit_by_bit(bits: usize) -> Vec<bool> {
    let mut key: Vec<bool> = (0..31).map(|n| SEED >> n & 1 == 1).collect();
    for n in 31..bits {
        key.push(key[n - 31] ^ key[n - 28]);
    }
    key
}

fn earliest_bit_highest(bits: &[bool]) -> u128 {
    bits.iter()
        .fold(0, |flit, &bit| flit << 1 | u128::from(bit))
}

#[derive(Clone)]
pub(crate) struct KeyStream {
    next: u128,
    after_next: u128,
}

impl KeyStream {
    pub fn new() -> Self {
        let key = key_bit_by_bit(256);
        Self {
            next: earliest_bit_highest(&key[..128]),
            after_next: earliest_bit_highest(&key[128..]),
        }
    }

    /// Scrambles or descrambles the next flit.
    pub fn apply(&mut self, flit: u128) -> u128 {
        // Squaring the polynomial three times gives k[n] = k[n-248] ^ k[n-224], which reaches back
        // far enough to give a whole flit at once.
        let Self { next, after_next } = *self;
        self.next = after_next;
        self.after_next = (next << 8 | after_next >> 120) ^ (next << 32 | after_next >> 96);
        flit ^ next
    }

    pub fn apply_to_row(&mut self, mut row: Row) -> Row {
        row.iter_mut().for_each(|flit| *flit = self.apply(*flit));
        row
    }

    /// Descrambles what `buses` carry into `row`.
    #[inline]
    pub fn recover(&mut self, geometry: &Geometry, buses: &Words, row: &mut [u128]) {
        for (offset, flit) in row.iter_mut().enumerate() {
            *flit = self.apply(geometry.gather(buses, offset));
        }
    }

    /// The next row of the key alone.
    pub fn row(&mut self, flits: usize) -> Row {
        Row::from_fn(flits, |_| self.apply(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_key_stream_equals_the_bit_serial_one() {
        let mut stream = KeyStream::new();
        for bits in key_bit_by_bit(128 * 500).chunks(128) {
            assert_eq!(stream.apply(0), earliest_bit_highest(bits));
        }
    }
}
