//! The frame adapter, `nvl_frames`: its reference model and scenarios.

mod model;
mod scenarios;

pub(crate) use scenarios::scenarios;
