//! The link's reference models, channel and scenarios.

mod channel;
mod check;
mod model;

use anyhow::Result;

pub(crate) use self::channel::{Arrival, Channel, Oscillator};
pub use self::channel::{Cable, Outage};
pub(crate) use self::check::{Event, Pins, WireChecker};
pub use self::model::packet::Packet;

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
