//! The copy engine of `nvl_axi`.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use super::{FAULTY, background, online};
use crate::agents::{Access, OKAY, PAGE_BYTES, Pace, SLVERR};
use crate::bench::{Registers, Rig};
use crate::bridge::model::cpu::CopyOrder;
use crate::bridge::model::highest_address;
use crate::bridge::scenarios::dead_subordinate::CHANNELS;
use crate::bridge::testbench::Testbench;
use crate::bridge::testbench::registers::cpu::{
    COPY_START, FAILED_LINK, LOCAL_ERROR, PULL, UNMAPPED,
};
use crate::bridge::testbench::registers::{
    IRQ_STATUS, ONLINE, STALLED, STATUS, SUBORDINATE_TIMEOUTS_BIT, TARGET_STATUS,
};
use crate::runner::Context;

const LOCAL: u64 = 0x20_0000;
const REMOTE: u64 = 0x40_0000;

fn copy(is_pull: bool, local: u64, remote: u64, length: u32) -> CopyOrder {
    CopyOrder {
        is_pull,
        local,
        remote,
        length,
    }
}

pub(super) fn any_copy(bench: &mut Testbench, most_bytes: u32) -> CopyOrder {
    let rng = &mut bench.rng;
    let [local, remote] = [LOCAL, REMOTE].map(|base| base + rng.random_range(0..4 * PAGE_BYTES));
    copy(
        rng.random(),
        local,
        remote,
        rng.random_range(1..=most_bytes),
    )
}

pub(in crate::bridge::scenarios) fn all(cx: &Context) -> Result<String> {
    let mut bench = online(cx)?;
    bench.copy_at_each_alignment()?;
    bench.start_traffic(&background(cx.config()));
    for _ in 0..6 {
        let order = any_copy(&mut bench, 6000);
        bench.expect_copy(order, 0).context("beside traffic")?;
    }
    bench.calm_down()?;
    bench.copy_at_the_ends()?;
    bench.copy_with_errors()?;
    bench
        .share_flushes()
        .context("where s_axi has posted writes too")?;
    bench.copy_across_sessions()?;
    bench.finish()
}

