//! An AXI4-Lite manager.

pub(crate) mod alone;
mod managed;

use std::collections::VecDeque;

use anyhow::{Result, ensure};
pub(crate) use managed::Managed;

use super::channel::Channel;
use super::payload::{Payload, payload};
use super::{Agent, Paces};
use crate::bench::{Chip, Response};
use crate::runner::Rng;
use crate::sim::Model;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Address(u32);

/// Data and strobes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Word(u32, u8);

payload!(Address, 1 { 0: addr });
payload!(Word, 2 { 0: data, 1: strb } optional strb);
payload!(Response, 2 { data: data, resp: resp } optional data resp);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Request {
    Read { offset: u32 },
    Write { offset: u32, data: u32, strobes: u8 },
}

/// A request channel: what it has yet to send, and how much of what it sent has had no response.
struct Requests<T, const N: usize> {
    channel: Channel<T, N>,
    unsent: VecDeque<T>,
    unanswered: usize,
}

impl<T: Payload<N>, const N: usize> Requests<T, N> {
    fn new(model: &Model, name: String) -> Result<Self> {
        Ok(Self {
            channel: Channel::new(model, name)?,
            unsent: VecDeque::new(),
            unanswered: 0,
        })
    }

    fn is_idle(&self) -> bool {
        self.unsent.is_empty() && self.unanswered == 0
    }

    fn drive(&self, model: &mut Model, rng: &mut Rng, goes: bool) {
        let next = self.unsent.front().copied();
        self.channel.offer(model, rng, |_| next.filter(|_| goes));
    }

    fn observe(&mut self, model: &Model, is_answered: bool) -> Result<()> {
        self.unanswered -= usize::from(is_answered);
        if self.channel.watch(model)?.taken().is_some() {
            self.unsent.pop_front();
            self.unanswered += 1;
        }
        Ok(())
    }

    fn reset(&mut self, model: &mut Model) {
        self.channel.withdraw(model);
        self.unsent.clear();
        self.unanswered = 0;
    }
}

/// An AXI4-Lite manager with 32 bits of data.
pub(crate) struct AxiLite {
    pub paces: Paces,
    /// Whether an access starts before those ahead of it are answered. Reads and writes are then
    /// in no order with each other.
    pub(crate) overlaps: bool,
    /// The links whose registers it reaches, each with the offset at which they start.
    pub(crate) links: Vec<(usize, u32)>,
    prefix: String,
    queued: VecDeque<Request>,
    ar: Requests<Address, 1>,
    aw: Requests<Address, 1>,
    w: Requests<Word, 2>,
    r: Channel<Response, 2>,
    b: Channel<Response, 2>,
    /// The answers that have not been collected, each with whether it is a write's.
    responses: VecDeque<(bool, Response)>,
    rng: Rng,
}

impl AxiLite {
    /// Attaches to the ports whose names start with `prefix` and an underscore.
    pub(crate) fn new(model: &Model, prefix: &str, rng: Rng) -> Result<Self> {
        let name = |channel: &str| format!("{prefix}_{channel}");
        let width = model.port(&name("rdata"))?.width();
        ensure!(
            width == u32::BITS,
            "{prefix}_rdata has {width} bits, but the AXI4-Lite agent takes 32"
        );
        Ok(Self {
            paces: Paces::default(),
            overlaps: false,
            links: Vec::new(),
            prefix: prefix.into(),
            queued: VecDeque::new(),
            ar: Requests::new(model, name("ar"))?,
            aw: Requests::new(model, name("aw"))?,
            w: Requests::new(model, name("w"))?,
            r: Channel::new(model, name("r"))?,
            b: Channel::new(model, name("b"))?,
            responses: VecDeque::new(),
            rng,
        })
    }

    /// Attaches to the management port of a generated top.
    pub(crate) fn of_top(chip: &Chip, rng: Rng) -> Result<Self> {
        let links = chip.register_bases();
        Ok(Self {
            links,
            ..Self::new(&chip.model, "s_axil", rng)?
        })
    }

