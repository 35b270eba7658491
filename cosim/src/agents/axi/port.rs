//! The pins of a whole AXI4 port.

use anyhow::{Context, Result, ensure};

use super::burst::{BUS_BYTES, Burst, ReadBeat, WriteBeat, WriteResponse};
use super::protocol::Protocol;
use crate::agents::channel::{Channel, Handshake};
use crate::agents::payload::payload;
use crate::sim::Model;

payload!(Burst, 10 {
    id: id, address: addr, beats: len, size: size, kind: burst,
    lock: lock, cache: cache, prot: prot, qos: qos, user: user
} optional id lock cache prot qos user);
payload!(WriteBeat, 3 { data: data, strobes: strb, last: last });
payload!(WriteResponse, 3 { id: id, status: resp, user: user } optional id resp user);
payload!(ReadBeat, 4 { id: id, data: data, status: resp, last: last } optional id resp);

/// What the five channels of a port did in one clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cycle {
    pub aw: Handshake<Burst>,
    pub w: Handshake<WriteBeat>,
    pub b: Handshake<WriteResponse>,
    pub ar: Handshake<Burst>,
    pub r: Handshake<ReadBeat>,
}

impl Cycle {
    pub fn has_transfer(&self) -> bool {
        self.aw.taken().or(self.ar.taken()).is_some()
            || self.w.taken().is_some()
            || self.b.taken().is_some()
            || self.r.taken().is_some()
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
