//! What the boards do at each clock edge, and what they say about a hang.

use std::any::Any;
use std::fmt;

use anyhow::Result;

use super::board::Board;
use super::{Bench, Handle};
use crate::agents::{AxiLite, Managed};
use crate::bench::{self, Chip, Device, Rig};
use crate::link::why_down;
use crate::runner::guard;

impl Rig for Bench {
    fn bench(&self) -> &bench::Bench {
        &self.bench
    }

    fn bench_mut(&mut self) -> &mut bench::Bench {
        &mut self.bench
    }

    fn device(&mut self, index: usize) -> &mut dyn Device {
        &mut self.boards[index].chip
    }

    fn edge(&mut self) -> Result<()> {
        let (timeline, transcript) = (&self.bench.timeline, &mut self.transcript);
        let mut boards = self.boards.iter_mut();
        guard(|| boards.try_for_each(|board| board.edge(timeline, transcript.as_mut())))
    }

    fn patience(&self) -> u64 {
        self.patience
    }

    fn question(&mut self) -> String {
        why_down(self)
    }
}

impl Managed for Bench {
    fn managed(&mut self, port: usize) -> Option<(&mut AxiLite, &mut Chip)> {
        let Handle { board, index, .. } = *self.ports.get(port)?;
        let Board { chip, agents, .. } = &mut self.boards[board];
        let agent: &mut dyn Any = &mut *agents[index].1;
        Some((agent.downcast_mut()?, chip))
    }
}

/// The state of every link, as lockstep knows it.
impl fmt::Display for Bench {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut links = self.boards.iter().flat_map(|board| &board.links);
        links.try_for_each(|link| writeln!(f, "{}\n{}", link.name.trim_end(), link.checker))
    }
}
