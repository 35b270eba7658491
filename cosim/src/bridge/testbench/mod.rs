//! An `nvl_axi` under lockstep, cabled to another or to a link partner in Rust.

mod attachment;
mod clocked;
mod coverage;
mod end;
mod far;
pub(crate) mod registers;
mod spare_vcs;

use std::fmt;

use anyhow::{Context as _, Result};
use rand::prelude::*;
use rtl_gen::Config;

pub(crate) use self::attachment::{Attachment, News};
pub(crate) use self::clocked::Clocked;
pub(crate) use self::end::End;
pub(crate) use self::far::{Far, Puppet};
pub(crate) use self::spare_vcs::Streams;
use super::model::Window;
use crate::agents::AxiLite;
use crate::agents::{Behaviour, Driver, Memory, Mix, Paces};
use crate::link::{Cable, Channel, Outage, Params};
use crate::runner::{Context, Rng};

pub(crate) struct Testbench<'a, F = End> {
    pub near: End,
    pub far: F,
    /// From the near end, and to it.
    pub channels: [Channel; 2],
    pub rng: Rng,
    cx: &'a Context,
    now: u64,
}

impl<'a> Testbench<'a> {
    /// Two ends just out of reset, each with a copy of `memory`.
    pub fn pair(cx: &'a Context, config: &Config, memory: &Memory) -> Result<Self> {
        Self::new(cx, config, memory, |_| End::new(cx, config, "far", memory))
    }

    /// Two ends that are online, with plain memories.
    pub fn online(cx: &'a Context, config: &Config) -> Result<Self> {
        let mut bench = Self::pair(cx, config, &Memory::new(cx.seed()))?;
        bench.rest()?;
        Ok(bench)
    }

    pub fn ends(&mut self) -> [&mut End; 2] {
        [&mut self.near, &mut self.far]
    }

    /// Lets the other end be the near one, whose registers and accesses the methods are about.
    pub fn swap(&mut self) {
        std::mem::swap(&mut self.near, &mut self.far);
        self.channels.reverse();
    }

    /// Starts random traffic both ways, with stalls on all ten channels of both ends.
    pub fn start_traffic(&mut self, mix: &Mix) {
        for end in self.ends() {
            end.driver.mix = Some(mix.clone());
            end.driver.manager.paces = Paces::RANDOM;
            end.subordinate.behaviour = Behaviour::hostile();
        }
    }

    pub fn stop_traffic(&mut self) -> Result<()> {
        self.ends()
            .into_iter()
            .for_each(|end| end.driver.mix = None);
        self.rest()?;
        self.ends()
            .into_iter()
            .for_each(|end| end.driver.completions.clear());
        Ok(())
    }

    /// Lets all traffic end, and checks both memories and all counters.
    pub fn finish(mut self) -> Result<String> {
        self.stop_traffic()?;
        for _ in 0..2 {
            if let Some(reference) = &self.near.driver.reference {
                reference.compare(&self.far.memory)?;
            }
            self.check_counters()?;
            self.swap();
        }
        let accesses = self.near.driver.finished() + self.far.driver.finished();
        Ok(format!("{accesses} accesses in {} clocks", self.now))
    }
}

impl<'a> Testbench<'a, Puppet> {
    /// One end against a partner that sends whatever packets the scenario gives it.
    pub fn with_puppet(cx: &'a Context, config: &Config, memory: &Memory) -> Result<Self> {
        Self::new(cx, config, memory, |rng| {
            Ok(Puppet::new(config, rng.random()))
        })
    }
}

impl<'a, F: Far> Testbench<'a, F> {
    fn new(
        cx: &'a Context,
        config: &Config,
        memory: &Memory,
        far: impl FnOnce(&mut Rng) -> Result<F>,
    ) -> Result<Self> {
        let mut rng = cx.rng("bench");
        let near = End::new(cx, config, "near", memory)?;
        let channels = [(); 2].map(|()| Channel::new(config, Cable::default(), rng.random()));
        Ok(Self {
            near,
            far: far(&mut rng)?,
            channels,
            rng,
            cx,
            now: 0,
        })
    }

