//! The frame adapter, `nvl_frames`: its reference model and scenarios.

mod model;
mod passage;
mod scenarios;
mod widths;

pub(crate) use scenarios::scenarios;
