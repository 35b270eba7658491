//! An AXI4 manager that performs the accesses it is given.

use std::collections::VecDeque;

use anyhow::{Context, Result};

use super::access::{Access, Completion};
use super::burst::{Burst, OKAY, WriteBeat};
use super::port::{AxiPort, Cycle};
use crate::agents::Paces;
use crate::runner::Rng;
use crate::sim::Model;

/// The accesses of one direction that have not been answered, oldest first.
#[derive(Default)]
struct Open {
    /// Until one is complete, its `clocks` is the time of its address handshake.
    accesses: VecDeque<Completion>,
    /// How many have had their address taken.
    started: usize,
}

impl Open {
    fn next_burst(&self) -> Option<Burst> {
        self.accesses
            .get(self.started)
            .map(|open| open.access.burst)
    }

    fn start(&mut self, now: u64) {
        self.accesses[self.started].clocks = now;
        self.started += 1;
    }

    fn oldest(&self, id: u16) -> Result<usize> {
        let place = self
            .accesses
            .iter()
            .position(|open| open.access.burst.id == id);
        place.with_context(|| format!("no access has the ID {id}, which may be too wide"))
    }

    fn finish(&mut self, place: usize, now: u64) -> Option<Completion> {
        self.started -= 1;
        self.accesses.remove(place).map(|open| Completion {
            clocks: now - open.clocks,
            ..open
        })
    }
}

/// Its five channels run independently, so W often comes before AW.
pub(crate) struct Manager {
    pub paces: Paces,
    /// Raises BREADY and RREADY only once it has seen the valid, as AXI allows.
    pub waits_for_valid: bool,
    port: AxiPort,
    rng: Rng,
    now: u64,
    reads: Open,
    writes: Open,
    beats: VecDeque<WriteBeat>,
    completed: VecDeque<Completion>,
}

impl Manager {
    pub fn new(model: &Model, prefix: &str, rng: Rng) -> Result<Self> {
        Ok(Self {
            paces: Paces::default(),
            waits_for_valid: false,
            port: AxiPort::new(model, prefix)?,
            rng,
            now: 0,
            reads: Open::default(),
            writes: Open::default(),
            beats: VecDeque::new(),
            completed: VecDeque::new(),
        })
    }

    pub fn issue(&mut self, access: Access) {
        self.beats.extend(&access.beats);
        let open = if access.is_write() {
            &mut self.writes
        } else {
            &mut self.reads
        };
        open.accesses.push_back(Completion {
            access,
            status: OKAY,
            result: 0,
            read: Vec::new(),
            clocks: 0,
        });
    }

    /// The oldest completion not yet taken.
    pub fn completed(&mut self) -> Option<Completion> {
        self.completed.pop_front()
    }

    /// The accesses that have been issued and not yet been taken as completions.
    pub fn open(&self) -> impl Iterator<Item = &Access> {
        let all = self
            .reads
            .accesses
            .iter()
            .chain(&self.writes.accesses)
            .chain(&self.completed);
        all.map(|open| &open.access)
    }

    /// How many reads, and how many writes, wait for their address to be taken.
    pub fn backlog(&self) -> [usize; 2] {
        [&self.reads, &self.writes].map(|open| open.accesses.len() - open.started)
    }

    pub fn is_idle(&self) -> bool {
        self.reads.accesses.is_empty() && self.writes.accesses.is_empty()
    }

    /// Abandons every access, as at a reset.
    pub fn reset(&mut self) {
        self.port.reset();
        (self.reads, self.writes) = Default::default();
        self.beats.clear();
    }

    pub fn drive(&mut self, model: &mut Model) {
        let Self {
            paces,
            port,
            rng,
            reads,
            writes,
            beats,
            ..
        } = self;
        port.aw.offer(model, rng, |rng| {
            writes.next_burst().filter(|_| paces.aw.goes(rng))
        });
        port.ar.offer(model, rng, |rng| {
            reads.next_burst().filter(|_| paces.ar.goes(rng))
        });
        port.w.offer(model, rng, |rng| {
            beats.front().copied().filter(|_| paces.w.goes(rng))
        });
        let is_eager = !self.waits_for_valid;
        port.b.set_ready(
            model,
            (is_eager || port.b.is_waiting()) && paces.b.goes(rng),
        );
        port.r.set_ready(
            model,
            (is_eager || port.r.is_waiting()) && paces.r.goes(rng),
        );
    }

    pub fn observe(&mut self, model: &Model) -> Result<Cycle> {
        let cycle = self.port.watch(model)?;
        self.now += 1;
        if cycle.aw.taken().is_some() {
            self.writes.start(self.now);
        }
        if cycle.ar.taken().is_some() {
            self.reads.start(self.now);
        }
        if cycle.w.taken().is_some() {
            self.beats.pop_front();
        }
        if let Some(response) = cycle.b.taken() {
            let place = self.writes.oldest(response.id)?;
            let write = &mut self.writes.accesses[place];
            (write.status, write.result) = (response.status, response.user);
            self.completed.extend(self.writes.finish(place, self.now));
        }
        if let Some(beat) = cycle.r.taken() {
            let place = self.reads.oldest(beat.id)?;
            let read = &mut self.reads.accesses[place];
            read.status |= beat.status;
            read.read.push(beat);
            if beat.last {
                self.completed.extend(self.reads.finish(place, self.now));
            }
        }
        Ok(cycle)
    }
}
