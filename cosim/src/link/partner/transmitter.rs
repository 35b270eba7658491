//! The partner's transmitting PHY: training frames, then slots and scrambled rows.

use std::collections::VecDeque;

use rand::prelude::*;

use crate::bench::Words;
use crate::link::model::SLOT_PERIOD;
use crate::link::model::geometry::Geometry;
use crate::link::model::patterns::{Pattern, Template};
use crate::link::model::row::Row;
use crate::link::model::scrambler::KeyStream;
use crate::link::model::training::FRAME_WORDS;
use crate::link::model::width::Width;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sending {
    Frames,
    Closing,
    Data,
}

pub(super) struct Transmitter {
    geometry: Geometry,
    /// Those of the next data. Neither may change while it is sent.
    pub width: Width,
    pub is_quiet: bool,
    pub sending: Sending,
    word: usize,
    message: u32,
    row_times: u64,
    buses: Words,
    filler: SmallRng,
    key: KeyStream,
    /// The bits to invert in each of the next marks, of frames or of slots.
    pub mark_errors: VecDeque<Words>,
}

impl Transmitter {
    pub fn new(geometry: Geometry, seed: u64) -> Self {
        Self {
            geometry,
            width: Width::full(geometry),
            is_quiet: false,
            sending: Sending::Frames,
            word: 0,
            message: 0,
            row_times: 0,
            buses: Words::ZERO,
            filler: SmallRng::seed_from_u64(seed),
            key: KeyStream::new(),
            mark_errors: VecDeque::new(),
        }
    }

    pub fn is_at_boundary(&self) -> bool {
        self.word == 0
    }

    /// Decides, at a boundary, what the next 32 words are.
    pub fn begin_frame(&mut self, wants_data: bool, message: u32) {
        self.message = message;
        self.sending = match (wants_data, self.sending) {
            (_, Sending::Closing) => Sending::Data,
            (false, _) => Sending::Frames,
            (true, Sending::Frames) => {
                (self.row_times, self.key) = (0, KeyStream::new());
                Sending::Closing
            }
            (true, Sending::Data) => Sending::Data,
        };
    }

    pub fn next_bus(&mut self, next_row: impl FnOnce() -> Row) -> Words {
        let (geometry, word) = (&self.geometry, self.word);
        self.word = (word + 1) % FRAME_WORDS;
        let mut mark_errors = || self.mark_errors.pop_front().unwrap_or_default();
        let mut filled = |template: Template| template.filled(|| self.filler.random());
        let frame = || Template::of_frame(geometry, self.message, word);
        match self.sending {
            Sending::Frames if word == 0 => filled(frame()) ^ mark_errors(),
            Sending::Closing if word == 0 => filled(Template::of(geometry, Pattern::InvertedMark)),
            Sending::Frames | Sending::Closing => filled(frame()),
            Sending::Data => {
                let data = &self.width.geometry;
                let (place, mut errors) = (word % data.flit_clocks as usize, Words::ZERO);
                if place == 0 {
                    self.buses = match self.row_times % SLOT_PERIOD {
                        0 => {
                            errors = mark_errors();
                            filled(Template::of_slot(data))
                        }
                        _ => data.stripe(&self.key.apply_to_row(next_row())),
                    };
                    self.row_times += 1;
                }
                let bus = data.bus_at(&self.buses, place);
                self.width.spread(geometry, bus, self.is_quiet) ^ errors
            }
        }
    }
}
