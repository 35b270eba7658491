//! What the boards do at each clock edge, and what they say about a hang.

use std::fmt;

use anyhow::Result;

use super::Bench;
use crate::agents::Managed;
use crate::bench::{self, Arrival, Rig, Socket};
use crate::link::why_down;
use crate::runner::guard;

impl Rig for Bench {
    fn bench(&self) -> &bench::Bench {
        &self.bench
    }

    fn bench_mut(&mut self) -> &mut bench::Bench {
        &mut self.bench
    }

    fn lane_tx(&self, at: Socket) -> u128 {
        self.boards[at.device].chip.lane_tx(at.link)
    }

    fn arrive(&mut self, at: Socket, arrival: Arrival) {
        let board = &mut self.boards[at.device];
        let (samples, link) = (
            board.chip.arrive(at.link, arrival),
            &mut board.links[at.link],
        );
        if link.in_lockstep {
            (0..samples).for_each(|_| link.checker.receive(arrival.word));
        }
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
        let mut answers = String::new();
        for port in 0..self.ports.len() {
            for (link, base) in self.ports[port].links.clone() {
                let config = self.boards[link.0.device].config.clone();
                if !self.is_up(link) {
                    answers += &why_down(&mut self.at(port), base, &config);
                }
            }
        }
        answers
    }
}

/// The state of every link, as lockstep knows it.
impl fmt::Display for Bench {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut links = self.boards.iter().flat_map(|board| &board.links);
        links.try_for_each(|link| writeln!(f, "{}\n{}", link.name.trim_end(), link.checker))
    }
}
