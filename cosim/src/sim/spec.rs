//! Which Verilog a model is made of.

use std::fs::File;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rtl_gen::Config;

use super::compile::hazards::LATE_CROSSINGS;
use super::compile::{Sources, digest, run};
use super::design::toolchain;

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
}

impl Top {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Top::Link => "link",
            Top::Axi => "axi",
            Top::Hub => "hub",
            Top::Frames => "frames",
        }
    }
}

/// Describes a model: a top module in one configuration.
#[derive(Clone)]
pub struct Spec {
    /// None for a user's own design.
    pub(crate) top: Option<Top>,
    module: String,
    pub(crate) config: Config,
    pub(super) optimise: bool,
    pub(super) defines: Vec<String>,
    pub(super) plusargs: Vec<String>,
    pub(super) wave: Option<PathBuf>,
    edits: Vec<[String; 3]>,
    files: Vec<(String, String)>,
}

impl Spec {
    /// The module `top` as it is generated from `config`.
    pub fn new(top: Top, config: &Config) -> Self {
        Self {
            top: Some(top),
            module: format!("{}_{}", config.prefix(), top.name()),
            config: config.clone(),
            optimise: false,
            defines: Vec::new(),
            plusargs: Vec::new(),
            wave: None,
            edits: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Your own module `top`, from your Verilog or SystemVerilog `files`. It may contain any module
    /// that is generated from `config`.
    ///
    /// The files are read now, in order, so put packages first. An `` `include `` is looked for in
    /// their folders. Delays are ignored.
    pub fn of_design(
        top: &str,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        config: &Config,
    ) -> Result<Self> {
        let mut preprocessor = toolchain()?.verilator(Path::new("."));
        preprocessor.arg("-E");
        let mut files = files.into_iter().peekable();
        ensure!(files.peek().is_some(), "{top} needs at least one file");
        for file in files {
            let file = file.as_ref();
            File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
            ensure!(file.is_file(), "{} is not a file", file.display());
            let file = path::absolute(file)?;
            let folder = file.parent().unwrap_or(&file);
            preprocessor.arg(format!("-I{}", folder.display()));
            preprocessor.arg(file);
        }
        // With its includes in it, the text alone says whether a cached model is still right.
        let text = run(&mut preprocessor).with_context(|| format!("cannot read {top}'s files"))?;
        let spec = Self::of_text(top, &text, config);
        let files = spec.files.clone();
        Sources { files }.used_by(top)?;
        Ok(spec)
    }

    /// The module `top` of this Verilog, which may contain generated modules.
    pub(crate) fn of_text(top: &str, verilog: &str, config: &Config) -> Self {
        Self {
            top: None,
            module: top.into(),
            files: vec![("design.sv".into(), format!("{verilog}\n"))],
            ..Self::new(Top::Link, config)
        }
    }

    /// Makes [`Model::new`](super::Model::new) write an FST waveform to `path`. It is complete once
    /// the model is dropped. Such a model is a build of its own, and is several times slower.
    pub fn wave(mut self, path: impl Into<PathBuf>) -> Self {
        self.wave = Some(path.into());
        self
    }

    /// Lets each bit into a synchroniser be a clock late at random. This needs no new build.
    pub fn late_crossings(self) -> Self {
        self.plusarg(LATE_CROSSINGS)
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

    pub(crate) fn module(&self) -> &str {
        &self.module
    }

    pub(crate) fn is_edited(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Neither planted faults nor macros, which may bring randomness of their own.
    pub(crate) fn is_plain(&self) -> bool {
        !self.is_edited() && self.defines.is_empty()
    }

    /// The same for any two specs that share a build.
    pub(super) fn key(&self) -> String {
        let Self {
            top: _,
            module,
            config,
            optimise,
            defines,
            edits,
            files,
            plusargs: _,
            wave: _,
        } = self;
        digest(&(module, config, optimise, defines, edits, files))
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
        sources.used_by(&self.module)
    }
}
