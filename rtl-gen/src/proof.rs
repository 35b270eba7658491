//! Proof jobs for SymbiYosys. The properties stand beside the logic that they are about.

use crate::output::{BANNER, Output};
use crate::rtl::{self, Block, Module};
use crate::{Config, blocks, bridge, frames, hub, link, regmap};
use anyhow::Result;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// Unbounded, by induction over this many clocks. The properties must include every invariant it needs.
    Induction(u32),
    /// Unbounded, by property-directed reachability, which finds its own invariants in a small design.
    Reachability,
    /// Only this many clocks from reset.
    Bounded(u32),
}

pub(crate) struct Proof {
    name: String,
    method: Method,
    subject: Box<dyn FnOnce() -> Module>,
    cover_depth: u32,
    several_clocks: bool,
    quick: bool,
    trusted: &'static [&'static str],
}

impl Proof {
    /// Proves every `ensure` in `subject` and its children and every `require` of its children, assuming its own.
    pub(crate) fn new<P, B: Into<Block<P>>>(
        name: impl Into<String>,
        method: Method,
        subject: impl FnOnce() -> B + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            method,
            subject: Box::new(|| subject().into().module),
            cover_depth: 32,
            several_clocks: false,
            quick: true,
            trusted: &[],
        }
    }

    /// The clocks within which each of the subject's covers must be reached.
    pub(crate) fn covers_within(self, cover_depth: u32) -> Self {
        Self {
            cover_depth,
            ..self
        }
    }

    /// It takes more than about ten seconds, so `make test` leaves it out.
    pub(crate) fn slow(self) -> Self {
        Self {
            quick: false,
            ..self
        }
    }

    /// The clocks' edges may come in any order.
    pub(crate) fn with_free_clocks(self) -> Self {
        Self {
            several_clocks: true,
            ..self
        }
    }

    /// Leaves out the properties of modules whose names start so, which have proofs of their own. They are not assumed.
    pub(crate) fn leaving_out(self, trusted: &'static [&'static str]) -> Self {
        Self { trusted, ..self }
    }

    fn files(self) -> Result<[(String, String); 2]> {
        let Self {
            name,
            method,
            subject,
            cover_depth,
            several_clocks,
            quick,
            trusted,
        } = self;
        // With free clocks, only an asynchronous reset is sure to reach every domain.
        let style = rtl::Style {
            async_reset: several_clocks,
            ..Config::default().style()
        };
        let modules = rtl::elaborate_proof(&style, subject)?;
        let top = modules.last().map_or("", |module| &module.name);
        let (mode, depth, engine) = match method {
            Method::Induction(depth) => ("prove", depth, "smtbmc yices"),
            Method::Reachability => ("prove", 1, "abc pdr"),
            Method::Bounded(depth) => ("bmc", depth, "abc bmc3"),
        };
        let left_out: String = trusted
            .iter()
            .map(|start| format!("chformal -assert -remove {}_{start}*\n", style.prefix))
            .collect();
        let job = format!(
            "# {BANNER}
{mark}
[tasks]
prove
cover

[options]
prove: mode {mode}
prove: depth {depth}
cover: mode cover
cover: depth {cover_depth}
multiclock {multiclock}
prove: aigsmt yices

[engines]
prove: {engine}
cover: smtbmc yices

[script]
read_verilog -formal -D{alone}_ALONE {name}.v
hierarchy -top {top}
proc
{left_out}cover: chformal -assert -remove
flatten
prep -top {top}

[files]
{name}.v
",
            mark = if quick { "# quick\n" } else { "" },
            multiclock = if several_clocks { "on" } else { "off" },
            alone = top.to_uppercase(),
        );
        let verilog = modules
            .iter()
            .map(|module| module.text.as_str())
            .collect::<Vec<_>>()
            .join("\n");
        Ok([(format!("{name}.v"), verilog), (format!("{name}.sby"), job)])
    }
}

/// Generates each proof as a SymbiYosys job, `NAME.sby`, and the Verilog that it reads, `NAME.v`.
pub fn generate_proofs() -> Result<Output> {
    let mut files = BTreeMap::new();
    for proof in [
        blocks::proofs(),
        regmap::proofs(),
        link::proofs(),
        bridge::proofs(),
        frames::proofs(),
        hub::proofs(),
    ]
    .into_iter()
    .flatten()
    {
        files.extend(proof.files()?);
    }
    Ok(Output::new(files))
}
