//! The earliest that `axi.subordinate_timeout` may expire.

use super::job::Job;
use crate::agents::Cycle;

#[derive(Default)]
pub(super) struct Patience {
    /// 0 is for ever.
    clocks: u32,
    /// How long the oldest read, and the oldest write, have made no progress on `m_axi`.
    still: [u32; 2],
}

impl Patience {
    pub fn new(clocks: u32) -> Self {
        Self {
            clocks,
            still: [0; 2],
        }
    }

    /// Behind a width conversion, only answers are sure to reach the RTL's timer no sooner than this.
    pub fn see_answers(&mut self, Cycle { r, b, .. }: &Cycle) {
        let answers = [r.offered.is_some(), b.offered.is_some()];
        for (still, is_answered) in self.still.iter_mut().zip(answers) {
            *still *= u32::from(!is_answered);
        }
    }

    /// Counts a clock. A request reaches this model before the RTL, and no clock is excused here,
    /// so the RTL must not give up before this has returned true.
    pub fn runs_out(&mut self, [read, write]: [Option<&Job>; 2], cycle: &Cycle) -> bool {
        let Cycle { aw, w, b, ar, r } = cycle;
        let read_waits =
            |job: &Job| r.offered.is_none() && (job.has_address || ar.taken().is_none());
        let write_waits = |job: &Job| {
            b.offered.is_none()
                && (job.has_address || aw.taken().is_none())
                && (job.beats_moved == job.request.beats.len() || w.taken().is_none())
        };
        let waits = [read.is_some_and(read_waits), write.is_some_and(write_waits)];
        for (still, waits) in self.still.iter_mut().zip(waits) {
            *still = if waits { still.saturating_add(1) } else { 0 };
        }
        self.clocks > 0 && self.still.iter().any(|&still| still > self.clocks)
    }
}
