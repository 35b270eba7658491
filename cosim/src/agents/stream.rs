//! AXI4-Stream sources and sinks.

use std::collections::VecDeque;

use anyhow::{Result, ensure};

use super::channel::{Channel, Handshake};
use super::payload::Payload;
use super::{Agent, Pace};
use crate::runner::Rng;
use crate::sim::Model;

/// The flits of 128 bits in the widest stream's beat.
const MAX_FLITS: usize = 4;
const KEEP: usize = MAX_FLITS;
const SIGNALS: usize = MAX_FLITS + 3;

/// A beat as the pins of a stream of any width show it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StreamBeat {
    pub data: [u128; MAX_FLITS],
    pub keep: u64,
    pub last: bool,
    pub user: u128,
}

impl Payload<SIGNALS> for StreamBeat {
    const SIGNALS: [&'static str; SIGNALS] =
        ["data", "data", "data", "data", "keep", "last", "user"];
    const OPTIONAL: &[&str] = &["keep", "user"];

    fn pack(&self) -> [u128; SIGNALS] {
        let [a, b, c, d] = self.data;
        [a, b, c, d, self.keep.into(), self.last.into(), self.user]
    }

    fn unpack([data @ .., keep, last, user]: [u128; SIGNALS]) -> Self {
        Self {
            data,
            keep: keep as u64,
            last: last != 0,
            user,
        }
    }
}

fn bytes_in_beat(channel: &Channel<StreamBeat, SIGNALS>) -> usize {
    let bits: u32 = (0..MAX_FLITS).map(|flit| channel.width(flit)).sum();
    bits.div_ceil(8) as usize
}

/// Sends on an AXI4-Stream port.
pub struct Source {
    /// When it pauses.
    pub pace: Pace,
    /// What it has yet to send.
    pub(crate) beats: VecDeque<StreamBeat>,
    /// What the port did in the last clock.
    pub(crate) handshake: Handshake<StreamBeat>,
    channel: Channel<StreamBeat, SIGNALS>,
    rng: Rng,
}

impl Source {
    pub(crate) fn new(model: &Model, prefix: &str, rng: Rng) -> Result<Self> {
        Ok(Self {
            pace: Pace::Full,
            beats: VecDeque::new(),
            handshake: Handshake::default(),
            channel: Channel::new(model, format!("{prefix}_t"))?,
            rng,
        })
    }

    pub(crate) fn bytes_in_beat(&self) -> usize {
        bytes_in_beat(&self.channel)
    }

    #[inline]
    pub(crate) fn port_rests(&self, model: &Model) -> bool {
        self.channel.rests(model)
    }

    /// Queues a frame, its first byte in the lowest lane. Without `tkeep` it must be of whole beats.
    pub fn send(&mut self, frame: &[u8]) -> Result<()> {
        let width = bytes_in_beat(&self.channel);
        ensure!(!frame.is_empty(), "a frame cannot be empty");
        ensure!(
            frame.len().is_multiple_of(width) || self.channel.width(KEEP) > 0,
            "a frame of {} bytes is not of whole beats of {width}, and the port has no tkeep",
            frame.len()
        );
        let beats = frame
            .chunks(width)
            .zip((0..frame.len().div_ceil(width)).rev());
        self.beats.extend(beats.map(|(bytes, left)| {
            let mut data = [0; MAX_FLITS];
            for (flit, bytes) in data.iter_mut().zip(bytes.chunks(16)) {
                *flit = bytes
                    .iter()
                    .rfold(0, |data, &byte| data << 8 | u128::from(byte));
            }
            StreamBeat {
                data,
                keep: u64::MAX >> (64 - bytes.len()),
                last: left == 0,
                user: 0,
            }
        }));
        Ok(())
    }

    /// Whether all that was queued has been taken.
    pub fn is_idle(&self) -> bool {
        self.beats.is_empty()
    }
}

impl Agent for Source {
    #[inline]
    fn drive(&mut self, model: &mut Model) {
        let next = self.beats.front();
        let pauses = next.is_some() && !self.channel.is_waiting() && !self.pace.goes(&mut self.rng);
        self.channel
            .offer(model, &mut self.rng, |_| next.filter(|_| !pauses).copied());
        if pauses {
            self.channel.show_junk(model, &mut self.rng);
        }
    }

    #[inline]
    fn observe(&mut self, model: &Model) -> Result<()> {
        self.channel.watch_again(model, &mut self.handshake)?;
        if self.handshake.moved().is_some() {
            self.beats.pop_front();
        }
        Ok(())
    }

    fn reset(&mut self, model: &mut Model) {
        self.beats.clear();
        self.channel.withdraw(model);
    }
}

/// Takes what comes out of an AXI4-Stream port.
pub struct Sink {
    /// When it stalls.
    pub pace: Pace,
    /// What it has taken.
    pub(crate) beats: VecDeque<StreamBeat>,
    /// What the port did in the last clock.
    pub(crate) handshake: Handshake<StreamBeat>,
    channel: Channel<StreamBeat, SIGNALS>,
    rng: Rng,
}

impl Sink {
    pub(crate) fn new(model: &Model, prefix: &str, rng: Rng) -> Result<Self> {
        Ok(Self {
            pace: Pace::Full,
            beats: VecDeque::new(),
            handshake: Handshake::default(),
            channel: Channel::new(model, format!("{prefix}_t"))?,
            rng,
        })
    }

    pub(crate) fn bytes_in_beat(&self) -> usize {
        bytes_in_beat(&self.channel)
    }

    #[inline]
    pub(crate) fn port_rests(&self, model: &Model) -> bool {
        self.channel.rests(model)
    }

    /// The whole frames that it holds.
    pub fn frames(&self) -> usize {
        self.beats.iter().filter(|beat| beat.last).count()
    }

    /// Takes the oldest whole frame: the bytes that `tkeep` marks, or all if there is none.
    pub fn receive(&mut self) -> Option<Vec<u8>> {
        let (width, keeps_all) = (bytes_in_beat(&self.channel), self.channel.width(KEEP) == 0);
        let bytes = |beat: StreamBeat| {
            let lanes = (0..width).filter(move |lane| keeps_all || beat.keep >> lane & 1 == 1);
            lanes.map(move |lane| (beat.data[lane / 16] >> (8 * (lane % 16))) as u8)
        };
        let beats = self.frame_beats()?;
        Some(self.beats.drain(..beats).flat_map(bytes).collect())
    }

    /// The beats in the oldest whole frame.
    pub(crate) fn frame_beats(&self) -> Option<usize> {
        Some(self.beats.iter().position(|beat| beat.last)? + 1)
    }
}

impl Agent for Sink {
    #[inline]
    fn drive(&mut self, model: &mut Model) {
        self.channel.set_ready(model, self.pace.goes(&mut self.rng));
    }

    #[inline]
    fn observe(&mut self, model: &Model) -> Result<()> {
        self.channel.watch_again(model, &mut self.handshake)?;
        if let Some(&beat) = self.handshake.moved() {
            self.beats.push_back(beat);
        }
        Ok(())
    }

    /// Whole frames stay.
    fn reset(&mut self, _: &mut Model) {
        let last = self.beats.iter().rposition(|beat| beat.last);
        self.beats.truncate(last.map_or(0, |last| last + 1));
        self.channel.forget();
    }
}
