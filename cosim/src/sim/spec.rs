//! Which Verilog a model is made of.

use anyhow::{Context, Result, ensure};
use rtl_gen::Config;

use super::compile::{Sources, digest};

/// A module to simulate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Top {
    /// `nvl_link`
    Link,
    /// `nvl_axi`
    Axi,
    /// `nvl_hub`
    Hub,
    /// `nvl_frames`
    Frames,
    /// A module that a test brings, by what follows the prefix and its underscore.
    #[cfg(test)]
    Other(&'static str),
}

impl Top {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Top::Link => "link",
            Top::Axi => "axi",
            Top::Hub => "hub",
            Top::Frames => "frames",
            #[cfg(test)]
            Top::Other(name) => name,
        }
    }
}

/// Describes a model: a top module in one configuration.
#[derive(Clone)]
pub struct Spec {
    pub(crate) top: Top,
    pub(crate) config: Config,
    pub(super) optimise: bool,
    pub(super) defines: Vec<String>,
    pub(super) plusargs: Vec<String>,
    edits: Vec<[String; 3]>,
    files: Vec<(String, String)>,
}

impl Spec {
    /// The module `top` as it is generated from `config`.
    pub fn new(top: Top, config: &Config) -> Self {
        Self {
            top,
            config: config.clone(),
            optimise: false,
            defines: Vec::new(),
            plusargs: Vec::new(),
            edits: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Optimises the model: slower to build, faster to run.
    pub fn fast(mut self) -> Self {
        self.optimise = true;
        self
    }

    /// Defines a Verilog macro, given as `NAME` or `NAME=VALUE`.
    pub(crate) fn define(mut self, name: &str) -> Self {
        self.defines.push(name.into());
        self
    }

    /// Makes `$test$plusargs(name)` true. This needs no new build.
    pub(crate) fn plusarg(mut self, name: &str) -> Self {
        self.plusargs.push(format!("+{name}"));
        self
    }

    /// Replaces every `from` in the file `PREFIX_module.v`, which must have one, to plant a fault.
    pub(crate) fn edit(mut self, module: &str, from: &str, to: &str) -> Self {
        self.edits.push([module.into(), from.into(), to.into()]);
        self
    }

    /// Adds a file of Verilog, such as a top module that wraps generated ones.
    #[cfg(test)]
    pub(crate) fn file(mut self, name: &str, text: &str) -> Self {
        self.files.push((name.replace('/', "_"), text.into()));
        self
    }

    pub(crate) fn module(&self) -> String {
        format!("{}_{}", self.config.prefix(), self.top.name())
    }

    pub(crate) fn is_edited(&self) -> bool {
        !self.edits.is_empty()
    }

    /// The same for any two specs that share a build.
    pub(super) fn key(&self) -> String {
        let Self {
            top,
            config,
            optimise,
            defines,
            edits,
            files,
            plusargs: _,
        } = self;
        digest(&(top, config, optimise, defines, edits, files))
    }

    pub(super) fn select(&self, mut sources: Sources) -> Result<Sources> {
        sources.files.extend(self.files.iter().cloned());
        for [module, from, to] in &self.edits {
            let file = format!("{}_{module}.v", self.config.prefix());
            let found = sources.files.iter_mut().find(|(name, _)| *name == file);
            let (_, text) = found.with_context(|| format!("there is no {file} to edit"))?;
            ensure!(text.contains(from), "{file} does not contain `{from}`");
            *text = text.replace(from, to);
        }
        sources.used_by(&self.module())
    }
}