    /// Runs until both ends are online and have had nothing to do for a while.
    pub fn rest(&mut self) -> Result<()> {
        self.run_while_busy(|bench| bench.near.is_at_rest() && bench.far.is_at_rest())
    }

    pub fn pull(&mut self, outage: Outage) {
        self.channels
            .iter_mut()
            .for_each(|channel| channel.pull(outage));
    }

    /// Plugs in cables with other delays, skews, polarities and lane orders.
    pub fn plug(&mut self) {
        let skew = Params::of(&self.near.config).max_skew_bits;
        self.channels
            .iter_mut()
            .for_each(|channel| channel.plug(Cable::with_skew_up_to(skew, &mut self.rng)));
    }

    pub fn set_timeout(&mut self, clocks: u32) -> Result<()> {
        self.near.link.session.timeout = clocks.into();
        self.write(registers::TIMEOUT, clocks)
    }

    /// Moves a window of the near end, which must be at rest.
    pub fn set_window(&mut self, index: usize, window: Window) -> Result<()> {
        let [first, last, access] = registers::window(index);
        self.write(access, 0)?;
        self.write_pair(first, *window.range.start())?;
        self.write_pair(last, *window.range.end())?;
        self.write(
            access,
            u32::from(window.readable) | u32::from(window.writable) << 1,
        )?;
        self.near.link.target.admission.windows[index] = window;
        Ok(())
    }

    pub fn counter_limit(&self) -> u32 {
        u32::MAX >> (u32::BITS - self.near.config.counter_bits())
    }

    /// Compares the near end's counters and interrupt bits with the model's, and clears them all.
    pub fn check_counters(&mut self) -> Result<()> {
        let limit = self.counter_limit();
        let Attachment {
            session,
            target,
            restarts,
            ..
        } = &mut self.near.link;
        // What was on its way at a restart may or may not have been counted.
        let is_exact = std::mem::take(restarts) == 0;
        session.malformed += std::mem::take(&mut target.malformed);
        let counts = [
            &mut session.posted_failed,
            &mut target.posted_failed,
            &mut target.refused,
            &mut session.malformed,
            &mut session.sessions_lost,
        ];
        let counts = counts.map(|count| std::mem::take(count).min(limit.into()) as u32);
        let mut events = 0;
        for (bit, (offset, count)) in registers::COUNTERS.into_iter().zip(counts).enumerate() {
            if is_exact || offset == registers::SESSIONS_LOST {
                self.expect(offset, count)?;
            }
            events |= u32::from(self.read(offset)? > 0) << bit;
            self.write(offset, u32::MAX)?;
            self.expect(offset, 0)?;
        }
        for bit in 0..registers::COUNTERS.len() {
            self.expect(registers::IRQ_STATUS, events >> bit << bit)?;
            self.write(registers::IRQ_ENABLE, 1 << bit)?;
            self.expect_irq(events >> bit & 1 == 1)?;
            self.write(registers::IRQ_STATUS, 1 << bit)?;
            self.expect_irq(false)?;
        }
        self.write(registers::IRQ_ENABLE, 0x3)?;
        self.near.link.coverage.report(self.cx);
        Ok(())
    }
}

impl<F: Far> Clocked for Testbench<'_, F> {
    fn step(&mut self) -> Result<()> {
        let outward = self.channels[0].carry(self.near.lane_tx());
        let inward = self.channels[1].carry(self.far.lane_tx());
        self.near.step(inward).context("at the near end")?;
        self.far.step(outward).context("at the far end")?;
        self.now += 1;
        Ok(())
    }

    fn now(&self) -> u64 {
        self.now
    }

    fn config(&self) -> &Config {
        &self.near.config
    }

    fn driver(&mut self) -> &mut Driver {
        &mut self.near.driver
    }

    fn irq(&self) -> bool {
        self.near.irq()
    }

    fn management(&mut self) -> &mut AxiLite {
        &mut self.near.management
    }
}

impl<F: Far> fmt::Display for Testbench<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "near end:\n{}\nfar end:\n{}", self.near, self.far)
    }
}