    /// In bytes.
    pub(crate) fn address_space(&self) -> u64 {
        1 << self.ar.channel.width(0).min(u32::BITS)
    }

    pub(crate) fn request(&mut self, request: Request) {
        self.queued.push_back(request);
    }

    pub(crate) fn read(&mut self, offset: u32) {
        self.request(Request::Read { offset });
    }

    pub(crate) fn write(&mut self, offset: u32, data: u32) {
        let strobes = 0xF;
        self.request(Request::Write {
            offset,
            data,
            strobes,
        });
    }

    /// The oldest answer not yet taken.
    pub(crate) fn response(&mut self) -> Option<Response> {
        Some(self.responses.pop_front()?.1)
    }

    /// All answers not yet taken: those to reads, and those to writes.
    pub(crate) fn responses(&mut self) -> [Vec<Response>; 2] {
        let mut sorted = [Vec::new(), Vec::new()];
        for (is_write, response) in self.responses.drain(..) {
            sorted[usize::from(is_write)].push(response);
        }
        sorted
    }

    /// Forgets the accesses that it has not begun, and the answers not yet taken.
    pub(crate) fn forget_accesses(&mut self) {
        self.queued.clear();
        self.responses.clear();
    }

    /// Whether every access has been answered.
    pub(crate) fn is_idle(&self) -> bool {
        self.queued.is_empty() && !self.is_busy()
    }

    fn is_busy(&self) -> bool {
        !(self.ar.is_idle() && self.aw.is_idle())
    }

    fn drive_channels(&mut self, model: &mut Model) {
        while (self.overlaps || !self.is_busy())
            && let Some(request) = self.queued.pop_front()
        {
            match request {
                Request::Read { offset } => self.ar.unsent.push_back(Address(offset)),
                Request::Write {
                    offset,
                    data,
                    strobes,
                } => {
                    self.aw.unsent.push_back(Address(offset));
                    self.w.unsent.push_back(Word(data, strobes));
                }
            }
        }
        let Paces { aw, w, b, ar, r } = &mut self.paces;
        let [aw, w, b, ar, r] = [aw, w, b, ar, r].map(|pace| pace.goes(&mut self.rng));
        self.aw.drive(model, &mut self.rng, aw);
        self.w.drive(model, &mut self.rng, w);
        self.ar.drive(model, &mut self.rng, ar);
        self.b.set_ready(model, b);
        self.r.set_ready(model, r);
    }

    fn observe_channels(&mut self, model: &Model) -> Result<()> {
        let (r, b, prefix) = (self.r.watch(model)?, self.b.watch(model)?, &self.prefix);
        ensure!(
            r.offered.is_none() || self.ar.unanswered > 0,
            "{prefix}_rvalid is high without a request"
        );
        ensure!(
            b.offered.is_none() || self.aw.unanswered.min(self.w.unanswered) > 0,
            "{prefix}_bvalid is high without a request"
        );
        if self.is_busy() {
            let (r, b) = (r.taken(), b.taken());
            self.responses.extend(r.map(|it| (false, it)));
            self.responses.extend(b.map(|it| (true, it)));
            self.ar.observe(model, r.is_some())?;
            self.aw.observe(model, b.is_some())?;
            self.w.observe(model, b.is_some())?;
        }
        Ok(())
    }
}

impl Agent for AxiLite {
    #[inline]
    fn drive(&mut self, model: &mut Model) {
        if !self.is_idle() {
            self.drive_channels(model);
        }
    }

    #[inline]
    fn observe(&mut self, model: &Model) -> Result<()> {
        if !self.is_busy() && self.r.is_quiet(model) && self.b.is_quiet(model) {
            return Ok(());
        }
        self.observe_channels(model)
    }

    fn reset(&mut self, model: &mut Model) {
        self.ar.reset(model);
        self.aw.reset(model);
        self.w.reset(model);
        self.r.forget();
        self.b.forget();
    }
}
