//! Random traffic on a sound link.

use anyhow::Result;
use rtl_gen::Config;

use super::playground;
use crate::agents::{Access, Mix, Operation, Pace, SLVERR};
use crate::bench::Rig;
use crate::bridge::testbench::Testbench;
use crate::runner::{Context, needs};

pub(super) fn random(cx: &Context, config: &Config, clocks: u64) -> Result<String> {
    let (memory, mut mix) = playground(cx, config);
    let mut bench = Testbench::pair(cx, config, &memory)?;
    bench.let_clocks_drift();
    // A wider bus has more sizes and offsets, so each takes longer to come up.
    let clocks = clocks * u64::from(config.row_flits());
    in_phases(&mut bench, &mut mix, clocks)?;
    if !config.axi().atomics() {
        bench.stop_traffic()?;
        let reference = bench.near.driver.reference.take();
        bench.expect_status(Access::atomic(Operation::Add, 0, 2, 1, 0), SLVERR)?;
        bench.near.driver.reference = reference;
    }
    bench.finish()
}

/// Runs traffic with bursts of several lengths, between managers and memories of several manners.
pub(super) fn in_phases(bench: &mut Testbench, mix: &mut Mix, clocks: u64) -> Result<()> {
    // The first accesses wait for the link.
    bench.start_traffic(mix);
    bench.run_until("the link", |bench| {
        bench.near.check.link.session.is_online()
    })?;
    for phase in 0..6 {
        mix.most_beats = [256, 3, 20][phase % 3];
        bench.start_traffic(mix);
        for (side, end) in bench.ends().into_iter().enumerate() {
            let behaviour = &mut end.m_axi[0].behaviour;
            match (phase + side) % 6 {
                1 | 2 => (end.driver.manager.paces, *behaviour) = Default::default(),
                3 => {
                    (
                        end.driver.manager.waits_for_valid,
                        behaviour.waits_for_valid,
                    ) = (true, true)
                }
                4 => (end.driver.manager.waits_for_valid, behaviour.depth) = (false, 1),
                _ => {}
            }
        }
        bench.run(clocks / 6)?;
    }
    Ok(())
}

pub(super) fn spare_vcs(cx: &Context) -> Result<String> {
    needs(cx.config().vcs() > 2, "a third VC")?;
    let (memory, mix) = playground(cx, cx.config());
    let mut bench = Testbench::pair(cx, cx.config(), &memory)?;
    for end in bench.ends() {
        end.streams.attach(&end.chip.model, "", cx.config(), 70)?;
    }
    bench.start_traffic(&mix);
    bench.run_until("accesses to pass the stalled streams", |bench| {
        bench.near.driver.finished() > 100
    })?;
    bench
        .ends()
        .into_iter()
        .for_each(|end| end.streams.set_sinks(Pace::Random));
    let mut beats = 0;
    for _ in 0..2 {
        bench.run_until("the streams", |bench| {
            bench.near.streams.has_received(&bench.far.streams.sent)
        })?;
        beats += bench.near.streams.check(&bench.far.streams.sent)?;
        bench.swap();
    }
    Ok(format!("{beats} stream beats, {}", bench.finish()?))
}
