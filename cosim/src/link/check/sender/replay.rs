//! Checks that every replay has a reason, and every reason its replay.

use std::collections::VecDeque;

use anyhow::{Result, ensure};

use crate::link::model::TIMEOUTS_FOR_DOWN;
use crate::link::model::params::Params;

const SHORTEST_TIMEOUT: u64 = 64;

struct Reason {
    at: u64,
    /// False once a replay has started that may have served it.
    binding: bool,
}

pub(crate) struct ReplayRules {
    flit_clocks: u64,
    most_beats: u64,
    reaction: u64,
    lag: u64,
    /// Timeouts that the end may have counted before the wire shows their replays.
    unseen_timeouts: u32,
    reasons: VecDeque<Reason>,
    last_marker_at: u64,
    /// Bounds on the RTL's timer, which starts and stops later than the model can tell.
    timer_at_least: u64,
    timer_at_most: u64,
    rows_at_rest: u64,
    may_time_out_until: u64,
    timeouts_without_progress: u32,
}

impl ReplayRules {
    pub fn new(params: &Params) -> Self {
        Self {
            flit_clocks: params.geometry.flit_clocks,
            most_beats: params.packing.most_beats() as u64,
            reaction: params.reaction(),
            lag: params.lag,
            unseen_timeouts: 1 + (params.lag / SHORTEST_TIMEOUT) as u32,
            reasons: VecDeque::new(),
            last_marker_at: 0,
            timer_at_least: 0,
            timer_at_most: 0,
            rows_at_rest: 0,
            may_time_out_until: 0,
            timeouts_without_progress: 0,
        }
    }

    /// The rows by which the RTL's timer may be ahead of the model's, or behind it.
    fn leeway(&self) -> u64 {
        (self.reaction >> self.flit_clocks.ilog2()) + 8
    }

    pub fn add_reason(&mut self, now: u64) {
        self.reasons.push_back(Reason {
            at: now,
            binding: true,
        });
    }

    /// For a reason that the protocol lets an end ignore.
    pub fn allow_one(&mut self, now: u64) {
        self.reasons.push_back(Reason {
            at: now,
            binding: false,
        });
    }

    /// Its timer may run, whatever has arrived.
    pub fn excuse(&mut self, now: u64) {
        self.may_time_out_until = self.may_time_out_until.max(now + self.reaction);
    }

    pub fn ack_advanced(&mut self) {
        (
            self.timer_at_least,
            self.timer_at_most,
            self.timeouts_without_progress,
        ) = (0, 0, 0);
    }

    /// The RTL may only now see an ACK that the model saw before.
    pub fn ack_may_have_advanced(&mut self) {
        self.timer_at_least = 0;
    }

    pub fn marker_sent(&mut self, now: u64) {
        (self.timer_at_least, self.timer_at_most, self.last_marker_at) = (0, 0, now);
    }

    /// Counts any other row. `at_rest`: nothing is outstanding, and the receiver is in frame.
    pub fn row_sent(&mut self, now: u64, at_rest: bool, resends: bool, timeout: u64) {
        // Behind the flits that it resends, the RTL may hold a numbered packet that the model has yet to see.
        self.rows_at_rest = if at_rest && !resends {
            self.rows_at_rest + 1
        } else {
            0
        };
        self.timer_at_least = if at_rest { 0 } else { self.timer_at_least + 1 };
        self.timer_at_most += 1;
        if self.rows_at_rest > self.leeway() {
            self.ack_advanced();
        } else if self.timer_at_most + self.leeway() >= timeout {
            let longest_packet = (self.most_beats + 1) * self.flit_clocks;
            self.may_time_out_until = now + self.reaction + longest_packet;
        }
    }

    /// Whether enough timeouts may have passed to bring the link down.
    pub fn may_give_up(&self, now: u64) -> bool {
        self.timeouts_without_progress + self.unseen_timeouts >= TIMEOUTS_FOR_DOWN
            && now <= self.may_time_out_until
    }

    /// The RTL may not learn of the last reasons.
    pub fn doubt(&mut self) {
        self.reasons
            .iter_mut()
            .for_each(|reason| reason.binding = false);
    }

    /// Only the reasons that came while the closing frame was still in the gears belong to this data.
    pub fn data_begins(&mut self, now: u64, flit_clocks: u64) {
        self.flit_clocks = flit_clocks;
        self.reasons.retain(|reason| now < reason.at + self.lag);
    }

    /// Checks a replay that is not the start of data. Returns whether only the timer explains it.
    pub fn replay_starts(&mut self, now: u64) -> Result<bool> {
        let only_the_timer = self.reasons.is_empty();
        if now <= self.may_time_out_until {
            self.timeouts_without_progress += 1;
        } else {
            ensure!(
                self.reasons.pop_front().is_some(),
                "data link: a replay starts for no reason, {} flits into its timeout",
                self.timer_at_most
            );
        }
        Ok(only_the_timer)
    }

    /// The first marker of any replay serves every reason that the RTL knows of.
    pub fn serve_reasons(&mut self, now: u64) {
        self.reasons
            .retain(|reason| now < reason.at + self.reaction);
        self.doubt();
    }

    /// Checks that a header may be something other than a marker.
    pub fn replay_does_not_start(&mut self, now: u64, timeout: u64) -> Result<()> {
        while let Some(reason) = self.reasons.front()
            && now > reason.at.max(self.last_marker_at) + self.reaction
        {
            ensure!(
                !reason.binding,
                "data link: the partner's `hunting` got no replay"
            );
            self.reasons.pop_front();
        }
        ensure!(
            self.timer_at_least <= timeout + self.leeway(),
            "data link: no replay starts, {} flits into a timeout of {timeout}",
            self.timer_at_least
        );
        Ok(())
    }
}
