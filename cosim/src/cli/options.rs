//! The options that every subcommand takes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rtl_gen::Config;

use crate::scenario::Setup;

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Options {
    /// The generator's configuration, in TOML [default: the default configuration]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Decides all that is random: a run with the same seed repeats exactly
    #[arg(long, global = true, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Simulate the Verilog in this folder, which was generated from the same configuration
    #[arg(long, global = true, value_name = "DIR")]
    rtl: Option<PathBuf>,
    /// Hold an input that the Verilog in --rtl has added at a value
    #[arg(long, global = true, value_name = "INPUT=N", value_parser = parse_tie, requires = "rtl")]
    tie: Vec<(String, u128)>,
    /// Optimise every model: slower to build, and faster in a long run
    #[arg(long, global = true)]
    fast: bool,
    /// Write an FST waveform of each model into this folder
    #[arg(long, global = true, value_name = "DIR")]
    wave: Option<PathBuf>,
}

impl Options {
    pub fn setup(&self) -> Result<Setup> {
        let config = self
            .config
            .as_deref()
            .map(Config::load)
            .transpose()?
            .unwrap_or_default();
        if let Some(dir) = &self.rtl {
            let list = dir.join(format!("{}.f", config.prefix()));
            ensure!(
                list.is_file(),
                "--rtl needs the file list {}",
                list.display()
            );
        }
        let (rtl, ties, waves) = (self.rtl.clone(), self.tie.clone(), self.wave.clone());
        Ok(Setup {
            config,
            rtl,
            ties,
            fast: self.fast,
            waves,
            ..Setup::default()
        })
    }

    /// The shell command that runs one scenario again, with a waveform.
    pub fn repeat(&self, subcommand: &str, scenario: &str, seed: u64) -> String {
        let in_checkout = Path::new("cosim/Cargo.toml").exists();
        let program = if in_checkout {
            "cargo run --release -p cosim --"
        } else {
            "cosim"
        };
        let mut command = format!("{program} {subcommand} {scenario} --seed {seed}");
        let waves = Path::new(if in_checkout { "target/waves" } else { "waves" });
        let waves = Some(self.wave.as_deref().unwrap_or(waves));
        for (flag, path) in [
            ("config", self.config.as_deref()),
            ("rtl", self.rtl.as_deref()),
            ("wave", waves),
        ] {
            if let Some(path) = path.map(Path::to_string_lossy) {
                command += &format!(" --{flag} {}", shlex::try_quote(&path).unwrap_or_default());
            }
        }
        command.extend(
            self.tie
                .iter()
                .map(|(input, value)| format!(" --tie {input}={value}")),
        );
        command
    }
}

fn parse_tie(text: &str) -> Result<(String, u128)> {
    let (input, value) = text
        .split_once('=')
        .context("expected a name, `=` and a number")?;
    Ok((input.into(), value.parse()?))
}