impl Testbench<'_> {
    /// Each copy crosses a page on both sides, unless it is too short.
    fn copy_at_each_alignment(&mut self) -> Result<()> {
        let bytes = self.bridge().bytes();
        // A wide beat has too many pairs of lanes, so each lane meets 16 others, at every distance in all.
        let stride = bytes / 16;
        for (local, step) in (1..=bytes).flat_map(|it| (0..16).map(move |step| (it, step))) {
            let remote = 1 + step * stride + local / stride % stride;
            let length = self.rng.random_range(1..4 * bytes as u32 + 6);
            let is_pull = (local + remote / 2 + self.cx.seed()).is_multiple_of(2);
            self.expect_copy(copy(is_pull, LOCAL - local, REMOTE - remote, length), 0)?;
        }
        Ok(())
    }

    fn copy_at_the_ends(&mut self) -> Result<()> {
        let highest = highest_address(self.config());
        let beyond = if highest == u64::MAX { 0 } else { FAILED_LINK };
        for is_pull in [false, true] {
            let mut cases = vec![
                (u64::MAX, u64::MAX, 0, 0),
                (highest - 99, REMOTE, 100, 0),
                (highest - 99, REMOTE, 101, UNMAPPED),
                (highest - 0xFFFF_FFFD, REMOTE, u32::MAX, UNMAPPED),
                (LOCAL, u64::MAX - 99, 100, beyond),
                (LOCAL, u64::MAX - 99, 101, UNMAPPED),
                (LOCAL, u64::MAX - 0xFFFF_FFFD, u32::MAX, UNMAPPED),
            ];
            let too_high = self.config().axi().address_width()..u64::BITS;
            cases.extend(too_high.map(|bit| (1 << bit, REMOTE, 1, UNMAPPED)));
            for (local, remote, length, status) in cases {
                self.expect_copy(copy(is_pull, local, remote, length), status)?;
            }
        }
        Ok(())
    }

    fn copy_with_errors(&mut self) -> Result<()> {
        for is_pull in [false, true] {
            for before in [0, 7, 5000] {
                self.expect_copy(
                    copy(is_pull, FAULTY - before, REMOTE + 3, 30_000),
                    LOCAL_ERROR,
                )?;
                self.expect_copy(
                    copy(is_pull, LOCAL + 3, FAULTY - before, 30_000),
                    FAILED_LINK,
                )?;
            }
            self.expect_copy(copy(is_pull, LOCAL, REMOTE, 1), 0)?;
        }
        // A second start does nothing.
        let running = self.start_copy(copy(false, LOCAL, REMOTE, 5000))?;
        self.write(COPY_START, PULL)?;
        ensure!(
            self.finish_copy(running)? == 0,
            "a start disturbs a copy that is running"
        );
        self.expect_status(Access::flush(), OKAY)
    }

    fn share_flushes(&mut self) -> Result<()> {
        let (good, bad) = (
            copy(false, LOCAL, REMOTE, 100),
            copy(false, LOCAL, FAULTY, 16),
        );
        // The push's flush gets the report on another's write, which still hears of it.
        self.post(FAULTY, 1)?;
        self.expect_copy(good, FAILED_LINK)?;
        self.expect_status(Access::flush(), SLVERR)?;
        self.expect_status(Access::flush(), OKAY)?;
        self.post(0x1000, 1)?;
        self.expect_copy(bad, FAILED_LINK)?;
        self.expect_status(Access::flush(), SLVERR)?;
        self.expect_copy(bad, FAILED_LINK)?;
        self.expect_status(Access::flush(), OKAY)?;

        // A flush on `s_axi` gets the report on the push's first burst, while the rest waits.
        let running = self.start_copy(copy(false, LOCAL, FAULTY, 20_000))?;
        self.run_until("the first write to fail", |bench| {
            bench.far.m_axi[0].cycle.b.taken().is_some()
        })?;
        self.near.m_axi[0].behaviour.paces.r = Pace::Stopped;
        self.expect_status(Access::flush(), SLVERR)?;
        self.near.m_axi[0].behaviour.paces.r = Pace::Full;
        ensure!(
            self.finish_copy(running)? == FAILED_LINK,
            "a push misses the failure that another flush reported"
        );

        // A pull sees what has been answered.
        self.slow_far_memory();
        let bytes = self.post(REMOTE + 5, 100)?;
        self.far
            .memory
            .bytes(REMOTE + 5, 100)
            .ne(&bytes)
            .then_some(())
            .context("the write was not posted")?;
        let mut running = self.start_copy(copy(true, LOCAL, REMOTE + 5, 100))?;
        running.new = bytes;
        ensure!(
            self.finish_copy(running)? == 0,
            "a pull behind a posted write fails"
        );
        self.expect_status(Access::flush(), OKAY)?;
        self.calm_down()
    }

    fn copy_across_sessions(&mut self) -> Result<()> {
        self.expect_any_losses();
        for is_pull in [false, true] {
            let length = 20_000 * self.config().row_flits();
            let order = copy(is_pull, LOCAL + 9, REMOTE + 2, length);
            let running = self.start_copy(order)?;
            self.run(300 * self.flit_clocks())?;
            self.cut_off()?;
            self.bench.plug_random_cables();
            ensure!(
                self.finish_copy(running)? == 0,
                "{order:x?} fails for a cable that comes back in time"
            );

            for by_reset in [false, true] {
                let order = any_copy(self, 1);
                let running = self.start_copy(CopyOrder {
                    is_pull,
                    length,
                    ..order
                })?;
                self.run(300 * self.flit_clocks())?;
                if by_reset {
                    self.reset_far()
                } else {
                    self.restart_by_register()
                }?;
                ensure!(
                    self.finish_copy(running)? == FAILED_LINK,
                    "a restart does not fail a copy"
                );
                self.rest()?;
                self.expect_copy(CopyOrder { is_pull, ..order }, 0)
                    .context("after a restart")?;
            }
            self.with_timeout(|bench| {
                (0..2).try_for_each(|_| bench.expect_copy(order, FAILED_LINK))
            })?;
            self.expect_copy(order, 0).context("after a timeout")?;
        }
        self.restart_under_a_flush()
    }

    /// The push has nothing more to send, so only the next session shows that its bytes have landed.
    fn restart_under_a_flush(&mut self) -> Result<()> {
        self.far.m_axi[0].behaviour.paces.b = Pace::Stopped;
        let running = self.start_copy(copy(false, LOCAL, REMOTE, 1))?;
        self.run(300 * self.flit_clocks())?;
        self.restart_by_register()?;
        self.far.m_axi[0].behaviour.paces.b = Pace::Full;
        ensure!(
            self.finish_copy(running)? == FAILED_LINK && self.read(STATUS)? & ONLINE != 0,
            "a push whose flush is lost should fail, but only once the next session has begun"
        );
        self.rest()
    }
}

pub(in crate::bridge::scenarios) fn dead_memory(cx: &Context) -> Result<String> {
    let mut bench = online(cx)?;
    let timeout = u64::from(cx.config().axi().subordinate_timeout());
    // The timer treats a lone burst otherwise than one of many.
    let cases = CHANNELS.into_iter().flat_map(|it| [(it, 3000), (it, 1)]);
    for ((name, is_read, pace), bytes) in cases {
        let order = copy(!is_read, LOCAL + 1, REMOTE + 6, bytes);
        bench.near.check.link.target.suspend();
        *pace(&mut bench.near.m_axi[0].behaviour.paces) = Pace::Stopped;
        let start = bench.now();
        bench
            .expect_copy(order, LOCAL_ERROR)
            .with_context(|| format!("with {name} dead"))?;
        let clocks = bench.now() - start;
        ensure!(
            clocks > timeout,
            "with {name} dead, a copy fails after only {clocks} clocks"
        );
        bench.expect(TARGET_STATUS, STALLED)?;
        *pace(&mut bench.near.m_axi[0].behaviour.paces) = Pace::Full;
        bench.poll("STALLED to fall", TARGET_STATUS, |status| status == 0)?;
        bench.write(IRQ_STATUS, SUBORDINATE_TIMEOUTS_BIT)?;
        bench.rest()?;
        bench.near.check.link.target.resume();
        bench
            .expect_copy(order, 0)
            .with_context(|| format!("once {name} is back"))?;
    }
    bench.finish()
}

/// The share of the link that a long copy fills, from its start to its end.
pub(in crate::bridge) fn rate(bench: &mut Testbench, is_pull: bool) -> Result<f64> {
    const BEATS: u32 = 16 << 10;
    let bytes = BEATS << bench.bridge().size;
    let running = bench.start_copy(copy(is_pull, LOCAL, REMOTE, bytes))?;
    let start = bench.now();
    ensure!(bench.finish_copy(running)? == 0, "the copy fails");
    Ok(bench.clocks_of(BEATS.into()) as f64 / (bench.now() - start) as f64)
}
