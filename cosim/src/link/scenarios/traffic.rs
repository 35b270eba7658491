//! Every packet arrives once, intact and in order, whatever the line does to its bits.

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::rates::outlasts_round_trip;
use super::{needs, pair, with_partner};
use crate::bench::Rig;
use crate::link::partner::Manners;
use crate::link::testbench::flow::Load;
use crate::link::{Packet, Side, Testbench};
use crate::runner::{Context, Scenario};
use crate::sim::Top;

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "link_smoke",
            "A little of everything: odd cables, errors, stalls",
            smoke,
        )
        .smoke(Top::Link),
        Scenario::new(
            "link_queues",
            "Queues fill while the link is down, and buffers while sinks stall",
            queues,
        )
        .smoke(Top::Link),
        Scenario::new(
            "link_clean",
            "Mixed traffic on a clean line needs no replay",
            clean,
        ),
        Scenario::new(
            "link_noise",
            "Mixed traffic at BER 1e-5 and 1e-4, and with bursts",
            noise,
        ),
        Scenario::new(
            "link_forged_markers",
            "Every payload flit is a replay marker, at BER up to 1e-4",
            forged_markers,
        ),
        Scenario::new(
            "link_partner",
            "The Rust model is the far end, with ever-changing timing",
            partner,
        )
        .smoke(Top::Link),
    ]
}

/// Traffic of a random shape: which VCs, how long, how much it pauses and stalls.
fn random_load(rng: &mut SmallRng) -> Load {
    let [pause, stall] = [(); 2].map(|()| [0.0, 0.0, 0.1, 0.5, 0.9][rng.random_range(0..5)]);
    Load {
        vcs: rng.random::<u8>() | rng.random::<u8>(),
        payload_flits: [0..=17, 0..=17, 0..=1, 15..=17][rng.random_range(0..4)].clone(),
        forged_markers: rng.random_bool(0.1),
        oversize: if rng.random_bool(0.2) { 0.05 } else { 0.0 },
        pause,
        stall,
        paused_vcs: rng.random::<u8>() & rng.random::<u8>() & rng.random::<u8>(),
        stalled_vcs: rng.random::<u8>() & rng.random::<u8>(),
    }
}

pub(super) fn change_loads(bench: &mut Testbench) {
    for side in Side::BOTH {
        bench.flow(side).load = random_load(&mut bench.rng);
    }
}

pub(super) fn vary_traffic(bench: &mut Testbench, phases: u32) -> Result<()> {
    (0..phases).try_for_each(|_| {
        change_loads(bench);
        bench.run_flits(700)
    })
}

pub(super) fn get_packets_through(bench: &mut Testbench) -> Result<u64> {
    bench.set_load(Load {
        oversize: 0.02,
        ..Load::MIXED
    });
    let enough = bench.packets_delivered() + 100;
    bench.run_until("100 packets to arrive", |bench| {
        bench.packets_delivered() >= enough
    })
}

/// Trains over odd cables with clocks apart, and runs `phases` kinds of traffic.
pub(super) fn exercise(bench: &mut Testbench, ber: f64, phases: u32) -> Result<()> {
    bench.plug_random_cables();
    let slower = bench.random_side();
    bench.slow_down(slower, 600);
    bench.limit_timeouts()?;
    bench.set_ber(ber);
    get_packets_through(bench)?;
    vary_traffic(bench, phases)
}

fn smoke(cx: &Context) -> Result<String> {
    let mut bench = pair(cx)?;
    exercise(&mut bench, 2e-5, 12)?;
    bench.conclude(cx)
}

fn clean(cx: &Context) -> Result<String> {
    needs(
        outlasts_round_trip(cx.config()),
        "a replay_timeout above the round trip",
    )?;
    let mut bench = pair(cx)?;
    exercise(&mut bench, 0.0, 60)?;
    for side in Side::BOTH {
        let counts = bench.counts(side);
        // Each end's first markers say that it still hunts, which asks for a replay.
        ensure!(
            counts.replays <= 2 && counts.retrains == 0,
            "end {side:?} should need at most 2 replays and no retraining, but needs {} and {}",
            counts.replays,
            counts.retrains
        );
    }
    bench.conclude(cx)
}

fn noise(cx: &Context) -> Result<String> {
    let mut bench = pair(cx)?;
    exercise(&mut bench, 1e-5, 60)?;
    for (ber, burst_rate) in [(1e-4, 0.0), (0.0, 2e-3)] {
        bench.set_ber(ber);
        let burst_rate = burst_rate / bench.params.geometry.flit_clocks as f64;
        Side::BOTH
            .into_iter()
            .for_each(|side| bench.channel(side).set_burst_rate(burst_rate));
        vary_traffic(&mut bench, 60)?;
        get_packets_through(&mut bench)?;
    }
    bench.conclude(cx)
}

fn forged_markers(cx: &Context) -> Result<String> {
    let mut bench = pair(cx)?;
    bench.limit_timeouts()?;
    bench.set_load(Load {
        forged_markers: true,
        ..Load::saturating(u8::MAX, 17)
    });
    for ber in [1e-5, 1e-4] {
        bench.set_ber(ber);
        bench.run_flits(40_000)?;
    }
    bench.conclude(cx)
}

fn partner(cx: &Context) -> Result<String> {
    let mut bench = with_partner(cx, Manners::PROMPT)?;
    exercise(&mut bench, 2e-5, 2)?;
    for _ in 0..8 {
        let manners = Manners::random(&mut bench.rng);
        bench.case(format!("{manners:?}"), |bench| {
            bench.partner().manners = manners;
            bench.partner().go_down();
            bench.retrain(Side::A)?;
            bench.plug_random_cables();
            bench.bring_up()?;
            vary_traffic(bench, 3)
        })?;
    }
    bench.conclude(cx)
}

fn queues(cx: &Context) -> Result<String> {
    let mut bench = pair(cx)?;
    let vcs = bench.params.vcs;
    // A queue holds 14 packets that come back to back, which a compact link's cannot, or 60 beats.
    let most = 14 - usize::from(bench.params.is_compact);
    for (payload_flits, packets) in [
        (0, most),
        (14, (60 / bench.params.packing.beats(14)).min(13)),
    ] {
        Side::BOTH
            .into_iter()
            .for_each(|side| bench.rtl(side).set_phy_down(true));
        bench.run(100)?;
        for vc in (0..vcs).cycle().take(vcs * packets) {
            let payload: [u128; 15] = bench.rng.random();
            let packet = Packet::new(vc, bench.rng.random(), &payload[..payload_flits]);
            bench.send(Side::A, packet)?;
        }
        bench.run_until_accepted(Side::A)?;
        Side::BOTH
            .into_iter()
            .for_each(|side| bench.rtl(side).set_phy_down(false));
        bench.drain()?;
    }
    let buffers = (vcs * bench.params.rx_buffer_beats()) as u64;
    for payload_flits in [0..=0, 0..=17] {
        bench.set_load(Load {
            payload_flits,
            stalled_vcs: u8::MAX,
            ..Load::saturating(u8::MAX, 0)
        });
        bench.run_flits(buffers + 500)?;
        bench.drain()?;
    }
    bench.conclude(cx)
}
