//! Systems of hubs.

use anyhow::Result;

use crate::scenario::{Context, Scenario};

pub(crate) fn scenarios() -> Vec<Scenario> {
    Vec::new()
}

pub(crate) fn benches() -> Vec<Scenario> {
    Vec::new()
}

#[derive(clap::Args)]
pub(crate) struct SystemArgs {}

pub(crate) fn system(_: &SystemArgs, _: &Context) -> Result<()> {
    anyhow::bail!("this build has no system command")
}
