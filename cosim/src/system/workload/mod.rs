//! The workloads: each gives a plan, its plainly computed result, and a way to rate the run.

mod collective;
mod fft;
mod peer_to_peer;
mod sort;
#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::{Result, ensure};
use rand::prelude::*;
use serde::Serialize;

use super::plan::Plan;
use super::topology::Topology;

/// Collectives and the sort work on 32-bit integers.
const WORD_BYTES: usize = 4;
const MAX_SIZE: usize = 64 << 20;
const MAX_SIZE_OF_ALL_NODES: usize = 512 << 20;

/// PCIe 3.0 x16, each way: 16 lanes of 8 GT/s, 128b/130b, and 24 bytes around 256 of payload.
const PCIE_GBS: f64 = 16.0 * 8.0 / 8.0 * (128.0 / 130.0) * (256.0 / 280.0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Workload {
    /// Bandwidth and latency between every two nodes
    P2p,
    /// Every GPU gets the sum of all buffers
    AllReduce,
    /// Every GPU gets the block of every other
    AllGather,
    /// Every GPU gets its block of the sum
    ReduceScatter,
    /// Every GPU gets the buffer of the first
    Broadcast,
    /// The exchange of a sort across the GPUs
    Sort,
    /// The two transposes of a 3D FFT
    Fft,
}

/// A figure for each source (row) and destination (column); none where no link is involved.
pub(super) type Matrix = Vec<Vec<Option<f64>>>;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Figures {
    PeerToPeer {
        bandwidth_gbs: Matrix,
        latency_ns: Matrix,
    },
    Collective {
        rings: Vec<Vec<String>>,
        algbw_gbs: f64,
        busbw_gbs: f64,
    },
    Exchange {
        problem: String,
        exchanged_bytes: usize,
        exchange_gbs: f64,
        calculated_pcie_time_us: f64,
    },
}

/// Makes the figures from the start and end of each step, in nanoseconds.
type Rating = Box<dyn Fn(&[Range<f64>]) -> Figures>;

impl Workload {
    /// Plans a run on `size` bytes a GPU, with data drawn from `seed`.
    pub fn plan(self, topology: &Topology, size: usize, seed: u64) -> Result<(Plan, Rating)> {
        ensure!(
            (1..=MAX_SIZE).contains(&size),
            "--size is {size} bytes, but must be 1 byte to {} MiB",
            MAX_SIZE >> 20
        );
        let nodes = topology.nodes.len();
        ensure!(
            size * nodes <= MAX_SIZE_OF_ALL_NODES,
            "--size is {size} bytes on each of {nodes} nodes, over the limit of {} MiB in all",
            MAX_SIZE_OF_ALL_NODES >> 20
        );
        if self != Self::P2p {
            ensure!(
                topology.gpus >= 2,
                "only the p2p workload runs on a system with one GPU"
            );
            ensure!(
                size.is_multiple_of(WORD_BYTES),
                "--size is {size} bytes, but this workload needs a multiple of {WORD_BYTES}"
            );
        }
        let mut plan = Plan::new(topology);
        let planner = match self {
            Self::P2p => peer_to_peer::plan,
            Self::AllReduce => collective::all_reduce,
            Self::AllGather => collective::all_gather,
            Self::ReduceScatter => collective::reduce_scatter,
            Self::Broadcast => collective::broadcast,
            Self::Sort => sort::plan,
            Self::Fft => fft::plan,
        };
        let rating = planner(&mut plan, topology, size, &mut StdRng::seed_from_u64(seed));
        Ok((plan, rating))
    }
}

/// When the last step ended.
pub(super) fn duration_ns(timeline: &[Range<f64>]) -> f64 {
    timeline.iter().map(|step| step.end).fold(0.0, f64::max)
}

/// A byte a nanosecond is a gigabyte a second. A run that moved nothing took no time.
fn gbs(bytes: usize, nanoseconds: f64) -> f64 {
    if nanoseconds > 0.0 {
        bytes as f64 / nanoseconds
    } else {
        0.0
    }
}

/// Rates an all-to-all exchange beside PCIe, where the busiest GPU's one port sets the time.
fn rate_exchange(plan: &Plan, topology: &Topology, problem: String) -> Rating {
    let mut sent = vec![0; topology.nodes.len()];
    let mut received = sent.clone();
    for (from, to) in plan.transfers() {
        sent[from.node] += from.bytes;
        received[to.node] += to.bytes;
    }
    let exchanged_bytes = sent.iter().sum();
    let busiest = sent.into_iter().chain(received).max().unwrap_or(0);
    Box::new(move |timeline| Figures::Exchange {
        problem: problem.clone(),
        exchanged_bytes,
        exchange_gbs: gbs(exchanged_bytes, duration_ns(timeline)),
        calculated_pcie_time_us: busiest as f64 / PCIE_GBS / 1e3,
    })
}

fn random_bytes(count: usize, rng: &mut StdRng) -> Vec<u8> {
    let mut bytes = vec![0; count];
    rng.fill_bytes(&mut bytes);
    bytes
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

fn bytes_of(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
