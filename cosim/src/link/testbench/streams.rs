//! Joins the two AXI4-Stream ports of one VC to the flows of packets.

use anyhow::Result;
use rand::prelude::*;

use super::flow::Flow;
use crate::agents::{self, Agent, Pace, Sink, Source};
use crate::link::check::{Beat, StreamPins};
use crate::link::model::header::Header;
use crate::link::model::packet::Packet;
use crate::runner::Rng;
use crate::sim::Model;

pub(super) struct VcStreams {
    vc: usize,
    source: Source,
    sink: Sink,
    /// The packet that the source has, until its first beat is taken. An oversize one is none.
    unbegun: Option<Packet>,
    is_in_mid_packet: bool,
}

fn stopped_if(stops: bool) -> Pace {
    if stops { Pace::Stopped } else { Pace::Full }
}

impl VcStreams {
    pub fn new(model: &Model, vc: usize, rng: &mut Rng) -> Result<Self> {
        Ok(Self {
            vc,
            source: Source::new(model, &format!("s_axis_vc{vc}"), Rng::from_rng(rng))?,
            sink: Sink::new(model, &format!("m_axis_vc{vc}"), Rng::from_rng(rng))?,
            unbegun: None,
            is_in_mid_packet: false,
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

    pub fn drive_input(&mut self, model: &mut Model, outgoing: &mut Flow) {
        if self.source.is_idle() {
            self.load(outgoing);
        }
        if !self.source.is_idle() {
            self.source.pace = stopped_if(outgoing.source_pauses(self.vc, self.is_in_mid_packet));
        }
        self.source.drive(model);
    }

    fn load(&mut self, outgoing: &mut Flow) {
        if let Some(beats) = outgoing.next_oversize(self.vc) {
            self.source
                .send_flits((0..beats).map(|_| outgoing.random_bits()));
        } else if let Some(packet) = outgoing.next_packet(self.vc) {
            self.source.send_packet(&packet);
            // The link must ignore the low bits of a first beat.
            self.source.beats[0].data ^= outgoing.random_bits() >> (128 - Header::USER_SHIFT);
            self.unbegun = Some(packet);
        }
    }

    pub fn drive_output(&mut self, model: &mut Model, incoming: &mut Flow) {
        self.sink.pace = stopped_if(incoming.sink_stalls(self.vc));
        self.sink.drive(model);
    }

    pub fn observe(&mut self, model: &Model) -> Result<StreamPins> {
        self.source.observe(model)?;
        self.sink.observe(model)?;
        let beat = |agents::Beat { data, last, .. }| Beat { data, last };
        let (input, output) = (&self.source.handshake, &self.sink.handshake);
        Ok(StreamPins {
            input: input.offered.map(beat),
            input_ready: input.ready,
            output: output.offered.map(beat),
            output_ready: output.ready,
        })
    }

    pub fn complete_input(&mut self, outgoing: &mut Flow) {
        if let Some(beat) = self.source.handshake.taken() {
            self.is_in_mid_packet = !beat.last;
            if let Some(packet) = &self.unbegun {
                outgoing.accepted(packet);
                self.unbegun = None;
            }
        }
    }

    pub fn complete_output(&mut self, incoming: &mut Flow) -> Result<()> {
        if self.sink.handshake.taken().is_some_and(|beat| beat.last)
            && let Some(packet) = self.sink.receive_packet(self.vc)?
        {
            incoming.deliver(&packet)?;
        }
        Ok(())
    }
}
