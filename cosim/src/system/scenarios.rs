//! The checks and benchmarks of whole systems.

use anyhow::{Result, bail, ensure};

use super::fault::Fault;
use super::machine::{NARROW_STEP_NS, step_ns};
use super::picture;
use super::report::{Counters, Report, extremes};
use super::run::Run;
use super::topology::Topology;
use super::workload::{Figures, Workload};
use crate::bridge::scenarios::wide;
use crate::link::outlasts_round_trip;
use crate::runner::again::{self, Again, ShortAt};
use crate::runner::output::save;
use crate::runner::{Context, Scenario, skip};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// Longer than a retraining, and far shorter to simulate than the default.
const SHORT_TIMEOUT: u32 = 6000;

/// What the default configuration runs again on wide links.
const AGAIN_WIDE: &[Again] = &[
    ("system_p2p", wide::PLAIN, ShortAt::Neither),
    ("system_all_gather", wide::PLAIN, ShortAt::Neither),
    ("system_gang_loses_link", wide::PLAIN, ShortAt::Neither),
];

pub(crate) fn scenarios() -> Vec<Scenario> {
    let again = again::on_wide_links(of_any_width, AGAIN_WIDE);
    of_any_width().into_iter().chain(again).collect()
}

fn of_any_width() -> Vec<Scenario> {
    // Odd sizes put every copy at an awkward alignment.
    let clean = |name: &str, system: &'static str, workload, size| {
        Scenario::new(
            format!("system_{name}"),
            format!("An exact result on {system}"),
            move |cx| {
                let report = measure(cx, system, workload, size)?;
                // A timeout that is shorter than the round trip replays on a clean link.
                let may_replay = !outlasts_round_trip(cx.config());
                let is_clean = |link: Counters| {
                    link.crc_errors == 0 && link.retrains == 0 && (link.replays == 0 || may_replay)
                };
                let mut counters = report.links.iter().filter_map(|link| link.counters);
                ensure!(
                    counters.all(is_clean) && report.failed_copies == 0,
                    "clean links had trouble:\n{report}"
                );
                Ok(report.summary())
            },
        )
    };
    vec![
        clean("all_reduce", "dgx1", Workload::AllReduce, 40_004),
        clean("all_gather", "quad-paired", Workload::AllGather, 70_004),
        clean("reduce_scatter", "s822lc", Workload::ReduceScatter, 30_004),
        clean("broadcast", "cpu-quad", Workload::Broadcast, 50_004),
        clean("sort", "two-quads", Workload::Sort, 12_004),
        clean("fft", "quad", Workload::Fft, 8 * KIB),
        clean("six_links", "quad-doubled", Workload::AllReduce, 200_004).long(),
        Scenario::new(
            "system_p2p",
            "A gang of four shares a copy evenly, both ways",
            gang_balance,
        ),
        Scenario::new(
            "system_bit_errors",
            "Errors on every link in mid-run",
            bit_errors,
        ),
        Scenario::new(
            "system_cable_returns",
            "A short pull costs only time",
            cable_returns,
        ),
        Scenario::new(
            "system_gang_loses_link",
            "A gang goes on without a dead link",
            gang_loses_link,
        ),
        Scenario::new("system_detour", "Data is relayed round a dead link", detour),
        Scenario::new(
            "system_long_outage",
            "All links time out, and later return",
            long_outage,
        ),
        Scenario::new(
            "system_cut_off",
            "A node without links is reported, not waited for",
            cut_off,
        )
        .long(),
    ]
}

fn counters(report: &Report) -> Result<Vec<Counters>> {
    let counters = report.links.iter().map(|link| link.counters);
    counters
        .collect::<Option<_>>()
        .ok_or_else(|| skip("needs diagnostics"))
}

fn faulty(cx: &Context, system: &str, size: usize, fault: &str) -> Result<Report> {
    let config = cx.config();
    if (config.lanes() * config.lane_width()).min(config.axi().data_width())
        < u128::BITS * config.row_flits()
    {
        return Err(skip(
            "its times suit links and memories of a whole beat a clock",
        ));
    }
    let mut fault: Fault = fault.parse().map_err(anyhow::Error::msg)?;
    // On a wide link the fault and the workload take as many clocks as on a narrow one.
    let slowness = step_ns(config) / NARROW_STEP_NS;
    fault.span_ns = fault.span_ns.start * slowness..fault.span_ns.end * slowness;
    let size = size * config.row_flits() as usize;
    Run {
        faults: vec![fault],
        link_timeout: Some(SHORT_TIMEOUT),
        ..Run::new(system, Workload::AllReduce, size)?
    }
    .execute(cx)
}

fn gang_balance(cx: &Context) -> Result<String> {
    let run = Run::new("pair", Workload::P2p, 128 * KIB)?;
    let report = run.execute(cx)?;
    // The short copies that measure latency are on top.
    let even = |bytes: u64| (32 * KIB..32 * KIB + 16).contains(&(bytes as usize));
    ensure!(
        report
            .links
            .iter()
            .flat_map(|link| link.payload_bytes)
            .all(even),
        "uneven shares:\n{report}"
    );
    let json = serde_json::to_value(&report)?;
    let percent = json["links"][3]["utilisation"][1]
        .as_f64()
        .map(|share| format!("{:.0}", share * 100.0));
    let picture = picture::draw(&run.topology, &report);
    let labels = picture
        .lines()
        .filter(|&line| Some(line) == percent.as_deref())
        .count();
    ensure!(
        labels >= 8,
        "{labels} of the picture's labels show the JSON's {percent:?}%:
{picture}"
    );
    Ok(report.summary())
}

