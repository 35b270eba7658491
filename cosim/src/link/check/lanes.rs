//! Checks the words on `lane_tx`, and turns them back into messages and rows.

use anyhow::{Result, ensure};

use crate::bench::Words;
use crate::link::model::SLOT_PERIOD;
use crate::link::model::geometry::Geometry;
use crate::link::model::params::Params;
use crate::link::model::patterns::{Pattern, Template, symbol_bit};
use crate::link::model::row::Row;
use crate::link::model::scrambler::KeyStream;
use crate::link::model::training::{FRAME_WORDS, Message};
use crate::link::model::width::Width;

/// Clocks from the end of a reset within which the first frame must start. A wide link has one more stray word.
const FIRST_FRAME_CLOCKS: usize = 16;
/// With a user clock, a reset acts late and is stretched by at most this much.
const RESET_LAG_CLOCKS: usize = 16;
/// The words in the longest row time.
const ROW_WORDS: usize = 8;

pub(super) enum Sent {
    Message(Message),
    ClosingBegins,
    Slot,
    /// [`LaneCheck::row`] has a new one.
    Row,
    DataEnded,
}

enum Mode {
    AfterReset { clocks: usize, last: Words },
    Frame { message: u32 },
    Closing,
    Data,
    Prbs,
}

pub(super) struct LaneCheck {
    geometry: Geometry,
    /// The message without its changing bits.
    fixed_message: u32,
    changing_bits: u32,
    /// The first words of a frame and of the PRBS test. No row time of data looks like either.
    frame_start: [Template; ROW_WORDS],
    prbs_start: [Template; ROW_WORDS],
    /// That of the data or the PRBS test.
    width: Width,
    /// Whether the unused lanes may carry copies, and whether zeros.
    unused_may_carry: [bool; 2],
    first_frame_clocks: usize,
    mode: Mode,
    word: usize,
    /// Those of the row time in progress.
    words: [Words; ROW_WORDS],
    /// What the lanes in use carried in the last row time.
    buses: Words,
    row: Row,
    row_times: u64,
    key: KeyStream,
}

impl LaneCheck {
    pub fn new(params: &Params) -> Self {
        let geometry = params.geometry;
        let fixed_message = params.first_message().encode();
        let (mut key, mut buses) = (KeyStream::new(), Words::ZERO);
        let prbs_start = std::array::from_fn(|word| {
            let place = word % geometry.flit_clocks as usize;
            if place == 0 {
                buses = geometry.stripe(&key.row(geometry.row_flits));
            }
            Template::exactly(geometry.bus_at(&buses, place))
        });
        Self {
            geometry,
            fixed_message,
            changing_bits: Message::CHANGING_BITS
                | (u32::from(params.falls_back) * Message::SURVEY_BITS),
            frame_start: std::array::from_fn(|word| {
                Template::of_frame(&geometry, fixed_message, word)
            }),
            prbs_start,
            width: Width::full(geometry),
            unused_may_carry: [true; 2],
            first_frame_clocks: FIRST_FRAME_CLOCKS
                + usize::from(params.packing.is_wide())
                + usize::from(params.has_user_clock()) * RESET_LAG_CLOCKS
                // Gears may lose the start of a frame among their stray words.
                + usize::from(params.lag > 0) * FRAME_WORDS,
            mode: Mode::AfterReset {
                clocks: 0,
                last: Words::ZERO,
            },
            word: 0,
            words: [Words::ZERO; ROW_WORDS],
            buses: Words::ZERO,
            row: Row::zeros(geometry.row_flits),
            row_times: 0,
            key: KeyStream::new(),
        }
    }

    /// The last that has been sent.
    pub fn row(&self) -> &[u128] {
        &self.row
    }

    /// Whether the closing frame or data is being sent.
    pub fn has_closed(&self) -> bool {
        matches!(self.mode, Mode::Closing | Mode::Data)
    }

    pub fn sends_data(&self) -> bool {
        matches!(self.mode, Mode::Data)
    }

    pub fn sends_prbs(&self) -> bool {
        matches!(self.mode, Mode::Prbs)
    }

    /// Whether it waits for the first frame.
    pub fn is_searching(&self) -> bool {
        matches!(self.mode, Mode::AfterReset { .. })
    }

    pub fn search_again(&mut self) {
        self.mode = Mode::AfterReset {
            clocks: 0,
            last: Words::ZERO,
        };
    }

    /// Gives the width of the data that follows the closing frame, and the values that `QUIET` may have.
    pub fn expect_data(&mut self, width: Width, quiet: impl Iterator<Item = bool>) {
        (self.width, self.unused_may_carry) = (width, [false; 2]);
        quiet.for_each(|quiet| self.unused_may_carry[usize::from(quiet)] = true);
    }

    /// The reset may not have ended, so the wait for the first frame starts afresh.
    pub fn prolong_reset(&mut self) {
        if let Mode::AfterReset { clocks, .. } = &mut self.mode {
            *clocks = 0;
        }
    }

