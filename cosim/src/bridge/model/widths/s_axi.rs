//! What the bridge gets from its `s_axi`, and what its answers become there.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

use super::Buses;
use super::course::{Course, Step};
use crate::agents::{
    Burst, Bus, Cycle, Data, Handshake, OKAY, ReadBeat, SLVERR, WriteBeat, WriteResponse,
};
use crate::bridge::model::Expected;

/// The model of what lies behind the conversion.
pub(crate) trait Requester {
    /// Checks some transfers of the bridge's beats. They take no time.
    fn follow_s_axi(&mut self, transfers: &Cycle) -> Result<()>;

    /// The data and status of the next R beat with this ID, if they have come.
    fn due_read(&self, id: u16) -> Option<(Data, u8)>;

    fn due_write(&self, id: u16) -> Result<Expected<WriteResponse>>;
}

struct Read {
    id: u16,
    course: Course,
    /// What narrow beats have shown of the bridge's beat: data, its lanes, and a status.
    data: Data,
    lanes: u64,
    status: u8,
}

/// A write that lacks beats.
struct Filling {
    /// None for a flush or an atomic, whose data keeps its lanes.
    course: Option<Course>,
    /// The beats that such a one has had.
    operands: usize,
    beat: WriteBeat,
}

pub(crate) struct SubordinatePort {
    buses: Buses,
    reads: VecDeque<Read>,
    filling: VecDeque<Filling>,
    /// Beats that came before their address.
    early: VecDeque<WriteBeat>,
    /// The ID of each write, and the number of its pieces.
    writes: VecDeque<(u16, usize)>,
}

impl SubordinatePort {
    pub fn new(buses: Buses) -> Self {
        Self {
            buses,
            reads: VecDeque::new(),
            filling: VecDeque::new(),
            early: VecDeque::new(),
            writes: VecDeque::new(),
        }
    }

    /// Checks one clock of the port.
    pub fn clock(&mut self, port: &Cycle, model: &mut impl Requester) -> Result<()> {
        if let Some(burst) = port.ar.taken() {
            self.start_read(burst, model)?;
        }
        if let Some(burst) = port.aw.taken() {
            self.start_write(burst, model)?;
        }
        // The bridge may use the first part of a wide beat before it takes the beat.
        self.early.extend(port.w.first_offer());
        while let Some(write) = self.filling.front_mut()
            && let Some(beat) = self.early.pop_front()
        {
            for w in write.fill(self.buses, beat).into_iter().map(Handshake::of) {
                model.follow_s_axi(&Cycle {
                    w,
                    ..Cycle::default()
                })?;
            }
            self.filling.drain(..usize::from(beat.last));
        }
        if let Some(beat) = port.r.taken() {
            let checked = self.answer_read(beat, model);
            checked.with_context(|| format!("width conversion: s_axi gives {beat:x?}"))?;
        }
        if let Some(response) = port.b.taken() {
            let checked = self.answer_write(response, model);
            checked.with_context(|| format!("width conversion: s_axi gives {response:x?}"))?;
        }
        Ok(())
    }

    fn start_read(&mut self, burst: Burst, model: &mut impl Requester) -> Result<()> {
        let pieces = self.buses.inward(burst);
        self.reads.push_back(Read {
            id: burst.id,
            course: Course::new(&[burst], &pieces, self.buses.bridge),
            data: Data::ZERO,
            lanes: 0,
            status: OKAY,
        });
        let mut pieces = pieces.into_iter().map(Handshake::of);
        pieces.try_for_each(|ar| {
            model.follow_s_axi(&Cycle {
                ar,
                ..Cycle::default()
            })
        })
    }

    fn start_write(&mut self, burst: Burst, model: &mut impl Requester) -> Result<()> {
        let pieces = match burst.is_operation() {
            true => vec![Burst {
                size: burst.size.min(self.buses.bridge.size),
                beats: burst
                    .beats
                    .div_ceil(beats_per_operand_flit(self.buses.port)),
                ..burst
            }],
            false => self.buses.inward(burst),
        };
        self.writes.push_back((burst.id, pieces.len()));
        self.filling.push_back(Filling {
            operands: 0,
            course: (!burst.is_operation())
                .then(|| Course::new(&[burst], &pieces, self.buses.bridge)),
            beat: WriteBeat::default(),
        });
        let mut pieces = pieces.into_iter().map(Handshake::of);
        pieces.try_for_each(|aw| {
            model.follow_s_axi(&Cycle {
                aw,
                ..Cycle::default()
            })
        })
    }

