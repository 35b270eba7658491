//! Payload efficiency and latency of `nvl_axi`, in simulated clocks and under lockstep.

pub(super) mod distant;
mod narrow;
mod plot;
pub(super) mod wide;

use anyhow::{Result, ensure};
use rtl_gen::{Arbitration, Config};

use super::model::{MOST_BEATS, STREAMS};
use super::scenarios::{by_id, cpu::copies};
use super::testbench::{End, Testbench};
use crate::agents::{Access, Bus, LINE_BYTES};
use crate::bench::Rig;
use crate::runner::output::save;
use crate::runner::{Context, Scenario, needs, skip};

const SIZES: [usize; 8] = [16, 32, 48, 64, 96, 128, 192, 256];
const WARM_UP_FLITS: u64 = 2048;
/// The PHY takes one flit time in 1024.
const SLOT_SHARE: f64 = 1.0 / 1024.0;
/// How much later one access may end than another that arrived as early: reads and writes take
/// paths of different lengths, and a slot or the headers of other packets may fall just inside a measurement.
const JITTER_FLITS: f64 = 8.0;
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

    /// The share of payload if beside it were sent only headers, and for each request or response `extra` flits.
    fn share(self, bytes: usize, bus: Bus, extra: usize) -> f64 {
        let flits = |bytes: usize| bytes as f64 / LINE_BYTES as f64;
        let unused = flits(
            bytes.next_multiple_of(bus.bytes() as usize)
                - bytes.next_multiple_of(LINE_BYTES as usize),
        );
        let others = 1 + extra * usize::from(self == Self::Mixed);
        flits(bytes) / (flits(bytes) + unused + others as f64)
    }

    fn limit(self, bytes: usize, bus: Bus) -> f64 {
        self.share(bytes, bus, 1)
    }

    /// The least that a measurement may give. A request or a response may take a whole row, a request
    /// takes two clocks, the PHY takes its slots, and the measurement has an uncertainty of its own.
    fn bound(self, bytes: usize, bus: Bus, flit_times: u64) -> f64 {
        let at_two_clocks_each = bytes as f64 / (2 * bus.bytes()) as f64;
        self.share(bytes, bus, bus.lines()).min(at_two_clocks_each)
            * (1.0 - SLOT_SHARE - JITTER_FLITS / flit_times as f64)
    }

    /// Keeps an end's manager supplied. `issued` counts its rounds.
    fn feed(
        self,
        end: &mut End,
        bytes: usize,
        issued: &mut u64,
        place: &mut impl FnMut(Access, u64) -> Access,
    ) {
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
        let bus = end.check.link.bus;
        let write = || Access::write_on(bus, address, &vec![*issued as u8; bytes]);
        if self != Self::Write {
            end.issue(place(
                Access::read_on(bus, BUFFER_BYTES + address, bytes),
                *issued,
            ));
        }
        match self {
            Self::Write => end.issue(place(write().posted(), *issued)),
            Self::Mixed => end.issue(place(write(), *issued)),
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
        Scenario::new(
            "axi_distant_memory",
            "Payload share against a slow memory, and clocks behind a slow access, in order and by ID",
            distant::figures,
        ),
        Scenario::new(
            "axi_copy_rate",
            "Payload share of a long push and a long pull",
            copy_rate,
        ),
        Scenario::new(
            "axi_narrow",
            "Payload share between ends of 32 bits",
            narrow::payload_share,
        ),
    ]
}

/// The payload that arrives in each flit time, in the worse of the loaded directions.
///
/// It is timed from the end of one access to the end of another. On narrow lanes a packet arrives slowly
/// and is then delivered all at once, so a fixed span of time would gain or lose a whole packet.
fn measure(bench: &mut Testbench, load: Load, bytes: usize, flit_times: u64) -> Result<f64> {
    let axi = bench.config().axi();
    let streams = u64::from(STREAMS).min(1 << axi.id_width());
    let by_id = axi.orders_by_id();
    measure_placed(bench, load, bytes, flit_times, |mut access, number| {
        if by_id {
            // One stream holds too few of the shortest accesses to fill the link.
            access.burst.id = (number % streams) as u16;
        }
        access
    })
}

/// The same, where `place` may change each access, given its number.
fn measure_placed(
    bench: &mut Testbench,
    load: Load,
    bytes: usize,
    flit_times: u64,
    mut place: impl FnMut(Access, u64) -> Access,
) -> Result<f64> {
    let loaded = if load == Load::Read { 1 } else { 2 };
    let clocks = bench.clocks_of(flit_times);
    let start = bench.now() + bench.clocks_of(WARM_UP_FLITS) + 2 * bench.gears_clocks();
    let (mut issued, mut endings) = ([0; 2], vec![Vec::new(); loaded]);
    while bench.now() < start + clocks {
        bench.run(1)?;
        let now = bench.now();
        for (side, end) in bench.ends().into_iter().enumerate().take(loaded) {
            load.feed(end, bytes, &mut issued[side], &mut place);
            let read = end.s_axi().r.taken().is_some_and(|beat| beat.last);
            let write = end.m_axi[0].cycle.w.taken().is_some_and(|beat| beat.last);
            let ended = [read, write]
                .into_iter()
                .filter(|&ends| ends && now > start);
            endings[side].extend(ended.map(|_| now));
        }
    }
    bench.stop_traffic()?;
    let share = |times: &Vec<u64>| match times[..] {
        [first, .., last] => {
            let moved = (times.len() - 1) as u64 * bytes as u64;
            // Standing still at either end of the span counts too.
            let span =
                (last - first).max(bench.clocks_of(flit_times - 2 * (MOST_BEATS as u64 + 4)));
            (moved * clocks) as f64 / (span * flit_times * bench.bridge().bytes()) as f64
        }
        _ => 0.0,
    };
    Ok(endings.iter().map(share).fold(f64::INFINITY, f64::min))
}

