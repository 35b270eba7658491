//! The pins of a whole AXI4 port.

use anyhow::{Context, Result};

use super::burst::{Burst, WriteResponse};
use super::bus::{Bus, ReadBeat, WriteBeat};
use super::data::Data;
use super::protocol::Protocol;
use crate::agents::channel::{Channel, Handshake};
use crate::agents::payload::{Payload, payload};
use crate::sim::Model;

payload!(Burst, 10 {
    id: id, address: addr, beats: len, size: size, kind: burst,
    lock: lock, cache: cache, prot: prot, qos: qos, user: user
} off_pins { wide_size: None } optional id lock cache prot qos user);
payload!(WriteResponse, 3 { id: id, status: resp, user: user } optional id resp user);

impl Payload<6> for WriteBeat {
    const SIGNALS: [&'static str; 6] = ["data", "data", "data", "data", "strb", "last"];
    const OPTIONAL: &[&str] = &[];

    fn pack(&self) -> [u128; 6] {
        let Data([a, b, c, d]) = self.data;
        [a, b, c, d, self.strobes.into(), self.last.into()]
    }

    fn unpack([data @ .., strobes, last]: [u128; 6]) -> Self {
        Self {
            data: Data(data),
            strobes: strobes as u64,
            last: last != 0,
        }
    }
}

impl Payload<7> for ReadBeat {
    const SIGNALS: [&'static str; 7] = ["data", "data", "data", "data", "id", "resp", "last"];
    const OPTIONAL: &[&str] = &["id", "resp"];

    fn pack(&self) -> [u128; 7] {
        let Data([a, b, c, d]) = self.data;
        let (id, status) = (self.id.into(), self.status.into());
        [a, b, c, d, id, status, self.last.into()]
    }

    fn unpack([data @ .., id, status, last]: [u128; 7]) -> Self {
        Self {
            id: id as u16,
            data: Data(data),
            status: status as u8,
            last: last != 0,
        }
    }
}

/// What five channels did in one clock.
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
    pub bus: Bus,
    pub aw: Channel<Burst, 10>,
    pub w: Channel<WriteBeat, 6>,
    pub b: Channel<WriteResponse, 3>,
    pub ar: Channel<Burst, 10>,
    pub r: Channel<ReadBeat, 7>,
    protocol: Protocol,
}

impl AxiPort {
    pub fn new(model: &Model, prefix: &str) -> Result<Self> {
        let width = model.port(&format!("{prefix}_wdata"))?.width();
        let bus = Bus::of_bits(width).with_context(|| {
            format!(
                "{prefix}_wdata has {width} bits, but the AXI4 agents take 32, 64, 128, 256 or 512"
            )
        })?;
        Ok(Self {
            name: prefix.into(),
            bus,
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
        let checked = self.protocol.check(self.bus, &cycle);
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
