//! The outcome of a run: serialised as JSON, displayed as tables.

use std::fmt::{self, Display, Formatter};

use clap::ValueEnum;
use serde::Serialize;

use super::workload::{Figures, Matrix, Workload};

#[derive(Debug, Serialize)]
pub(super) struct Report {
    pub system: String,
    pub workload: Workload,
    pub size_bytes: usize,
    pub seed: u64,
    pub nodes: Vec<String>,
    /// The bytes that were compared with the plain computation. A difference is an error instead.
    pub checked_bytes: usize,
    pub time_us: f64,
    /// The nominal clock.
    #[serde(skip)]
    pub clock_mhz: f64,
    #[serde(flatten)]
    pub figures: Figures,
    /// Copies that an engine reported as failed, and that were made again.
    pub failed_copies: u64,
    pub links: Vec<LinkReport>,
    /// What the simulation took. It is left out of the JSON, which a seed repeats exactly.
    #[serde(skip)]
    pub host_seconds: f64,
}

/// One cable. Pairs hold the direction from the first node, then the direction back.
#[derive(Debug, Serialize)]
pub(super) struct LinkReport {
    pub name: String,
    pub between: [String; 2],
    pub payload_bytes: [u64; 2],
    /// The payload's share of what the lanes could have carried in the run's time.
    pub utilisation: [f64; 2],
    /// A link that was generated without diagnostics has none.
    #[serde(flatten)]
    pub counters: Option<Counters>,
}

/// The sums of both ends' registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(super) struct Counters {
    pub crc_errors: u64,
    pub replays: u64,
    pub retrains: u64,
}

impl Report {
    pub fn title(&self) -> String {
        let workload = self
            .workload
            .to_possible_value()
            .expect("no workload is hidden");
        let (unit, shift) = [("MiB", 20), ("KiB", 10)]
            .into_iter()
            .find(|(_, shift)| self.size_bytes.trailing_zeros() >= *shift)
            .unwrap_or(("bytes", 0));
        format!(
            "{} of {} {unit} on {}",
            workload.get_name(),
            self.size_bytes >> shift,
            self.system
        )
    }

    /// The main figures in one line.
    pub fn summary(&self) -> String {
        match &self.figures {
            Figures::PeerToPeer { bandwidth_gbs, .. } => {
                let (least, most) = extremes(bandwidth_gbs);
                format!("{least:.2} to {most:.2} GB/s each way")
            }
            Figures::Collective {
                algbw_gbs,
                busbw_gbs,
                ..
            } => {
                format!(
                    "algorithm bandwidth {algbw_gbs:.2} GB/s, bus bandwidth {busbw_gbs:.2} GB/s"
                )
            }
            Figures::Exchange {
                calculated_pcie_time_us: pcie_us,
                ..
            } => {
                format!(
                    "{:.2} us; PCIe 3.0 x16 would take {pcie_us:.2} us (calculated)",
                    self.time_us
                )
            }
        }
    }

    fn write_matrix(
        &self,
        f: &mut Formatter,
        title: &str,
        matrix: &Matrix,
        decimals: usize,
    ) -> fmt::Result {
        let width = self.nodes.iter().map(String::len).fold(7, usize::max);
        write!(f, "\n{title}\n{:width$}", "from/to")?;
        self.nodes
            .iter()
            .try_for_each(|node| write!(f, " {node:>width$}"))?;
        for (node, row) in self.nodes.iter().zip(matrix) {
            write!(f, "\n{node:width$}")?;
            for cell in row {
                let text = cell.map_or("-".to_owned(), |figure| format!("{figure:.decimals$}"));
                write!(f, " {text:>width$}")?;
            }
        }
        writeln!(f)
    }

    fn write_links(&self, f: &mut Formatter) -> fmt::Result {
        let width = self
            .links
            .iter()
            .map(|link| link.name.len())
            .fold(4, usize::max);
        writeln!(
            f,
            "\n{:width$}  used ->  used <-  CRC errors  replays  retrains",
            "link"
        )?;
        for LinkReport {
            name,
            utilisation,
            counters,
            ..
        } in &self.links
        {
            let [out, back] = utilisation.map(|share| share * 100.0);
            let counts = counters.map(|all| {
                [all.crc_errors, all.replays, all.retrains].map(|count| count.to_string())
            });
            let [crc_errors, replays, retrains] = counts.unwrap_or(["-"; 3].map(String::from));
            writeln!(
                f,
                "{name:width$}  {out:6.1}%  {back:6.1}%  {crc_errors:>10}  {replays:>7}  {retrains:>8}"
            )?;
        }
        Ok(())
    }
}

/// The least and the greatest figure.
pub(super) fn extremes(matrix: &Matrix) -> (f64, f64) {
    let figures = matrix.iter().flatten().flatten();
    figures.fold((f64::INFINITY, 0.0), |(least, most), &figure| {
        (least.min(figure), most.max(figure))
    })
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.title(), self.summary())?;
        writeln!(
            f,
            "exact: {} bytes match the plain computation",
            self.checked_bytes
        )?;
        writeln!(
            f,
            "simulated time: {:.2} us, at a nominal {} GHz with ideal memory",
            self.time_us,
            (self.clock_mhz * 10.0).round() / 1e4
        )?;
        writeln!(f, "time to simulate: {:.1} s", self.host_seconds)?;
        if self.failed_copies > 0 {
            writeln!(f, "failed copies, made again: {}", self.failed_copies)?;
        }
        match &self.figures {
            Figures::PeerToPeer {
                bandwidth_gbs,
                latency_ns,
            } => {
                self.write_matrix(
                    f,
                    "bandwidth in GB/s, both directions at once",
                    bandwidth_gbs,
                    2,
                )?;
                self.write_matrix(
                    f,
                    "latency in ns, from start to completion of a short copy",
                    latency_ns,
                    0,
                )?;
            }
            Figures::Collective { rings, .. } => {
                rings
                    .iter()
                    .try_for_each(|ring| writeln!(f, "ring, used both ways: {}", ring.join(" ")))?;
            }
            Figures::Exchange {
                problem,
                exchanged_bytes,
                exchange_gbs,
                ..
            } => {
                writeln!(
                    f,
                    "{problem}: {exchanged_bytes} bytes exchanged at {exchange_gbs:.2} GB/s in all"
                )?;
            }
        }
        self.write_links(f)
    }
}
