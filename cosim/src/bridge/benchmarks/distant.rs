//! What ordering by ID gains against a slow memory.

use anyhow::{Result, ensure};
use rand::prelude::*;
use rtl_gen::Config;

use super::{BUFFER_BYTES, Load, measure_placed};
use crate::agents::Behaviour;
use crate::bridge::scenarios::by_id;
use crate::bridge::testbench::Testbench;
use crate::runner::{Context, needs};

/// Each size of access, and the least share that it must reach by ID.
const TARGETS: [(usize, f64); 2] = [(256, 0.90), (64, 0.75)];
const IDS: u16 = 16;
const SLOW_CLOCKS: u64 = 5000;
const MOST_CLOCKS_BEHIND_SLOW: f64 = 200.0;

/// Sequential accesses on random IDs.
fn share(
    bench: &mut Testbench,
    memory: &Behaviour,
    load: Load,
    bytes: usize,
    flit_times: u64,
) -> Result<f64> {
    for end in bench.ends() {
        end.m_axi[0].behaviour = memory.clone();
    }
    let mut rng = bench.cx.rng("ids");
    measure_placed(bench, load, bytes, flit_times, |access, number| {
        let buffer = access.burst.address / BUFFER_BYTES * BUFFER_BYTES;
        let access = access.at(buffer + number * bytes as u64 % BUFFER_BYTES);
        access.with_id(rng.random_range(0..IDS))
    })
}

fn memory(interleaves: bool) -> Behaviour {
    let mut behaviour = Behaviour::distant();
    behaviour.interleaves = interleaves;
    behaviour
}

pub(super) fn figures(cx: &Context) -> Result<String> {
    const FLIT_TIMES: u64 = 32 * 1024;
    needs(cx.config().axi().id_width() >= IDS.ilog2(), "16 IDs")?;
    let in_order = cx.config_with(r#"axi.ordering = "in-order""#)?;
    let by_id = cx.config_with(&by_id(cx.config()))?;
    let mut summary = Vec::new();
    for (name, config, interleaves) in [
        ("in_order", &in_order, false),
        ("by_id", &by_id, false),
        ("interleaved", &by_id, true),
    ] {
        let mut bench = Testbench::online(cx, config)?;
        let has_target = config.axi().orders_by_id();
        for (load, (bytes, target)) in [Load::Read, Load::Write]
            .into_iter()
            .flat_map(|it| TARGETS.map(|size| (it, size)))
        {
            let share = share(&mut bench, &memory(interleaves), load, bytes, FLIT_TIMES)?;
            let least = if has_target { target } else { 0.0 };
            cx.figure_within(
                format!("axi_distant_{name}_{}_{bytes}", load.name()),
                share,
                least..,
            );
            summary.push(format!("{name} {} {bytes} B {share:.3}", load.name()));
        }
        if !interleaves {
            bench.far.m_axi[0].behaviour = Behaviour::default();
            let times = bench.time_overtaking(SLOW_CLOCKS)?;
            let clocks = times.iter().map(|it| it.1[0]).max().unwrap_or(0) as f64;
            let most = if has_target {
                MOST_CLOCKS_BEHIND_SLOW
            } else {
                f64::INFINITY
            };
            cx.figure_within(format!("axi_behind_slow_{name}_clocks"), clocks, ..=most);
            summary.push(format!("{name} behind a slow access {clocks}"));
        }
        bench.finish()?;
    }
    Ok(summary.join(", "))
}

/// Whether the buffers and ports are as good as the default's, for which the targets hold.
fn can_fill_the_link(config: &Config) -> bool {
    let default = Config::default();
    config.row_flits() == 1
        && config.read_buffer_flits() >= default.read_buffer_flits()
        && config.replay_flits() >= default.replay_flits()
        && config.rx_buffer_flits() >= default.rx_buffer_flits()
        && config.axi().data_width() == default.axi().data_width()
        && crate::bridge::model::target_ids(config) == IDS
}

/// A short form of the benchmark, so that a change that costs bandwidth fails a scenario.
pub(in crate::bridge) fn rate(cx: &Context) -> Result<String> {
    const FLIT_TIMES: u64 = 8 * 1024;
    needs(
        can_fill_the_link(cx.config()),
        "16 IDs, a narrow link, 128 bits and buffers of the default sizes",
    )?;
    let mut bench = Testbench::online(cx, cx.config())?;
    needs(
        bench.near.check.link.session.agreed().by_id,
        "a partner that orders by ID",
    )?;
    let mut summary = Vec::new();
    for load in [Load::Read, Load::Write] {
        for (bytes, target) in TARGETS {
            let (name, share) = (
                load.name(),
                share(&mut bench, &memory(false), load, bytes, FLIT_TIMES)?,
            );
            ensure!(
                share >= target,
                "{name} accesses of {bytes} bytes fill {share:.4} of the link, not {target}"
            );
            summary.push(format!("{name} {bytes} B: {share:.3}"));
        }
    }
    bench.finish()?;
    Ok(summary.join(", "))
}