    pub fn take(&mut self, bus: Words, prbs_allowed: bool) -> Result<Option<Sent>> {
        let word = self.word;
        self.word = (word + 1) % FRAME_WORDS;
        match self.mode {
            Mode::Data | Mode::Prbs => return self.take_data(bus, word, prbs_allowed),
            Mode::AfterReset { clocks, last } => {
                ensure!(
                    clocks < self.first_frame_clocks,
                    "PHY: no training frame follows the reset"
                );
                let [first, second, ..] = &self.frame_start;
                self.word = 2;
                self.mode = match first.matches(&last) && second.matches(&bus) {
                    true => Mode::Frame {
                        message: self.fixed_message,
                    },
                    false => Mode::AfterReset {
                        clocks: clocks + 1,
                        last: bus,
                    },
                };
            }
            Mode::Closing if word == FRAME_WORDS - 1 => self.begin(Mode::Data),
            Mode::Closing => {}
            Mode::Frame { .. }
                if word == 0
                    && Template::of(&self.geometry, Pattern::InvertedMark).matches(&bus) =>
            {
                self.mode = Mode::Closing;
                return Ok(Some(Sent::ClosingBegins));
            }
            Mode::Frame { .. } if word == 0 && prbs_allowed && self.prbs_start[0].matches(&bus) => {
                self.begin_prbs();
                return self.take_data(bus, word, prbs_allowed);
            }
            Mode::Frame { message } => return self.take_frame_word(bus, word, message),
        }
        Ok(None)
    }

    fn begin(&mut self, mode: Mode) {
        self.mode = mode;
        self.row_times = 0;
        self.key = KeyStream::new();
    }

    fn begin_prbs(&mut self) {
        self.begin(Mode::Prbs);
        self.width = Width::full(self.geometry);
    }

    fn take_frame_word(&mut self, bus: Words, word: usize, so_far: u32) -> Result<Option<Sent>> {
        let message = match word.checked_sub(1) {
            None => self.fixed_message,
            Some(bit) => {
                let free = 1 << bit & self.changing_bits;
                so_far & !free | u32::from(symbol_bit(&self.geometry, bus[0])) << bit & free
            }
        };
        let expected = Template::of_frame(&self.geometry, message, word);
        ensure!(
            expected.matches(&bus),
            "PHY: word {word} of a training frame is wrong\n    expected {}\n    actual   {bus}",
            expected.words
        );
        self.mode = Mode::Frame { message };
        Ok((word == FRAME_WORDS - 1).then(|| Sent::Message(Message::decode(message))))
    }

    fn take_data(&mut self, bus: Words, word: usize, prbs_allowed: bool) -> Result<Option<Sent>> {
        let flit_clocks = self.width.geometry.flit_clocks as usize;
        let place = word & (flit_clocks - 1);
        self.words[place] = bus;
        if place != flit_clocks - 1 {
            return Ok(None);
        }
        let starts = |other: &[Template]| {
            word == place && (0..=place).all(|it| other[it].matches(&self.words[it]))
        };
        if starts(&self.frame_start) {
            self.mode = Mode::Frame {
                message: self.fixed_message,
            };
            return Ok(Some(Sent::DataEnded));
        }
        if prbs_allowed && starts(&self.prbs_start) {
            self.begin_prbs();
            for _ in 0..flit_clocks as u64 / self.geometry.flit_clocks {
                self.key.row(self.geometry.row_flits);
            }
            return Ok(Some(Sent::DataEnded));
        }
        let is_slot = !self.sends_prbs() && self.row_times.is_multiple_of(SLOT_PERIOD);
        self.row_times += 1;
        if is_slot {
            let expected = Template::of_slot(&self.width.geometry);
            self.pick_buses(&expected.filler)?;
            let buses = self.buses;
            ensure!(
                expected.matches(&buses),
                "PHY: a slot is due\n    expected {}\n    actual   {buses}",
                expected.words
            );
            return Ok(Some(Sent::Slot));
        }
        self.pick_buses(&Words::ZERO)?;
        self.key
            .recover(&self.width.geometry, &self.buses, &mut self.row);
        if self.sends_prbs() {
            ensure!(
                self.row.iter().all(|&flit| flit == 0),
                "PHY: the PRBS test sends wrong bits: {:032x?}",
                self.row()
            );
            return Ok(None);
        }
        Ok(Some(Sent::Row))
    }

    /// Checks what the unused lanes carried in this row time, and leaves what the others did in `buses`.
    /// A copy may have `filler` of its own.
    fn pick_buses(&mut self, filler: &Words) -> Result<()> {
        let (all, width) = (&self.geometry, &self.width);
        let words = &self.words[..width.geometry.flit_clocks as usize];
        if let [word] = words
            && width.geometry.lanes == all.lanes
        {
            self.buses = *word;
            return Ok(());
        }
        self.buses = Words::ZERO;
        for (place, &word) in words.iter().enumerate() {
            let (bus, [copies, zeros]) = (width.pick(all, word), self.unused_may_carry);
            width.geometry.put_bus(&mut self.buses, place, &bus);
            if width.geometry.lanes == all.lanes {
                continue;
            }
            let free = width.spread(all, width.geometry.bus_at(filler, place), false);
            self.unused_may_carry = [
                copies && word | free == width.spread(all, bus, false) | free,
                zeros && word == width.spread(all, bus, true),
            ];
            ensure!(
                self.unused_may_carry != [false; 2],
                "PHY: with the lanes {:#04x} in use, a word of data is wrong on the others\n    expected {}\n    actual   {word}",
                width.used(),
                width.spread(all, bus, zeros)
            );
        }
        Ok(())
    }
}
