//! What a scenario does at the near end of a bridge's or a hub's bench, as a host would.

use anyhow::{Context, Result, ensure};
use rtl_gen::Config;

use crate::agents::{Access, Completion, Cycle, Driver, Managed, Pace};
use crate::bench::{RegisterMap, Registers, Response};
use crate::regs::NVL_TIMEOUT;

/// The near end's number, as a device and as a management port.
pub(crate) const NEAR: usize = 0;
pub(crate) const FAR: usize = 1;

/// Clocks for which the credits must stay at home before an audit.
pub(crate) const QUIET_CLOCKS: u64 = 64;

/// Flit times in which a packet crosses the link and has its effect.
const CROSSING_FLITS: u64 = 150;

fn flit_clocks(config: &Config) -> u64 {
    u64::from(u128::BITS / (config.lanes() * config.lane_width()))
}

/// No wait in any scenario is nearly this long, apart from the replay timeouts that errors cause.
pub(crate) fn patience(config: &Config) -> u64 {
    (60_000 + 8 * u64::from(config.replay_timeout())) * flit_clocks(config)
}

pub(crate) fn has_transfer(Cycle { aw, w, b, ar, r }: &Cycle) -> bool {
    aw.taken().or(ar.taken()).is_some()
        || w.taken().is_some()
        || b.taken().is_some()
        || r.taken().is_some()
}

pub(crate) trait Host: Managed {
    fn config(&self) -> &Config;

    fn driver(&mut self) -> &mut Driver;

    fn irq(&self) -> bool;

    /// Whether any AXI port had a transfer in the last clock, or any packet is on its way.
    fn is_moving(&mut self) -> bool;

    fn flit_clocks(&self) -> u64 {
        flit_clocks(self.config())
    }

    /// Every bit error can cost a replay timeout, so a long one is shortened on the link at `base`.
    fn shorten_replay_timeout(&mut self, base: u32) -> Result<()> {
        const LONGEST: u32 = 4096;
        let timeout = self.config().replay_timeout().min(LONGEST);
        self.write(base + NVL_TIMEOUT, timeout)
    }

    /// Runs until `is_quiet` has held for so long that no packet can still be on its way.
    fn run_while_busy(&mut self, is_quiet: impl Fn(&Self) -> bool) -> Result<()> {
        let clocks = CROSSING_FLITS * self.flit_clocks();
        self.run_until_steady("everything to come to rest", clocks, is_quiet)
    }

    /// Stops a channel until all behind it has backed up, and then lets it go in single steps, in
    /// spurts and at a trickle. The queues refill at full speed from every level near the brim, and are
    /// read and written at once. `feed` is called after every clock. The channel is left stopped.
    fn keep_full(
        &mut self,
        single_steps: usize,
        channel: impl Fn(&mut Self) -> &mut Pace,
        mut feed: impl FnMut(&mut Self),
    ) -> Result<()> {
        /// Longer than anything takes between a port and the wire.
        const STILL_FLITS: u64 = 40;
        const TRICKLE_FLITS: u64 = 600;
        let flit_clocks = self.flit_clocks();
        let spurts = [0].into_iter().chain(std::iter::repeat_n(1, single_steps));
        let spurts = spurts.chain([2, 3, 5, 9, 17]);
        let trickle = Pace::OneIn(4 * flit_clocks as u32);
        let spurts = spurts.map(|clocks| (Pace::Full, clocks));
        for (pace, clocks) in spurts.chain([(trickle, TRICKLE_FLITS * flit_clocks)]) {
            *channel(self) = pace;
            for _ in 0..clocks {
                self.step()?;
                feed(self);
            }
            *channel(self) = Pace::Stopped;
            let (start, mut still) = (self.now(), 0);
            self.run_until("the queues to fill", |bench| {
                if bench.now() > start {
                    feed(bench);
                }
                still = if bench.is_moving() { 0 } else { still + 1 };
                still > STILL_FLITS * flit_clocks
            })?;
        }
        Ok(())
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

    /// Reads a register until it `is_ready`.
    fn poll(&mut self, what: &str, offset: u32, is_ready: impl Fn(u32) -> bool) -> Result<u32> {
        let mut value = None;
        self.run_until(what, |bench| {
            let mut near = bench.at(NEAR);
            let (port, _) = near.parts();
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
}

impl<H: Host> Registers for H {
    fn access(&mut self, offset: u32, value: Option<u32>) -> Result<Response> {
        self.at(NEAR).access(offset, value)
    }

    fn map(&mut self) -> RegisterMap {
        self.at(NEAR).map()
    }

    fn whereabouts(&mut self) -> String {
        self.at(NEAR).whereabouts()
    }
}
