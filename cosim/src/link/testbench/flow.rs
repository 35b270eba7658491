//! The packets that go one way: where they come from, and the proof that they arrive.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::{Result, bail, ensure};
use rand::prelude::*;

use crate::link::model::header::Header;
use crate::link::model::packet::Packet;
use crate::link::model::{MAX_PAYLOAD_FLITS, MAX_VCS, crc};

/// Random traffic. The masks have one bit for each VC.
#[derive(Clone)]
pub(crate) struct Load {
    pub vcs: u8,
    pub payload_flits: RangeInclusive<usize>,
    /// Every payload flit is a replay marker with a good CRC.
    pub forged_markers: bool,
    /// The chance that a packet is too long.
    pub oversize: f64,
    /// The chance, in each clock, that a source pauses, and that a sink stalls.
    pub pause: f64,
    pub stall: f64,
    /// Sources that stop after a packet's first beat, and sinks that take nothing.
    pub paused_vcs: u8,
    pub stalled_vcs: u8,
}

impl Load {
    pub const NONE: Self = Self::saturating(0, 0);

    /// Packets of every length on every VC, with pauses and stalls.
    pub const MIXED: Self = Self {
        payload_flits: 0..=MAX_PAYLOAD_FLITS,
        pause: 0.2,
        stall: 0.3,
        ..Self::saturating(u8::MAX, 0)
    };

    pub const fn saturating(vcs: u8, payload_flits: usize) -> Self {
        Self {
            vcs,
            payload_flits: payload_flits..=payload_flits,
            forged_markers: false,
            oversize: 0.0,
            pause: 0.0,
            stall: 0.0,
            paused_vcs: 0,
            stalled_vcs: 0,
        }
    }
}

/// What has been delivered, by VC.
#[derive(Clone, Copy, Default)]
pub(crate) struct Delivered {
    pub packets: [u64; MAX_VCS],
    pub payload_flits: [u64; MAX_VCS],
}

impl Delivered {
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            packets: std::array::from_fn(|vc| self.packets[vc] - earlier.packets[vc]),
            payload_flits: std::array::from_fn(|vc| {
                self.payload_flits[vc] - earlier.payload_flits[vc]
            }),
        }
    }
}

#[derive(Default)]
struct VcQueues {
    to_send: VecDeque<Packet>,
    in_flight: VecDeque<Packet>,
    /// How many of the oldest packets in flight were accepted before a restart.
    losable: usize,
}

pub(crate) struct Flow {
    pub load: Load,
    pub delivered: Delivered,
    /// Packets that a reset or restart discarded. Any other loss is an error.
    pub discarded: u64,
    /// The delivered packets, if they are wanted.
    pub kept: Option<VecDeque<Packet>>,
    pub(super) is_checked: bool,
    vcs: Vec<VcQueues>,
    rng: SmallRng,
}

impl Flow {
    pub(super) fn new(vcs: usize, seed: u64) -> Self {
        Self {
            load: Load::NONE,
            delivered: Delivered::default(),
            discarded: 0,
            kept: None,
            is_checked: true,
            vcs: (0..vcs).map(|_| VcQueues::default()).collect(),
            rng: SmallRng::seed_from_u64(seed),
        }
    }

    pub fn enqueue(&mut self, packet: Packet) -> Result<()> {
        let vcs = self.vcs.len();
        let Some(vc) = self.vcs.get_mut(packet.vc()) else {
            bail!(
                "a packet is for VC {}, but the link has {vcs} VCs",
                packet.vc()
            );
        };
        vc.to_send.push_back(packet);
        Ok(())
    }

    /// Enqueued packets that no source has begun.
    pub fn backlog(&self) -> usize {
        self.vcs.iter().map(|vc| vc.to_send.len()).sum()
    }

    /// Whether everything has arrived that must.
    pub fn is_empty(&self) -> bool {
        self.vcs
            .iter()
            .all(|vc| vc.to_send.is_empty() && vc.in_flight.len() == vc.losable)
    }

    fn happens(&mut self, chance: f64) -> bool {
        chance > 0.0 && self.rng.random_bool(chance)
    }