    fn answer_read(&mut self, actual: ReadBeat, model: &mut impl Requester) -> Result<()> {
        let place = self.reads.iter().position(|read| read.id == actual.id);
        let place = place.context("it answers no read")?;
        let (Buses { port, bridge }, read) = (self.buses, &mut self.reads[place]);
        let steps = read.course.next_beat();
        let (mut data, mut status) = (Data::default(), OKAY);
        for (index, step) in steps.iter().enumerate() {
            read.see(self.buses, step, &actual)?;
            if !step.ends_bridge_beat {
                return Ok(());
            }
            // Only the last part of a wide beat knows which bits of the status are still unexplained.
            let lacking = (actual.status & !status) * u8::from(step.ends_port_beat);
            let beat = read.resolve(step, model.due_read(actual.id), lacking);
            model.follow_s_axi(&Cycle {
                r: Handshake::of(beat),
                ..Cycle::default()
            })?;
            let lanes = match index {
                0 => port.all_lanes(),
                _ => port.shared(bridge, step.address),
            };
            data = data.merged(bridge.data_on(port, beat.data, step.address), lanes);
            status |= beat.status;
        }
        let expected = ReadBeat {
            data,
            status,
            ..actual
        };
        ensure!(expected == actual, "expected {expected:x?}");
        if read.course.is_over() {
            self.reads.remove(place);
        }
        Ok(())
    }

    fn answer_write(&mut self, actual: WriteResponse, model: &mut impl Requester) -> Result<()> {
        let place = self.writes.iter().position(|&(id, _)| id == actual.id);
        let write = place.and_then(|place| self.writes.remove(place));
        let (_, pieces) = write.context("it answers no write")?;
        let mut status = OKAY;
        for _ in 0..pieces {
            // Any piece that may have failed can be behind an error, so each is taken to have.
            let Expected { answer, may_fail } = model.due_write(actual.id)?;
            let is_free = pieces == 1 || may_fail && actual.status >= SLVERR;
            let response = answer.filter(|_| !is_free).unwrap_or(actual);
            // The bridge gave it at some earlier time.
            let b = Handshake {
                has_waited: true,
                ..Handshake::of(response)
            };
            model.follow_s_axi(&Cycle {
                b,
                ..Cycle::default()
            })?;
            status |= response.status;
        }
        ensure!(
            status == actual.status && (pieces == 1 || actual.user == 0),
            "its {pieces} pieces have the status {status}, and no result"
        );
        Ok(())
    }
}

/// A narrow port has the value to compare with in a beat of its own.
fn beats_per_operand_flit(bus: Bus) -> usize {
    if bus < Bus::LINE { 2 } else { 1 }
}

impl Filling {
    /// The bridge's beats that this one completes.
    fn fill(&mut self, Buses { port, bridge }: Buses, beat: WriteBeat) -> Vec<WriteBeat> {
        let Some(course) = &mut self.course else {
            return self.fill_operation(port, beat).into_iter().collect();
        };
        let mut beats = Vec::new();
        for step in course.next_beat() {
            let strobes = port.strobes_on(bridge, beat.strobes, step.address) & step.lanes;
            step.gather(
                &mut self.beat.data,
                port.data_on(bridge, beat.data, step.address),
                strobes,
            );
            self.beat.strobes |= strobes;
            self.beat.last = step.ends_bridge_burst;
            if step.ends_bridge_beat {
                beats.push(std::mem::take(&mut self.beat));
            }
        }
        beats
    }

    fn fill_operation(&mut self, bus: Bus, beat: WriteBeat) -> Option<WriteBeat> {
        const UPPER_HALF: u64 = 8;
        let is_second = self.operands % beats_per_operand_flit(bus) == 1;
        let lanes = if is_second {
            Bus::LINE.shared(bus, UPPER_HALF)
        } else {
            Bus::LINE.all_lanes()
        };
        self.operands += 1;
        self.beat.data = self.beat.data.merged(bus.line(beat.data, 0).into(), lanes);
        self.beat.last = beat.last;
        (beat.last || self.operands.is_multiple_of(beats_per_operand_flit(bus)))
            .then_some(self.beat)
    }
}

impl Read {
    fn see(&mut self, Buses { port, bridge }: Buses, step: &Step, beat: &ReadBeat) -> Result<()> {
        let part = port.data_on(bridge, beat.data, step.address);
        let slice = bridge.shared(port, step.address);
        if step.begins_bridge_beat {
            (self.lanes, self.status) = (0, beat.status);
        }
        ensure!(
            beat.status == self.status && self.data.merged(part, slice & self.lanes) == self.data,
            "it differs from an earlier part of the same beat of the bridge"
        );
        step.gather(&mut self.data, part, slice);
        self.lanes |= slice;
        Ok(())
    }

    /// The bridge's beat: the one that is `due` if it fits what was seen, and else an aborted one.
    fn resolve(&self, step: &Step, due: Option<(Data, u8)>, lacking: u8) -> ReadBeat {
        let fits = |&(data, status): &(Data, u8)| {
            data.only(self.lanes) == self.data.only(self.lanes)
                && status & !self.status == 0
                && lacking & !status == 0
        };
        let aborted = Some((Data::ZERO, SLVERR)).filter(fits);
        let (data, status) = due
            .filter(fits)
            .or(aborted)
            .unwrap_or((self.data, self.status));
        ReadBeat {
            id: self.id,
            data,
            status,
            last: step.ends_bridge_burst,
        }
    }
}
