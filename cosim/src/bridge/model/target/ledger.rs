//! What a target owes even while any request may fail: one answer to each, and on `m_axi` only
//! what was asked for, once and in order.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

use super::on_m_axi;
use crate::agents::{Burst, Cycle, WriteBeat};
use crate::bridge::model::{Kind, Message, Request, Response, Sighting};

#[derive(Default)]
pub(super) struct Ledger {
    /// The requests that may still come out of `m_axi`.
    reads: VecDeque<Burst>,
    writes: VecDeque<Request>,
    /// What AW and W have moved of writes that are not whole.
    addresses: VecDeque<Burst>,
    beats: VecDeque<WriteBeat>,
    /// Beats of READ_DATA, and DONEs.
    owed: usize,
}

impl Ledger {
    pub fn owes_answers(&self) -> bool {
        self.owed > 0
    }

    pub fn receive(&mut self, request: &Request, is_admitted: bool) {
        let Request { kind, burst, .. } = *request;
        self.owed += match kind {
            Kind::Read => burst.beats,
            Kind::Posted => 0,
            _ => 1,
        };
        if is_admitted && matches!(kind, Kind::Read | Kind::Atomic) {
            self.reads.push_back(Burst { user: 0, ..burst });
        }
        if is_admitted && kind != Kind::Read {
            self.writes.push_back(request.clone());
        }
    }

    pub fn send(&mut self, message: &Message) -> Result<()> {
        let paid = match Response::of(message) {
            Some(Response::Ready) => self.owed,
            Some(Response::ReadData) => message.beats.len(),
            Some(Response::Done) => 1,
            _ => 0,
        };
        let unasked = || format!("transaction layer: nothing calls for {message}");
        self.owed = self.owed.checked_sub(paid).with_context(unasked)?;
        Ok(())
    }

    /// The oldest burst that was asked for, has not begun, and fits what `m_axi` is seen to begin.
    pub fn due_burst(&self, seen: Sighting) -> Option<Burst> {
        let writes = self.writes.iter().skip(self.addresses.len());
        match seen.is_read {
            true => self.reads.iter().copied().find(|it| seen.begins(it)),
            false => writes
                .map(|it| on_m_axi(it.burst, true))
                .find(|it| seen.begins(it)),
        }
    }

    pub fn clock(&mut self, cycle: &Cycle) -> Result<()> {
        if let Some(burst) = cycle.ar.taken() {
            let mut asked = std::iter::from_fn(|| self.reads.pop_front());
            ensure!(
                asked.any(|read| read == burst),
                "transaction layer: no request is left that asks m_axi to read {burst:x?}"
            );
        }
        self.addresses.extend(cycle.aw.taken());
        self.beats.extend(cycle.w.taken());
        let has_beats = |burst: &Burst| burst.beats <= self.beats.len();
        if let Some(burst) = self.addresses.front().copied().filter(has_beats) {
            self.addresses.pop_front();
            let beats: Vec<_> = self.beats.drain(..burst.beats).collect();
            let mut asked = std::iter::from_fn(|| self.writes.pop_front());
            ensure!(
                asked.any(|write| begins(&write, burst, &beats)),
                "transaction layer: no request is left that asks m_axi to write {burst:x?} with {beats:x?}"
            );
        }
        Ok(())
    }
}

/// Whether this is the burst of `write`, with its beats up to some point and no strobes after.
fn begins(write: &Request, burst: Burst, beats: &[WriteBeat]) -> bool {
    let expected = on_m_axi(write.burst, true);
    let enabled = |beat: &WriteBeat| (beat.strobes, beat.enabled().data);
    let pairs = beats.iter().zip(&write.beats);
    let mut rest = pairs.skip_while(|(actual, asked)| enabled(actual) == enabled(asked));
    burst == expected && (write.kind == Kind::Atomic || rest.all(|(actual, _)| actual.strobes == 0))
}
