//! `nvl_axi` with a user clock: any ratio, either reset alone, and either clock stopped.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;
use rtl_gen::Config;

use super::{Entry, playground};
use crate::agents::{Access, Managed, Mix, OKAY, Pace, SLVERR};
use crate::bench::{CableFault, Registers, Rig, Socket};
use crate::bridge::testbench::registers::{LINK_COMMAND, RESTART, STATUS, TIMED_OUT, TIMEOUT};
use crate::bridge::testbench::{NEAR, Testbench};
use crate::link::user_clock::{
    CLOCK_STATUS, ClockFault, RESTARTING, STOPPED, keys_for, needs_user_clock, ratios,
    stop_link_clock,
};
use crate::runner::{Context, Scenario};
use crate::sim::{Spec, Top};

#[rustfmt::skip]
const SCENARIOS: &[Entry] = &[
    ("axi_user_clock_ratios", "No access fails to errors, pulls and brief stops, with user_clk at 1/16 to 16 times clk", any_ratio),
    ("axi_user_clock_faults", "Either reset alone, and either clock stopped, under traffic and register accesses", |cx| clock_faults(cx, 1)),
    ("axi_user_clock_stopped", "Without clk the bridge times out, and answers every access", stopped),
    ("axi_user_clock_restarts", "Restarts at any distance, on a slow user clock, never revive an old READY or answer", restarts),
];

/// The reset style that the link's scenarios lack, in a bridge that builds quickly.
const KEYS: &str = "clock_timeout = 512\nreset_style = 'async-low'\nvcs = 2\nweights = []\n";

pub(super) fn all() -> impl Iterator<Item = Scenario> {
    let about = "Many of those faults";
    let soak = Scenario::new("axi_user_clock_soak", about, |cx| clock_faults(cx, 8)).long();
    let short = SCENARIOS.iter().map(super::scenario);
    short.chain([soak]).map(|it| it.reconfigured(keys))
}

fn keys(config: &Config) -> String {
    crate::bridge::unhindered(config) + &keys_for(config, KEYS)
}

/// A pair with late synchronisers, that is online, waits for ever, and is under random traffic.
fn busy(cx: &Context, ratios: [f64; 2], is_lossy: bool) -> Result<(Testbench<'_>, Mix)> {
    needs_user_clock(cx)?;
    let (memory, mut mix) = playground(cx, cx.config());
    mix.most_beats = 20;
    let spec = Spec::new(Top::Axi, cx.config()).late_crossings();
    let mut bench = Testbench::pair_of(cx, &spec, &memory)?;
    for ratio in ratios {
        bench.bench.set_user_clock(&mut bench.near.chip, ratio)?;
        if is_lossy {
            bench.near.driver.expect_losses();
        }
        bench.swap();
    }
    bench.let_clocks_drift();
    bench.rest()?;
    for _ in 0..2 {
        bench.set_timeout(0)?;
        bench.shorten_replay_timeout(0)?;
        bench.swap();
    }
    bench.start_traffic(&mix);
    Ok((bench, mix))
}

/// Runs `body` on a new pair at each of the usual ratios.
fn at_each_ratio(
    cx: &Context,
    is_lossy: bool,
    body: impl Fn(&mut Testbench, &Mix) -> Result<()>,
) -> Result<String> {
    let mut accesses = 0;
    for ratios in ratios(cx.config(), &mut cx.rng("ratios")) {
        let run = || {
            let (mut bench, mix) = busy(cx, ratios, is_lossy)?;
            body(&mut bench, &mix)?;
            let finished = bench.near.driver.finished() + bench.far.driver.finished();
            bench.finish().map(|_| finished)
        };
        accesses += run().with_context(|| format!("with user clocks of {ratios:.3?} times clk"))?;
    }
    Ok(format!("{accesses} accesses at 6 ratios"))
}

/// Lets either end that has a user clock be the near one, and draws the steps that a fault lasts.
fn any_end_and_length(bench: &mut Testbench) -> u64 {
    if bench.rng.random() && bench.far.chip.config().user_clock() {
        bench.swap();
    }
    2_f64.powf(bench.rng.random_range(0.0..11.0)) as u64
}

