//! Random packets on the VCs that the bridge leaves free.

use anyhow::{Result, ensure};
use rand::prelude::*;
use rtl_gen::Config;

use crate::agents::{Pace, Sink, Source};
use crate::link::Packet;
use crate::runner::Rng;
use crate::sim::Model;

pub(crate) struct Streams {
    /// What each source has been given.
    pub sent: Vec<Vec<Packet>>,
    pub(super) ports: Vec<(Source, Sink)>,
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
        let rng = &mut self.rng;
        for vc in 2..config.vcs() as usize {
            let mut source =
                Source::new(model, &format!("{prefix}s_axis_vc{vc}"), Rng::from_rng(rng))?;
            let mut sink = Sink::new(model, &format!("{prefix}m_axis_vc{vc}"), Rng::from_rng(rng))?;
            (source.pace, sink.pace) = (Pace::Random, Pace::Stopped);
            let packet = |_| {
                let payload: [u128; 17] = rng.random();
                Packet::new(
                    vc,
                    rng.random(),
                    &payload[..rng.random_range(0..=payload.len())],
                )
            };
            let packets: Vec<_> = (0..packets).map(packet).collect();
            packets.iter().for_each(|packet| source.send_packet(packet));
            self.sent.push(packets);
            self.ports.push((source, sink));
        }
        Ok(())
    }

    pub fn set_sinks(&mut self, pace: Pace) {
        self.ports.iter_mut().for_each(|(_, sink)| sink.pace = pace);
    }

    pub fn has_received(&self, sent: &[Vec<Packet>]) -> bool {
        let mut ports = self.ports.iter().zip(sent);
        ports.all(|((_, sink), sent)| sink.frames() >= sent.len())
    }

    /// Checks that the sinks took what the partner `sent`, and returns the number of beats.
    pub fn check(&mut self, sent: &[Vec<Packet>]) -> Result<usize> {
        for ((_, sink), sent) in self.ports.iter_mut().zip(sent) {
            for expected in sent {
                let actual = sink.receive_packet(expected.vc())?;
                ensure!(
                    actual == Some(*expected),
                    "a spare VC delivers {actual:?} for {expected:?}"
                );
            }
        }
        Ok(sent.iter().flatten().map(Packet::flits).sum())
    }
}
