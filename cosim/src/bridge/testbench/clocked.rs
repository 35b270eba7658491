//! What every test bench can do: wait within bounds, make accesses and reach registers.

use std::fmt::Display;

use anyhow::{Context, Result, bail, ensure};

use rtl_gen::Config;

use crate::agents::AxiLite;
use crate::agents::{Access, Completion, Driver, OKAY};

/// No wait in any scenario is nearly this long, apart from the replay timeouts that errors cause.
const PATIENCE_FLITS: u64 = 60_000;
const PATIENCE_TIMEOUTS: u64 = 8;

/// Flit times in which a packet crosses the link and has its effect.
const CROSSING_FLITS: u64 = 150;

pub(crate) trait Clocked: Display + Sized {
    /// Advances one clock, and checks it.
    fn step(&mut self) -> Result<()>;

    fn now(&self) -> u64;

    fn config(&self) -> &Config;

    fn management(&mut self) -> &mut AxiLite;

    fn driver(&mut self) -> &mut Driver;

    fn irq(&self) -> bool;

    fn flit_clocks(&self) -> u64 {
        u64::from(u128::BITS / (self.config().lanes() * self.config().lane_width()))
    }

    /// Returns the clocks that it took.
    fn run_until(
        &mut self,
        what: &str,
        mut happened: impl FnMut(&mut Self) -> bool,
    ) -> Result<u64> {
        let start = self.now();
        let timeouts = PATIENCE_TIMEOUTS * u64::from(self.config().replay_timeout());
        let patience = (PATIENCE_FLITS + timeouts) * self.flit_clocks();
        while !happened(self) {
            if self.now() - start > patience {
                bail!("a hang: from clock {start} on, waited in vain for {what}\n{self}");
            }
            self.step()
                .with_context(|| format!("at clock {}", self.now()))?;
        }
        Ok(self.now() - start)
    }

    fn run(&mut self, clocks: u64) -> Result<()> {
        let end = self.now() + clocks;
        self.run_until("time to pass", |bench| bench.now() == end)
            .map(drop)
    }

    /// Runs until `is_quiet` has held for so long that no packet can still be on its way.
    fn run_while_busy(&mut self, is_quiet: impl Fn(&Self) -> bool) -> Result<()> {
        let mut quiet = 0;
        self.run_until("everything to come to rest", |bench| {
            quiet = if is_quiet(bench) { quiet + 1 } else { 0 };
            quiet > CROSSING_FLITS * bench.flit_clocks()
        })
        .map(drop)
    }

    /// Performs one access on `s_axi`, after any that are open.
    fn perform(&mut self, access: Access) -> Result<Completion> {
        self.driver().manager.issue(access);
        self.run_until("an access to be answered", |bench| {
            bench.driver().manager.is_idle()
        })?;
        self.driver()
            .completions
            .pop_back()
            .context("random traffic is running")
    }

    fn expect_status(&mut self, access: Access, expected: u8) -> Result<()> {
        let Completion { access, status, .. } = self.perform(access)?;
        ensure!(
            status == expected,
            "{:x?} gets the response {status}, not {expected}",
            access.burst
        );
        Ok(())
    }

    fn expect_irq(&mut self, expected: bool) -> Result<()> {
        self.run(4)?;
        ensure!(
            self.irq() == expected,
            "at clock {}, irq should be {expected}",
            self.now()
        );
        Ok(())
    }

    /// Reads a register, or writes it if there is a `value`. Returns the data and the response.
    fn access(&mut self, offset: u32, value: Option<u32>) -> Result<(u32, u8)> {
        match value {
            Some(value) => self.management().write(offset, value),
            None => self.management().read(offset),
        }
        self.run_until("the management port", |bench| bench.management().is_idle())?;
        let response = self.management().response().context("no response")?;
        Ok((response.data, response.resp))
    }

    fn read(&mut self, offset: u32) -> Result<u32> {
        let (value, status) = self.access(offset, None)?;
        ensure!(
            status == OKAY,
            "reading register {offset:#x} gives the response {status}"
        );
        Ok(value)
    }

    fn write(&mut self, offset: u32, value: u32) -> Result<()> {
        let (_, status) = self.access(offset, Some(value))?;
        ensure!(
            status == OKAY,
            "writing register {offset:#x} gives the response {status}"
        );
        Ok(())
    }

    /// Reads a register until it `is_ready`.
    fn poll(&mut self, what: &str, offset: u32, is_ready: impl Fn(u32) -> bool) -> Result<u32> {
        let mut value = None;
        self.run_until(what, |bench| {
            let port = bench.management();
            value = port
                .response()
                .map(|response| response.data)
                .filter(|&value| is_ready(value));
            if value.is_none() && port.is_idle() {
                port.read(offset);
            }
            value.is_some()
        })?;
        value.context("no response")
    }

    /// Writes a `_LO` register and the `_HI` after it.
    fn write_pair(&mut self, offset: u32, value: u64) -> Result<()> {
        self.write(offset, value as u32)?;
        self.write(offset + 4, (value >> u32::BITS) as u32)
    }

    fn expect(&mut self, offset: u32, expected: u32) -> Result<()> {
        let actual = self.read(offset)?;
        ensure!(
            actual == expected,
            "register {offset:#x} holds {actual:#x}, not {expected:#x}"
        );
        Ok(())
    }

    /// Checks that a register has its reset value and just the bits in `mask`, and restores it.
    fn expect_writable(&mut self, offset: u32, reset: u32, mask: u32) -> Result<()> {
        self.expect(offset, reset)?;
        for value in [u32::MAX, 0, 0xAAAA_AAAA, 0xC6C6_39C6, reset] {
            self.write(offset, value)?;
            self.expect(offset, value & mask)?;
        }
        Ok(())
    }

    fn expect_unmapped(&mut self, offset: u32) -> Result<()> {
        for value in [None, Some(u32::MAX)] {
            ensure!(
                self.access(offset, value)?.1 != OKAY,
                "the unmapped offset {offset:#x} answers OKAY"
            );
        }
        Ok(())
    }
}
