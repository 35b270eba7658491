//! Doorbells.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use super::{FAULTY, background, flush, online};
use crate::agents::{Access, OKAY, Pace, SLVERR};
use crate::bench::{Registers, Rig};
use crate::bridge::testbench::Testbench;
use crate::bridge::testbench::registers::IRQ_ENABLE;
use crate::bridge::testbench::registers::cpu::{
    BUSY, DOORBELL_IRQ_ENABLE, DOORBELL_RING, DOORBELL_STATUS, DOORBELLS,
};
use crate::runner::{Context, needs};

pub(in crate::bridge::scenarios) fn rings(cx: &Context) -> Result<String> {
    let mut bench = online(cx)?;
    needs(
        bench.near.check.link.session.agreed().doorbells,
        "a partner with doorbells",
    )?;
    bench.ring_each()?;
    bench.ring_behind_writes()?;
    bench.ring_in_traffic()?;
    bench
        .ring_behind_a_failure()
        .context("after a posted write has failed")?;
    bench.ring_across_sessions()?;
    bench.finish()
}

impl Testbench<'_> {
    /// Checks whether the rings that are under way fail, and which doorbells they ring.
    fn expect_rung(&mut self, expected: u32, must_fail: bool) -> Result<()> {
        let has_failed = self.finish_rings()?;
        self.rest()?;
        self.near.check.senders.doorbells.settle();
        self.swap();
        let rung = self.take_doorbells()?;
        self.swap();
        ensure!(
            (rung, has_failed) == (expected, must_fail),
            "DOORBELLS and RING_FAILED are {rung:#x} and {has_failed}, not {expected:#x} and {must_fail}"
        );
        Ok(())
    }

    fn ring(&mut self, bits: u32, must_fail: bool) -> Result<()> {
        self.write(DOORBELL_RING, bits)?;
        self.expect_rung(bits * u32::from(!must_fail), must_fail)
    }

    /// Each doorbell is enabled and cleared alone.
    fn ring_each(&mut self) -> Result<()> {
        (0..u32::BITS).try_for_each(|bit| self.ring(1 << bit, false))?;
        self.write(DOORBELL_RING, u32::MAX)?;
        self.finish_rings()?;
        self.rest()?;
        self.swap();
        for bit in 0..u32::BITS {
            self.expect(DOORBELLS, u32::MAX << bit)?;
            self.write(DOORBELL_IRQ_ENABLE, 1 << bit)?;
            self.expect_irq(true)?;
            self.write(DOORBELLS, 1 << bit)?;
            self.expect_irq(false)?;
        }
        self.near.check.senders.doorbells.rung = 0;
        self.write(DOORBELL_IRQ_ENABLE, u32::MAX)?;
        self.write(IRQ_ENABLE, 0)?;
        self.swap();
        Ok(())
    }

    /// With no model in between: the bytes are there in the clock in which `irq` rises.
    fn ring_behind_writes(&mut self) -> Result<()> {
        self.slow_far_memory();
        for round in 0..4 {
            let addresses = (0..5).map(|index| 0x2003 + 0x1100 * index + round);
            let posted = addresses.map(|address| Ok((address, self.post(address, 90)?)));
            let posted = posted.collect::<Result<Vec<_>>>()?;
            let has_landed = |bench: &Self| {
                let far = &bench.far.memory;
                posted
                    .iter()
                    .all(|(address, bytes)| far.bytes(*address, bytes.len()) == *bytes)
            };
            self.write(DOORBELL_RING, 1)?;
            self.expect(DOORBELL_STATUS, BUSY)?;
            ensure!(
                !has_landed(self),
                "the writes landed before the ring was asked for"
            );
            // This one comes during the first one's flush, which does not cover its write.
            self.run(50 * self.flit_clocks())?;
            let late = self.post(0x9000, 16)?;
            self.write(DOORBELL_RING, 2)?;
            self.run_until("the doorbell", |bench| bench.far.irq())?;
            ensure!(
                has_landed(self),
                "a doorbell rings before the writes have landed"
            );
            self.run_until("the second doorbell", |bench| {
                bench.far.check.senders.doorbells.rung == 3
            })?;
            ensure!(
                self.far.memory.bytes(0x9000, 16) == late,
                "a second ring shares a flush that was under way"
            );
            self.expect_rung(3, false)?;
        }
        self.calm_down()
    }

    fn ring_in_traffic(&mut self) -> Result<()> {
        let mut mix = background(self.config());
        mix.flushes = 2;
        self.start_traffic(&mix);
        for bit in 0..u32::BITS {
            self.write(DOORBELL_RING, 1 << bit)?;
            let clocks = self.rng.random_range(0..200);
            self.run(clocks)?;
        }
        ensure!(
            !self.finish_rings()?,
            "a ring fails in traffic that has no errors"
        );
        self.calm_down()?;
        self.expect_rung(u32::MAX, false)?;
        // A manager that is slow to take B must not fail it.
        self.near.driver.manager.paces.b = Pace::OneIn(300);
        (0..4).for_each(|_| self.near.issue(Access::write(0x2000, &[1]).posted()));
        self.ring(4, false)?;
        self.calm_down()
    }

    /// Rings fail until software has had the report, in either way that it can ask for it.
    fn ring_behind_a_failure(&mut self) -> Result<()> {
        for by_register in [false, self.config().axi().operations()] {
            self.post(FAULTY, 16)?;
            self.ring(1, true)?;
            self.ring(2, true)?;
            match by_register {
                true => self.expect_operation(flush(), (SLVERR, 0))?,
                false => self.expect_status(Access::flush(), SLVERR)?,
            }
            self.ring(4, false)?;
            self.expect_status(Access::flush(), OKAY)?;
        }
        Ok(())
    }

    fn ring_across_sessions(&mut self) -> Result<()> {
        self.expect_any_losses();
        // A ring's flush secures the writes before it.
        self.post(0x2000, 16)?;
        self.ring(1, false)?;
        self.reset_far()?;
        self.rest()?;
        self.ring(1, false)
            .context("after a restart that lost nothing")?;
        self.expect_status(Access::flush(), OKAY)?;

        self.post(0x2000, 16)?;
        self.reset_far()?;
        self.rest()?;
        self.ring(1, true)
            .context("after a restart that may have lost a write")?;
        self.ring(1, true)?;
        self.expect_status(Access::flush(), SLVERR)?;
        self.ring(1, false)?;

        self.slow_far_memory();
        self.post(0x2000, 16)?;
        self.write(DOORBELL_RING, 1)?;
        self.run(100 * self.flit_clocks())?;
        self.restart_by_register()?;
        self.expect_rung(0, true)
            .context("with a restart during the flush")?;
        self.expect_status(Access::flush(), SLVERR)?;
        self.calm_down()?;

        self.with_timeout(|bench| {
            for _ in 0..2 {
                bench.write(DOORBELL_RING, 1)?;
                ensure!(bench.finish_rings()?, "a ring does not fail at the timeout");
            }
            Ok(())
        })?;
        self.ring(8, false).context("after a timeout")
    }
}
