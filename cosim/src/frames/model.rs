//! The frame adapter's two halves.

use super::widths::Beat;
use crate::agents::{Bus, Data};
use crate::bridge::model::{Field, Message, packet_beats};

/// `keep`, `end` and `start`, for beats of `bus`.
fn fields(bus: Bus) -> [Field; 3] {
    let end = 127 - bus.bytes() as u32;
    [
        Field::new("keep", 127, end + 1),
        Field::new("end", end, end),
        Field::new("start", end - 1, end - 1),
    ]
}

/// The packets that carry whole frames.
pub(super) fn pack(beats: &[Beat], bus: Bus) -> Vec<Message> {
    let runs = beats.split_inclusive(|beat| beat.last || beat.keep != bus.all_lanes());
    let ([keep, end, start], mut starts_frame) = (fields(bus), true);
    let packet = |beats: &[Beat]| {
        let tail = beats[beats.len() - 1];
        let starts = std::mem::replace(&mut starts_frame, tail.last);
        let data: Vec<_> = beats.iter().map(|beat| beat.data.only(beat.keep)).collect();
        Message::new(
            0,
            keep.with(tail.keep) | end.with(tail.last) | start.with(starts),
            &data,
        )
    };
    runs.flat_map(|run| run.chunks(packet_beats(bus)))
        .map(packet)
        .collect()
}

#[derive(Default)]
pub(super) struct Unpacker {
    is_in_frame: bool,
    pub beats: Vec<Beat>,
}

impl Unpacker {
    pub fn receive(&mut self, packet: &Message, is_first_since_restart: bool, bus: Bus) {
        let [keep, end, start] = fields(bus).map(|field| field.of(packet));
        if self.is_in_frame && (start == 1 || is_first_since_restart) {
            self.beats.push(Beat {
                data: Data::ZERO,
                keep: 0,
                last: true,
                user: true,
            });
            self.is_in_frame = false;
        }
        let Some((&data, full)) = packet.beats.split_last() else {
            return;
        };
        if self.is_in_frame || start == 1 {
            self.beats.extend(full.iter().map(|&data| Beat {
                data,
                keep: bus.all_lanes(),
                ..Beat::default()
            }));
            self.beats.push(Beat {
                data,
                keep,
                last: end == 1,
                user: false,
            });
            self.is_in_frame = end == 0;
        }
    }
}
