//! What one lane of a receiver learns from training frames.

use super::geometry::Geometry;
use super::patterns::{Pattern, is_intact, is_symbol, symbol_bit};
use super::survey::Reading;
use super::training::{FRAME_WORDS, Message};

/// Marks to lock, misses to lose lock, and equal frames to accept a message.
const IN_A_ROW: u8 = 3;

/// Where a lane's words lie in its raw bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Framing {
    /// The raw word, counted modulo the frame, in which the mark's word ends.
    pub phase: usize,
    bits_ago: usize,
    inverted: bool,
}

impl Framing {
    /// A word that lies within `newer` has no need of `older`.
    pub fn word(&self, geometry: &Geometry, older: impl FnOnce() -> u64, newer: u64) -> u64 {
        let word = match self.bits_ago {
            0 => newer,
            bits_ago => geometry.straddle(older(), newer, bits_ago),
        };
        word ^ if self.inverted { u64::MAX } else { 0 }
    }
}

/// A frame's message, and the bits of it whose symbols arrived undamaged.
#[derive(Clone, Copy, Default)]
struct Symbols {
    bits: u32,
    certain: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct LaneLock {
    candidate: Option<Framing>,
    marks: u8,
    misses: u8,
    /// The frame in progress, and before it the last ones that had good marks in a row.
    frames: [Symbols; IN_A_ROW as usize],
    good_frames: u8,
    /// The lane number in the last frame that had a good mark.
    pub number: Option<u8>,
    pub accepted: Option<Message>,
    /// What a receiver that reads damaged symbols otherwise may have accepted.
    pub acceptable: Option<Message>,
    /// The words since `accepted` was last confirmed.
    pub age: u64,
}

impl LaneLock {
    pub fn locked(&self) -> Option<Framing> {
        self.candidate.filter(|_| self.marks == IN_A_ROW)
    }

    /// Whether the raw word `newer` ends an inverted mark, where this locked lane expects a mark.
    pub fn sees_closing(&self, geometry: &Geometry, phase: usize, older: u64, newer: u64) -> bool {
        self.locked().is_some_and(|framing| {
            framing.phase == phase
                && Pattern::InvertedMark
                    .is_seen_in(geometry, framing.word(geometry, || older, newer))
        })
    }

    /// Takes the raw word `newer`, which came after `older`.
    pub fn take(&mut self, geometry: &Geometry, phase: usize, older: u64, newer: u64) -> Reading {
        let Some(framing) = self.candidate else {
            self.candidate = (0..geometry.width).find_map(|bits_ago| {
                let word = geometry.straddle(older, newer, bits_ago);
                let inverted = Pattern::InvertedMark.is_seen_in(geometry, word);
                (inverted || Pattern::Mark.is_seen_in(geometry, word)).then_some(Framing {
                    phase,
                    bits_ago,
                    inverted,
                })
            });
            self.marks = 1;
            return Reading::Unlocked;
        };
        let word = framing.word(geometry, || older, newer);
        self.age += 1;
        let index = (phase + FRAME_WORDS - framing.phase) % FRAME_WORDS;
        if index == 0 {
            self.take_mark(Pattern::Mark.is_seen_in(geometry, word));
        } else {
            self.frames[0].bits |= u32::from(symbol_bit(geometry, word)) << (index - 1);
            self.frames[0].certain |= u32::from(is_symbol(geometry, word)) << (index - 1);
            if index == FRAME_WORDS - 1 {
                self.end_frame();
            }
        }
        self.locked()
            .map_or(Reading::Unlocked, |_| Reading::Locked {
                begins_frame: index == 0,
                is_damaged: !is_intact(geometry, word, index),
            })
    }

    fn take_mark(&mut self, good: bool) {
        if good {
            self.marks = (self.marks + 1).min(IN_A_ROW);
            self.misses = 0;
        } else {
            self.misses += 1;
            if self.marks < IN_A_ROW || self.misses == IN_A_ROW {
                *self = Self::default();
            }
        }
    }

    fn end_frame(&mut self) {
        let frames = self.frames;
        self.frames = [Symbols::default(), frames[0], frames[1]];
        if self.misses > 0 {
            self.good_frames = 0;
            return;
        }
        self.good_frames = (self.good_frames + 1).min(IN_A_ROW);
        let message = Message::decode(frames[0].bits);
        self.number = Some(message.lane);
        if self.good_frames < IN_A_ROW {
            return;
        }
        if frames.iter().all(|frame| frame.bits == frames[0].bits) {
            (self.accepted, self.age) = (Some(message), 0);
        }
        let merged = frames.iter().fold(frames[0].bits, |bits, frame| {
            bits & !frame.certain | frame.bits & frame.certain
        });
        if frames
            .iter()
            .all(|frame| (frame.bits ^ merged) & frame.certain == 0)
        {
            self.acceptable = Some(Message::decode(merged));
        }
    }
}

#[test]
fn a_damaged_symbol_may_be_read_either_way() {
    let geometry = Geometry::new(1, 16);
    let after_third_frame_has = |errors: u64| {
        let (mut lock, mut older) = (LaneLock::default(), 0);
        for word in 0..5 * FRAME_WORDS {
            let (frame, phase) = (word / FRAME_WORDS, word % FRAME_WORDS);
            let message = if frame < 2 { 0 } else { 1 };
            let mut newer = super::patterns::Template::of_frame(&geometry, message, phase).words[0];
            if (frame, phase) == (4, 1) {
                newer ^= errors;
            }
            lock.take(&geometry, phase, older, newer);
            older = newer;
        }
        [lock.accepted, lock.acceptable].map(|message| message == Some(Message::decode(1)))
    };
    assert_eq!(after_third_frame_has(0), [true, true]);
    assert_eq!(after_third_frame_has(0xFFFE), [false, true]);
    assert_eq!(after_third_frame_has(0xFFFF), [false, false]);
}
