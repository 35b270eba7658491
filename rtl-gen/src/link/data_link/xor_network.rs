//! Factors a matrix of XORs, in a form that is both small in LUTs and fast to simulate.
//!
//! The rows of a CRC's matrix are nearly shifts of each other, so one pattern of four inputs recurs all
//! along them. A single word-wide expression computes that pattern at every position, each in one LUT, and
//! every output is then the parity of masked inputs and masked terms. Terms picked one by one would save a
//! further quarter of the CRC's LUTs, but slow the whole link's simulation by about as much.

use crate::rtl::{Module, Signal, concat, lit};

const LUT_INPUTS: usize = 4;
/// How many of the best patterns are kept while they grow by one input.
const BEAM: usize = 12;

/// The outputs that an input or a term goes to, a bit for each.
type Outputs = u32;

#[derive(Clone)]
pub(super) struct XorNetwork {
    /// How far above its own position each term finds its inputs.
    pattern: Vec<usize>,
    /// Where each input still goes by itself.
    direct: Vec<Outputs>,
    /// Where the term at each position goes.
    terms: Vec<Outputs>,
}

impl XorNetwork {
    /// `columns` says where each input goes.
    pub fn factor(columns: &[Outputs]) -> Self {
        let mut patterns = vec![vec![0]];
        for _ in 1..LUT_INPUTS {
            let grown = |pattern: &Vec<usize>| {
                let further = (1..columns.len()).filter(|offset| !pattern.contains(offset));
                let mut grown: Vec<_> = further
                    .map(|offset| [&pattern[..], &[offset]].concat())
                    .collect();
                grown.iter_mut().for_each(|pattern| pattern.sort_unstable());
                grown
            };
            patterns = patterns.iter().flat_map(grown).collect();
            patterns.sort_by_cached_key(|pattern| {
                (Self::with(pattern, columns).cost(), pattern.clone())
            });
            patterns.dedup();
            patterns.truncate(BEAM);
        }
        Self::with(&patterns[0], columns)
    }

    fn with(pattern: &[usize], columns: &[Outputs]) -> Self {
        let (mut direct, mut terms) = (columns.to_vec(), vec![0; columns.len()]);
        for at in 0..columns.len() - pattern[pattern.len() - 1] {
            let users = pattern
                .iter()
                .fold(Outputs::MAX, |users, offset| users & direct[at + offset]);
            if (pattern.len() - 1) * users.count_ones() as usize > LUT_INPUTS - 1 {
                pattern
                    .iter()
                    .for_each(|offset| direct[at + offset] &= !users);
                terms[at] = users;
            }
        }
        Self {
            pattern: pattern.to_vec(),
            direct,
            terms,
        }
    }

    /// In two-input XORs, of which a LUT does three.
    fn cost(&self) -> usize {
        let uses: u32 = self
            .direct
            .iter()
            .chain(&self.terms)
            .map(|users| users.count_ones())
            .sum();
        uses as usize + (LUT_INPUTS - 1) * self.terms.iter().filter(|&&users| users != 0).count()
    }

    /// Builds the network in `m`, and returns its first `outputs` outputs.
    pub fn build(&self, m: &Module, input: Signal, outputs: u32) -> Signal {
        let shifted = |offset: &usize| input.above(*offset as u32).extend(input.width());
        let shared = m.wire(
            "shared",
            self.pattern[1..]
                .iter()
                .map(shifted)
                .fold(input, |sum, part| sum ^ part),
        );
        let output = |bit: u32| {
            let mask = |columns: &[Outputs]| {
                lit(
                    input.width(),
                    columns
                        .iter()
                        .rev()
                        .fold(0, |mask, users| mask << 1 | u128::from(users >> bit & 1)),
                )
            };
            m.wire(
                &format!("r{bit}"),
                (input & mask(&self.direct) ^ shared & mask(&self.terms)).parity(),
            )
        };
        concat((0..outputs).map(output).collect::<Vec<_>>())
    }
}
