//! Factors a matrix of XORs into *terms* of up to four inputs, each one LUT, that several outputs share. Every output
//! is then the parity of some inputs and some terms.

use crate::rtl::{Module, Signal, concat, lit};

pub(super) const LUT_INPUTS: usize = 4;
/// How many of the best patterns are kept while they grow by one input.
const BEAM: usize = 12;
/// How many of the inputs with the most outputs are tried as the start of a term.
const SEEDS: usize = 16;

/// The outputs that an input or a term goes to, a bit for each.
type Outputs = u32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Factoring {
    /// The rows of a CRC's matrix are nearly shifts of each other, so one pattern of inputs recurs all along them. A
    /// single word-wide expression computes it at every position, which is fast to simulate.
    OnePattern,
    /// Terms picked one by one take a third fewer LUTs, and twice as long to simulate.
    TermByTerm,
}

#[derive(Clone)]
enum Terms {
    /// How far above its own position each term finds its inputs.
    Pattern(Vec<usize>),
    /// The inputs of each.
    Picked(Vec<Vec<usize>>),
}

#[derive(Clone)]
pub(super) struct XorNetwork {
    inputs: Terms,
    /// Where each input still goes by itself.
    direct: Vec<Outputs>,
    /// Where each term goes.
    terms: Vec<Outputs>,
}

/// The two-input XORs that a term of so many `inputs` saves its `users`, less the three that its own LUT could do.
fn saving(inputs: usize, users: Outputs) -> usize {
    ((inputs - 1) * users.count_ones() as usize).saturating_sub(LUT_INPUTS - 1)
}

/// Adds to `seed` the inputs that keep the most of its outputs, and returns the term that saves most on the way.
fn grow_term(direct: &[Outputs], seed: usize) -> (Vec<usize>, Outputs) {
    let (mut inputs, mut users) = (vec![seed], direct[seed]);
    let mut best = (inputs.clone(), users);
    while inputs.len() < LUT_INPUTS {
        let others = (0..direct.len()).filter(|input| !inputs.contains(input));
        let Some(next) = others.max_by_key(|&input| (users & direct[input]).count_ones()) else {
            break;
        };
        inputs.push(next);
        users &= direct[next];
        if saving(inputs.len(), users) > saving(best.0.len(), best.1) {
            best = (inputs.clone(), users);
        }
    }
    best
}

impl XorNetwork {
    /// `columns` says where each input goes.
    pub fn factor(columns: &[Outputs], factoring: Factoring) -> Self {
        match factoring {
            Factoring::OnePattern => Self::by_best_pattern(columns),
            Factoring::TermByTerm => Self::term_by_term(columns),
        }
    }

    fn term_by_term(columns: &[Outputs]) -> Self {
        let (mut direct, mut terms, mut picked) = (columns.to_vec(), Vec::new(), Vec::new());
        loop {
            let mut seeds = Vec::from_iter(0..direct.len());
            seeds.sort_by_key(|&input| direct[input].count_zeros());
            let grown = seeds.iter().take(SEEDS).map(|&it| grow_term(&direct, it));
            let worthwhile = grown.filter(|(inputs, users)| saving(inputs.len(), *users) > 0);
            let Some((mut inputs, users)) =
                worthwhile.max_by_key(|(inputs, users)| saving(inputs.len(), *users))
            else {
                return Self {
                    inputs: Terms::Picked(picked),
                    direct,
                    terms,
                };
            };
            inputs.sort_unstable();
            inputs.iter().for_each(|&input| direct[input] &= !users);
            picked.push(inputs);
            terms.push(users);
        }
    }

    fn by_best_pattern(columns: &[Outputs]) -> Self {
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
            if saving(pattern.len(), users) > 0 {
                pattern
                    .iter()
                    .for_each(|offset| direct[at + offset] &= !users);
                terms[at] = users;
            }
        }
        Self {
            inputs: Terms::Pattern(pattern.to_vec()),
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

    /// Builds the network in `m`. Returns its first `outputs` outputs, in so many `pieces` that are yet to be added.
    pub fn build(&self, m: &Module, input: Signal, outputs: u32, pieces: usize) -> Signal {
        match &self.inputs {
            Terms::Pattern(offsets) => {
                let whole = concat(self.by_masks(m, input, offsets, outputs));
                whole.extend(outputs * pieces as u32)
            }
            Terms::Picked(terms) => self.by_trees(m, input, terms, (outputs, pieces)),
        }
    }

    fn by_masks(&self, m: &Module, input: Signal, offsets: &[usize], outputs: u32) -> Vec<Signal> {
        let shifted = |offset: &usize| input.above(*offset as u32).extend(input.width());
        let parts = offsets[1..].iter().map(shifted);
        let shared = m.wire("shared", parts.fold(input, |sum, part| sum ^ part));
        let output = |bit: u32| {
            let mask = |columns: &[Outputs]| {
                let used = columns.iter().rev().map(|users| users >> bit & 1);
                let mask = used.fold(0, |mask, used| mask << 1 | u128::from(used));
                lit(input.width(), mask)
            };
            let masked = input & mask(&self.direct) ^ shared & mask(&self.terms);
            m.wire(&format!("r{bit}"), masked.parity())
        };
        (0..outputs).map(output).collect()
    }

    fn by_trees(
        &self,
        m: &Module,
        input: Signal,
        terms: &[Vec<usize>],
        (outputs, pieces): (u32, usize),
    ) -> Signal {
        let term = |(term, inputs): (usize, &Vec<usize>)| {
            let bits = inputs.iter().map(|&place| input.bit(place as u32));
            m.wire(&format!("term{term}"), concat(bits).parity())
        };
        let terms = Vec::from_iter(terms.iter().enumerate().map(term));
        let output = |bit: u32| {
            let direct = input.bits().into_iter().map(|it| (0, it)).zip(&self.direct);
            let shared = terms.iter().map(|&it| (1, it)).zip(&self.terms);
            let used = direct
                .chain(shared)
                .filter(|(_, users)| *users >> bit & 1 == 1);
            m.wire(
                &format!("r{bit}"),
                lut_trees(used.map(|(it, _)| it).collect(), pieces),
            )
        };
        let outputs = Vec::from_iter((0..outputs).map(output));
        concat((0..pieces as u32).flat_map(|piece| outputs.iter().map(move |it| it.bit(piece))))
    }
}

/// Adds up `bits`, each of which is so many LUTs deep, to so many `pieces`, in the fewest LUTs and levels. Synthesis
/// keeps much of the shape that it is given, and a masked word's is deeper.
fn lut_trees(mut bits: Vec<(u32, Signal)>, pieces: usize) -> Signal {
    while bits.len() > pieces {
        bits.sort_by_key(|&(depth, _)| depth);
        // Only the first LUT has inputs to spare.
        let inputs = (bits.len() - pieces - 1) % (LUT_INPUTS - 1) + 2;
        let depth = bits[inputs - 1].0 + 1;
        let sum = concat(bits.drain(..inputs).map(|(_, bit)| bit)).parity();
        bits.push((depth, sum));
    }
    concat(bits.into_iter().map(|(_, bit)| bit)).extend(pieces as u32)
}
