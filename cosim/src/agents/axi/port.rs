//! The pins of valid/ready channels, and of a whole AXI4 port.

use std::fmt::Debug;

use anyhow::{Context, Result, ensure};
use rand::prelude::*;

use super::burst::{Burst, ReadBeat, WriteBeat, WriteResponse};
use super::protocol::Protocol;
use crate::runner::Rng;
use crate::sim::{Model, Port};

/// What a channel carries, on `N` ports. A port that a module lacks reads as zero.
pub(crate) trait Payload<const N: usize>: Copy + PartialEq + Debug {
    const SIGNALS: [&'static str; N];
    fn pack(&self) -> [u128; N];
    fn unpack(values: [u128; N]) -> Self;
}

impl Payload<10> for Burst {
    const SIGNALS: [&'static str; 10] = [
        "id", "addr", "len", "size", "burst", "lock", "cache", "prot", "qos", "user",
    ];

    fn pack(&self) -> [u128; 10] {
        let Self {
            id,
            address,
            beats,
            size,
            kind,
            lock,
            cache,
            prot,
            qos,
            user,
        } = *self;
        let [size, kind, cache, prot, qos, user] =
            [size, kind, cache, prot, qos, user].map(u128::from);
        [
            id.into(),
            address.into(),
            beats as u128 - 1,
            size,
            kind,
            lock.into(),
            cache,
            prot,
            qos,
            user,
        ]
    }

    fn unpack([id, address, len, size, kind, lock, cache, prot, qos, user]: [u128; 10]) -> Self {
        let [size, kind, cache, prot, qos, user] =
            [size, kind, cache, prot, qos, user].map(|value| value as u8);
        let (id, address, beats, lock) = (id as u16, address as u64, len as usize + 1, lock != 0);
        Self {
            id,
            address,
            beats,
            size,
            kind,
            lock,
            cache,
            prot,
            qos,
            user,
        }
    }
}

impl Payload<3> for WriteBeat {
    const SIGNALS: [&'static str; 3] = ["data", "strb", "last"];

    fn pack(&self) -> [u128; 3] {
        [self.data, self.strobes.into(), self.last.into()]
    }

    fn unpack([data, strobes, last]: [u128; 3]) -> Self {
        Self {
            data,
            strobes: strobes as u16,
            last: last != 0,
        }
    }
}

impl Payload<3> for WriteResponse {
    const SIGNALS: [&'static str; 3] = ["id", "resp", "user"];

    fn pack(&self) -> [u128; 3] {
        [self.id.into(), self.status.into(), self.user.into()]
    }

    fn unpack([id, status, user]: [u128; 3]) -> Self {
        Self {
            id: id as u16,
            status: status as u8,
            user: user as u64,
        }
    }
}

impl Payload<4> for ReadBeat {
    const SIGNALS: [&'static str; 4] = ["id", "data", "resp", "last"];

    fn pack(&self) -> [u128; 4] {
        [
            self.id.into(),
            self.data,
            self.status.into(),
            self.last.into(),
        ]
    }

    fn unpack([id, data, status, last]: [u128; 4]) -> Self {
        Self {
            id: id as u16,
            data,
            status: status as u8,
            last: last != 0,
        }
    }
}

/// What one channel did in one clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Handshake<T> {
    pub offered: Option<T>,
    pub ready: bool,
    /// It was on offer in the clock before, too.
    pub has_waited: bool,
}

impl<T: Copy> Handshake<T> {
    pub fn first_offer(&self) -> Option<T> {
        self.offered.filter(|_| !self.has_waited)
    }

