//! Doorbells: none rings before a flush has vouched for the writes before it.
//!
//! Flushes look alike on the wire, so a ring is held to the first that covers it, whoever sent that.

use anyhow::{Result, ensure};

struct Ring {
    bits: u32,
    /// The writes on `s_axi` before this one had been answered when it was asked for.
    after_write: u64,
    /// The number of the first flush that was sent behind those.
    first_flush: Option<u64>,
    is_vouched_for: bool,
}

#[derive(Default)]
pub(crate) struct Doorbells {
    /// What the partner has rung, since whoever compares it took it.
    pub rung: u32,
    rings: Vec<Ring>,
    /// The most flushes that they may still send.
    flushes_due: usize,
}

impl Doorbells {
    pub fn is_busy(&self) -> bool {
        !self.rings.is_empty()
    }

    pub fn ask(&mut self, bits: u32, after_write: u64) {
        self.flushes_due += usize::from(bits != 0);
        self.rings.push(Ring {
            bits,
            after_write,
            first_flush: None,
            is_vouched_for: false,
        });
    }

    /// Whether a flush that nobody else has sent can be theirs.
    pub fn claims_flush(&mut self) -> bool {
        let is_due = self.flushes_due > 0;
        self.flushes_due -= usize::from(is_due);
        is_due
    }

    /// `are_sent` says whether so many writes are all on the wire.
    pub fn see_flush(&mut self, number: u64, are_sent: impl Fn(u64) -> bool) {
        for ring in self.rings.iter_mut().filter(|it| are_sent(it.after_write)) {
            ring.first_flush.get_or_insert(number);
        }
    }

    /// A flush has succeeded, and no posted write is known to be in doubt.
    pub fn see_success(&mut self, number: u64) {
        for ring in &mut self.rings {
            ring.is_vouched_for |= ring.first_flush.is_some_and(|first| first <= number);
        }
    }

    /// Checks a DOORBELLS on the wire.
    pub fn send(&mut self, bits: u32) -> Result<()> {
        let mut unexplained = bits;
        for ring in self.rings.iter_mut().filter(|it| it.is_vouched_for) {
            (ring.bits, unexplained) = (ring.bits & !unexplained, unexplained & !ring.bits);
        }
        self.rings.retain(|ring| ring.bits != 0);
        ensure!(
            bits != 0 && unexplained == 0,
            "DOORBELLS has {bits:#x}, and no flush has succeeded behind a ring of {unexplained:#x}"
        );
        Ok(())
    }

    /// Forgets the rings that have failed or been merged. None may be under way.
    pub fn settle(&mut self) {
        (self.rings, self.flushes_due) = Default::default();
    }
}
