//! An AXI4 subordinate in front of a [`Memory`], as awkward as AXI allows if asked to be.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::burst::{Burst, OKAY, ReadBeat, SLVERR, WriteBeat, WriteResponse};
use super::port::{AxiPort, Cycle};
use crate::agents::{Agent, Memory, Paces, Storage};
use crate::runner::Rng;
use crate::sim::Model;

/// How a memory answers. The default takes everything at once, and answers in the next clock.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Behaviour {
    /// When each channel stalls.
    pub paces: Paces,
    /// Clocks that it waits before an answer, beyond the one that AXI needs.
    pub latency: RangeInclusive<u64>,
    /// How many bursts, reads and writes together, it holds at once.
    pub depth: usize,
    /// Answers different IDs in any order, and interleaves their read beats.
    pub reorders: bool,
    /// Raises AWREADY only once it has seen both AWVALID and WVALID, and ARREADY after ARVALID.
    pub waits_for_valid: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            paces: Paces::default(),
            latency: 0..=0,
            depth: 64,
            reorders: false,
            waits_for_valid: false,
        }
    }
}

impl Behaviour {
    /// Stalls every channel at random, and answers late and out of order.
    pub fn hostile() -> Self {
        Self {
            paces: Paces::RANDOM,
            latency: 0..=24,
            reorders: true,
            ..Self::default()
        }
    }
}

struct Pending<T> {
    burst: Burst,
    due: u64,
    beats: T,
}

/// A read sees memory as it is at its address, and a write lands only as its response is chosen.
/// So whoever does not wait for a write's response reads stale data.
pub(crate) struct Subordinate {
    pub behaviour: Behaviour,
    /// What the port did in the last clock.
    pub cycle: Cycle,
    pub beats_read: u64,
    pub bytes_written: u64,
    port: AxiPort,
    rng: Rng,
    now: u64,
    reads: VecDeque<Pending<VecDeque<ReadBeat>>>,
    addresses: VecDeque<Burst>,
    beats: VecDeque<WriteBeat>,
    writes: VecDeque<Pending<Vec<WriteBeat>>>,
    response: Option<WriteResponse>,
}

impl Subordinate {
    pub fn new(model: &Model, prefix: &str, rng: Rng) -> Result<Self> {
        Ok(Self {
            behaviour: Behaviour::default(),
            cycle: Cycle::default(),
            beats_read: 0,
            bytes_written: 0,
            port: AxiPort::new(model, prefix)?,
            rng,
            now: 0,
            reads: VecDeque::new(),
            addresses: VecDeque::new(),
            beats: VecDeque::new(),
            writes: VecDeque::new(),
            response: None,
        })
    }

    /// Abandons every burst, as at a reset.
    pub fn reset(&mut self, model: &mut Model) {
        self.port.b.withdraw(model);
        self.port.r.withdraw(model);
        self.port.reset();
        self.reads.clear();
        self.addresses.clear();
        self.beats.clear();
        self.writes.clear();
        self.response = None;
    }

    fn held(&self) -> usize {
        let answering =
            usize::from(self.response.is_some()) + usize::from(self.port.r.is_waiting());
        self.reads.len() + self.addresses.len() + self.writes.len() + answering
    }

    pub fn drive(&mut self, model: &mut Model) {
        let room = self.behaviour.depth.saturating_sub(self.held());
        let Self {
            behaviour,
            port,
            rng,
            reads,
            now,
            ..
        } = self;
        let (is_eager, reorders) = (!behaviour.waits_for_valid, behaviour.reorders);
        let paces = &mut behaviour.paces;
        // The last place goes to either channel, never to both.
        let (may_write, may_read) = match room {
            1 if rng.random() => (true, false),
            1 => (false, true),
            _ => (room > 0, room > 0),
        };
        let sees_write = port.aw.is_waiting() && (port.w.is_waiting() || !self.beats.is_empty());
        port.aw.set_ready(
            model,
            may_write && (is_eager || sees_write) && paces.aw.goes(rng),
        );
        port.w.set_ready(
            model,
            (is_eager || !self.addresses.is_empty()) && paces.w.goes(rng),
        );
        port.ar.set_ready(
            model,
            may_read && (is_eager || port.ar.is_waiting()) && paces.ar.goes(rng),
        );
        port.b.offer(model, rng, |_| self.response);
        port.r.offer(model, rng, |rng| {
            let place = choose(reads, *now, reorders, rng).filter(|_| paces.r.goes(rng))?;
            let beat = reads[place].beats.pop_front()?;
            if beat.last {
                reads.remove(place);
            }
            Some(beat)
        });
    }

