//! What lockstep costs, in time and in memory.

use std::time::Instant;

use anyhow::{Context as _, Result};

use super::link;
use crate::link::Testbench;
use crate::link::testbench::flow::Load;
use crate::runner::{Context, Scenario};

const CLOCKS: u64 = 300_000;
/// The two benches take turns, so that a busy machine slows both alike.
const TURNS: u64 = 30;

pub(super) fn bench() -> Scenario {
    Scenario::new(
        "link_speed",
        "Simulation speed of two saturated links, bare and under lockstep",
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
    bench.run(5000)?;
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
    let (mut bare_seconds, mut checked_seconds) = (0.0, 0.0);
    for _ in 0..TURNS {
        bare_seconds += seconds_for(&mut bare, CLOCKS / TURNS)?;
        checked_seconds += seconds_for(&mut checked, CLOCKS / TURNS)?;
    }
    let ratio = bare_seconds / checked_seconds;
    cx.figure("bare_model_clocks_per_second", CLOCKS as f64 / bare_seconds);
    cx.figure(
        "lockstep_clocks_per_second",
        CLOCKS as f64 / checked_seconds,
    );
    cx.figure_within("lockstep_vs_bare_model", ratio, 0.6..);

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
    Ok(format!(
        "{:.0} clocks a second, {ratio:.2} of the bare model",
        CLOCKS as f64 / checked_seconds
    ))
}