    pub fn taken(&self) -> Option<T> {
        self.offered.filter(|_| self.ready)
    }
}

/// What the five channels of a port did in one clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cycle {
    pub aw: Handshake<Burst>,
    pub w: Handshake<WriteBeat>,
    pub b: Handshake<WriteResponse>,
    pub ar: Handshake<Burst>,
    pub r: Handshake<ReadBeat>,
}

pub(crate) struct Channel<T, const N: usize> {
    name: String,
    valid: Port,
    ready: Port,
    payload: [Option<Port>; N],
    /// What was offered in the last clock and not taken.
    waiting: Option<T>,
}

impl<T: Payload<N>, const N: usize> Channel<T, N> {
    /// `name` is what the names of its ports start with, such as `s_axi_aw`.
    pub fn new(model: &Model, name: String) -> Result<Self> {
        let port = |signal: &str| model.port(&format!("{name}{signal}"));
        Ok(Self {
            valid: port("valid")?,
            ready: port("ready")?,
            payload: T::SIGNALS.map(|signal| port(signal).ok()),
            waiting: None,
            name,
        })
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// Offers `next()` unless an offer stands. An idle channel carries junk, which must not matter.
    #[inline]
    pub fn offer(
        &self,
        model: &mut Model,
        rng: &mut Rng,
        next: impl FnOnce(&mut Rng) -> Option<T>,
    ) {
        if self.is_waiting() {
            return;
        }
        let next = next(rng);
        if next.is_some() || model.bit(self.valid) {
            let values =
                next.map_or_else(|| std::array::from_fn(|_| rng.random()), |next| next.pack());
            model.set(self.valid, next.is_some());
            for (port, value) in self.payload.iter().zip(values) {
                port.inspect(|&port| model.set(port, value));
            }
        }
    }

    #[inline]
    pub fn set_ready(&self, model: &mut Model, ready: bool) {
        model.set(self.ready, ready);
    }

    /// Samples the pins, and checks that an offer stands unchanged until it is taken.
    #[inline]
    pub fn watch(&mut self, model: &Model) -> Result<Handshake<T>> {
        let read = || {
            T::unpack(
                self.payload
                    .map(|port| port.map_or(0, |port| model.get(port))),
            )
        };
        let (offered, ready) = (model.bit(self.valid).then(read), model.bit(self.ready));
        ensure!(
            self.waiting.is_none() || self.waiting == offered,
            "{} changed before it was taken\n  from {:x?}\n  to   {offered:x?}",
            self.name,
            self.waiting
        );
        let has_waited = self.is_waiting();
        self.waiting = offered.filter(|_| !ready);
        Ok(Handshake {
            offered,
            ready,
            has_waited,
        })
    }

    pub fn forget(&mut self) {
        self.waiting = None;
    }
}

/// An AXI4 port under protocol checks.
pub(super) struct AxiPort {
    name: String,
    pub aw: Channel<Burst, 10>,
    pub w: Channel<WriteBeat, 3>,
    pub b: Channel<WriteResponse, 3>,
    pub ar: Channel<Burst, 10>,
    pub r: Channel<ReadBeat, 4>,
    protocol: Protocol,
}

impl AxiPort {
    pub fn new(model: &Model, prefix: &str) -> Result<Self> {
        Ok(Self {
            name: prefix.into(),
            aw: Channel::new(model, format!("{prefix}_aw"))?,
            w: Channel::new(model, format!("{prefix}_w"))?,
            b: Channel::new(model, format!("{prefix}_b"))?,
            ar: Channel::new(model, format!("{prefix}_ar"))?,
            r: Channel::new(model, format!("{prefix}_r"))?,
            protocol: Protocol::default(),
        })
    }

    pub fn watch(&mut self, model: &Model) -> Result<Cycle> {
        let cycle = Cycle {
            aw: self.aw.watch(model)?,
            w: self.w.watch(model)?,
            b: self.b.watch(model)?,
            ar: self.ar.watch(model)?,
            r: self.r.watch(model)?,
        };
        let checked = self.protocol.check(&cycle);
        checked.with_context(|| format!("{} breaks a rule of AXI4", self.name))?;
        Ok(cycle)
    }

    pub fn reset(&mut self) {
        self.aw.forget();
        self.w.forget();
        self.b.forget();
        self.ar.forget();
        self.r.forget();
        self.protocol = Protocol::default();
    }
}
