//! Checks the choice among ready VCs.

use std::mem::replace;

use anyhow::{Result, bail};
use rtl_gen::Arbitration;

use crate::link::model::MAX_VCS;
use crate::link::model::params::Params;

pub(super) struct ArbiterCheck {
    turns: u64,
    /// The turn in which each VC was last served. Those that never were may go in any order.
    served_in: [u64; MAX_VCS],
    packets_left_in_turn: [u32; MAX_VCS],
    was_long: [bool; MAX_VCS],
}

impl ArbiterCheck {
    pub fn new(weights: [u32; MAX_VCS]) -> Self {
        Self {
            turns: 0,
            served_in: [0; MAX_VCS],
            packets_left_in_turn: weights,
            was_long: [false; MAX_VCS],
        }
    }

    /// Checks that `chosen` may go before every VC in the mask `ready`.
    pub fn check(&self, policy: Arbitration, chosen: usize, ready: u8) -> Result<()> {
        let rank = |vc: usize| match policy {
            Arbitration::Priority => vc as u64,
            _ => self.served_in[vc],
        };
        match (0..MAX_VCS).find(|&vc| ready >> vc & 1 == 1 && rank(vc) < rank(chosen)) {
            Some(vc) => bail!("VC: the arbiter chose VC {chosen}, but it is the turn of VC {vc}"),
            None => Ok(()),
        }
    }

    pub fn packet_sent(&mut self, params: &Params, vc: usize, beats: u64, weight: u32) {
        let policy = params.policy;
        let follows_a_long_one = replace(&mut self.was_long[vc], beats > 1);
        let fills_a_row = params.geometry.is_wide() && beats == 1 && follows_a_long_one;
        if policy == Arbitration::Weighted && fills_a_row {
            return;
        }
        let left = &mut self.packets_left_in_turn[vc];
        *left = left.saturating_sub(1);
        if policy != Arbitration::Weighted || *left == 0 {
            *left = weight;
            self.turns += 1;
            self.served_in[vc] = self.turns;
        }
    }
}
