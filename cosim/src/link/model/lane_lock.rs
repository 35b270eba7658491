//! What one lane of a receiver learns from training frames.

use super::geometry::Geometry;
use super::training::{FRAME_WORDS, INVERTED_MARK, MARK, Message, symbol_bit};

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
    pub fn word(&self, geometry: &Geometry, older: u64, newer: u64) -> u64 {
        geometry.straddle(older, newer, self.bits_ago) ^ if self.inverted { u64::MAX } else { 0 }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct LaneLock {
    candidate: Option<Framing>,
    marks: u8,
    misses: u8,
    bits: u32,
    previous_bits: u32,
    equal_frames: u8,
    /// The lane number in the last frame that had a good mark.
    pub number: Option<u8>,
    pub accepted: Option<Message>,
}

impl LaneLock {
    pub fn locked(&self) -> Option<Framing> {
        self.candidate.filter(|_| self.marks == IN_A_ROW)
    }

    /// Takes the raw word `newer`, which came after `older`.
    pub fn take(&mut self, geometry: &Geometry, phase: usize, older: u64, newer: u64) {
        let Some(framing) = self.candidate else {
            self.candidate = (0..geometry.width).find_map(|bits_ago| {
                let word = geometry.straddle(older, newer, bits_ago) as u16;
                let inverted = word == INVERTED_MARK;
                (inverted || word == MARK).then_some(Framing {
                    phase,
                    bits_ago,
                    inverted,
                })
            });
            self.marks = 1;
            return;
        };
        let word = framing.word(geometry, older, newer);
        match (phase + FRAME_WORDS - framing.phase) % FRAME_WORDS {
            0 => self.take_mark(word as u16 == MARK),
            index => {
                self.bits |= u32::from(symbol_bit(word)) << (index - 1);
                if index == FRAME_WORDS - 1 {
                    self.end_frame();
                }
            }
        }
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
        let bits = std::mem::take(&mut self.bits);
        if self.misses > 0 {
            self.equal_frames = 0;
            return;
        }
        let before = if bits == self.previous_bits {
            self.equal_frames
        } else {
            0
        };
        self.equal_frames = (before + 1).min(IN_A_ROW);
        self.previous_bits = bits;
        let message = Message::decode(bits);
        self.number = Some(message.lane);
        if self.equal_frames == IN_A_ROW {
            self.accepted = Some(message);
        }
    }
}