fn bit_errors(cx: &Context) -> Result<String> {
    let report = faulty(
        cx,
        "quad-paired",
        128 * KIB,
        "link=all,ber=5e-5,at=300ns,for=2us",
    )?;
    let counters = counters(&report)?;
    ensure!(
        counters
            .iter()
            .all(|link| link.crc_errors > 0 && link.replays > 0),
        "a link saw no error:\n{report}"
    );
    Ok(format!(
        "exact after {} CRC errors",
        counters.iter().map(|link| link.crc_errors).sum::<u64>()
    ))
}

fn cable_returns(cx: &Context) -> Result<String> {
    let report = faulty(
        cx,
        "pair",
        128 * KIB,
        "link=gpu0-gpu1.2,pull,at=500ns,for=2500ns",
    )?;
    ensure!(
        counters(&report)?[2].retrains > 0 && report.failed_copies == 0,
        "the link should just retrain:\n{report}"
    );
    Ok(format!("exact in {:.1} us", report.time_us))
}

fn gang_loses_link(cx: &Context) -> Result<String> {
    survives(&faulty(
        cx,
        "pair",
        128 * KIB,
        "link=gpu0-gpu1.1,pull,at=500ns",
    )?)
}

fn detour(cx: &Context) -> Result<String> {
    survives(&faulty(
        cx,
        "quad",
        32 * KIB,
        "link=gpu0-gpu1,pull,at=500ns",
    )?)
}

fn long_outage(cx: &Context) -> Result<String> {
    survives(&faulty(
        cx,
        "pair",
        128 * KIB,
        "link=all,pull,at=500ns,for=10us",
    )?)
}

fn survives(report: &Report) -> Result<String> {
    ensure!(report.failed_copies > 0, "the fault hit no copy:\n{report}");
    Ok(format!(
        "exact after {} failed copies",
        report.failed_copies
    ))
}

fn cut_off(cx: &Context) -> Result<String> {
    match faulty(cx, "pair", 128 * KIB, "link=all,pull,at=500ns") {
        Ok(report) => bail!("a run without cables ended:\n{report}"),
        Err(error) if error.to_string().contains("no working links lead from") => {
            Ok(error.to_string())
        }
        Err(error) => Err(error),
    }
}

pub(crate) fn benches() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "system_p2p_bandwidth",
            "Copies over one link and over a gang of four",
            p2p_bandwidth,
        ),
        Scenario::new(
            "system_dgx1",
            "An all-reduce on DGX-1, and what it costs to simulate",
            dgx1,
        ),
        Scenario::new(
            "system_exchanges",
            "A sort and an FFT on DGX-1, beside PCIe",
            exchanges,
        ),
    ]
}

fn exchanges(cx: &Context) -> Result<String> {
    let mut summary = Vec::new();
    for (name, workload) in [("sort", Workload::Sort), ("fft", Workload::Fft)] {
        let report = measure(cx, "dgx1", workload, MIB)?;
        let Figures::Exchange {
            calculated_pcie_time_us,
            ..
        } = report.figures
        else {
            bail!("no exchange in:\n{report}")
        };
        cx.figure(format!("dgx1_{name}_us"), report.time_us);
        cx.figure(format!("dgx1_{name}_pcie_us"), calculated_pcie_time_us);
        summary.push(format!("{name} {:.1} us", report.time_us));
    }
    Ok(summary.join(", "))
}

fn measure(cx: &Context, system: &str, workload: Workload, size: usize) -> Result<Report> {
    Run::new(system, workload, size)?.execute(cx)
}

fn p2p_bandwidth(cx: &Context) -> Result<String> {
    let cases = [
        ("p2p_one_link_gbs", "quad", MIB, 18.6),
        ("p2p_four_links_gbs", "pair", 4 * MIB, 73.0),
    ];
    let mut summary = Vec::new();
    for (name, system, size, target) in cases {
        let report = measure(cx, system, Workload::P2p, size)?;
        let Figures::PeerToPeer { bandwidth_gbs, .. } = &report.figures else {
            bail!("no matrix in:\n{report}")
        };
        let (slowest, _) = extremes(bandwidth_gbs);
        cx.figure_within(name, slowest, target..);
        summary.push(format!("{system} {slowest:.2} GB/s"));
    }
    Ok(summary.join(", "))
}

fn dgx1(cx: &Context) -> Result<String> {
    let (small, large) = (
        measure(cx, "dgx1", Workload::AllReduce, MIB)?,
        measure(cx, "dgx1", Workload::AllReduce, 4 * MIB)?,
    );
    let Figures::Collective { busbw_gbs, .. } = large.figures else {
        bail!("no bus bandwidth in:\n{large}")
    };
    cx.figure_within("dgx1_allreduce_busbw_gbs", busbw_gbs, 68.0..);
    cx.figure("dgx1_allreduce_bytes", large.size_bytes as f64);
    cx.figure("dgx1_allreduce_1mib_host_seconds", small.host_seconds);
    save(
        &cx.artifact("dgx1.svg"),
        picture::draw(&Topology::load("dgx1")?, &large).as_bytes(),
    )?;

    // Cost is linear if the host's time for each byte that crosses a link stays the same.
    let cost = |report: &Report| {
        report.host_seconds
            / report
                .links
                .iter()
                .flat_map(|link| link.payload_bytes)
                .sum::<u64>() as f64
    };
    let few_links = measure(cx, "pair", Workload::AllReduce, 7 * MIB)?;
    cx.figure("system_cost_per_byte_4x_bytes", cost(&large) / cost(&small));
    cx.figure(
        "system_cost_per_byte_4x_links",
        cost(&large) / cost(&few_links),
    );
    Ok(format!(
        "{busbw_gbs:.2} GB/s at 4 MiB; 1 MiB simulates in {:.1} s",
        small.host_seconds
    ))
}
