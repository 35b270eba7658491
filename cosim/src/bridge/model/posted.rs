//! What restarts may have done to a manager's posted writes, and so what its next flush reports.

use super::Fate;

/// Writes are known by their numbers, in the order of their handshakes.
#[derive(Default)]
pub(crate) struct Posted {
    /// One more than the newest that got OKAY.
    answered: u64,
    /// A flush has been answered for those before this.
    flushed: u64,
    fate: Fate,
}

impl Posted {
    /// Of the writes that the next flush answers for.
    pub fn fate(&self) -> Fate {
        self.fate
    }

    /// Lets the next flush fail.
    pub fn doubt(&mut self) {
        self.fate = self.fate.max(Fate::AtRisk);
    }

    /// A flush has failed over them, and its report is still due.
    pub fn lose(&mut self) {
        self.fate = Fate::Lost;
    }

    pub fn see_answer(&mut self, write: u64, fate: Fate, is_okay: bool) {
        let is_at_stake = is_okay && write >= self.flushed;
        let worst = if is_at_stake {
            Fate::Lost
        } else {
            Fate::AtRisk
        };
        self.fate = self.fate.max(fate.min(worst));
        if is_okay {
            self.answered = self.answered.max(write + 1);
        }
    }

    /// Someone else's flush has been answered for the first `writes`.
    pub fn see_flush(&mut self, writes: u64) {
        self.flushed = self.flushed.max(writes);
    }

    /// A flush has reported on the first `writes`. One that may have been aborted may have left the report.
    pub fn see_report(&mut self, writes: u64, flush: Fate) {
        let is_in_doubt = self.fate != Fate::Live || self.answered > self.flushed;
        self.fate = match flush != Fate::Live && is_in_doubt {
            true => Fate::AtRisk,
            false => Fate::Live,
        };
        self.see_flush(writes);
    }

    pub fn end_session(&mut self) {
        if self.answered > self.flushed {
            self.lose();
        }
    }
}
