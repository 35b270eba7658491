//! The frame adapter's two halves.

use crate::agents::{Beat, byte_mask};
use crate::bridge::model::Field;
use crate::link::Packet;

const KEEP: Field = Field::new("keep", 127, 112);
const END: Field = Field::new("end", 111, 111);
const START: Field = Field::new("start", 110, 110);
const MOST_BEATS: usize = 17;

/// The packets that carry whole frames.
pub(crate) fn pack(vc: usize, beats: &[Beat]) -> Vec<Packet> {
    let runs = beats.split_inclusive(|beat| beat.last || beat.keep != u16::MAX);
    let mut starts_frame = true;
    let packet = |beats: &[Beat]| {
        let Beat { keep, last, .. } = beats[beats.len() - 1];
        let start = std::mem::replace(&mut starts_frame, last);
        let data: Vec<_> = beats
            .iter()
            .map(|beat| beat.data & byte_mask(beat.keep))
            .collect();
        Packet::new(
            vc,
            KEEP.with(keep) | END.with(last) | START.with(start),
            &data,
        )
    };
    runs.flat_map(|run| run.chunks(MOST_BEATS))
        .map(packet)
        .collect()
}

#[derive(Default)]
pub(crate) struct Unpacker {
    is_in_frame: bool,
    pub beats: Vec<Beat>,
}

impl Unpacker {
    pub fn receive(&mut self, packet: &Packet, is_first_since_restart: bool) {
        let starts = START.of(packet) == 1;
        if self.is_in_frame && (starts || is_first_since_restart) {
            self.beats.push(Beat {
                data: 0,
                keep: 0,
                last: true,
                user: true,
            });
            self.is_in_frame = false;
        }
        let Some((&data, full)) = packet.payload().split_last() else {
            return;
        };
        if self.is_in_frame || starts {
            let last = END.of(packet) == 1;
            self.beats.extend(full.iter().map(|&data| Beat {
                data,
                keep: u16::MAX,
                ..Beat::default()
            }));
            self.beats.push(Beat {
                data,
                keep: KEEP.of(packet) as u16,
                last,
                user: false,
            });
            self.is_in_frame = !last;
        }
    }
}
