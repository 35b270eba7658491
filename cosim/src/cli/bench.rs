//! `cosim bench`: figures, measured one benchmark at a time so that none disturbs another.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::options::Options;
use super::{benches, report};
use crate::runner::output::{save, say};
use crate::runner::{Setup, select};

const EXAMPLES: &str = "\
Examples:
  cosim bench
  cosim bench axi --config x4.toml --out results";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct BenchArgs {
    /// Names of benchmarks, or their beginnings (see `cosim list`) [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The folder for bench.json and the plots
    #[arg(long, value_name = "DIR", default_value = "target")]
    out: PathBuf,
}

pub(super) fn bench(args: &BenchArgs, options: &Options) -> Result<()> {
    let setup = Setup {
        artifacts: args.out.clone(),
        ..options.setup()?
    };
    let benches = select(benches(), &args.names, true)?;
    fs::create_dir_all(&args.out).with_context(|| format!("cannot create {:?}", args.out))?;

    // The file holds the figures of one run only, so that none in it can be stale.
    let mut figures = BTreeMap::new();
    let mut outcomes = Vec::new();
    for bench in &benches {
        let outcome = bench.run(&setup, options.seed);
        report::row(&outcome, report::name_width(&benches));
        for (name, value) in &outcome.record.figures {
            let decimals = if value.abs() < 1000.0 { 4 } else { 0 };
            say(format!("    {name:40} {value:12.decimals$}"));
        }
        figures.extend(outcome.record.figures.clone());
        save(
            &args.out.join("bench.json"),
            &serde_json::to_vec_pretty(&figures)?,
        )?;
        outcomes.push(outcome);
    }
    report::conclude(&outcomes, "bench", options)
}
