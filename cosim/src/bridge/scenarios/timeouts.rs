//! The timeout in every state, against a partner that stalls there. It comes neither early nor late.

use anyhow::{Context as _, Result, ensure};

use crate::agents::{Access, Data, Memory, OKAY, Pace, Paces, SLVERR};
use crate::bench::{Channel, Outage, Registers, Rig};
use crate::bridge::model::{REQUEST_VC, Response};
use crate::bridge::testbench::registers::{
    LINK_COMMAND, ONLINE, RETRAIN, STARTUP_TIMEOUT, STATUS, TIMED_OUT,
};
use crate::bridge::testbench::{Puppet, Testbench};
use crate::runner::Context;
use crate::sim::{RESET_CLOCKS, Spec};

/// The clocks that a timeout may take to show on a port.
const LATENCY: u64 = 8;

/// A restart waits until the link has rested in DOWN.
const REST_CLOCKS: u64 = 80;

/// What the partner of a requester that is online leaves undone.
#[derive(Clone, Copy, Debug)]
enum Owed {
    Nothing,
    Answers,
    HalfOfARead,
    /// More answers than the queues have places for, while the manager takes none either.
    Everything,
}

type Bench<'a> = Testbench<'a, Puppet>;

impl Bench<'_> {
    /// `event` must happen `timeout` clocks after `start`, or up to `latency` later.
    fn expect_after(
        &mut self,
        [start, latency]: [u64; 2],
        timeout: u32,
        what: &str,
        mut event: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<()> {
        let due = start + u64::from(timeout);
        loop {
            let asked_at = self.now();
            if event(self)? {
                break;
            }
            ensure!(
                asked_at < due + latency,
                "TIMEOUT is {timeout}, but {} clocks pass without {what}",
                asked_at - start
            );
            self.step()?;
        }
        ensure!(
            self.now() >= due,
            "TIMEOUT is {timeout}, but {what} comes after {} clocks",
            self.now() - start
        );
        Ok(())
    }

    /// A read waits while the requester is offline, and is taken and failed once that has timed out.
    fn expect_refusal(&mut self, start: u64, timeout: u32) -> Result<()> {
        let restarts = self.near.check.link.restarts;
        self.near.issue(Access::read(0, 40));
        self.expect_after([start, LATENCY], timeout, "ARREADY", |bench| {
            Ok(bench.near.s_axi().ar.taken().is_some())
        })?;
        self.expect_failures()?;
        ensure!(
            self.near.check.link.restarts == restarts,
            "the link is restarted, though it is up or has had no session"
        );
        Ok(())
    }

    fn expect_failures(&mut self) -> Result<()> {
        self.expect(STATUS, TIMED_OUT)?;
        let write = Access::write(0, &[0; 40]);
        [
            Access::read(0, 40),
            write.clone().posted(),
            write,
            Access::flush(),
        ]
        .into_iter()
        .try_for_each(|access| {
            self.run_until("all accesses to fail", |bench| {
                bench.near.driver.manager.is_idle()
            })?;
            self.expect_status(access, SLVERR)
        })
    }

    /// Returns the time at which `link_up` fell.
    fn await_fall(&mut self) -> Result<u64> {
        self.run_until("the link to go down", |bench| !bench.near.check.link.is_up)?;
        Ok(self.now())
    }

    fn await_target(&mut self) -> Result<()> {
        self.run_until("the link, and the target's READY", |bench| {
            bench.near.check.link.is_up
                && bench.far.link.is_up()
                && bench.near.check.link.target.is_open()
        })
        .map(drop)
    }

    fn expect_restart(&mut self, timeout: u32) -> Result<()> {
        let restarts = self.near.check.link.restarts;
        let is_online = self.near.check.link.session.is_online();
        let start = self.cut_off()?;
        if is_online {
            self.expect_after([start, LATENCY], timeout, "STATUS.timed_out", |bench| {
                Ok(bench.read(STATUS)? & TIMED_OUT != 0)
            })?;
        }
        self.expect_after(
            [start, LATENCY + REST_CLOCKS],
            timeout,
            "a restart",
            |bench| Ok(bench.near.check.link.restarts > restarts),
        )?;
        self.near.driver.manager.paces = Paces::default();
        self.expect_failures()?;
        self.run(u64::from(timeout.min(1024)) + LATENCY + REST_CLOCKS)?;
        ensure!(
            self.near.check.link.restarts == restarts + 1,
            "the link is restarted again while it stays down"
        );
        self.bench.channels().for_each(Channel::reconnect);
        self.await_target()
    }

    fn go_online(&mut self) -> Result<()> {
        self.far.received[REQUEST_VC].clear();
        self.far.send(Response::Ready.encode(0, OKAY, &[]));
        self.rest()?;
        self.expect(STATUS, ONLINE)
    }

    fn stall_online(&mut self, owed: Owed, timeout: u32) -> Result<()> {
        self.go_online()?;
        self.set_timeout(timeout)?;
        let accesses = match owed {
            Owed::Nothing => 0,
            Owed::Answers | Owed::HalfOfARead => 1,
            Owed::Everything => 270,
        };
        for index in 0..accesses {
            let write = Access::write(0x1000, &[1; 20]);
            self.near.issue(Access::read(0, 64));
            self.near.issue(if index % 3 == 2 {
                write.posted()
            } else {
                write
            });
        }
        self.run_while_busy(|bench| !bench.near.is_moving())?;
        match owed {
            Owed::HalfOfARead => {
                self.far
                    .send(Response::ReadData.encode(0, OKAY, &[7, 8].map(Data::from)))
            }
            Owed::Everything => {
                let paces = &mut self.near.driver.manager.paces;
                (paces.r, paces.b) = (Pace::Stopped, Pace::Stopped);
            }
            Owed::Nothing | Owed::Answers => {}
        }
        // The timeout watches the link, not the partner.
        self.run(u64::from(timeout.min(1024)) + 100 * self.flit_clocks())?;
        self.expect(STATUS, ONLINE)?;
        self.expect_restart(timeout)
    }

    /// Outages that only together are longer than the timeout.
    fn survive_outages(&mut self) -> Result<()> {
        let retrain = |bench: &mut Self| {
            bench.write(LINK_COMMAND, RETRAIN)?;
            let start = bench.await_fall()?;
            bench.await_target()?;
            let outage = bench.now() - start;
            bench.rest()?;
            anyhow::Ok(outage)
        };
        self.go_online()?;
        self.set_timeout(0)?;
        let timeout = 2 * retrain(self)?;
        self.set_timeout(timeout as u32)?;
        let mut total = 0;
        while total <= timeout + LATENCY {
            total += retrain(self)?;
            self.expect(STATUS, ONLINE).with_context(|| {
                format!("TIMEOUT is {timeout}, and outages sum to {total} clocks")
            })?;
        }
        Ok(())
    }

    /// The partner is reset, and trains but sends no READY. Returns the time at which the link fell.
    fn lose_partner(&mut self) -> Result<u64> {
        self.set_timeout(0)?;
        // Otherwise the stall would begin with the first garbled flit, at a time that no port shows.
        self.write(LINK_COMMAND, RETRAIN)?;
        let start = self.await_fall()?;
        self.far.link.reset();
        self.run_until("peer_reset", |bench| {
            !bench.near.check.link.session.is_online()
        })?;
        self.await_target()?;
        Ok(start)
    }

    fn await_ready_in_vain(&mut self) -> Result<()> {
        let start = self.lose_partner()?;
        // These are too long to wait for, but a timer that lacks the high bit takes them for 1.
        for bit in (self.now() - start).ilog2() + 2..u32::BITS {
            let timeout = 1 << bit | 1;
            self.set_timeout(timeout)?;
            self.run(LATENCY)?;
            self.expect(STATUS, 0).with_context(|| {
                format!(
                    "TIMEOUT is {timeout:#x}, and {} clocks have passed",
                    self.now() - start
                )
            })?;
        }
        let timeout = (self.now() - start) as u32 + 100;
        self.set_timeout(timeout)?;
        self.expect_refusal(start, timeout)?;

        self.go_online()?;
        self.lose_partner()?;
        self.set_timeout(100)?;
        self.run(LATENCY)?;
        self.expect_failures()
            .context("TIMEOUT is lowered to 100, which has already passed")
    }
}

