//! Computes what the CRC promises. Nothing here is sampled.

use super::{MAX_PAYLOAD_FLITS, crc, geometry::Geometry};

const CODEWORD_FLITS: usize = MAX_PAYLOAD_FLITS + 1;
const CODEWORD_BITS: usize = CODEWORD_FLITS * 128;

/// x^n mod g: the remainder that an error n bits from the end of a codeword leaves.
fn syndromes(bits: usize) -> Vec<u32> {
    std::iter::successors(Some(1), |&r| Some(crc::shift_in(r, false)))
        .take(bits)
        .collect()
}

/// Whether some pattern of 1 to 5 errors within `bits` bits goes unseen.
fn hides_five_errors(bits: usize) -> bool {
    // Shifting a pattern keeps it hidden, so its lowest error may be put at bit 0. The other four
    // or fewer split into two sets of at most two, whose syndromes must then differ by x^0.
    let above_bit_0 = &syndromes(bits)[1..];
    let up_to_two_errors = || {
        let singles_and_pairs = above_bit_0.iter().enumerate().flat_map(|(i, &first)| {
            above_bit_0[..i]
                .iter()
                .map(move |&second| first ^ second)
                .chain([first])
        });
        singles_and_pairs
            .chain([0])
            .map(|syndrome| syndrome as usize)
    };
    let mut reachable = vec![false; 1 << crc::BITS];
    up_to_two_errors().for_each(|syndrome| reachable[syndrome] = true);
    up_to_two_errors().any(|syndrome| reachable[syndrome ^ 1])
}

#[test]
fn crc_has_distance_6_over_the_longest_codeword() {
    assert!(!hides_five_errors(CODEWORD_BITS));
}

#[test]
fn the_distance_search_finds_the_known_limit() {
    assert!(!hides_five_errors(4097));
    assert!(hides_five_errors(4098));
}

/// No combination of independent syndromes is zero, so every error among their bits is seen.
fn are_independent(syndromes: &[u32]) -> bool {
    let mut basis: Vec<u32> = Vec::new();
    syndromes.iter().all(|&syndrome| {
        let reduced = basis
            .iter()
            .fold(syndrome, |left, &known| left.min(left ^ known));
        basis.push(reduced);
        reduced != 0
    })
}

/// Counts the 25-bit windows on single lanes that hide a burst. `gather` undoes the striping.
fn windows_hiding_a_burst(geometry: &Geometry, gather: impl Fn(u128) -> u128) -> usize {
    let syndromes = syndromes(CODEWORD_BITS);
    let on_lane = |lane: usize| -> Vec<u32> {
        let wire_bits = (0..128).filter(|bit| bit / geometry.width % geometry.lanes == lane);
        let flit_bits: Vec<_> = wire_bits
            .map(|bit| gather(1 << bit).ilog2() as usize)
            .collect();
        let flits = syndromes.chunks(128).rev();
        flits
            .flat_map(|flit| flit_bits.iter().map(|&bit| flit[bit]))
            .collect()
    };
    (0..geometry.lanes)
        .map(|lane| {
            on_lane(lane)
                .windows(25)
                .filter(|window| !are_independent(window))
                .count()
        })
        .sum()
}

#[test]
fn crc_sees_every_25_bit_burst_on_every_lane() {
    for geometry in Geometry::all() {
        let hiding = windows_hiding_a_burst(&geometry, |wire| geometry.gather(wire));
        assert_eq!(
            hiding, 0,
            "{} lanes of {} bits",
            geometry.lanes, geometry.width
        );
    }
}

#[test]
fn striping_by_16_bit_chunks_would_hide_bursts() {
    assert!(windows_hiding_a_burst(&Geometry::new(8, 16), u128::reverse_bits) > 1000);
}
