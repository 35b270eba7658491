//! An AXI4 manager that performs the accesses it is given.

use std::collections::VecDeque;

use anyhow::{Context, Result, bail};

use super::access::{Access, Completion};
use super::burst::{Burst, OKAY, WriteBeat};
use super::port::{AxiPort, Cycle};
use crate::agents::{Agent, Paces};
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

/// An AXI4 manager. Its five channels run independently, so W often comes before AW.
pub struct Manager {
    /// When each channel stalls.
    pub paces: Paces,
    /// Raises BREADY and RREADY only once it has seen the valid, as AXI allows.
    pub waits_for_valid: bool,
    /// What the port did in the last clock.
    pub(crate) cycle: Cycle,
    port: AxiPort,
    rng: Rng,
    now: u64,
    reads: Open,
    writes: Open,
    beats: VecDeque<WriteBeat>,
    completed: VecDeque<Completion>,
}

impl Manager {
    pub(crate) fn new(model: &Model, prefix: &str, rng: Rng) -> Result<Self> {
        Ok(Self {
            paces: Paces::default(),
            waits_for_valid: false,
            cycle: Cycle::default(),
            port: AxiPort::new(model, prefix)?,
            rng,
            now: 0,
            reads: Open::default(),
            writes: Open::default(),
            beats: VecDeque::new(),
            completed: VecDeque::new(),
        })
    }

    pub(crate) fn issue(&mut self, access: Access) {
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

    /// Queues an access. It is an error if it is empty, or if one burst cannot hold it.
    pub fn start(&mut self, access: Access) -> Result<()> {
        let Burst { address, beats, .. } = access.burst;
        let fault = match beats {
            0 => Some("is empty"),
            _ => access.burst.fault(),
        };
        if let Some(fault) = fault {
            bail!("the access at {address:#x} {fault}");
        }
        self.issue(access);
        Ok(())
    }

    /// The oldest completion not yet taken.
    pub fn completed(&mut self) -> Option<Completion> {
        self.completed.pop_front()
    }

    pub(crate) fn newest_completion(&mut self) -> Option<Completion> {
        self.completed.pop_back()
    }

    /// The accesses that have been issued and not yet been taken as completions.
    pub(crate) fn open(&self) -> impl Iterator<Item = &Access> {
        let all = self
            .reads
            .accesses
            .iter()
            .chain(&self.writes.accesses)
            .chain(&self.completed);
        all.map(|open| &open.access)
    }

    /// How many reads, and how many writes, wait for their address to be taken.
    pub(crate) fn backlog(&self) -> [usize; 2] {
        [&self.reads, &self.writes].map(|open| open.accesses.len() - open.started)
    }

    /// Whether every access has been answered.
    pub fn is_idle(&self) -> bool {
        self.reads.accesses.is_empty() && self.writes.accesses.is_empty()
    }
}

impl Agent for Manager {
    fn reset(&mut self, model: &mut Model) {
        self.port.aw.withdraw(model);
        self.port.w.withdraw(model);
        self.port.ar.withdraw(model);
        self.port.reset();
        (self.reads, self.writes) = Default::default();
        self.beats.clear();
    }

    fn drive(&mut self, model: &mut Model) {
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

    fn observe(&mut self, model: &Model) -> Result<()> {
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
        self.cycle = cycle;
        Ok(())
    }
}
