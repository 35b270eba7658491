//! What lockstep costs, in time and in memory.

use std::time::Instant;

use anyhow::{Context as _, Result, ensure};

use super::link;
use crate::link::Testbench;
use crate::link::testbench::flow::Load;
use crate::runner::{Context, Scenario};
use crate::sim::new_plain_loop;

const WARM_UP_CLOCKS: u64 = 5000;
const CLOCKS: u64 = 300_000;
/// The benches take turns, so that a busy machine slows them alike.
const TURNS: u64 = 30;

pub(super) fn bench() -> Scenario {
    Scenario::new(
        "link_speed",
        "Simulation speed of two saturated links, in a plain C++ loop, unchecked and under lockstep",
        speed,
    )
}

fn saturated(cx: &Context, checked: bool) -> Result<Testbench> {
    let mut bench = Testbench::of_rtl(cx, [&link(cx).fast(); 2], "")?;
    if !checked {
        bench.stop_checking();
    }
    bench.set_load(Load::saturating(1, 16));
    bench.bring_up()?;
    bench.run(WARM_UP_CLOCKS)?;
    Ok(bench)
}

fn seconds_for(bench: &mut Testbench, clocks: u64) -> Result<f64> {
    let start = Instant::now();
    bench.run(clocks)?;
    Ok(start.elapsed().as_secs_f64())
}

fn resident_kib() -> Result<f64> {
    let status =
        std::fs::read_to_string("/proc/self/status").context("cannot read /proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    Ok(line
        .context("/proc/self/status has no VmRSS")?
        .trim_end_matches("kB")
        .trim()
        .parse()?)
}

fn speed(cx: &Context) -> Result<String> {
    let (mut bare, mut checked) = (saturated(cx, false)?, saturated(cx, true)?);
    let mut plain = new_plain_loop();
    plain.pin_mut().run(WARM_UP_CLOCKS);
    let (mut plain_seconds, mut bare_seconds, mut checked_seconds) = (0.0, 0.0, 0.0);
    for _ in 0..TURNS {
        let start = Instant::now();
        let beats = plain.pin_mut().run(CLOCKS / TURNS);
        plain_seconds += start.elapsed().as_secs_f64();
        ensure!(
            beats > 2 * CLOCKS / TURNS * 99 / 100,
            "the plain loop's links are not saturated"
        );
        bare_seconds += seconds_for(&mut bare, CLOCKS / TURNS)?;
        checked_seconds += seconds_for(&mut checked, CLOCKS / TURNS)?;
    }
    let mut summary = format!("{:.0} clocks a second", CLOCKS as f64 / checked_seconds);
    // The loop has only the built-in model.
    if cx.uses_default_rtl() {
        let ratio = plain_seconds / checked_seconds;
        cx.figure(
            "plain_loop_clocks_per_second",
            CLOCKS as f64 / plain_seconds,
        );
        cx.figure("lockstep_vs_plain_loop", ratio);
        summary += &format!(", {ratio:.2} of a plain C++ loop");
    }
    cx.figure("bare_model_clocks_per_second", CLOCKS as f64 / bare_seconds);
    cx.figure(
        "lockstep_clocks_per_second",
        CLOCKS as f64 / checked_seconds,
    );
    cx.figure_within(
        "lockstep_vs_bare_model",
        bare_seconds / checked_seconds,
        0.6..,
    );

    let memory = resident_kib()?;
    let long_seconds = checked_seconds + seconds_for(&mut checked, 9 * CLOCKS)?;
    cx.figure_within(
        "lockstep_time_at_10x_length",
        long_seconds / checked_seconds,
        ..=13.0,
    );
    cx.figure_within(
        "lockstep_memory_at_10x_length",
        resident_kib()? / memory,
        ..=1.1,
    );
    checked.finish(cx)?;
    Ok(summary)
}
