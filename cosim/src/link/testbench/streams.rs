//! Drives the two AXI4-Stream ports of one VC.

use anyhow::{Result, ensure};

use super::flow::Flow;
use crate::link::check::{Beat, StreamPins};
use crate::link::model::header::Header;
use crate::link::model::packet::Packet;
use crate::sim::{Model, Port};

struct StreamPorts {
    data: Port,
    last: Port,
    valid: Port,
    ready: Port,
}

impl StreamPorts {
    fn new(model: &Model, prefix: &str) -> Result<Self> {
        let port = |signal: &str| model.port(&format!("{prefix}_t{signal}"));
        Ok(Self {
            data: port("data")?,
            last: port("last")?,
            valid: port("valid")?,
            ready: port("ready")?,
        })
    }

    fn beat(&self, model: &Model) -> Option<Beat> {
        model.bit(self.valid).then(|| Beat {
            data: model.get(self.data),
            last: model.bit(self.last),
        })
    }
}

pub(super) struct StreamDriver {
    vc: usize,
    input: StreamPorts,
    output: StreamPorts,
    /// The packet being sent, or `None` for the random beats of an oversize one.
    sending: Option<Packet>,
    beats: usize,
    beats_sent: usize,
    is_offering: bool,
    receiving: Packet,
    in_mid_packet: bool,
}

impl StreamDriver {
    pub fn new(model: &Model, vc: usize) -> Result<Self> {
        Ok(Self {
            vc,
            input: StreamPorts::new(model, &format!("s_axis_vc{vc}"))?,
            output: StreamPorts::new(model, &format!("m_axis_vc{vc}"))?,
            sending: None,
            beats: 0,
            beats_sent: 0,
            is_offering: false,
            receiving: Packet::new(vc, 0, &[]),
            in_mid_packet: false,
        })
    }

    pub fn is_idle(&self) -> bool {
        self.beats_sent == self.beats && !self.in_mid_packet
    }

    /// Abandons both packets, as a design that shares the link's reset would.
    pub fn reset(&mut self, model: &mut Model) {
        (self.beats_sent, self.is_offering, self.in_mid_packet) = (self.beats, false, false);
        model.set(self.input.valid, false);
    }

    pub fn drive_output(&self, model: &mut Model, incoming: &mut Flow) {
        model.set(self.output.ready, !incoming.sink_stalls(self.vc));
    }

    pub fn drive_input(&mut self, model: &mut Model, outgoing: &mut Flow) {
        if self.is_offering {
            return;
        }
        if self.beats_sent == self.beats {
            let oversize = outgoing.next_oversize(self.vc);
            self.sending = if oversize.is_none() {
                outgoing.next_packet(self.vc)
            } else {
                None
            };
            self.beats = oversize
                .or(self.sending.as_ref().map(Packet::flits))
                .unwrap_or(0);
            self.beats_sent = 0;
        }
        self.is_offering = self.beats > 0 && !outgoing.source_pauses(self.vc, self.beats_sent > 0);
        model.set(self.input.valid, self.is_offering);
        if self.is_offering {
            let data = match (&self.sending, self.beats_sent) {
                // The link must ignore the low bits of a first beat.
                (Some(packet), 0) => {
                    packet.beat(0) ^ outgoing.random_bits() >> (128 - Header::USER_SHIFT)
                }
                (Some(packet), index) => packet.beat(index),
                (None, _) => outgoing.random_bits(),
            };
            model.set(self.input.data, data);
            model.set(self.input.last, self.beats_sent + 1 == self.beats);
        } else if self.beats > 0 {
            // Nor may it heed anything that comes without tvalid.
            let noise = outgoing.random_bits();
            model.set(self.input.data, noise);
            model.set(self.input.last, noise);
        }
    }

    pub fn sample(&self, model: &Model) -> StreamPins {
        StreamPins {
            input: self.input.beat(model),
            input_ready: model.bit(self.input.ready),
            output: self.output.beat(model),
            output_ready: model.bit(self.output.ready),
        }
    }

    pub fn complete_input(&mut self, pins: &StreamPins, outgoing: &mut Flow) {
        if self.is_offering && pins.input_ready {
            if let (Some(packet), 0) = (&self.sending, self.beats_sent) {
                outgoing.accepted(packet);
            }
            self.beats_sent += 1;
            self.is_offering = false;
        }
    }

    pub fn complete_output(&mut self, pins: &StreamPins, incoming: &mut Flow) -> Result<()> {
        let Some(beat) = pins.output.filter(|_| pins.output_ready) else {
            return Ok(());
        };
        if std::mem::replace(&mut self.in_mid_packet, !beat.last) {
            ensure!(
                self.receiving.push(beat.data),
                "m_axis of VC {} gives over 18 beats",
                self.vc
            );
        } else {
            self.receiving.begin(beat.data);
        }
        if beat.last {
            incoming.deliver(&self.receiving)?;
        }
        Ok(())
    }
}
