//! The transaction layer and the hub: reference models, AXI4 agents and scenarios.

mod agents;
mod bench;
mod hub;
mod model;
mod scenarios;
mod testbench;

use crate::scenario::Scenario;

pub(crate) fn scenarios() -> Vec<Scenario> {
    scenarios::all().chain(hub::scenarios::all()).collect()
}

pub(crate) fn benches() -> Vec<Scenario> {
    bench::all()
}
