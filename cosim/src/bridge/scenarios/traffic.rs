//! Random traffic on a sound link.

use anyhow::{Result, ensure};
use rand::prelude::*;
use rtl_gen::Config;

use super::{any_bytes, playground};
use crate::agents::{Access, Behaviour, Operation, Pace, Paces, SLVERR};
use crate::bench::Rig;
use crate::bridge::testbench::{End, Host, Testbench};
use crate::runner::{Context, Rng, needs};

/// What `docs/axi.md` promises for each direction.
const OUTSTANDING: usize = 248;

pub(super) fn random(cx: &Context, config: &Config, clocks: u64) -> Result<String> {
    let (memory, mut mix) = playground(cx, config);
    let mut bench = Testbench::pair(cx, config, &memory)?;
    bench.let_clocks_drift();
    // The first accesses wait for the link.
    bench.start_traffic(&mix);
    bench.run_until("the link", |bench| bench.near.link.session.is_online())?;
    for phase in 0..6 {
        mix.most_beats = [256, 3, 20][phase % 3];
        bench.start_traffic(&mix);
        for (side, end) in bench.ends().into_iter().enumerate() {
            let behaviour = &mut end.subordinate.behaviour;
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
    if !config.axi().atomics() {
        bench.stop_traffic()?;
        let reference = bench.near.driver.reference.take();
        bench.expect_status(Access::atomic(Operation::Add, 0, 3, 1, 0), SLVERR)?;
        bench.near.driver.reference = reference;
    }
    bench.finish()
}

pub(super) fn full_queues(cx: &Context) -> Result<String> {
    type Stop = fn(&mut Paces) -> &mut Pace;
    let (r, b): (Stop, Stop) = (|paces| &mut paces.r, |paces| &mut paces.b);
    let far_stops: [Stop; 5] = [
        |paces| &mut paces.ar,
        r,
        b,
        |paces| &mut paces.aw,
        |paces| &mut paces.w,
    ];
    let mut bench = Testbench::online(cx, cx.config())?;
    let mut most = [0; 2];
    for (round, stop) in far_stops.into_iter().chain([r, b, r, b]).enumerate() {
        let Testbench { near, far, rng, .. } = &mut bench;
        far.subordinate.behaviour.depth = usize::MAX;
        let is_far = round < far_stops.len();
        *stop(if is_far {
            &mut far.subordinate.behaviour.paces
        } else {
            &mut near.driver.manager.paces
        }) = Pace::Stopped;
        fill(near, [3, 4, 7].contains(&round), round == 8, rng);
        let mut still = 0;
        bench.run_until("the queues to fill", |bench| {
            let Testbench { near, .. } = bench;
            most = [0, 1].map(|group| most[group].max(near.link.session.unanswered()[group]));
            let moves = near.s_axi.ar.taken().is_some() || near.s_axi.w.taken().is_some();
            still = if moves { 0 } else { still + 1 };
            still > 600
        })?;
        bench.near.driver.manager.paces = Paces::default();
        bench.far.subordinate.behaviour = Behaviour::default();
        bench.rest()?;
    }
    let has_room = cx
        .config()
        .rx_buffer_flits()
        .min(cx.config().read_buffer_flits())
        >= 512;
    ensure!(
        !has_room || most.iter().all(|&most| most >= OUTSTANDING),
        "only {most:?} reads and writes were outstanding"
    );
    bench.finish()?;
    Ok(format!(
        "up to {} reads and {} writes outstanding",
        most[0], most[1]
    ))
}

/// Issues more than the queues can hold: in number, or if `is_long` in data.
fn fill(end: &mut End, is_long: bool, of_atomics: bool, rng: &mut Rng) {
    let id_mask = u16::MAX >> (16 - end.config.axi().id_width());
    for index in 0..if is_long { 100 } else { 330 } {
        let bytes = if is_long {
            16 * rng.random_range(9..=16)
        } else {
            16
        };
        let address = 0x100 * index;
        let write = match of_atomics && end.config.axi().atomics() {
            true => Access::atomic(Operation::Swap, address, 3, rng.random(), 0),
            false => Access::write(address, &any_bytes(bytes, rng)),
        };
        end.issue(Access::read(0x10_0000 + address, bytes).with_id(rng.random::<u16>() & id_mask));
        end.issue(write.with_id(rng.random::<u16>() & id_mask));
    }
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
