//! CRC-25: the bit-serial definition, and a table-driven step that is built from it.

use std::sync::LazyLock;

pub(crate) const BITS: u32 = 25;
pub(crate) const START: u32 = 0x1FF_FFFF;
const POLYNOMIAL: u32 = 0x241_0209;

/// (r·x + bit) mod g.
pub(crate) fn shift_in(remainder: u32, bit: bool) -> u32 {
    let shifted = remainder << 1 | u32::from(bit);
    if shifted >> BITS == 1 {
        shifted ^ POLYNOMIAL
    } else {
        shifted
    }
}

fn step_bit_by_bit(remainder: u32, flit: u128) -> u32 {
    (0..128)
        .rev()
        .fold(remainder, |r, bit| shift_in(r, flit >> bit & 1 == 1))
}

/// What each byte of the flit, and then each byte of the old remainder, adds to the new one.
static BYTE_TABLES: LazyLock<[[u32; 256]; 20]> = LazyLock::new(|| {
    std::array::from_fn(|place| {
        std::array::from_fn(|byte| match place.checked_sub(16) {
            None => step_bit_by_bit(0, (byte as u128) << (8 * place)),
            Some(place) => step_bit_by_bit((byte as u32) << (8 * place) & START, 0),
        })
    })
});

/// (r·x^128 + flit) mod g.
pub(crate) fn step(remainder: u32, flit: u128) -> u32 {
    let (for_flit, for_remainder) = BYTE_TABLES.split_at(16);
    look_up(for_flit, flit.to_le_bytes()) ^ look_up(for_remainder, remainder.to_le_bytes())
}

fn look_up<const N: usize>(tables: &[[u32; 256]], bytes: [u8; N]) -> u32 {
    let mut sum = 0;
    for place in 0..N {
        sum ^= tables[place][usize::from(bytes[place])];
    }
    sum
}

/// Fills in the CRC field of `header`, given the remainder of the payload before it.
pub(crate) fn seal(remainder: u32, header: u128) -> u128 {
    header | u128::from(step(remainder, header))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::prelude::*;

    #[test]
    fn crc_gives_the_documented_values() {
        let crc_of = |flits: &[u128]| flits.iter().fold(START, |r, &f| step_bit_by_bit(r, f));
        assert_eq!(crc_of(&[0]), 0x199_4EE2);
        assert_eq!(
            crc_of(&[0x0F0E_0D0C_0B0A_0908_0706_0504_0302_0100, 1 << 25]),
            0x03F_0785
        );
        assert_eq!(
            crc_of(&[[u128::MAX; 17].as_slice(), &[0]].concat()),
            0x1CE_3D9A
        );
    }

    #[test]
    fn fast_crc_equals_the_bit_serial_one() {
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..10_000 {
            let (remainder, flit) = (rng.random::<u32>() & START, rng.random());
            assert_eq!(step(remainder, flit), step_bit_by_bit(remainder, flit));
        }
    }
}
