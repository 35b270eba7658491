//! What an end makes of the errors that arrive: the lanes that it blames, and their rate.

use std::collections::VecDeque;

use super::{WireChecker, receive_clocks};
use crate::link::model::error_trace::{lane_of, tracing_clocks};

#[derive(Default)]
pub(super) struct LineErrors {
    /// When each error of the last window arrived.
    recent: VecDeque<u64>,
    last_crc_error_at: Option<u64>,
    /// When the last CRC error that has a lane will have been traced, and that lane.
    traced: Option<(u64, usize)>,
}

impl LineErrors {
    /// The lane of an error that the end may not have counted yet.
    pub fn lane_being_traced(&self, now: u64) -> Option<usize> {
        let traced = self.traced.filter(|&(until, _)| now <= until);
        traced.map(|(_, lane)| lane)
    }
}

impl WireChecker {
    /// Takes a CRC error, or a run of markers that breaks off.
    pub(super) fn count_line_error(&mut self) {
        self.tally.counts.line_errors += 1;
        let Some(window) = self.params.hold_window else {
            return;
        };
        let (window, unsure) = (
            self.steps_in(window),
            receive_clocks(&self.params) + self.params.lag,
        );
        let (now, recent) = (self.now, &mut self.line_errors.recent);
        recent.push_back(now);
        recent.retain(|&at| now < at + window + unsure);
        // The windows follow one another, so any stretch as long overlaps two.
        let limit = self.controls.error_limit;
        let surely_within = recent.iter().filter(|&&at| now + unsure < at + window);
        if limit > 0 && surely_within.count() >= 2 * limit {
            self.link_must_fall("the errors have reached their limit");
        } else if limit > 0 && recent.len() >= limit {
            self.link.fall.excuse(now);
        }
    }

    pub(super) fn trace_crc_error(&mut self, remainder: u32, offset: usize) {
        let geometry = *self.data_geometry();
        let busy_clocks = tracing_clocks(&geometry) + self.params.lag;
        let (now, errors) = (self.now, &mut self.line_errors);
        let earlier = errors.last_crc_error_at.replace(now);
        let lane = lane_of(remainder, offset, &geometry)
            .and_then(|number| self.phy.own_lane(number))
            .filter(|_| !self.is_first_release);
        let Some(lane) = lane else { return };
        errors.traced = Some((now + busy_clocks, lane));
        self.tally.counts.lane_errors[lane] += 1;
        self.tally.counts.traced_errors[lane] += 1;
        if earlier.is_some_and(|at| now <= at + busy_clocks) {
            self.tally.fewer.lane_errors[lane] += 1;
            errors.traced = None;
        }
    }

    /// The error that is being traced may never be counted.
    pub(super) fn doubt_tracing(&mut self) {
        if let Some(lane) = self.line_errors.lane_being_traced(self.now) {
            self.tally.fewer.lane_errors[lane] += 1;
        }
        self.line_errors.traced = None;
    }
}
