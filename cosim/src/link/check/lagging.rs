//! A value that the model knows at once, and the RTL some clocks later.

use std::collections::VecDeque;

const IN_DOUBT: u64 = u64::MAX;

pub(super) struct Lagging<T> {
    lag: u64,
    certain: T,
    newest: T,
    /// Later values that the RTL may not have yet, each with the clock by which it must.
    pending: VecDeque<(T, u64)>,
}

impl<T: Copy> Lagging<T> {
    pub fn new(value: T, lag: u64) -> Self {
        Self {
            lag,
            certain: value,
            newest: value,
            pending: VecDeque::new(),
        }
    }

    /// The oldest value that the RTL can have.
    pub fn certain(&self) -> &T {
        &self.certain
    }

    pub fn newest(&self) -> &T {
        &self.newest
    }

    pub fn push(&mut self, value: T, now: u64) {
        self.confirm(now, |_| true);
        self.newest = value;
        self.pending.push_back((value, now + self.lag));
    }

    pub fn advance(&mut self, now: u64) {
        while let Some((value, due)) = self.pending.front()
            && *due <= now
        {
            self.certain = *value;
            self.pending.pop_front();
        }
    }

    /// Whether the RTL can have a value that passes `is_shown`. If so, it cannot go back from it.
    pub fn observe(&mut self, is_shown: impl Fn(&T) -> bool) -> bool {
        if is_shown(&self.certain) {
            return true;
        }
        let Some(place) = self.pending.iter().position(|(value, _)| is_shown(value)) else {
            return false;
        };
        self.certain = self.pending[place].0;
        self.pending.drain(..=place);
        true
    }

    /// The link went down, so the RTL may never get what is pending.
    pub fn doubt(&mut self) {
        self.pending.iter_mut().for_each(|(_, due)| *due = IN_DOUBT);
    }

    /// Ends the doubt about the last value that passes `came_again`, and all before it.
    pub fn confirm(&mut self, now: u64, came_again: impl Fn(&T) -> bool) {
        if self.pending.back().is_some_and(|&(_, due)| due == IN_DOUBT)
            && let Some(place) = self
                .pending
                .iter()
                .rposition(|(value, _)| came_again(value))
        {
            let confirmed = self.pending.range_mut(..=place);
            confirmed.for_each(|(_, due)| *due = (*due).min(now + self.lag));
        }
    }
}
