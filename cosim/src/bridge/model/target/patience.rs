//! The earliest that `axi.subordinate_timeout` may expire.

use std::collections::VecDeque;

use super::job::Job;
use crate::agents::Cycle;
use crate::bridge::model::STREAMS;

#[derive(Default)]
pub(super) struct Patience {
    /// 0 is for ever.
    clocks: u32,
    /// How long the oldest read, and the oldest write, of each ID have made no progress on `m_axi`.
    still: [[u32; STREAMS as usize]; 2],
}

impl Patience {
    pub fn new(clocks: u32) -> Self {
        Self {
            clocks,
            ..Self::default()
        }
    }

    /// Behind a width conversion, only answers are sure to reach the RTL's timer no sooner than this.
    pub fn see_answers(&mut self, Cycle { r, b, .. }: &Cycle) {
        let answered = [r.offered.map(|it| it.id), b.offered.map(|it| it.id)];
        for (still, id) in self.still.iter_mut().zip(answered) {
            if let Some(still) = id.and_then(|id| still.get_mut(usize::from(id))) {
                *still = 0;
            }
        }
    }

    /// Counts a clock. A request reaches this model before the RTL, and no clock is excused here,
    /// so the RTL must not give up before this has returned true.
    pub fn runs_out(&mut self, [reads, writes]: [&VecDeque<Job>; 2], cycle: &Cycle) -> bool {
        if self.clocks == 0 {
            return false;
        }
        let Cycle { aw, w, ar, .. } = cycle;
        let read_moves = |job: &&Job| !job.has_address && ar.taken().is_some();
        let write_moves = |job: &&Job| {
            !job.has_address && aw.taken().is_some()
                || job.beats_moved < job.request.beats.len() && w.taken().is_some()
        };
        let moving = [
            reads.front().filter(read_moves),
            writes.front().filter(write_moves),
        ];
        for ((still, jobs), moving) in self.still.iter_mut().zip([reads, writes]).zip(moving) {
            let bit = |job: &Job| 1u16 << job.request.burst.id;
            let waiting = jobs.iter().fold(0, |ids, job| ids | bit(job)) & !moving.map_or(0, bit);
            for (id, still) in still.iter_mut().enumerate() {
                *still = still.saturating_add(1) * u32::from(waiting >> id & 1);
            }
        }
        self.see_answers(cycle);
        self.still
            .as_flattened()
            .iter()
            .any(|&still| still > self.clocks)
    }
}
