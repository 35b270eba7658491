//! Factors a matrix of XORs into shared terms that each fit one LUT.

use crate::rtl::{Module, Signal, concat};

const LUT_INPUTS: usize = 4;
/// How many of the most widely shared pairs are tried as the start of a term.
const CANDIDATES: usize = 48;

/// The outputs that an input or a term goes to, a bit for each.
pub(super) type Outputs = u32;

pub(super) struct XorNetwork {
    outputs: u32,
    /// Where each input still goes by itself.
    direct: Vec<Outputs>,
    /// The inputs of each shared term, and where it goes.
    terms: Vec<(Vec<usize>, Outputs)>,
}

impl XorNetwork {
    /// Takes the best term again and again. Terms are made of inputs only, so sharing adds no depth.
    pub fn factor(outputs: u32, mut direct: Vec<Outputs>) -> Self {
        let mut terms = Vec::new();
        while let Some((inputs, users)) = best_term(&direct) {
            inputs.iter().for_each(|&input| direct[input] &= !users);
            terms.push((inputs, users));
        }
        Self {
            outputs,
            direct,
            terms,
        }
    }

    /// Builds the network in `m`, and returns its outputs.
    pub fn build(&self, m: &Module, name: &str, input: Signal) -> Signal {
        let shared = self
            .terms
            .iter()
            .enumerate()
            .map(|(index, (inputs, users))| {
                let bits = concat(inputs.iter().map(|&bit| input.bit(bit as u32)));
                (
                    m.wire(&format!("{name}_term{index}"), bits.parity()),
                    *users,
                )
            });
        let sources: Vec<(Signal, Outputs)> = input
            .bits()
            .into_iter()
            .zip(self.direct.clone())
            .chain(shared)
            .collect();
        let output = |bit: u32| {
            concat(
                sources
                    .iter()
                    .filter(|(_, users)| users >> bit & 1 == 1)
                    .map(|&(source, _)| source),
            )
            .parity()
        };
        concat(
            (0..self.outputs)
                .map(|bit| m.wire(&format!("{name}{bit}"), output(bit)))
                .collect::<Vec<_>>(),
        )
    }
}

/// The XOR inputs that a term saves, less the three that its own LUT could have taken.
fn saving(inputs: usize, users: Outputs) -> i32 {
    (inputs as i32 - 1) * users.count_ones() as i32 - (LUT_INPUTS as i32 - 1)
}

fn best_term(direct: &[Outputs]) -> Option<(Vec<usize>, Outputs)> {
    let pairs = (0..direct.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    let mut pairs: Vec<_> = pairs
        .filter(|&(a, b)| (direct[a] & direct[b]).count_ones() > 1)
        .collect();
    pairs.sort_by_cached_key(|&(a, b)| (direct[a] & direct[b]).count_zeros());

    let mut candidates = Vec::new();
    for &(a, b) in pairs.iter().take(CANDIDATES) {
        let (mut inputs, mut users) = (vec![a, b], direct[a] & direct[b]);
        while inputs.len() < LUT_INPUTS {
            let others = (0..direct.len()).filter(|input| !inputs.contains(input));
            let next = others.max_by_key(|&input| (direct[input] & users).count_ones())?;
            inputs.push(next);
            users &= direct[next];
            candidates.push((inputs.clone(), users));
        }
    }
    let (mut inputs, users) = candidates
        .into_iter()
        .max_by_key(|(inputs, users)| saving(inputs.len(), *users))?;
    inputs.sort_unstable();
    (saving(inputs.len(), users) > 0).then_some((inputs, users))
}