    pub(super) fn random_bits(&mut self) -> u128 {
        self.rng.random()
    }

    /// An empty last beat costs its source a clock, so only one that pauses anyway sends it.
    pub(super) fn ends_with_empty_beat(&mut self) -> bool {
        self.happens(self.load.pause)
    }

    pub(super) fn source_pauses(&mut self, vc: usize, in_mid_packet: bool) -> bool {
        // The test that the processor can predict comes first.
        self.load.paused_vcs >> vc & 1 == 1 && in_mid_packet || self.happens(self.load.pause)
    }

    pub(super) fn may_stall(&self, vc: usize) -> bool {
        self.load.stalled_vcs >> vc & 1 == 1 || self.load.stall > 0.0
    }

    pub(super) fn sink_stalls(&mut self, vc: usize) -> bool {
        self.load.stalled_vcs >> vc & 1 == 1 || self.happens(self.load.stall)
    }

    /// Whether it has a packet for `vc`, queued or at random.
    pub(super) fn has_traffic(&self, vc: usize) -> bool {
        self.load.vcs >> vc & 1 == 1 || !self.vcs[vc].to_send.is_empty()
    }

    /// The flits, with its header, of an oversize packet to send next, if it is time for one.
    pub(super) fn next_oversize(&mut self, vc: usize) -> Option<usize> {
        let is_time = self.load.vcs >> vc & 1 == 1 && self.happens(self.load.oversize);
        is_time.then(|| MAX_PAYLOAD_FLITS + 2 + self.rng.random_range(0..10_usize).pow(2))
    }

    pub(super) fn next_packet(&mut self, vc: usize) -> Option<Packet> {
        if !self.vcs[vc].to_send.is_empty() || self.load.vcs >> vc & 1 == 0 {
            return self.vcs[vc].to_send.pop_front();
        }
        let mut packet = Packet::new(vc, self.rng.random(), &[]);
        for _ in 0..self.rng.random_range(self.load.payload_flits.clone()) {
            let bits = self.rng.random();
            packet.push(if self.load.forged_markers {
                forge_marker(bits)
            } else {
                bits
            });
        }
        Some(packet)
    }

    /// The link has accepted the packet's first beat.
    pub(super) fn accepted(&mut self, packet: &Packet) {
        if self.is_checked {
            self.vcs[packet.vc()].in_flight.push_back(*packet);
        }
    }

    pub(super) fn sender_restarted(&mut self) {
        self.vcs
            .iter_mut()
            .for_each(|vc| vc.losable = vc.in_flight.len());
    }

    /// Writes off what a restart discarded. Nothing may be on its way.
    pub(super) fn write_off(&mut self) {
        for vc in &mut self.vcs {
            self.discarded += vc.in_flight.drain(..std::mem::take(&mut vc.losable)).len() as u64;
        }
    }

    pub(super) fn deliver(&mut self, packet: &Packet) -> Result<()> {
        self.delivered.packets[packet.vc()] += 1;
        self.delivered.payload_flits[packet.vc()] += packet.payload().len() as u64;
        if let Some(kept) = &mut self.kept {
            kept.push_back(*packet);
        }
        if !self.is_checked {
            return Ok(());
        }
        let vc = &mut self.vcs[packet.vc()];
        while packet.is_first() && vc.losable > 0 && vc.in_flight.front() != Some(packet) {
            vc.in_flight.pop_front();
            vc.losable -= 1;
            self.discarded += 1;
        }
        vc.losable = vc.losable.saturating_sub(1);
        let expected = vc.in_flight.pop_front();
        ensure!(
            expected.as_ref() == Some(packet),
            "a packet is lost, repeated or corrupt\n    expected {expected:?}\n    actual   {packet:?}"
        );
        Ok(())
    }
}

pub(crate) fn forge_marker(random_bits: u128) -> u128 {
    let random @ Header { ack, hunting, .. } = Header::decode(random_bits);
    crc::seal(
        crc::START,
        Header {
            ack,
            hunting,
            ..Header::marker(random.marker_number(), random.marker_identity())
        }
        .encode(),
    )
}