    pub fn observe(&mut self, model: &Model, memory: &mut impl Storage) -> Result<()> {
        let cycle = self.port.watch(model)?;
        self.now += 1;
        if let Some(burst) = cycle.ar.taken() {
            let beat = |index| {
                let address = burst.beat_address(index);
                let (data, status) = (memory.line(address), memory.status(address));
                ReadBeat {
                    id: burst.id,
                    data,
                    status,
                    last: index + 1 == burst.beats,
                }
            };
            let (beats, due) = ((0..burst.beats).map(beat).collect(), self.due());
            self.reads.push_back(Pending { burst, due, beats });
        }
        self.addresses.extend(cycle.aw.taken());
        self.beats.extend(cycle.w.taken());
        if let Some(&burst) = self
            .addresses
            .front()
            .filter(|burst| burst.beats <= self.beats.len())
        {
            self.addresses.pop_front();
            let (beats, due) = (self.beats.drain(..burst.beats).collect(), self.due());
            self.writes.push_back(Pending { burst, due, beats });
        }
        if self.response.is_none() || cycle.b.taken().is_some() {
            self.response = self.next_write().map(|write| perform(&write, memory));
        }
        self.beats_read += u64::from(cycle.r.taken().is_some());
        let strobes = cycle.w.taken().map_or(0, |beat| beat.strobes);
        self.bytes_written += u64::from(strobes.count_ones());
        self.cycle = cycle;
        Ok(())
    }

    fn due(&mut self) -> u64 {
        self.now + self.rng.random_range(self.behaviour.latency.clone())
    }

    fn next_write(&mut self) -> Option<Pending<Vec<WriteBeat>>> {
        let place = choose(
            &self.writes,
            self.now,
            self.behaviour.reorders,
            &mut self.rng,
        )?;
        self.behaviour
            .paces
            .b
            .goes(&mut self.rng)
            .then(|| self.writes.remove(place))?
    }
}

/// An AXI4 subordinate with a memory of its own.
pub struct Ram {
    /// What it holds.
    pub memory: Memory,
    subordinate: Subordinate,
}

impl Ram {
    pub(crate) fn new(model: &Model, prefix: &str, mut rng: Rng) -> Result<Self> {
        Ok(Self {
            memory: Memory::new(rng.random()),
            subordinate: Subordinate::new(model, prefix, rng)?,
        })
    }

    /// Changes how it answers. It is an error if the latency's range is empty.
    pub fn set_behaviour(&mut self, behaviour: Behaviour) -> Result<()> {
        let latency = &behaviour.latency;
        ensure!(
            !latency.is_empty(),
            "the latency {latency:?} is an empty range"
        );
        self.subordinate.behaviour = behaviour;
        Ok(())
    }
}

impl Agent for Ram {
    fn drive(&mut self, model: &mut Model) {
        self.subordinate.drive(model);
    }

    fn observe(&mut self, model: &Model) -> Result<()> {
        self.subordinate.observe(model, &mut self.memory)
    }

    fn reset(&mut self, model: &mut Model) {
        self.subordinate.reset(model);
    }
}

/// A burst that is due, and is the oldest of its ID.
fn choose<T>(
    bursts: &VecDeque<Pending<T>>,
    now: u64,
    reorders: bool,
    rng: &mut Rng,
) -> Option<usize> {
    let any = if reorders && !bursts.is_empty() {
        rng.random_range(0..bursts.len())
    } else {
        0
    };
    let id = bursts.get(any)?.burst.id;
    let oldest = bursts.iter().position(|pending| pending.burst.id == id)?;
    (bursts[oldest].due <= now).then_some(oldest)
}

fn perform(write: &Pending<Vec<WriteBeat>>, memory: &mut impl Storage) -> WriteResponse {
    let mut worst = OKAY;
    for (index, beat) in write.beats.iter().enumerate() {
        let address = write.burst.beat_address(index);
        let status = memory.status(address);
        if status < SLVERR {
            memory.write_line(address, beat.data, beat.strobes);
        }
        worst = worst.max(status);
    }
    WriteResponse {
        id: write.burst.id,
        status: worst,
        user: 0,
    }
}
