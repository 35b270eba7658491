//! The transaction layer's reference model and scenarios.

pub(crate) mod agents;

use crate::scenario::Scenario;

pub(crate) fn scenarios() -> Vec<Scenario> {
    Vec::new()
}

pub(crate) fn benches() -> Vec<Scenario> {
    Vec::new()
}
