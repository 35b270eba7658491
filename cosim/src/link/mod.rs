//! The link's reference models, channel and scenarios.

use anyhow::Result;

use crate::scenario::{Context, Scenario};

pub(crate) fn scenarios() -> Vec<Scenario> {
    Vec::new()
}

pub(crate) fn benches() -> Vec<Scenario> {
    Vec::new()
}

#[derive(clap::Args)]
pub(crate) struct SendArgs {}

pub(crate) fn send(_: &SendArgs, _: &Context) -> Result<()> {
    anyhow::bail!("this build has no send command")
}
