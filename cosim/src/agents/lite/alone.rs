//! Tries the handshakes of any top's AXI4-Lite port, on a chip that has nothing else attached.

use anyhow::{Context as _, Result, bail, ensure};
use rand::prelude::*;

use crate::agents::{AxiLite, OKAY, Pace, Paces, Request, Solo};
use crate::bench::{Response, Rig};
use crate::runner::{Context, Rng, Scenario};
use crate::sim::{Model, RESET_CLOCKS, Spec, Top};

/// Clocks within which the port must answer. Clearing the counters after a reset takes longest.
const ANSWER_CLOCKS: u64 = 300;
const QUEUED_ACCESSES: usize = 64;

/// A manager that starts each channel, and takes each response, after a random delay.
pub(crate) struct Manager(Solo<AxiLite>);

impl Manager {
    /// Resets the model.
    pub fn new(model: Model, rng: Rng) -> Result<Self> {
        let mut port = AxiLite::new(&model, "s_axil", rng)?;
        port.overlaps = true;
        let mut solo = Solo::new(model, port)?;
        // Inputs from other clocks take a while to reach the registers.
        solo.run(RESET_CLOCKS)?;
        Ok(Self(solo))
    }

    /// In bytes.
    pub fn address_space(&self) -> Result<u32> {
        Ok(self.0.agents.address_space().try_into()?)
    }

    /// Makes a read and a write at once. Returns `rdata`, `rresp` and `bresp`.
    pub fn access(
        &mut self,
        read: u32,
        write: u32,
        data: u32,
        strobes: u32,
    ) -> Result<(u32, u8, u8)> {
        let write = Request::Write {
            offset: write,
            data,
            strobes: strobes as u8,
        };
        let [r, b] = self.perform(Paces::all(Pace::OneIn(3)), &[(read, write)])?;
        Ok((r[0].data, r[0].resp, b[0].resp))
    }

    /// Reads each address and writes no byte to it, with the next request on offer while answers
    /// wait. Returns the codes that came on R and on B.
    fn queue(&mut self, addresses: &[u32]) -> Result<[Vec<u8>; 2]> {
        let (r, b) = (Pace::OneIn(20), Pace::OneIn(20));
        let paces = Paces {
            r,
            b,
            ..Paces::default()
        };
        let (data, strobes) = (0, 0);
        let pair = |&offset: &u32| {
            (
                offset,
                Request::Write {
                    offset,
                    data,
                    strobes,
                },
            )
        };
        let responses = self.perform(paces, &addresses.iter().map(pair).collect::<Vec<_>>())?;
        Ok(responses.map(|all| all.iter().map(|response| response.resp).collect()))
    }

    /// Each pair is the offset of a read, and a write.
    fn perform(&mut self, paces: Paces, pairs: &[(u32, Request)]) -> Result<[Vec<Response>; 2]> {
        let Self(solo) = self;
        (solo.agents.paces, solo.patience) = (paces, ANSWER_CLOCKS * pairs.len() as u64);
        for &(read, write) in pairs {
            solo.agents.read(read);
            solo.agents.request(write);
        }
        solo.wait(|solo| solo.agents.is_idle())?;
        let [reads, writes] = solo.agents.responses();
        match (pairs.get(reads.len()), pairs.get(writes.len())) {
            (Some((offset, _)), _) => bail!("a read of {offset:#x} gets no answer"),
            (_, Some((_, write))) => bail!("{write:x?} gets no answer"),
            _ => Ok([reads, writes]),
        }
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
