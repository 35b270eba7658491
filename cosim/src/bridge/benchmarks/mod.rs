//! Payload efficiency and latency of `nvl_axi`, in simulated clocks and under lockstep.

mod plot;

use anyhow::{Result, ensure};

use super::testbench::{End, Host, Testbench};
use crate::agents::{Access, BUS_BYTES};
use crate::bench::Rig;
use crate::runner::output::save;
use crate::runner::{Context, Scenario, skip};

const SIZES: [usize; 8] = [16, 32, 48, 64, 96, 128, 192, 256];
const WARM_UP_FLITS: u64 = 2048;
/// Each direction cycles through a buffer of this size.
const BUFFER_BYTES: u64 = 0x1_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Load {
    /// Posted writes, in both directions at once.
    Write,
    /// Reads, by one end.
    Read,
    /// As many reads as writes that are not posted, by both ends.
    Mixed,
}

impl Load {
    const ALL: [Self; 3] = [Self::Write, Self::Read, Self::Mixed];

    fn name(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Read => "read",
            Self::Mixed => "mixed",
        }
    }

    /// The share of payload if only headers, requests and responses were sent beside it.
    fn limit(self, bytes: usize) -> f64 {
        let flits = bytes as f64 / BUS_BYTES as f64;
        flits / (flits + if self == Self::Mixed { 2.0 } else { 1.0 })
    }

    fn target(self, bytes: usize) -> f64 {
        match (self, bytes) {
            (Self::Mixed, 256) => 0.88,
            (Self::Write | Self::Read, 256) => 0.938,
            (Self::Write | Self::Read, 64) => 0.795,
            _ => 0.0,
        }
    }

    /// Keeps an end's manager supplied. `issued` counts its rounds.
    fn feed(self, end: &mut End, bytes: usize, issued: &mut u64) {
        end.driver.completions.clear();
        if end
            .driver
            .manager
            .backlog()
            .iter()
            .any(|&waiting| waiting > 4)
        {
            return;
        }
        let address = *issued * 256 % BUFFER_BYTES;
        *issued += 1;
        let write = || Access::write(address, &vec![*issued as u8; bytes]);
        if self != Self::Write {
            end.issue(Access::read(BUFFER_BYTES + address, bytes));
        }
        match self {
            Self::Write => end.issue(write().posted()),
            Self::Mixed => end.issue(write()),
            Self::Read => {}
        }
    }
}

pub(super) fn all() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "axi_efficiency",
            "Payload share of reads, writes and both, by size",
            efficiency,
        ),
        Scenario::new(
            "axi_latency",
            "Clocks from an access to its answer on an idle link",
            latency,
        ),
    ]
}

/// The payload that arrives in each flit time, in the worse of the loaded directions.
fn measure(bench: &mut Testbench, load: Load, bytes: usize, flit_times: u64) -> Result<f64> {
    let loaded = if load == Load::Read { 1 } else { 2 };
    let flit_clocks = bench.flit_clocks();
    let start = bench.now() + WARM_UP_FLITS * flit_clocks;
    let (mut issued, mut arrived) = ([0; 2], [0; 2]);
    while bench.now() < start + flit_times * flit_clocks {
        bench.run(1)?;
        let is_warm = bench.now() > start;
        for (side, end) in bench.ends().into_iter().enumerate().take(loaded) {
            load.feed(end, bytes, &mut issued[side]);
            let beats =
                u64::from(end.s_axi.r.taken().is_some()) + u64::from(end.m_axi.w.taken().is_some());
            arrived[side] += if is_warm { beats } else { 0 };
        }
    }
    bench.stop_traffic()?;
    Ok(arrived[..loaded]
        .iter()
        .min()
        .map_or(0.0, |&beats| beats as f64 / flit_times as f64))
}

fn efficiency(cx: &Context) -> Result<String> {
    let mut bench = Testbench::online(cx, cx.config())?;
    let mut curves = Vec::new();
    for load in Load::ALL {
        let mut shares = Vec::new();
        for bytes in SIZES {
            let share = measure(&mut bench, load, bytes, 32 * 1024)?;
            let name = format!("axi_{}_{bytes}", load.name());
            cx.figure(format!("{name}_limit"), load.limit(bytes));
            cx.figure_within(name, share, load.target(bytes)..);
            shares.push((bytes, share));
        }
        curves.push((load, shares));
    }
    bench.finish()?;
    let path = cx.artifact("axi-efficiency.svg");
    save(&path, plot::draw(&curves)?.as_bytes())?;
    Ok(format!("drawn in {}", path.display()))
}

fn latency(cx: &Context) -> Result<String> {
    /// Their median leaves out those that meet a PHY slot.
    const SAMPLES: usize = 9;
    let mut bench = Testbench::online(cx, cx.config())?;
    let mut accesses = vec![
        ("write_latency_16".into(), Access::write(0, &[0; 16])),
        ("flush_latency".into(), Access::flush()),
    ];
    accesses.extend(
        [16, 64, 256].map(|bytes| (format!("read_latency_{bytes}"), Access::read(0, bytes))),
    );
    let mut summary = Vec::new();
    for (name, access) in accesses {
        let mut clocks = [0; SAMPLES];
        for clocks in &mut clocks {
            *clocks = bench.perform(access.clone())?.clocks;
            bench.rest()?;
        }
        clocks.sort_unstable();
        cx.figure(format!("axi_{name}_clocks"), clocks[SAMPLES / 2] as f64);
        summary.push(format!("{name} {}", clocks[SAMPLES / 2]));
    }
    Ok(summary.join(", "))
}

/// A short form of the benchmark, so that a change that costs bandwidth fails a scenario.
pub(super) fn full_rate(cx: &Context) -> Result<String> {
    let config = cx.config();
    if config
        .replay_flits()
        .min(config.rx_buffer_flits())
        .min(config.read_buffer_flits())
        < 512
    {
        return Err(skip("the buffers are too small to fill the link"));
    }
    let mut bench = Testbench::online(cx, config)?;
    let mut summary = Vec::new();
    let targets = Load::ALL
        .into_iter()
        .flat_map(|load| SIZES.map(|bytes| (load, bytes)));
    for (load, bytes) in targets.filter(|&(load, bytes)| load.target(bytes) > 0.0) {
        let share = measure(&mut bench, load, bytes, 4096)?;
        summary.push(format!("{} {bytes} B: {share:.3}", load.name()));
        ensure!(share >= load.target(bytes), "too slow: {summary:?}");
    }
    bench.finish()?;
    Ok(summary.join(", "))
}
