//! AXI4-Stream sources and sinks.

use std::collections::VecDeque;

use anyhow::Result;

use super::axi::port::{Channel, Payload};
use super::pace::Pace;
use crate::runner::Rng;
use crate::sim::Model;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Beat {
    pub data: u128,
    pub keep: u16,
    pub last: bool,
    pub user: bool,
}

impl Payload<4> for Beat {
    const SIGNALS: [&'static str; 4] = ["data", "keep", "last", "user"];

    fn pack(&self) -> [u128; 4] {
        [
            self.data,
            self.keep.into(),
            self.last.into(),
            self.user.into(),
        ]
    }

    fn unpack([data, keep, last, user]: [u128; 4]) -> Self {
        Self {
            data,
            keep: keep as u16,
            last: last != 0,
            user: user != 0,
        }
    }
}

pub(crate) struct Source {
    pub pace: Pace,
    /// What it has yet to send.
    pub beats: VecDeque<Beat>,
    channel: Channel<Beat, 4>,
}

impl Source {
    pub fn new(model: &Model, prefix: &str, pace: Pace) -> Result<Self> {
        Ok(Self {
            pace,
            beats: VecDeque::new(),
            channel: Channel::new(model, format!("{prefix}_t"))?,
        })
    }

    pub fn drive(&mut self, model: &mut Model, rng: &mut Rng) {
        let next = self.beats.front().copied();
        self.channel
            .offer(model, rng, |rng| next.filter(|_| self.pace.goes(rng)));
    }

    pub fn observe(&mut self, model: &Model) -> Result<()> {
        if self.channel.watch(model)?.taken().is_some() {
            self.beats.pop_front();
        }
        Ok(())
    }
}

pub(crate) struct Sink {
    pub pace: Pace,
    /// What it has taken.
    pub beats: VecDeque<Beat>,
    channel: Channel<Beat, 4>,
}

impl Sink {
    pub fn new(model: &Model, prefix: &str, pace: Pace) -> Result<Self> {
        Ok(Self {
            pace,
            beats: VecDeque::new(),
            channel: Channel::new(model, format!("{prefix}_t"))?,
        })
    }

    pub fn drive(&mut self, model: &mut Model, rng: &mut Rng) {
        self.channel.set_ready(model, self.pace.goes(rng));
    }

    pub fn observe(&mut self, model: &Model) -> Result<()> {
        self.beats.extend(self.channel.watch(model)?.taken());
        Ok(())
    }
}
