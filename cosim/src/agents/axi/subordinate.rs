//! An AXI4 subordinate in front of a [`Memory`], as awkward as AXI allows if asked to be.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::burst::{Burst, LINE_BYTES, Line, OKAY, PAGE_BYTES, SLVERR, WriteResponse};
use super::bus::{Bus, ReadBeat, WriteBeat};
use super::data::Data;
use super::pending::{Order, Pending, push, remove};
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
    /// How many reads, and how many writes, it holds for one ID.
    pub depth_per_id: usize,
    /// An address, and the latency that takes the place of `latency` in its 4 KiB page.
    pub slow_page: Option<(u64, u64)>,
    /// Answers different IDs in any order.
    pub reorders: bool,
    /// If it reorders, it picks each read beat at random. Otherwise it ends one burst first, and
    /// then takes the oldest that is due.
    pub interleaves: bool,
    /// Raises AWREADY only once it has seen both AWVALID and WVALID, and ARREADY after ARVALID.
    pub waits_for_valid: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            paces: Paces::default(),
            latency: 0..=0,
            depth: 64,
            depth_per_id: usize::MAX,
            slow_page: None,
            reorders: false,
            interleaves: true,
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

    /// A DRAM behind an interconnect: 60 to 200 clocks away, with 8 accesses open on each ID.
    pub fn distant() -> Self {
        Self {
            latency: 60..=200,
            depth: usize::MAX,
            depth_per_id: 8,
            reorders: true,
            interleaves: false,
            ..Self::default()
        }
    }
}

/// A read sees memory as it is at its address, and a write lands only as its response is chosen.
/// So whoever does not wait for a write's response reads stale data.
pub(crate) struct Subordinate {
    pub behaviour: Behaviour,
    /// What the port did in the last clock.
    pub cycle: Cycle,
    pub beats_read: u64,
    pub bytes_written: u64,
    /// While this is set, it keeps the bursts that it takes.
    pub log: Option<Vec<Burst>>,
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
            log: None,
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

    /// Whether the write, and the read, that are on offer have room on their IDs.
    fn has_room_by_id(&self, model: &Model) -> [bool; 2] {
        fn has_room<'a>(held: impl Iterator<Item = &'a Burst>, id: u16, depth: usize) -> bool {
            held.filter(|burst| burst.id == id).count() < depth
        }
        let depth = self.behaviour.depth_per_id;
        if depth >= self.behaviour.depth {
            return [true; 2];
        }
        let writes = self.writes.iter().map(|it| &it.burst);
        let writes = writes.chain(&self.addresses);
        let reads = self.reads.iter().map(|it| &it.burst);
        let (aw, ar) = (self.port.aw.peek(model), self.port.ar.peek(model));
        [
            aw.is_some_and(|burst| has_room(writes, burst.id, depth)),
            ar.is_some_and(|burst| has_room(reads, burst.id, depth)),
        ]
    }

    pub fn drive(&mut self, model: &mut Model) {
        let room = self.behaviour.depth.saturating_sub(self.held());
        let [write_fits, read_fits] = self.has_room_by_id(model);
        let Self {
            behaviour,
            port,
            rng,
            reads,
            now,
            ..
        } = self;
        let (is_eager, order) = (!behaviour.waits_for_valid, Order::of(behaviour));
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
            may_write && write_fits && (is_eager || sees_write) && paces.aw.goes(rng),
        );
        port.w.set_ready(
            model,
            (is_eager || !self.addresses.is_empty()) && paces.w.goes(rng),
        );
        port.ar.set_ready(
            model,
            may_read && read_fits && (is_eager || port.ar.is_waiting()) && paces.ar.goes(rng),
        );
        port.b.offer(model, rng, |_| self.response);
        port.r.offer(model, rng, |rng| {
            let place = order
                .choose(reads, *now, rng)
                .filter(|_| paces.r.goes(rng))?;
            let beat = reads[place].beats.pop_front()?;
            reads[place].has_begun = true;
            if beat.last {
                remove(reads, place);
            }
            Some(beat)
        });
    }

    pub fn observe(&mut self, model: &Model, memory: &mut impl Storage) -> Result<()> {
        let cycle = self.port.watch(model)?;
        let bus = self.port.bus;
        self.now += 1;
        if let Some(burst) = cycle.ar.taken() {
            let beats = (0..burst.beats).map(|index| read(burst, index, bus, memory));
            let due = self.due(&burst);
            push(&mut self.reads, burst, due, beats.collect());
        }
        self.addresses.extend(cycle.aw.taken());
        self.beats.extend(cycle.w.taken());
        if let Some(&burst) = self
            .addresses
            .front()
            .filter(|burst| burst.beats <= self.beats.len())
        {
            self.addresses.pop_front();
            let (beats, due) = (self.beats.drain(..burst.beats).collect(), self.due(&burst));
            push(&mut self.writes, burst, due, beats);
        }
        if self.response.is_none() || cycle.b.taken().is_some() {
            self.response = self.next_write().map(|write| perform(&write, bus, memory));
        }
        if let Some(log) = &mut self.log {
            log.extend(cycle.ar.taken().into_iter().chain(cycle.aw.taken()));
        }
        self.beats_read += u64::from(cycle.r.taken().is_some());
        let strobes = cycle.w.taken().map_or(0, |beat| beat.strobes);
        self.bytes_written += u64::from(strobes.count_ones());
        self.cycle = cycle;
        Ok(())
    }

    fn due(&mut self, burst: &Burst) -> u64 {
        let latency = match self.behaviour.slow_page {
            Some((page, clocks)) if page / PAGE_BYTES == burst.address / PAGE_BYTES => clocks,
            _ => self.rng.random_range(self.behaviour.latency.clone()),
        };
        self.now.saturating_add(latency)
    }

    fn next_write(&mut self) -> Option<Pending<Vec<WriteBeat>>> {
        let place = Order::of(&self.behaviour).choose(&self.writes, self.now, &mut self.rng)?;
        self.behaviour
            .paces
            .b
            .goes(&mut self.rng)
            .then(|| remove(&mut self.writes, place))?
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

fn read(burst: Burst, index: usize, bus: Bus, memory: &impl Storage) -> ReadBeat {
    let lowest = burst.beat_address(index) & !(bus.bytes() - 1);
    let mut data = Data::default();
    for offset in (0..bus.bytes()).step_by(LINE_BYTES as usize) {
        bus.set_line(&mut data, lowest + offset, memory.line(lowest + offset));
    }
    let statuses = burst.lines_of(index).map(|it| memory.status(it.address));
    ReadBeat {
        id: burst.id,
        data,
        status: statuses.max().unwrap_or(OKAY),
        last: index + 1 == burst.beats,
    }
}

fn perform(write: &Pending<Vec<WriteBeat>>, bus: Bus, memory: &mut impl Storage) -> WriteResponse {
    let mut worst = OKAY;
    for (index, beat) in write.beats.iter().enumerate() {
        for Line { address, .. } in write.burst.lines_of(index) {
            let status = memory.status(address);
            if status < SLVERR {
                let strobes = bus.line_strobes(beat.strobes, address);
                memory.write_line(address, bus.line(beat.data, address), strobes);
            }
            worst = worst.max(status);
        }
    }
    WriteResponse {
        id: write.burst.id,
        status: worst,
        user: 0,
    }
}
