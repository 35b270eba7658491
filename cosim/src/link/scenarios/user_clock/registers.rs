//! What the user's side shows while the link's clock stands still, or its reset is held.

use anyhow::{Context as _, Result, ensure};

use super::pair_at;
use crate::agents::{Managed, SLVERR};
use crate::bench::{Registers, Response, Rig};
use crate::link::testbench::flow::Load;
use crate::link::user_clock::*;
use crate::link::{Side, Testbench};
use crate::regs::*;
use crate::runner::{Context, needs};
use crate::sim::RESET_CLOCKS;

const A: Side = Side::A;
const RATIO: f64 = 1.013;
/// By how much a timeout may seem early or late through the port.
const MARGIN: u64 = 24;
const LONGEST_TIMEOUT: u64 = 1 << 16;

/// The pair, and the steps in its `clock_timeout`.
fn pair(cx: &Context) -> Result<(Testbench, u64)> {
    let timeout = u64::from(cx.config().clock_timeout());
    needs(
        timeout <= LONGEST_TIMEOUT,
        "a clock_timeout of at most 65,536",
    )?;
    Ok((pair_at(cx, [RATIO, 0.7])?, (timeout as f64 / RATIO) as u64))
}

impl Testbench {
    fn expect_clock(&mut self, status: u32, events: u32) -> Result<()> {
        self.expect(A, CLOCK_STATUS, u32::MAX, status)?;
        self.expect(A, CLOCK_EVENTS, u32::MAX, events)
    }

    fn expect_user_irq(&mut self, expected: bool) -> Result<()> {
        self.run(MARGIN)?;
        let model = &self.rtl(A).chip.model;
        ensure!(
            model.bit(model.port("irq")?) == expected,
            "irq should be {expected}"
        );
        Ok(())
    }

    /// Checks that just `event` raises `irq`, and that only a one in its place clears it.
    fn take_clock_event(&mut self, event: u32) -> Result<()> {
        for (offset, value, irq) in [
            (CLOCK_IRQ_ENABLE, !event, false),
            (CLOCK_IRQ_ENABLE, event, true),
            (CLOCK_EVENTS, !event, true),
            (CLOCK_EVENTS, event, false),
            (CLOCK_IRQ_ENABLE, 0, false),
        ] {
            self.write(A, offset, value)?;
            self.expect_user_irq(irq)
                .with_context(|| format!("after {value:#x} is written to {offset:#x}"))?;
        }
        self.expect(A, CLOCK_EVENTS, u32::MAX, 0)
    }

    fn expect_link_out_of_reach(&mut self) -> Result<()> {
        let (start, failure) = (
            self.now(),
            Response {
                data: 0,
                resp: SLVERR,
            },
        );
        for value in [None, Some(0)] {
            let answer = self.at(A as usize).access(NVL_ID, value)?;
            ensure!(
                answer == failure,
                "the link is out of reach, but an access gets {answer:x?}"
            );
        }
        ensure!(
            self.now() < start + 2 * MARGIN,
            "such an access waits for a timeout of its own"
        );
        ensure!(!self.is_up(A), "link_up is high");
        Ok(())
    }

    /// Raises the link's own part of `irq`, by the event of its last rise.
    fn raise_link_irq(&mut self) -> Result<()> {
        self.write(A, NVL_IRQ_ENABLE, NVL_IRQ_ENABLE_LINK_UP_MASK)?;
        self.expect_user_irq(true)
    }

    fn recover(&mut self) -> Result<()> {
        self.run(2 * SETTLING_CLOCKS)?;
        self.bring_up().map(drop)
    }
}

