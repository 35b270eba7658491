//! Ideal memory on one of a hub's memory ports: it takes everything at once, and answers in the
//! next clock. Copies are the only traffic of a system, so all bursts are INCR and of whole beats.

use std::collections::VecDeque;

use anyhow::{Context, Result};

use crate::sim::{Model, Port};

const BEAT_BYTES: usize = 16;

/// What is left of a burst.
struct Burst {
    id: u128,
    address: usize,
    more_beats: u128,
}

impl Burst {
    fn next_beat<'a>(&self, memory: &'a mut [u8]) -> Result<&'a mut [u8; BEAT_BYTES]> {
        let beat = memory
            .get_mut(self.address..)
            .and_then(|rest| rest.first_chunk_mut());
        beat.with_context(|| format!("an access at {:#x} is outside memory", self.address))
    }
}

/// An address channel, and the bursts that it has brought.
struct Requests {
    valid: Port,
    id: Port,
    address: Port,
    len: Port,
    bursts: VecDeque<Burst>,
}

impl Requests {
    fn new(model: &mut Model, channel: &str) -> Result<Self> {
        model.set(model.port(&format!("{channel}ready"))?, true);
        let port = |signal| model.port(&format!("{channel}{signal}"));
        let (valid, id, address, len) = (port("valid")?, port("id")?, port("addr")?, port("len")?);
        Ok(Self {
            valid,
            id,
            address,
            len,
            bursts: VecDeque::new(),
        })
    }

    fn sample(&mut self, model: &Model) {
        if model.bit(self.valid) {
            let (id, more_beats) = (model.get(self.id), model.get(self.len));
            self.bursts.push_back(Burst {
                id,
                address: model.get(self.address) as usize,
                more_beats,
            });
        }
    }

    /// Counts a beat of the oldest burst, and returns the burst if that was its last.
    fn advance(&mut self) -> Option<Burst> {
        let burst = self.bursts.front_mut()?;
        if burst.more_beats == 0 {
            return self.bursts.pop_front();
        }
        burst.more_beats -= 1;
        burst.address += BEAT_BYTES;
        None
    }
}

pub(super) struct MemoryPort {
    reads: Requests,
    writes: Requests,
    /// The IDs of writes that wait for their response.
    written: VecDeque<u128>,
    r: [Port; 5],
    w: [Port; 3],
    b: [Port; 3],
    pub bytes_written: u64,
}

impl MemoryPort {
    pub fn new(model: &mut Model, link: usize) -> Result<Self> {
        let name = |signal: &str| format!("m{link}_axi_{signal}");
        model.set(model.port(&name("wready"))?, true);
        let (reads, writes) = (
            Requests::new(model, &name("ar"))?,
            Requests::new(model, &name("aw"))?,
        );
        let port = |signal| model.port(&name(signal));
        Ok(Self {
            reads,
            writes,
            written: VecDeque::new(),
            r: [
                port("rvalid")?,
                port("rready")?,
                port("rid")?,
                port("rdata")?,
                port("rlast")?,
            ],
            w: [port("wvalid")?, port("wdata")?, port("wstrb")?],
            b: [port("bvalid")?, port("bready")?, port("bid")?],
            bytes_written: 0,
        })
    }

    /// Sets the inputs for the coming clock.
    pub fn drive(&self, model: &mut Model, memory: &mut [u8]) -> Result<()> {
        let ([rvalid, _, rid, rdata, rlast], [bvalid, _, bid]) = (self.r, self.b);
        model.set(rvalid, !self.reads.bursts.is_empty());
        if let Some(burst) = self.reads.bursts.front() {
            model.set(rid, burst.id);
            model.set(rdata, u128::from_le_bytes(*burst.next_beat(memory)?));
            model.set(rlast, burst.more_beats == 0);
        }
        model.set(bvalid, !self.written.is_empty());
        model.set(bid, self.written.front().copied().unwrap_or(0));
        Ok(())
    }

    /// Takes what moves at the coming clock, once the model has settled.
    pub fn sample(&mut self, model: &Model, memory: &mut [u8]) -> Result<()> {
        let ([rvalid, rready, ..], [wvalid, wdata, wstrb], [bvalid, bready, _]) =
            (self.r, self.w, self.b);
        if model.bit(rvalid) && model.bit(rready) {
            self.reads.advance();
        }
        if model.bit(bvalid) && model.bit(bready) {
            self.written.pop_front();
        }
        self.reads.sample(model);
        self.writes.sample(model);
        if model.bit(wvalid) {
            let burst = self
                .writes
                .bursts
                .front()
                .context("write data came before its address")?;
            let (beat, data) = (burst.next_beat(memory)?, model.get(wdata).to_le_bytes());
            let strobes = model.get(wstrb) as u16;
            for lane in (0..BEAT_BYTES).filter(|lane| strobes >> lane & 1 == 1) {
                beat[lane] = data[lane];
            }
            self.bytes_written += u64::from(strobes.count_ones());
            self.written
                .extend(self.writes.advance().map(|burst| burst.id));
        }
        Ok(())
    }
}
