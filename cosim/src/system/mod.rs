//! Whole systems of RTL hubs, and the workloads that run on them.
//!
//! A [`topology`] and a [`workload`] give a [`plan`]. The [`scheduler`] turns that into copies
//! between neighbours, which each node's [`driver`] has its hub in the [`machine`] carry out.

mod cli;
mod driver;
mod fault;
mod machine;
mod picture;
mod plan;
mod report;
mod rings;
mod run;
mod scenarios;
mod scheduler;
mod sideband;
mod topology;
mod workload;

pub(crate) use cli::{SystemArgs, system};
pub(crate) use scenarios::{benches, scenarios};
