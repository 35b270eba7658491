//! Tries the handshakes of any top's AXI4-Lite port, as the test benches' polite manager does not.

use anyhow::{Context as _, Result, bail, ensure};
use rand::prelude::*;

use crate::agents::OKAY;
use crate::runner::{Context, Rng, Scenario};
use crate::sim::{Clocks, Model, RESET_CLOCKS, Spec, Top};

/// Clocks within which the port must answer. Clearing the counters after a reset takes longest.
const ANSWER_CLOCKS: u32 = 300;
const QUEUED_ACCESSES: usize = 64;

/// A manager that starts each channel, and takes each response, after a random delay.
pub(crate) struct Manager {
    model: Model,
    clk: Clocks,
    rng: Rng,
}

impl Manager {
    /// Resets the model.
    pub fn new(mut model: Model, rng: Rng) -> Result<Self> {
        let clk = model.clock("clk")?;
        for in_reset in [true, false] {
            model.set_reset(in_reset);
            (0..RESET_CLOCKS).for_each(|_| model.tick(clk));
        }
        Ok(Self { model, clk, rng })
    }

    /// In bytes.
    pub fn address_space(&self) -> Result<u32> {
        Ok(1 << self.model.port("s_axil_araddr")?.width())
    }

    fn set(&mut self, signal: &str, value: u32) -> Result<()> {
        let port = self.model.port(&format!("s_axil_{signal}"))?;
        self.model.set(port, value);
        Ok(())
    }

    fn get(&self, signal: &str) -> Result<u32> {
        Ok(self
            .model
            .get(self.model.port(&format!("s_axil_{signal}"))?) as u32)
    }

    /// Makes a read and a write at once. Returns `rdata`, `rresp` and `bresp`.
    pub fn access(
        &mut self,
        read: u32,
        write: u32,
        data: u32,
        strobes: u32,
    ) -> Result<(u32, u8, u8)> {
        let mut requests = [
            ("ar", "addr", read),
            ("aw", "addr", write),
            ("w", "data", data),
        ]
        .map(|request| Some((request, self.rng.random_range(0..6))));
        let mut responses = [("r", None, false), ("b", None, false)];
        for clock in 0..ANSWER_CLOCKS {
            for (index, name) in ["ar", "aw", "w"].into_iter().enumerate() {
                let offered = requests[index].filter(|&(_, start)| clock >= start);
                let (noise, payload) =
                    (self.rng.random(), if index == 2 { "data" } else { "addr" });
                self.set(&format!("{name}valid"), offered.is_some().into())?;
                self.set(
                    &format!("{name}{payload}"),
                    offered.map_or(noise, |((_, _, value), _)| value),
                )?;
                self.set("wstrb", if offered.is_some() { strobes } else { noise })?;
            }
            for ready in ["rready", "bready"] {
                let is_ready = self.rng.random_bool(0.4);
                self.set(ready, is_ready.into())?;
            }
            self.model.settle();
            let asked = [
                requests[0].is_none(),
                requests[1].is_none() && requests[2].is_none(),
            ];
            for ((name, seen, taken), asked) in responses.iter_mut().zip(asked) {
                let data = if *name == "r" { self.get("rdata")? } else { 0 };
                let shown = (self.get(&format!("{name}valid"))? == 1)
                    .then_some((data, self.get(&format!("{name}resp"))? as u8));
                ensure!(
                    shown.is_none() || asked && !*taken,
                    "{name}valid is high without a request"
                );
                ensure!(
                    *taken || seen.is_none() || shown == *seen,
                    "the {name} response changes before it is taken"
                );
                *seen = seen.or(shown);
                *taken |= self.moves(name)?;
            }
            for request in &mut requests {
                if let Some(((name, ..), _)) = *request
                    && self.moves(name)?
                {
                    *request = None;
                }
            }
            self.model.tick(self.clk);
            if let [(_, Some((data, rresp)), true), (_, Some((_, bresp)), true)] = responses {
                return Ok((data, rresp, bresp));
            }
        }
        bail!("a read of {read:#x} or a write of {write:#x} gets no answer")
    }

    /// Reads each address and writes no byte to it, with the next request on offer while answers
    /// wait. Returns the codes that came on R and on B.
    fn queue(&mut self, addresses: &[u32]) -> Result<[Vec<u8>; 2]> {
        let mut requests = [("ar", 0), ("aw", 0), ("w", 0)];
        let mut responses = [("r", Vec::new()), ("b", Vec::new())];
        self.set("wstrb", 0)?;
        for _ in 0..addresses.len() as u32 * ANSWER_CLOCKS {
            for (name, taken) in requests {
                let address = addresses.get(taken);
                self.set(&format!("{name}valid"), address.is_some().into())?;
                if let (Some(&address), "ar" | "aw") = (address, name) {
                    self.set(&format!("{name}addr"), address)?;
                }
            }
            for (name, _) in &responses {
                let is_ready = self.rng.random_bool(0.05);
                self.set(&format!("{name}ready"), is_ready.into())?;
            }
            self.model.settle();
            for (name, taken) in &mut requests {
                *taken += usize::from(self.moves(name)?);
            }
            for (name, codes) in &mut responses {
                if self.moves(name)? {
                    codes.push(self.get(&format!("{name}resp"))? as u8);
                }
            }
            self.model.tick(self.clk);
            if responses
                .iter()
                .all(|(_, codes)| codes.len() >= addresses.len())
            {
                break;
            }
        }
        Ok(responses.map(|(_, codes)| codes))
    }

    fn moves(&self, channel: &str) -> Result<bool> {
        Ok(self.get(&format!("{channel}valid"))? & self.get(&format!("{channel}ready"))? == 1)
    }
}

pub(crate) fn pipelined(name: &str, top: Top) -> Scenario {
    let about = "Register accesses that do not wait for answers get one each, in order";
    Scenario::new(name, about, move |cx| queued_accesses(cx, top))
}

/// Only the response codes tell answers apart, so mapped and unmapped addresses are mixed evenly.
fn queued_accesses(cx: &Context, top: Top) -> Result<String> {
    let model = cx.model(&Spec::new(top, cx.config()), "port")?;
    let mut manager = Manager::new(model, cx.rng("manager"))?;
    let (mut mapped, mut unmapped) = (Vec::new(), Vec::new());
    for address in (0..manager.address_space()?).step_by(0x100) {
        let (_, rresp, bresp) = manager.access(address, address, 0, 0)?;
        let kind = if rresp == OKAY {
            &mut mapped
        } else {
            &mut unmapped
        };
        kind.push((address, [rresp, bresp]));
    }
    let mut rng = cx.rng("addresses");
    let accesses = (0..QUEUED_ACCESSES).map(|_| {
        let kind = if rng.random() { &mapped } else { &unmapped };
        kind.choose(&mut rng)
            .copied()
            .context("all addresses get the same response")
    });
    let (addresses, alone): (Vec<u32>, Vec<[u8; 2]>) = accesses.collect::<Result<_>>()?;
    for (channel, codes) in manager.queue(&addresses)?.into_iter().enumerate() {
        let expected: Vec<u8> = alone.iter().map(|codes| codes[channel]).collect();
        ensure!(
            codes == expected,
            "queued {} of {addresses:x?} get the responses {codes:?}, but one at a time {expected:?}",
            ["reads", "writes"][channel]
        );
    }
    Ok(format!("{QUEUED_ACCESSES} reads and writes"))
}
