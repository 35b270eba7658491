//! How much of a wide link accesses of 256 bytes fill.

use anyhow::Result;
use rtl_gen::Config;

use super::{Load, measure};
use crate::bridge::scenarios::wide::config;
use crate::bridge::testbench::Testbench;
use crate::runner::{Context, Scenario, needs};

const BYTES: usize = 256;
const ROW_TIMES: u64 = 32 * 1024;
const LEAST_SHARE: f64 = 0.938;
/// The bits in a row, and the least share of mixed traffic, in which each request and response takes a row.
const WIDTHS: [(u32, f64); 2] = [(256, 0.85), (512, 0.78)];

pub(in crate::bridge) fn all() -> [Scenario; 2] {
    WIDTHS.map(|(bits, least_mixed)| {
        let about =
            format!("Payload share of reads, writes and both, on a link of {bits} bits a clock");
        Scenario::new(format!("wide{bits}_axi"), about, move |cx| {
            shares(cx, bits, least_mixed)
        })
    })
}

fn shares(cx: &Context, bits: u32, least_mixed: f64) -> Result<String> {
    needs(
        *cx.config() == Config::default(),
        "the default configuration",
    )?;
    let mut bench = Testbench::online(cx, &config(bits, ""))?;
    let mut summary = Vec::new();
    for load in Load::ALL {
        let (name, share) = (load.name(), measure(&mut bench, load, BYTES, ROW_TIMES)?);
        let least = if load == Load::Mixed {
            least_mixed
        } else {
            LEAST_SHARE
        };
        cx.figure_within(format!("wide{bits}_axi_{name}_{BYTES}"), share, least..);
        summary.push(format!("{name} {share:.4}"));
    }
    bench.finish()?;
    Ok(summary.join(", "))
}
