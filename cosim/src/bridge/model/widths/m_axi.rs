//! What the bridge did, if its `m_axi` shows this.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

use super::Buses;
use super::course::Course;
use crate::agents::{
    Burst, Cycle, Data, Handshake, OKAY, PAGE_BYTES, ReadBeat, WriteBeat, WriteResponse,
};

/// A burst on the port that is the first piece of one of the bridge's.
#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    pub burst: Burst,
    pub is_read: bool,
    buses: Buses,
}

impl Sighting {
    pub fn begins(&self, bridges: &Burst) -> bool {
        bridges.address == self.burst.address && self.buses.outward(*bridges)[0] == self.burst
    }

    /// A burst of the bridge over the same addresses, for where no model predicts any.
    pub fn guess(&self) -> Burst {
        match self.burst.size > self.buses.bridge.size {
            true => self.burst.resized(self.buses.bridge.size, PAGE_BYTES)[0],
            false => self.burst,
        }
    }
}

/// One of the bridge's bursts.
struct Open {
    burst: Burst,
    course: Course,
    /// Its pieces that have had no B.
    unanswered: usize,
    /// Of the beat that is being gathered, or of all B so far.
    status: u8,
    data: Data,
    strobes: u64,
}

#[derive(Default)]
struct Direction {
    open: VecDeque<Open>,
    /// The newest burst's pieces that are yet to come.
    pieces: VecDeque<Burst>,
}

impl Direction {
    /// Checks a burst on the port. Returns the bridge's, if it begins one.
    fn start(
        &mut self,
        seen: Sighting,
        find: impl Fn(Sighting) -> Option<Burst>,
    ) -> Result<Option<Burst>> {
        let actual = seen.burst;
        if let Some(expected) = self.pieces.pop_front() {
            ensure!(
                expected == actual,
                "width conversion: a wrong piece on m_axi\n  expected {expected:x?}\n  actual   {actual:x?}"
            );
            return Ok(None);
        }
        let burst = find(seen).with_context(|| {
            format!(
                "width conversion: m_axi starts {actual:x?}, which no burst that is due becomes"
            )
        })?;
        let pieces = match seen.begins(&burst) {
            true => seen.buses.outward(burst),
            false => vec![actual],
        };
        self.open.push_back(Open {
            burst,
            course: Course::new(&pieces, &[burst], seen.buses.bridge),
            unanswered: pieces.len(),
            status: OKAY,
            data: Data::ZERO,
            strobes: 0,
        });
        self.pieces.extend(&pieces[1..]);
        Ok(Some(burst))
    }

    fn oldest(&self, id: u16) -> Result<usize> {
        let place = self.open.iter().position(|open| open.burst.id == id);
        place.with_context(|| format!("width conversion: nothing is open on the ID {id}"))
    }
}

pub(crate) struct ManagerPort {
    buses: Buses,
    reads: Direction,
    writes: Direction,
    /// Beats that came before their address.
    early: VecDeque<WriteBeat>,
}

impl ManagerPort {
    pub fn new(buses: Buses) -> Self {
        Self {
            buses,
            reads: Direction::default(),
            writes: Direction::default(),
            early: VecDeque::new(),
        }
    }

    /// The bridge's transfers behind one clock of the port. `find` names the burst that one begins.
    ///
    /// An offer counts as a transfer, since the bridge may use a wide beat before it lets it go.
    pub fn clock(
        &mut self,
        port: &Cycle,
        find: impl Fn(Sighting) -> Option<Burst>,
    ) -> Result<Vec<Cycle>> {
        let (buses, idle, mut transfers) = (self.buses, Cycle::default(), Vec::new());
        let sighting = |burst, is_read| Sighting {
            burst,
            is_read,
            buses,
        };
        if let Some(burst) = port.ar.first_offer()
            && let Some(burst) = self.reads.start(sighting(burst, true), &find)?
        {
            transfers.push(Cycle {
                ar: Handshake::of(burst),
                ..idle
            });
        }
        if let Some(burst) = port.aw.first_offer()
            && let Some(burst) = self.writes.start(sighting(burst, false), &find)?
        {
            transfers.push(Cycle {
                aw: Handshake::of(burst),
                ..idle
            });
        }
        self.early.extend(port.w.first_offer());
        while !self.early.is_empty()
            && let Some(write) = self.writes.open.iter_mut().find(|it| !it.course.is_over())
            && let Some(beat) = self.early.pop_front()
        {
            let beats = write.written(buses, beat)?.into_iter();
            transfers.extend(beats.map(|it| Cycle {
                w: Handshake::of(it),
                ..idle
            }));
        }
        if let Some(beat) = port.r.first_offer() {
            let place = self.reads.oldest(beat.id)?;
            let beats = self.reads.open[place].read(buses, beat).into_iter();
            transfers.extend(beats.map(|it| Cycle {
                r: Handshake::of(it),
                ..idle
            }));
            if self.reads.open[place].course.is_over() {
                self.reads.open.remove(place);
            }
        }
        if let Some(response) = port.b.first_offer() {
            let place = self.writes.oldest(response.id)?;
            let write = &mut self.writes.open[place];
            write.status |= response.status;
            write.unanswered -= 1;
            if write.unanswered == 0 {
                let b = Handshake::of(WriteResponse {
                    status: write.status,
                    ..response
                });
                transfers.push(Cycle { b, ..idle });
                self.writes.open.remove(place);
            }
        }
        Ok(transfers)
    }
}

impl Open {
    fn read(&mut self, Buses { port, bridge }: Buses, beat: ReadBeat) -> Vec<ReadBeat> {
        let mut beats = Vec::new();
        for step in self.course.next_beat() {
            let part = port.data_on(bridge, beat.data, step.address);
            step.gather(&mut self.data, part, bridge.shared(port, step.address));
            self.status |= beat.status;
            if step.ends_bridge_beat {
                beats.push(ReadBeat {
                    id: beat.id,
                    data: self.data,
                    status: std::mem::take(&mut self.status),
                    last: step.ends_bridge_burst,
                });
            }
        }
        beats
    }

    fn written(
        &mut self,
        Buses { port, bridge }: Buses,
        beat: WriteBeat,
    ) -> Result<Vec<WriteBeat>> {
        let (mut beats, mut stray) = (Vec::new(), beat.strobes);
        for step in self.course.next_beat() {
            step.gather(
                &mut self.data,
                port.data_on(bridge, beat.data, step.address),
                step.lanes,
            );
            self.strobes |= port.strobes_on(bridge, beat.strobes, step.address) & step.lanes;
            stray &= !bridge.strobes_on(port, step.lanes, step.address);
            if step.ends_bridge_beat {
                // The port may not show the other lanes. They matter only in an atomic, which repeats its value.
                let bytes = self.burst.beat_bytes();
                let lowest = u64::from(step.lanes.ilog2()) & !(bytes - 1);
                beats.push(WriteBeat {
                    data: self.data.repeated(lowest, bytes, bridge.bytes()),
                    strobes: std::mem::take(&mut self.strobes),
                    last: step.ends_bridge_burst,
                });
            }
        }
        ensure!(
            stray == 0,
            "width conversion: m_axi has the strobes {stray:#x} outside {:x?}",
            self.burst
        );
        Ok(beats)
    }
}
