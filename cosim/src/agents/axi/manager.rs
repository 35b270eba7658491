//! An AXI4 manager that performs the accesses it is given.

use std::collections::VecDeque;

use anyhow::{Context, Result, bail};

use super::access::{Access, Completion};
use super::burst::{Burst, OKAY};
use super::bus::{Bus, ReadBeat, WriteBeat};
use super::fitting::{fit, lines_read};
use super::port::{AxiPort, Cycle};
use crate::agents::{Agent, Paces};
use crate::runner::Rng;
use crate::sim::Model;

/// The place of AxADDR among a burst's signals.
const ADDRESS: usize = 1;

/// An access that has not been answered.
struct Underway {
    /// Its `clocks` is the time of its first address handshake.
    outcome: Completion,
    /// Its bursts on the port, how many have had their address taken, and how many their answer.
    bursts: Vec<Burst>,
    sent: usize,
    answered: usize,
    read: Vec<ReadBeat>,
}

/// The accesses of one direction that have not been answered, oldest first.
#[derive(Default)]
struct Open {
    accesses: VecDeque<Underway>,
    /// How many have had all their addresses taken.
    started: usize,
}

impl Open {
    fn next_burst(&self) -> Option<Burst> {
        let next = self.accesses.get(self.started)?;
        Some(next.bursts[next.sent])
    }

    fn start(&mut self, now: u64) {
        let next = &mut self.accesses[self.started];
        if next.sent == 0 {
            next.outcome.clocks = now;
        }
        next.sent += 1;
        self.started += usize::from(next.sent == next.bursts.len());
    }

    fn oldest(&self, id: u16) -> Result<usize> {
        let mut accesses = self.accesses.iter();
        let place = accesses.position(|open| open.outcome.access.burst.id == id);
        place.with_context(|| format!("no access has the ID {id}, which may be too wide"))
    }

    /// Counts the answer to a burst. Returns the access, if that was its last.
    fn finish(&mut self, place: usize, bus: Bus, now: u64) -> Option<Completion> {
        let open = &mut self.accesses[place];
        open.answered += 1;
        if open.answered < open.bursts.len() {
            return None;
        }
        self.started -= 1;
        let open = self.accesses.remove(place)?;
        Some(Completion {
            clocks: now - open.outcome.clocks,
            read: lines_read(open.outcome.access.burst, bus, &open.bursts, &open.read),
            ..open.outcome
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
    issued: u64,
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
            issued: 0,
            reads: Open::default(),
            writes: Open::default(),
            beats: VecDeque::new(),
            completed: VecDeque::new(),
        })
    }

    pub(crate) fn bus(&self) -> Bus {
        self.port.bus
    }

    pub(crate) fn issue(&mut self, access: Access) {
        let (bursts, beats) = fit(&access, self.port.bus);
        self.beats.extend(beats);
        let open = if access.is_write() {
            &mut self.writes
        } else {
            &mut self.reads
        };
        let outcome = Completion {
            access,
            status: OKAY,
            result: 0,
            read: Vec::new(),
            number: self.issued,
            clocks: 0,
        };
        self.issued += 1;
        open.accesses.push_back(Underway {
            outcome,
            bursts,
            sent: 0,
            answered: 0,
            read: Vec::new(),
        });
    }

    /// Queues an access. It is an error if it is empty, crosses 4 KiB, or has an address or an
    /// atomic's operand that is wider than the port.
    pub fn start(&mut self, access: Access) -> Result<()> {
        let Burst { address, beats, .. } = access.burst;
        let address_bits = self.port.aw.width(ADDRESS);
        let fault = match beats {
            0 => Some("is empty"),
            _ if address.unbounded_shr(address_bits) != 0 => Some("is beyond the port's addresses"),
            _ if access.is_operation() => access.burst.fault_on(self.port.bus),
            _ => access.burst.fault_on(self.port.bus.max(Bus::LINE)),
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
        let underway = self.reads.accesses.iter().chain(&self.writes.accesses);
        let all = underway.map(|open| &open.outcome).chain(&self.completed);
        all.map(|open| &open.access)
    }

    /// The number of the oldest write that has not been answered.
    pub(crate) fn oldest_write(&self) -> Option<u64> {
        Some(self.writes.accesses.front()?.outcome.number)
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
            let write = &mut self.writes.accesses[place].outcome;
            write.status |= response.status;
            write.result = response.user;
            self.completed
                .extend(self.writes.finish(place, self.port.bus, self.now));
        }
        if let Some(beat) = cycle.r.taken() {
            let place = self.reads.oldest(beat.id)?;
            let read = &mut self.reads.accesses[place];
            read.outcome.status |= beat.status;
            read.read.push(beat);
            if beat.last {
                self.completed
                    .extend(self.reads.finish(place, self.port.bus, self.now));
            }
        }
        self.cycle = cycle;
        Ok(())
    }
}
