//! The responses that a target owes, and how it may cut read data into packets.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

use crate::agents::{OKAY, ReadBeat};
use crate::bridge::model::{Response, compare, describe};
use crate::link::Packet;

/// READ_DATA may be cut short where R has paused for this long.
const PAUSE_CLOCKS: u64 = 32;

#[derive(Clone, Copy)]
struct OwedBeat {
    tag: u8,
    beat: ReadBeat,
    read_at: u64,
}

#[derive(Default)]
pub(super) struct Answers {
    beats: VecDeque<OwedBeat>,
    others: VecDeque<Packet>,
}

impl Answers {
    pub fn is_empty(&self) -> bool {
        self.beats.is_empty() && self.others.is_empty()
    }

    pub fn add(&mut self, response: Packet) {
        self.others.push_back(response);
    }

    pub fn add_beat(&mut self, tag: u8, beat: ReadBeat, now: u64) {
        let data = if beat.status == OKAY { beat.data } else { 0 };
        self.beats.push_back(OwedBeat {
            tag,
            beat: ReadBeat { data, ..beat },
            read_at: now,
        });
    }

    pub fn check(&mut self, actual: &Packet, now: u64) -> Result<()> {
        let expected = match Response::of(actual) {
            Some(Response::ReadData) => self.read_data(actual.payload().len(), now)?,
            _ => self.others.pop_front(),
        };
        let unasked = || format!("transaction layer: nothing calls for {}", describe(actual));
        compare(&expected.with_context(unasked)?, actual)
    }

    /// The next READ_DATA, cut after `length` beats unless it must end sooner.
    fn read_data(&mut self, length: usize, now: u64) -> Result<Option<Packet>> {
        let mut data = Vec::new();
        while let Some(OwedBeat { tag, beat, read_at }) = self.beats.pop_front() {
            data.push(beat.data);
            let next = self.beats.front();
            let must_end = beat.last || next.is_some_and(|next| next.beat.status != beat.status);
            if must_end || next.is_none() || data.len() == length {
                let pause = next.map_or(now, |next| next.read_at) - read_at;
                ensure!(
                    must_end || pause >= PAUSE_CLOCKS && !self.others.is_empty(),
                    "transaction layer: READ_DATA with tag {tag} is cut for no reason, after a pause of {pause}"
                );
                return Ok(Some(Response::ReadData.encode(tag, beat.status, &data)));
            }
        }
        Ok(None)
    }
}
