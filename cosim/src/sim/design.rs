//! A compiled model, linked in or loaded from the cache, from which instances are made.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use anyhow::{Context, Result};
use rtl_gen::Config;

use super::bridge::{NewInstance, nvl_new_instance};
use super::compile::{Cache, Job, Layout, Sources, Toolchain, digest};
use super::memo::Memo;
use super::spec::Spec;

const BUILT_IN_HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/Vtop.h"));

pub(crate) struct Design {
    pub(super) module: String,
    pub(super) layout: Layout,
    pub(super) sources: Sources,
    /// Whether `layout` is that of the built-in link, and so of `LinkPorts`.
    pub(super) has_link_ports: bool,
    pub(super) new_instance: NewInstance,
    /// The inputs that have been asked for as clocks, in the order of the bits of `Clocks`.
    pub(super) clocks: [OnceLock<Pin>; u64::BITS as usize],
}

/// One bit of a port.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pin {
    pub word: u32,
    pub mask: u128,
}

/// Instrumentation, which slows a model many times even when it is not in use.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Probes {
    pub trace: bool,
    pub coverage: bool,
}

impl Design {
    /// Builds `spec` from its [`sources`].
    pub fn get(spec: &Spec, rtl: Option<&Path>, probes: Probes) -> Result<Arc<Self>> {
        static DESIGNS: Memo<Design> = Memo::new();
        DESIGNS.get(digest(&(spec.key(), rtl, probes)), || {
            let sources = spec.select(sources(&spec.config, rtl)?)?;
            Self::build(Job {
                top: spec.module().into(),
                sources: sources.with_hazards(spec.config.prefix()),
                defines: spec.defines.clone(),
                trace: probes.trace,
                coverage: probes.coverage,
                optimise: spec.optimise,
            })
        })
    }

    fn build(job: Job) -> Result<Self> {
        let built_in = Layout::parse(BUILT_IN_HEADER)?;
        let good_enough = [
            &job,
            &Job {
                optimise: true,
                ..job.clone()
            },
        ]
        .map(Job::fingerprint);
        let (layout, new_instance) = if good_enough.iter().any(|it| it == env!("NVL_BUILT_IN")) {
            (built_in.clone(), nvl_new_instance as NewInstance)
        } else {
            let header = job.build(&*toolchain()?, &cache()?)?.header;
            let layout = Layout::parse(&fs::read_to_string(&header)?)?;
            let library = header.with_file_name("model.so");
            let cannot_load = || format!("cannot load the model {}", library.display());
            (layout, load(&library).with_context(cannot_load)?)
        };
        Ok(Self {
            module: job.top,
            sources: job.sources,
            has_link_ports: layout == built_in,
            layout,
            new_instance,
            clocks: std::array::from_fn(|_| OnceLock::new()),
        })
    }
}

pub(super) fn toolchain() -> Result<Arc<Toolchain>> {
    static TOOLCHAIN: Memo<Toolchain> = Memo::new();
    TOOLCHAIN.get(String::new(), Toolchain::find)
}

/// The Verilog in `rtl`, or else freshly generated Verilog.
pub(crate) fn sources(config: &Config, rtl: Option<&Path>) -> Result<Sources> {
    match rtl {
        Some(dir) => Sources::read(dir, config.prefix()),
        None => Ok(Sources::clone(&*generated(config)?)),
    }
}

fn generated(config: &Config) -> Result<Arc<Sources>> {
    static SOURCES: Memo<Sources> = Memo::new();
    SOURCES.get(digest(config), || {
        let output = rtl_gen::generate(config)?;
        let texts: HashMap<_, _> = output.files().collect();
        let list = texts[&*format!("{}.f", config.prefix())].lines();
        let files = list.map(|name| (name.into(), texts[name].into())).collect();
        Ok(Sources { files })
    })
}

fn cache() -> Result<Cache> {
    let user_cache = || {
        let xdg = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|dir| dir.is_absolute());
        Some(Cache::new(
            xdg.or_else(|| Some(env::home_dir()?.join(".cache")))?
                .join("nvl"),
        ))
    };
    Cache::from_env()
        .or_else(user_cache)
        .context("set NVL_CACHE to a folder for compiled models")
}

fn load(path: &Path) -> Result<NewInstance> {
    // SAFETY: the library was built from `cpp/model.cpp`, which gives the symbol this type. It is
    // never unloaded, so the pointer stays valid.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path)?));
        Ok(*library.get::<NewInstance>(b"nvl_new_instance")?)
    }
}
