//! Builds the default `nvl_link` into the crate, with Rust views of its ports and registers.

#[path = "src/sim/compile/mod.rs"]
mod compile;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use compile::{Cache, Job, Sources, Toolchain, run};
use rtl_gen::Config;

fn main() -> Result<()> {
    for input in ["cpp", "src/sim/bridge.rs"] {
        println!("cargo::rerun-if-changed={input}");
    }
    for variable in ["VERILATOR", "VERILATOR_ROOT"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let optimise = env::var("PROFILE")? == "release";

    let rtl = out.join("rtl");
    let config = Config::default();
    rtl_gen::generate(&config)?.write(&rtl)?;
    let top = format!("{}_link", config.prefix());
    let sources = Sources::read(&rtl, config.prefix())?.used_by(&top)?;
    let job = Job {
        top,
        sources: sources.with_hazards(config.prefix()),
        optimise,
        ..Job::default()
    };
    let cache = Cache::from_env().unwrap_or_else(|| Cache::new(out.join("models")));
    let tools = Toolchain::find()?;
    let model = job.build(&tools, &cache)?;
    let plain_loop = out.join("plain_loop.o");
    run(tools
        .cxx(&env::current_dir()?)
        .arg("-I")
        .arg(model.header.with_file_name(""))
        .args(["-O2", "-c", "cpp/plain_loop.cpp", "-o"])
        .arg(&plain_loop))?;

    cxx_build::bridge("src/sim/bridge.rs")
        .std("c++17")
        .include("cpp")
        .objects(&model.objects)
        .object(plain_loop)
        .try_compile("nvl_link")?;
    fs::copy(&model.header, out.join("Vtop.h"))?;
    println!("cargo::rustc-env=NVL_BUILT_IN={}", job.fingerprint());

    bind(
        &[model.header.with_file_name("ports.h")],
        &out.join("ports.rs"),
    )?;
    bind(&register_headers(&rtl)?, &out.join("regs.rs"))
}

fn register_headers(rtl: &Path) -> Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(rtl)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.to_string_lossy().ends_with("_regs.h"));
    files.sort();
    Ok(files)
}

fn bind(headers: &[PathBuf], rust: &Path) -> Result<()> {
    let text = headers
        .iter()
        .map(fs::read_to_string)
        .collect::<Result<String, _>>()?;
    let bindings = bindgen::builder()
        .header_contents("nvl.h", &text)
        .allowlist_item("(nvl|NVL)_.*")
        .layout_tests(false)
        .formatter(bindgen::Formatter::None)
        .generate()
        .context("bindgen failed; it needs libclang (Debian: apt-get install libclang-dev)")?;
    Ok(bindings.write_to_file(rust)?)
}