pub(super) fn events(cx: &Context) -> Result<String> {
    let (mut bench, timeout) = pair(cx)?;
    let mut port = bench.at(A as usize);
    port.expect_writable(CLOCK_IRQ_ENABLE, 0, 0x7)?;
    [0x2FC, 0x30C, 0x3FC]
        .into_iter()
        .try_for_each(|offset| port.expect_unmapped(offset))?;
    // Power-up may show as the link's reset too.
    port.write(CLOCK_EVENTS, LINK_RESET)?;
    port.expect_uncleared(CLOCK_EVENTS, USER_RESET)?;
    bench.expect_clock(0, USER_RESET)?;
    bench.take_clock_event(USER_RESET)?;

    let stop = |bench: &mut Testbench| {
        bench.raise_link_irq()?;
        stop_link_clock(bench, A as usize, true);
        bench.run(timeout - MARGIN)?;
        ensure!(bench.is_up(A), "link_up falls before clock_timeout");
        bench.expect(A, CLOCK_STATUS, u32::MAX, 0)?;
        bench.run(2 * MARGIN)?;
        bench.expect_clock(STOPPED, STOPPED)?;
        bench.expect_link_out_of_reach()?;
        bench.take_clock_event(STOPPED)?;
        stop_link_clock(bench, A as usize, false);
        bench.expect_user_irq(true)?;
        bench.recover()?;
        bench.expect_clock(0, 0)
    };
    bench.case("with clk stopped", stop)?;

    let reset = |bench: &mut Testbench| {
        bench.write(A, CLOCK_IRQ_ENABLE, STOPPED)?;
        bench.rtl(A).chip.hold_link_reset(u64::MAX);
        bench.run(timeout + 2 * MARGIN)?;
        bench.expect_clock(IN_RESET | RESTARTING, LINK_RESET)?;
        bench.expect(A, CLOCK_IRQ_ENABLE, u32::MAX, STOPPED)?;
        bench.expect_link_out_of_reach()?;
        bench.take_clock_event(LINK_RESET)?;
        bench.rtl(A).chip.hold_link_reset(0);
        bench.recover()?;
        bench.expect(A, NVL_IRQ_ENABLE, u32::MAX, 0)?;
        bench.expect_clock(0, 0)
    };
    bench.case("with rst alone", reset)?;

    let user_reset = |bench: &mut Testbench| {
        bench.raise_link_irq()?;
        bench.write(A, CLOCK_IRQ_ENABLE, STOPPED)?;
        stop_link_clock(bench, A as usize, true);
        bench.rtl(A).chip.hold_user_reset(RESET_CLOCKS);
        bench.run(2 * RESET_CLOCKS)?;
        bench.expect(A, CLOCK_STATUS, STOPPED | RESTARTING, RESTARTING)?;
        stop_link_clock(bench, A as usize, false);
        bench.recover()?;
        for offset in [CLOCK_STATUS, CLOCK_IRQ_ENABLE, NVL_IRQ_ENABLE] {
            bench.expect(A, offset, u32::MAX, 0)?;
        }
        bench.expect(A, CLOCK_EVENTS, USER_RESET, USER_RESET)
    };
    bench.case("with user_rst alone, and no clk meanwhile", user_reset)?;
    bench.finish(cx)?;
    Ok("a stop and each reset show, and raise irq".into())
}

pub(super) fn held(cx: &Context) -> Result<String> {
    let (mut bench, timeout) = pair(cx)?;
    // End A's sinks are full, and its sources in mid-packet.
    let long = Load::saturating(u8::MAX, 17);
    bench.set_load(long.clone());
    bench.flow(Side::B).load.stalled_vcs = u8::MAX;
    bench.run_flits(600)?;
    bench.flow(A).load.paused_vcs = u8::MAX;
    bench.run_flits(300)?;
    let buffered = bench.rtl(A).checker.buffered_beats(0);
    ensure!(buffered > 0, "no packet has arrived");

    bench.rtl(A).chip.hold_link_reset(u64::MAX);
    let mut pulses = 0;
    for step in 0..2 * SETTLING_CLOCKS {
        stop_link_clock(&mut bench, A as usize, step >= RESET_CLOCKS);
        bench.step()?;
        pulses += u32::from(bench.rtl(A).chip.pins(0).peer_reset);
    }
    ensure!(pulses <= 1, "peer_reset is high for {pulses} clocks");
    bench.set_load(Load::NONE);
    bench.run_until("the streams to end their packets", |bench| {
        let end = bench.rtl(A);
        end.streams_are_idle() && end.checker.buffered_beats(0) == 0
    })?;

    bench.flow(A).load = long;
    bench.run(timeout + SETTLING_CLOCKS)?;
    let taken = bench.rtl(A).checker.queued(0).0;
    ensure!(
        taken == 0,
        "s_axis takes {taken} flits of a new packet during the handshake"
    );
    bench.expect(A, CLOCK_STATUS, u32::MAX, STOPPED | IN_RESET | RESTARTING)?;
    bench.rtl(A).chip.hold_link_reset(0);
    stop_link_clock(&mut bench, A as usize, false);
    bench.recover()?;
    bench.run_flits(500)?;
    bench.finish(cx)?;
    Ok(format!("{buffered} flits are delivered without clk"))
}
