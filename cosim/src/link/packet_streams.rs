//! Packets on the stream agents, in the format of a link's `s_axis_vcN` and `m_axis_vcN`.

use anyhow::{Result, ensure};

use super::Packet;
use super::model::MAX_VCS;
use super::model::row::Packing;
use crate::agents::{Sink, Source};

/// The link's format follows from the width of its ports.
fn packing_of(bytes_in_beat: usize) -> Packing {
    Packing::of_rows(bytes_in_beat.div_ceil(size_of::<u128>()))
}

impl Source {
    /// Queues a packet for a link's port, narrow or wide. The port decides the virtual channel, not the packet.
    pub fn send_packet(&mut self, packet: &Packet) {
        let packing = self.packing();
        for index in 0..packing.beats_of(packet) {
            self.beats.push_back(packing.beat(packet, index));
        }
    }

    pub(super) fn packing(&self) -> Packing {
        packing_of(self.bytes_in_beat())
    }
}

impl Sink {
    /// Takes the oldest whole packet that has come out of a link's port for virtual channel `vc`.
    pub fn receive_packet(&mut self, vc: usize) -> Result<Option<Packet>> {
        ensure!(vc < MAX_VCS, "a link has no VC {vc}");
        let packing = packing_of(self.bytes_in_beat());
        let Some(beats) = self.frame_beats() else {
            return Ok(None);
        };
        let mut packet = Packet::new(vc, 0, &[]);
        let mut frame = self.beats.range(..beats).enumerate();
        let fits = frame.all(|(index, beat)| packing.add_beat(&mut packet, beat, index == 0));
        self.beats.drain(..beats);
        ensure!(fits, "m_axis of VC {vc} gives over 17 payload flits");
        Ok(Some(packet))
    }
}
