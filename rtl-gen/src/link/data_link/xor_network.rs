//! Factors a matrix of XORs into *terms* of up to four inputs, each one LUT, that several outputs share. Every output
//! is then the parity of some inputs and some terms.

use crate::rtl::{Module, Signal, concat};

pub(super) const LUT_INPUTS: usize = 4;
/// How many of the inputs with the most outputs are tried as the start of a term.
const SEEDS: usize = 16;

/// The outputs that an input or a term goes to, a bit for each.
type Outputs = u32;

#[derive(Clone)]
pub(super) struct XorNetwork {
    /// The inputs of each term.
    picked: Vec<Vec<usize>>,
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
    pub fn factor(columns: &[Outputs]) -> Self {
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
                    picked,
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

    /// Builds the network in `m`. Returns its first `outputs` outputs, in so many `pieces` that are yet to be added.
    pub fn build(&self, m: &Module, input: Signal, outputs: u32, pieces: usize) -> Signal {
        let term = |(term, inputs): (usize, &Vec<usize>)| {
            let bits = inputs.iter().map(|&place| input.bit(place as u32));
            m.wire(&format!("term{term}"), concat(bits).parity())
        };
        let terms = Vec::from_iter(self.picked.iter().enumerate().map(term));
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
/// keeps much of the shape that it is given. A masked word's would simulate faster, but take more LUTs and crowd the router.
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