pub(super) fn states(cx: &Context, spec: &Spec) -> Result<String> {
    const FIRST_TIMEOUT: u32 = 0x155;
    let mut bench = Testbench::with_puppet(cx, spec, &Memory::new(0))?;
    bench.near.driver.reference = None;
    let mut check = |state: &str, body: &dyn Fn(&mut Bench) -> Result<()>| {
        cx.cover(format!("axi/timeout/{state}"), 1);
        body(&mut bench).with_context(|| format!("in the state {state}"))
    };
    check("never_up", &|bench| {
        bench.bench.pull(Outage::Silence);
        // With gears, the first step may have no edge of `clk`.
        bench.run(RESET_CLOCKS + 1)?;
        bench.set_timeout(FIRST_TIMEOUT)?;
        if bench.config().axi().startup_timeout() > 0 {
            bench.write(STARTUP_TIMEOUT, 0)?;
        }
        bench.expect_refusal(RESET_CLOCKS, FIRST_TIMEOUT)
    })?;
    check("timed_out", &|bench| {
        bench.bench.channels().for_each(Channel::reconnect);
        bench.await_target()?;
        bench.expect_failures()?;
        bench.expect_restart(FIRST_TIMEOUT)
    })?;
    check("short_outages", &|bench| bench.survive_outages())?;
    check("before_ready", &|bench| bench.await_ready_in_vain())?;
    let online = [
        ("shortest", Owed::Answers, 1),
        ("mid_answer", Owed::HalfOfARead, 0x100),
        ("full_queues", Owed::Everything, 0x2FF),
        ("idle", Owed::Nothing, 0x1_0000),
    ];
    for (state, owed, timeout) in online {
        check(state, &|bench| bench.stall_online(owed, timeout))?;
    }
    bench.go_online()?;
    Ok(format!("{} clocks", bench.now()))
}
