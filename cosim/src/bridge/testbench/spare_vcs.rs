//! Random packets on the VCs that the bridge leaves free.

use anyhow::{Result, ensure};
use rand::prelude::*;
use rtl_gen::Config;

use crate::agents::{Beat, Pace, Sink, Source};
use crate::runner::Rng;
use crate::sim::Model;

/// The bits of a first beat that the link carries.
const USER_BITS: u128 = u128::MAX << 56;

pub(crate) struct Streams {
    /// What each source has been given.
    pub sent: Vec<Vec<Beat>>,
    ports: Vec<(Source, Sink)>,
    rng: Rng,
}

impl Streams {
    pub fn new(rng: Rng) -> Self {
        Self {
            sent: Vec::new(),
            ports: Vec::new(),
            rng,
        }
    }

    /// Gives each spare VC of one link a source with `packets` packets, and a sink that stalls.
    pub fn attach(
        &mut self,
        model: &Model,
        prefix: &str,
        config: &Config,
        packets: usize,
    ) -> Result<()> {
        for vc in 2..config.vcs() {
            let mut source = Source::new(model, &format!("{prefix}s_axis_vc{vc}"), Pace::Random)?;
            for _ in 0..packets {
                let beats = (0..self.rng.random_range(1..=18)).rev();
                source.beats.extend(beats.map(|left| Beat {
                    data: self.rng.random(),
                    last: left == 0,
                    ..Beat::default()
                }));
            }
            self.sent.push(source.beats.clone().into());
            self.ports.push((
                source,
                Sink::new(model, &format!("{prefix}m_axis_vc{vc}"), Pace::Stopped)?,
            ));
        }
        Ok(())
    }

    pub fn set_sinks(&mut self, pace: Pace) {
        self.ports.iter_mut().for_each(|(_, sink)| sink.pace = pace);
    }

    pub fn drive(&mut self, model: &mut Model) {
        for (source, sink) in &mut self.ports {
            source.drive(model, &mut self.rng);
            sink.drive(model, &mut self.rng);
        }
    }

    pub fn observe(&mut self, model: &Model) -> Result<()> {
        self.ports
            .iter_mut()
            .try_for_each(|(source, sink)| source.observe(model).and_then(|()| sink.observe(model)))
    }

    pub fn has_received(&self, sent: &[Vec<Beat>]) -> bool {
        self.ports
            .iter()
            .zip(sent)
            .all(|((_, sink), sent)| sink.beats.len() >= sent.len())
    }

    /// Checks that the sinks took what the partner `sent`, and returns the number of beats.
    pub fn check(&self, sent: &[Vec<Beat>]) -> Result<usize> {
        for ((_, sink), sent) in self.ports.iter().zip(sent) {
            let mut is_first = true;
            for (actual, expected) in sink.beats.iter().zip(sent) {
                let carried = if std::mem::replace(&mut is_first, expected.last) {
                    USER_BITS
                } else {
                    u128::MAX
                };
                let is_same =
                    (actual.data ^ expected.data) & carried == 0 && actual.last == expected.last;
                ensure!(is_same, "a spare VC delivers {actual:x?} for {expected:x?}");
            }
        }
        Ok(sent.iter().map(Vec::len).sum())
    }
}
