//! Finds and runs Verilator and the C++ compiler.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const OLDEST_VERILATOR: f64 = 5.006;

/// Hidden symbols keep the models in one process, each with its own runtime, apart.
const CXX_FLAGS: &str = "-std=c++17 -w -fPIC -fvisibility=hidden -fvisibility-inlines-hidden \
    -fno-strict-aliasing -DVL_USER_FATAL -DVL_USER_FINISH -DVL_TIME_CONTEXT";

/// Its hash tells apart any two set-ups that could build a model differently.
#[derive(Hash)]
pub(crate) struct Toolchain {
    verilator: OsString,
    root: PathBuf,
    compiler: PathBuf,
    flags: Vec<OsString>,
    versions: [String; 2],
}

impl Toolchain {
    /// Uses `VERILATOR` and `CXX` if they are set, and otherwise what is on the path.
    pub fn find(target: &str) -> Result<Self> {
        let verilator = std::env::var_os("VERILATOR").unwrap_or_else(|| "verilator".into());
        let version = run(Command::new(&verilator).arg("--version"))
            .context("cosim needs Verilator (Debian: apt-get install verilator)")?;
        ensure!(
            version_number(&version) >= OLDEST_VERILATOR,
            "cosim needs Verilator {OLDEST_VERILATOR} or later, and found: {version}"
        );
        let root = run(Command::new(&verilator).args(["--getenv", "VERILATOR_ROOT"]))?.into();

        let mut build = cc::Build::new();
        build
            .cpp(true)
            .target(target)
            .host(target)
            .opt_level(0)
            .debug(false);
        build
            .cargo_metadata(false)
            .cargo_warnings(false)
            .emit_rerun_if_env_changed(false);
        let compiler = build.try_get_compiler()?.path().to_owned();
        let compiler_version = run(Command::new(&compiler).arg("--version"))
            .context("cosim needs a C++ compiler (Debian: apt-get install g++)")?;
        let extra_flags = std::env::var("CXXFLAGS").unwrap_or_default();
        let flags = CXX_FLAGS
            .split_whitespace()
            .chain(extra_flags.split_whitespace());
        let flags = flags.map(OsString::from).collect();
        Ok(Self {
            verilator,
            root,
            compiler,
            flags,
            versions: [version, compiler_version],
        })
    }

    #[allow(dead_code, reason = "the build script has no use for it")]
    pub fn version(&self) -> f64 {
        version_number(&self.versions[0])
    }

    pub fn include(&self) -> PathBuf {
        self.root.join("include")
    }

    pub fn verilator(&self, dir: &Path) -> Command {
        let mut command = Command::new(&self.verilator);
        command.current_dir(dir);
        command
    }

    pub fn cxx(&self, dir: &Path) -> Command {
        let mut command = Command::new(&self.compiler);
        command.current_dir(dir).args(&self.flags);
        command
            .arg("-I")
            .arg(self.include())
            .arg("-I")
            .arg(self.include().join("vltstd"));
        command
    }

    /// Newer releases of Verilator no longer carry their own copy of LZ4.
    pub fn fst_libraries(&self) -> &'static [&'static str] {
        if self.include().join("fstcpp").exists() {
            &["-lz", "-llz4"]
        } else {
            &["-lz"]
        }
    }
}

/// Of text such as "Verilator 5.006 2023-01-22", or else zero.
fn version_number(text: &str) -> f64 {
    let number = text.split(' ').nth(1).unwrap_or_default();
    number.parse().unwrap_or_default()
}

/// Returns what the command printed, or an error with its complaints.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{program} failed ({}):\n{complaints}",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
