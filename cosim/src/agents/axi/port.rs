//! The pins of a whole AXI4 port.

use anyhow::{Context, Result, ensure};

use super::burst::{BUS_BYTES, Burst, ReadBeat, WriteBeat, WriteResponse};
use super::protocol::Protocol;
use crate::agents::channel::{Channel, Handshake, Payload};
use crate::sim::Model;

impl Payload<10> for Burst {
    const SIGNALS: [&'static str; 10] = [
        "id", "addr", "len", "size", "burst", "lock", "cache", "prot", "qos", "user",
    ];
    const OPTIONAL: &[&str] = &["id", "lock", "cache", "prot", "qos", "user"];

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
    const OPTIONAL: &[&str] = &[];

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
    const OPTIONAL: &[&str] = &["id", "resp", "user"];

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
    const OPTIONAL: &[&str] = &["id", "resp"];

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

/// What the five channels of a port did in one clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cycle {
    pub aw: Handshake<Burst>,
    pub w: Handshake<WriteBeat>,
    pub b: Handshake<WriteResponse>,
    pub ar: Handshake<Burst>,
    pub r: Handshake<ReadBeat>,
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
        let width = model.port(&format!("{prefix}_wdata"))?.width();
        ensure!(
            u64::from(width) == 8 * BUS_BYTES,
            "{prefix}_wdata has {width} bits, but the AXI4 agents take 128"
        );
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