fn strike(bench: &mut Testbench, fault: ClockFault, mix: &Mix) -> Result<()> {
    let (steps, start) = (any_end_and_length(bench), bench.now());
    let mut struck = || {
        fault.strike(bench, NEAR, steps, |bench| bench.near.reset())?;
        // Only `user_rst` reaches the bridge's registers.
        let configured = bench.config().axi().timeout();
        bench.expect(TIMEOUT, if fault.resets_user() { configured } else { 0 })?;
        bench.set_timeout(0)?;
        bench.start_traffic(mix);
        bench.make_progress(4)
    };
    struck().with_context(|| format!("after {fault:?} for {steps} clocks, from clock {start}"))?;
    bench.cx.cover(format!("user_clock/axi/{fault:?}"), 1);
    Ok(())
}

fn any_ratio(cx: &Context) -> Result<String> {
    at_each_ratio(cx, false, |bench, mix| {
        bench.bench.set_ber(1e-5);
        bench.make_progress(10)?;
        for fault in CableFault::all().sample(&mut bench.rng, 1) {
            let steps = any_end_and_length(bench);
            fault.strike(bench, Socket::of(NEAR), steps)?;
            bench
                .make_progress(10)
                .with_context(|| format!("after {fault:?}"))?;
        }
        let mut stops = ClockFault::ALL.into_iter().filter(|it| it.keeps_session());
        stops.try_for_each(|fault| strike(bench, fault, mix))
    })
}

fn clock_faults(cx: &Context, rounds: usize) -> Result<String> {
    at_each_ratio(cx, true, |bench, mix| {
        let resets = ClockFault::ALL.into_iter().filter(|it| !it.keeps_session());
        for fault in resets.collect::<Vec<_>>().repeat(rounds) {
            strike(bench, fault, mix)?;
        }
        Ok(())
    })
}

fn stopped(cx: &Context) -> Result<String> {
    at_each_ratio(cx, true, |bench, mix| {
        let steps = any_end_and_length(bench);
        bench.make_progress(4)?;
        bench.run(steps)?;
        // It outlasts a training at any ratio.
        let rate = bench.bench.timeline.rate(bench.near.chip.user_clock());
        bench.set_timeout(400 + (rate * 600.0) as u32 * bench.flit_clocks() as u32)?;
        stop_link_clock(bench, NEAR, true);
        let before = bench.near.check.link.restarts;
        bench.run_until("peer_reset", |bench| {
            bench.near.check.link.restarts > before
        })?;
        bench.near.driver.mix = None;
        bench.run_until("every access to end", |bench| {
            bench.near.driver.manager.is_idle()
        })?;
        for access in [
            Access::read(0, 600),
            Access::write(0, &[1; 300]),
            Access::flush(),
        ] {
            bench.expect_status(access, SLVERR)?;
        }
        bench.expect(STATUS, TIMED_OUT)?;
        bench.expect_bits(CLOCK_STATUS, !STOPPED, RESTARTING)?;

        stop_link_clock(bench, NEAR, false);
        bench.start_traffic(mix);
        bench.make_progress(6)
    })
}

/// A handshake on such a clock takes about as long as a training, and old answers drain for longer.
fn restarts(cx: &Context) -> Result<String> {
    const RESTARTS: u64 = 18;
    let (mut bench, mix) = busy(cx, [0.061, 1.37], true)?;
    // Most restarts merge with the one before, and chance decides how many.
    for restart in 0..4 * RESTARTS {
        if restart >= RESTARTS && bench.near.check.link.restarts > RESTARTS / 3 {
            break;
        }
        if restart % 3 == 0 {
            bench.start_traffic(&mix);
            bench.make_progress(2)?;
            let paces = &mut bench.near.driver.manager.paces;
            paces.r = [Pace::Stopped, Pace::Random][usize::from(bench.rng.random::<bool>())];
        }
        // Wider lanes and a survey take longer to train, and restarts within one training count as one.
        let slowness = cx.config().lane_width() / 16 + u32::from(cx.config().lane_fallback());
        let steps = bench.rng.random_range(0..1500) * u64::from(slowness);
        bench.run(steps)?;
        let by_far_end = bench.rng.random_ratio(2, 3);
        bench
            .at(usize::from(by_far_end))
            .write(LINK_COMMAND, RESTART)?;
    }
    bench.run(1000)?;
    bench.start_traffic(&mix);
    bench.make_progress(10)?;
    let succeeded = bench.near.driver.statuses[usize::from(OKAY)];
    ensure!(
        bench.near.check.link.restarts > RESTARTS / 3,
        "only {} restarts were seen",
        bench.near.check.link.restarts
    );
    Ok(format!("{succeeded} successes among {}", bench.finish()?))
}
