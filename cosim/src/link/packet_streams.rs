//! Packets on the stream agents, in the format of a link's `s_axis_vcN` and `m_axis_vcN`.

use anyhow::{Result, ensure};

use super::Packet;
use super::model::MAX_VCS;
use crate::agents::{Beat, Sink, Source};

impl Source {
    /// Queues a packet for a link's port. The port decides the virtual channel, not the packet.
    pub fn send_packet(&mut self, packet: &Packet) {
        self.send_flits((0..packet.flits()).map(|index| packet.beat(index)));
    }

    pub(super) fn send_flits(&mut self, flits: impl ExactSizeIterator<Item = u128>) {
        let later = (0..flits.len()).rev();
        self.beats
            .extend(flits.zip(later).map(|(data, later)| Beat {
                data,
                keep: u16::MAX,
                last: later == 0,
                user: false,
            }));
    }
}

impl Sink {
    /// Takes the oldest whole packet that has come out of a link's port for virtual channel `vc`.
    pub fn receive_packet(&mut self, vc: usize) -> Result<Option<Packet>> {
        ensure!(vc < MAX_VCS, "a link has no VC {vc}");
        let Some(beats) = self.take_frame() else {
            return Ok(None);
        };
        let mut packet = Packet::new(vc, 0, &[]);
        for (index, beat) in beats.enumerate() {
            match index {
                0 => packet.begin(beat.data),
                _ => ensure!(
                    packet.push(beat.data),
                    "m_axis of VC {vc} gives over 18 beats"
                ),
            }
        }
        Ok(Some(packet))
    }
}
