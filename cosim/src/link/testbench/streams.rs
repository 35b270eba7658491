//! Joins the two AXI4-Stream ports of one VC to the flows of packets.

use anyhow::Result;
use rand::prelude::*;

use super::flow::Flow;
use crate::agents::{Agent, Pace, Sink, Source, StreamBeat};
use crate::link::check::StreamPins;
use crate::link::model::beats::{FLIT_BYTES, keeping};
use crate::link::model::header::Header;
use crate::link::model::packet::Packet;
use crate::link::model::row::Packing;
use crate::runner::Rng;
use crate::sim::Model;

pub(super) struct VcStreams {
    vc: usize,
    packing: Packing,
    source: Source,
    sink: Sink,
    /// The packet that the source has, until its first beat is taken. An oversize one is none.
    unbegun: Option<Packet>,
    is_in_mid_packet: bool,
    /// Both ports were ready, with nothing on offer or queued. While that lasts, the agents have nothing to do,
    /// and only those four pins are read.
    is_resting: bool,
}

fn stopped_if(stops: bool) -> Pace {
    if stops { Pace::Stopped } else { Pace::Full }
}

impl VcStreams {
    pub fn new(model: &Model, vc: usize, rng: &mut Rng) -> Result<Self> {
        let source = Source::new(model, &format!("s_axis_vc{vc}"), Rng::from_rng(rng))?;
        Ok(Self {
            vc,
            packing: source.packing(),
            source,
            sink: Sink::new(model, &format!("m_axis_vc{vc}"), Rng::from_rng(rng))?,
            unbegun: None,
            is_in_mid_packet: false,
            is_resting: false,
        })
    }

    pub fn is_idle(&self) -> bool {
        self.source.is_idle() && self.sink.beats.is_empty()
    }

    pub fn reset(&mut self, model: &mut Model) {
        self.source.reset(model);
        self.sink.reset(model);
        (self.unbegun, self.is_in_mid_packet) = (None, false);
    }

    /// `routes` are the indices of its outgoing and its incoming flow.
    #[inline]
    pub fn drive(
        &mut self,
        model: &mut Model,
        flows: &mut [Flow; 2],
        [outgoing, incoming]: [usize; 2],
    ) {
        self.is_resting = self.is_resting
            && !flows[outgoing].has_traffic(self.vc)
            && !flows[incoming].may_stall(self.vc);
        if !self.is_resting {
            self.drive_input(model, &mut flows[outgoing]);
            self.drive_output(model, &mut flows[incoming]);
        }
    }

    fn drive_input(&mut self, model: &mut Model, outgoing: &mut Flow) {
        if self.source.is_idle() && outgoing.has_traffic(self.vc) {
            self.load(outgoing);
        }
        if !self.source.is_idle() {
            self.source.pace = stopped_if(outgoing.source_pauses(self.vc, self.is_in_mid_packet));
        }
        self.source.drive(model);
    }

    #[inline(never)]
    fn load(&mut self, outgoing: &mut Flow) {
        if let Some(flits) = outgoing.next_oversize(self.vc) {
            self.load_oversize(flits, outgoing);
        } else if let Some(packet) = outgoing.next_packet(self.vc) {
            self.source.send_packet(&packet);
            self.unbegun = Some(packet);
        } else {
            return;
        }
        if self.packing.is_wide() {
            self.spoil_what_is_ignored(outgoing);
        } else if self.unbegun.is_some() {
            // The link must ignore the low bits of a first beat.
            self.source.beats[0].data[0] ^= outgoing.random_bits() >> (128 - Header::USER_SHIFT);
        }
    }

    fn load_oversize(&mut self, flits: usize, outgoing: &mut Flow) {
        let mut left = flits - usize::from(self.packing.is_wide());
        while left > 0 {
            let flits = left.min(self.packing.row_flits);
            left -= flits;
            let mut beat = StreamBeat {
                keep: keeping(flits),
                last: left == 0,
                ..StreamBeat::default()
            };
            beat.data[..flits].fill_with(|| outgoing.random_bits());
            self.source.beats.push_back(beat);
        }
    }

    /// Says the same to a wide link, in any of the ways that its streams allow.
    fn spoil_what_is_ignored(&mut self, outgoing: &mut Flow) {
        let (beats, row_flits) = (&mut self.source.beats, self.packing.row_flits);
        if let Some(last) = beats.back_mut().filter(|it| it.keep == keeping(row_flits))
            && outgoing.ends_with_empty_beat()
        {
            last.last = false;
            beats.push_back(StreamBeat {
                last: true,
                ..StreamBeat::default()
            });
        }
        for (index, beat) in beats.iter_mut().enumerate() {
            let flits = beat.keep.count_ones() as usize / FLIT_BYTES;
            beat.data[flits..row_flits].fill_with(|| outgoing.random_bits());
            beat.keep = outgoing.random_bits() as u64;
            if beat.last {
                // Only the lowest bytes count, from the highest flit on.
                (flits..row_flits).for_each(|flit| beat.keep &= !(1 << (FLIT_BYTES * flit)));
                beat.keep |= flits
                    .checked_sub(1)
                    .map_or(0, |flit| 1 << (FLIT_BYTES * flit));
            }
            if index > 0 {
                beat.user = outgoing.random_bits();
            }
        }
    }

    fn drive_output(&mut self, model: &mut Model, incoming: &mut Flow) {
        self.sink.pace = stopped_if(incoming.sink_stalls(self.vc));
        self.sink.drive(model);
    }

    #[inline]
    pub fn observe(&mut self, model: &Model) -> Result<()> {
        if self.is_resting && self.ports_rest(model) {
            return Ok(());
        }
        self.is_resting = self.source.is_idle() && self.ports_rest(model);
        self.source.observe(model)?;
        self.sink.observe(model)
    }

    #[inline]
    fn ports_rest(&self, model: &Model) -> bool {
        self.source.port_rests(model) && self.sink.port_rests(model)
    }

    /// As they were last observed.
    pub fn pins(&self) -> StreamPins<'_> {
        if self.is_resting {
            return StreamPins {
                input_ready: true,
                output_ready: true,
                ..StreamPins::default()
            };
        }
        let (input, output) = (&self.source.handshake, &self.sink.handshake);
        StreamPins {
            input: input.offered.as_ref(),
            input_ready: input.ready,
            output: output.offered.as_ref(),
            output_ready: output.ready,
        }
    }

    /// Tells the flows what has moved.
    #[inline]
    pub fn complete(
        &mut self,
        flows: &mut [Flow; 2],
        [outgoing, incoming]: [usize; 2],
    ) -> Result<()> {
        if self.is_resting {
            return Ok(());
        }
        self.complete_input(&mut flows[outgoing]);
        self.complete_output(&mut flows[incoming])
    }

    fn complete_input(&mut self, outgoing: &mut Flow) {
        if let Some(beat) = self.source.handshake.moved() {
            self.is_in_mid_packet = !beat.last;
            if let Some(packet) = &self.unbegun {
                outgoing.accepted(packet);
                self.unbegun = None;
            }
        }
    }

    fn complete_output(&mut self, incoming: &mut Flow) -> Result<()> {
        if self.sink.handshake.moved().is_some_and(|beat| beat.last)
            && let Some(packet) = self.sink.receive_packet(self.vc)?
        {
            incoming.deliver(&packet)?;
        }
        Ok(())
    }
}
