//! What can befall a link on a real board.

use anyhow::Result;
use rand::prelude::*;

use crate::link::{Outage, Side, Testbench};
use crate::regs::{NVL_COMMAND, NVL_COMMAND_RESTART_MASK, NVL_CONTROL_SLEEP_MASK};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// The cable on which the end sends is pulled, and comes back wired differently.
    PullOne(Outage),
    PullBoth(Outage),
    /// The same cable comes back, with what was in it.
    LooseContact(Outage),
    Slip,
    DeadLane,
    PhyDown,
    Retrain,
    Sleep,
    Restart,
    Reset,
}

impl Fault {
    pub fn all() -> Vec<Self> {
        let pulls = [Self::PullOne, Self::PullBoth, Self::LooseContact];
        let others = [
            Self::Slip,
            Self::DeadLane,
            Self::PhyDown,
            Self::Retrain,
            Self::Sleep,
        ];
        let pulls = pulls.into_iter().flat_map(|pull| Outage::ALL.map(pull));
        pulls
            .chain(others)
            .chain([Self::Restart, Self::Reset])
            .collect()
    }

    pub fn random(rng: &mut impl Rng) -> Self {
        let all = Self::all();
        all[rng.random_range(0..all.len())]
    }

    pub fn keeps_every_packet(self) -> bool {
        !matches!(self, Self::Restart | Self::Reset)
    }

    /// Strikes `side`, and ends after `clocks` if it is of a kind that lasts.
    pub fn strike(self, bench: &mut Testbench, side: Side, clocks: u64) -> Result<()> {
        let lane = bench.rng.random_range(0..bench.params.geometry.lanes);
        match self {
            Self::PullOne(outage) => replug(bench, &[side], outage, clocks)?,
            Self::PullBoth(outage) => replug(bench, &Side::BOTH, outage, clocks)?,
            Self::LooseContact(outage) => {
                bench.pull(side, outage);
                bench.run(clocks)?;
                bench.channel(side).reconnect();
            }
            Self::Slip if bench.params.max_skew_bits == 0 => {
                (0..bench.params.geometry.lanes).for_each(|lane| bench.channel(side).slip(lane));
            }
            Self::Slip => bench.channel(side).slip(lane),
            Self::DeadLane => {
                bench.channel(side).set_dead_lanes(1 << lane);
                bench.run(clocks)?;
                bench.channel(side).set_dead_lanes(0);
            }
            Self::Reset => {
                bench.hold_reset(side, clocks.max(16));
                bench.run(clocks.max(16) + 2)?;
            }
            _ if !bench.is_rtl(side) => bench.partner().go_down(),
            Self::PhyDown => {
                bench.rtl(side).set_phy_down(true);
                // A synchroniser may miss anything shorter.
                bench.run(clocks.max(3))?;
                bench.rtl(side).set_phy_down(false);
            }
            Self::Retrain => bench.retrain(side)?,
            Self::Restart => bench.write(side, NVL_COMMAND, NVL_COMMAND_RESTART_MASK)?,
            Self::Sleep => {
                bench.set_control(side, NVL_CONTROL_SLEEP_MASK, true)?;
                bench.run(clocks)?;
                bench.set_control(side, NVL_CONTROL_SLEEP_MASK, false)?;
            }
        }
        Ok(())
    }
}

fn replug(bench: &mut Testbench, senders: &[Side], outage: Outage, clocks: u64) -> Result<()> {
    senders.iter().for_each(|&side| bench.pull(side, outage));
    bench.run(clocks)?;
    for &side in senders {
        let cable = bench.random_cable();
        bench.plug(side, cable);
    }
    Ok(())
}