fn efficiency(cx: &Context) -> Result<String> {
    const FLIT_TIMES: u64 = 32 * 1024;
    let mut bench = Testbench::online(cx, cx.config())?;
    let mut curves = Vec::new();
    for load in Load::ALL {
        let mut shares = Vec::new();
        for bytes in SIZES {
            let share = measure(&mut bench, load, bytes, FLIT_TIMES)?;
            let name = format!("axi_{}_{bytes}", load.name());
            cx.figure(format!("{name}_limit"), load.limit(bytes, bench.bridge()));
            cx.figure_within(name, share, load.bound(bytes, bench.bridge(), FLIT_TIMES)..);
            shares.push((bytes, share));
        }
        curves.push((load, shares));
    }
    bench.finish()?;
    let path = cx.artifact("axi-efficiency.svg");
    save(
        &path,
        plot::draw(&curves, Bus::of_bridge(cx.config()))?.as_bytes(),
    )?;
    Ok(format!("drawn in {}", path.display()))
}

/// The benchmark as a scenario, so that a change that costs a clock fails one.
pub(super) fn idle_latency() -> Scenario {
    let about = "Accesses on an idle link take no more clocks than the manual says";
    let scenario = Scenario::new("axi_idle_latency", about, |cx| {
        needs(cx.uses_default_rtl(), "the default configuration")?;
        latency(cx)
    });
    scenario.punctual()
}

fn latency(cx: &Context) -> Result<String> {
    /// Their median leaves out those that meet a PHY slot.
    const SAMPLES: usize = 9;
    const MOST_FOR_A_BEAT: f64 = 52.0;
    const MOST_FOR_A_BURST: f64 = 88.0;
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
        let most = if name.ends_with("256") || name.ends_with("64") {
            MOST_FOR_A_BURST
        } else {
            MOST_FOR_A_BEAT
        };
        cx.figure_within(
            format!("axi_{name}_clocks"),
            clocks[SAMPLES / 2] as f64,
            ..=most,
        );
        summary.push(format!("{name} {}", clocks[SAMPLES / 2]));
    }
    Ok(summary.join(", "))
}

fn copy_rate(cx: &Context) -> Result<String> {
    /// The link has 16 flits in 17 for payload, and a copy also takes time to start and to end.
    const LEAST_SHARE: f64 = 0.92;
    let config = match cx.config().axi().copy_engine() {
        true => cx.config().clone(),
        false => cx.config_with(&by_id(cx.config()))?,
    };
    let mut bench = Testbench::online(cx, &config)?;
    let mut summary = Vec::new();
    for (name, is_pull) in [("push", false), ("pull", true)] {
        let share = copies::rate(&mut bench, is_pull)?;
        cx.figure_within(format!("axi_copy_{name}"), share, LEAST_SHARE..);
        summary.push(format!("{name} {share:.4}"));
    }
    bench.finish()?;
    Ok(summary.join(", "))
}

/// A VC that is favoured runs ahead of the other until its queues are full, which can take longer
/// than any warm-up. Until then, a load that uses both is in no steady state for which there is a limit.
pub(crate) fn takes_turns(config: &Config) -> bool {
    let weights = config.weights();
    config.arbitration() != Arbitration::Priority && weights.first() == weights.get(1)
}

/// A short form of the benchmark, so that a change that costs bandwidth fails a scenario.
pub(super) fn full_rate(cx: &Context) -> Result<String> {
    const FLIT_TIMES: u64 = 4096;
    let config = cx.config();
    if config
        .replay_flits()
        .min(config.rx_buffer_flits())
        .min(config.read_buffer_flits())
        < 512 * config.row_flits()
    {
        return Err(skip("the buffers are too small to fill the link"));
    }
    let mut bench = Testbench::online(cx, config)?;
    let mut summary = Vec::new();
    let ends = Load::ALL
        .into_iter()
        .flat_map(|load| [(load, 16), (load, 256)]);
    for (load, bytes) in ends.chain([(Load::Write, 64), (Load::Read, 64)]) {
        let (name, bound) = (load.name(), load.bound(bytes, bench.bridge(), FLIT_TIMES));
        if load == Load::Mixed && !takes_turns(config) {
            summary.push(format!(
                "{name} {bytes} B: needs VC 0 and VC 1 to take turns"
            ));
            continue;
        }
        let share = measure(&mut bench, load, bytes, FLIT_TIMES)?;
        ensure!(
            share >= bound,
            "{name} accesses of {bytes} bytes fill {share:.4} of the link, not {bound:.4}"
        );
        summary.push(format!("{name} {bytes} B: {share:.4}"));
    }
    bench.finish()?;
    Ok(summary.join(", "))
}
