//! The `rtl-gen` command, as a user runs it.

use rtl_gen::Config;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use tempfile::TempDir;

/// A folder with `link.toml` in it, whose output goes into `out`.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, arguments: &[&str]) -> Output {
        Command::new(env!("CARGO_BIN_EXE_rtl-gen"))
            .args(arguments)
            .current_dir(&self.0)
            .output()
            .unwrap()
    }

    fn generate(&self, config: impl AsRef<[u8]>) -> Result<BTreeMap<String, String>, String> {
        fs::write(self.path("link.toml"), config).unwrap();
        let result = self.run(&["--config", "link.toml", "--out", "out"]);
        match result.status.code() {
            Some(0) => Ok(files(&self.path("out"))),
            Some(1) => Err(String::from_utf8(result.stderr).unwrap()),
            _ => panic!("{result:?}"),
        }
    }
}

fn files(dir: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(dir).unwrap().map(Result::unwrap);
    entries
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read_to_string(entry.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn the_printed_default_and_an_empty_file_give_the_same_bytes() {
    let printed = Project::new().run(&["--print-config"]).stdout;
    assert!(String::from_utf8_lossy(&printed).contains(
        "# Lanes in each direction.\n# Must be a power of two from 1 to 8.\nlanes = 8\n"
    ));
    assert_eq!(
        Project::new().generate(printed),
        Project::new().generate("")
    );
}

#[test]
fn the_file_list_names_every_module_under_the_prefix() {
    let files = Project::new().generate("prefix = \"uplink\"").unwrap();
    let mut listed: Vec<&str> = files["uplink.f"].lines().collect();
    listed.sort_unstable();
    assert_eq!(
        listed,
        files
            .keys()
            .filter(|name| name.ends_with(".v"))
            .collect::<Vec<_>>()
    );
    for name in listed {
        assert!(
            name.starts_with("uplink_")
                && files[name].contains(&format!("\nmodule {} (", name.trim_end_matches(".v")))
        );
    }
}

#[test]
fn reads_a_file_saved_on_windows() {
    let text = "\u{feff}lanes = 4\r\nvcs = 1\r\n";
    let plain = Project::new().generate("lanes = 4\nvcs = 1\n").unwrap();
    assert_eq!(Project::new().generate(text).unwrap(), plain);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<u8> = text.encode_utf16().flat_map(order).collect();
        assert_eq!(Project::new().generate(utf16).unwrap(), plain);
    }
}

#[test]
fn refuses_what_is_not_text() {
    let latin1 = b"# caf\xE9\n".as_slice();
    let utf16_cut_short = b"\xFF\xFE#\0#";
    let utf16_without_a_mark = b"#\0\n\0";
    for bytes in [latin1, utf16_cut_short, utf16_without_a_mark] {
        let error = Project::new().generate(bytes).unwrap_err();
        assert!(error.contains("link.toml is not UTF-8 text"), "{error}");
    }
}

#[test]
fn one_top_gets_only_what_it_needs_and_the_rest_is_removed() {
    let project = Project::new();
    let all = project.generate("").unwrap();
    for (top, register_maps) in [
        ("hub", &["nvl", "nvl_axi", "nvl_hub"][..]),
        ("axi", &["nvl", "nvl_axi"]),
        ("link", &["nvl"]),
        ("frames", &[]),
    ] {
        let files = project.generate(format!("tops = [{top:?}]")).unwrap();
        let list = format!("nvl_{top}.f");
        let verilog: Vec<_> = all[&list].lines().collect();
        assert!(verilog.iter().all(|&name| files[name] == all[name]));

        let always = [
            &list,
            "nvl.f",
            "nvl.core",
            "nvl_ports.md",
            "rtl-gen.manifest",
        ];
        let mut expected: BTreeSet<_> = verilog
            .into_iter()
            .chain(always)
            .map(String::from)
            .collect();
        for map in register_maps {
            expected.extend(["h", "md", "rdl"].map(|kind| format!("{map}_regs.{kind}")));
            expected.extend(
                ["nvl.xdc", "nvl.sdc", "nvl_portable.sdc", "nvl_vivado.tcl"].map(String::from),
            );
        }
        assert_eq!(files.keys().cloned().collect::<BTreeSet<_>>(), expected);
        assert_eq!(files[&list], files["nvl.f"]);
        assert_eq!(files["nvl_ports.md"].matches("\n## ").count(), 1);
    }
}

#[test]
fn the_printed_tops_follow_the_other_keys() {
    let tops = |text: &str| {
        let config = Config::from_toml(text).unwrap();
        assert_eq!(Config::from_toml(&config.to_toml()).unwrap(), config);
        let names = ["link", "axi", "frames", "hub", "all"].into_iter();
        Vec::from_iter(names.filter(|name| config.has_top(name)))
    };
    let printed = Config::default().to_toml();
    assert!(printed.contains("\ntops = \"all\"\n"));
    assert_eq!(tops(&printed), ["link", "axi", "frames", "hub"]);
    assert_eq!(
        tops(&printed.replace("vcs = 4", "vcs = 1")),
        ["link", "frames"]
    );
    assert_eq!(tops("tops = ['hub', 'link', 'hub']"), ["link", "hub"]);
    assert_eq!(tops("tops = 'axi'"), ["axi"]);
}

#[test]
fn a_bad_configuration_names_key_value_and_rule_and_writes_nothing() {
    for (config, message) in [
        ("Lane = 4", "`Lane = 4`: unknown key; did you mean `lanes`?"),
        (
            "lanes = 3",
            "`lanes = 3`: must be a power of two from 1 to 8",
        ),
        ("vcs = -1", "`vcs = -1`: must be a whole number from 1 to 8"),
        ("vcs = \"4\"", "`vcs = \"4\"`: must be a whole number"),
        (
            "clocking = \"Sink\"",
            "`clocking = \"Sink\"`: must be \"async\" or \"sync\"",
        ),
        (
            "lane_width = 20",
            "from 16 to 64; for a transceiver's or a pin's word of another width, set `transceiver_width`",
        ),
        ("transceiver_width = 20", "so set `tx_clock = true`"),
        (
            "weights = [1, 2]",
            "`weights = [1, 2]` and `vcs = 4` conflict",
        ),
        (
            "prefix = \"../up\"",
            "`prefix = \"../up\"`: must be a Verilog identifier",
        ),
        (
            "prefix = \"module\"",
            "`prefix = \"module\"`: must be a Verilog identifier",
        ),
        (
            "timescale = \"1ns/1ps module x;\"",
            "must be a unit and a precision",
        ),
        (
            "timescale = \"1ps/1ns\"",
            "must be a unit and a precision no coarser",
        ),
        (
            "lanes = 2\nlane_width = 64\ntraining_timeout = 8192",
            "`training_timeout = 8192` and `lane_width = 64` conflict",
        ),
        ("[hub]\nlnks = 2", "did you mean `hub.links`?"),
        ("lanes = ", "line 1"),
        (
            "tops = []",
            "`tops = []`: must be \"all\", or a list of one or more of",
        ),
        (
            "tops = [\"link\", \"hubs\"]",
            "`tops = [\"link\", \"hubs\"]`: must be",
        ),
        (
            "tops = [\"link\", \"hub\"]\nvcs = 1",
            "\"hub\" in `tops` and `vcs = 1` conflict",
        ),
        (
            "tops = \"axi\"\nvcs = 1",
            "\"axi\" in `tops` and `vcs = 1` conflict",
        ),
        (
            "[axi]\ndata_width = 48",
            "`axi.data_width = 48`: must be a power of two from 32 to 512",
        ),
        (
            "[axi]\naddress_width = 31",
            "`axi.address_width = 31`: must be a whole number from 32 to 64",
        ),
        (
            "[axi]\nsignals = 33",
            "`axi.signals = 33`: must be a whole number from 0 to 32",
        ),
        (
            "clock_timeout = 64",
            "`clock_timeout = 64` and `user_clock = false` conflict",
        ),
        (
            "tops = 'hub'\n[axi]\nordering = 'by-id'",
            "\"hub\" in `tops` and `axi.ordering = \"by-id\"` conflict",
        ),
        (
            "tops = 'hub'\n[axi]\nsignals = 4",
            "\"hub\" in `tops` and `axi.signals = 4` conflict",
        ),
        (
            "vcs = 1\n[axi]\ndoorbells = true",
            "`axi.doorbells = true` and `vcs = 1` conflict",
        ),
        (
            "[axi]\nordering = 'by-id'\ncopy_engine = true\nid_width = 1",
            "`axi.copy_engine = true` and `axi.id_width = 1` conflict",
        ),
        (
            "[axi]\ncopy_buffer_flits = 64",
            "`axi.copy_buffer_flits = 64` and `axi.copy_engine = false` conflict",
        ),
        (
            "[axi]\nwindows = [{ first = 0, last = 0xFFF, local = 0x800 }]",
            "`local = 0x800`: it must be the first byte of a 4 KiB page",
        ),
        (
            "[axi]\naddress_width = 32\nwindows = [{ first = 0, last = 0x1FFF, local = 0xFFFF_F000 }]",
            "from `local = 0xfffff000` conflict with `axi.address_width = 32`",
        ),
        (
            "[axi]\naddress_width = 32\nwindows = [{ first = 0x1_0000_0000, last = 0x1_0000_0FFF }]",
            "so the window needs a `local`",
        ),
    ] {
        let project = Project::new();
        let error = project.generate(config).unwrap_err();
        assert!(
            error.contains(message) && error.contains("link.toml"),
            "{config}: {error}"
        );
        assert!(!project.path("out").exists());
    }
}

#[test]
fn regenerating_removes_only_its_own_stale_files() {
    let project = Project::new();
    let first = project.generate("").unwrap();
    fs::write(project.path("out/nvl_mine.v"), &first["nvl_link.v"]).unwrap();
    fs::write(
        project.path("out/nvl_reset_bridge.v"),
        "// rewritten by hand\n",
    )
    .unwrap();

    let mut second = project.generate("clocking = \"sync\"").unwrap();
    assert_eq!(second.remove("nvl_mine.v").unwrap(), first["nvl_link.v"]);
    assert_eq!(
        second.remove("nvl_reset_bridge.v").unwrap(),
        "// rewritten by hand\n"
    );
    assert_eq!(
        second,
        Project::new().generate("clocking = \"sync\"").unwrap()
    );
}

#[test]
fn refuses_to_replace_a_file_that_it_did_not_write() {
    let project = Project::new();
    fs::create_dir(project.path("out")).unwrap();
    fs::write(project.path("out/nvl_link.v"), "// mine\n").unwrap();
    assert!(
        project
            .generate("")
            .unwrap_err()
            .contains("nvl_link.v was not written by rtl-gen")
    );
    assert_eq!(
        files(&project.path("out")),
        [("nvl_link.v".into(), "// mine\n".into())].into()
    );
}

#[test]
fn refuses_to_drop_a_users_line_from_the_file_list() {
    let project = Project::new();
    let list = project.generate("").unwrap()["nvl.f"].clone() + "nvl_my_ram.v\n";
    fs::write(project.path("out/nvl.f"), &list).unwrap();
    assert!(
        project
            .generate("")
            .unwrap_err()
            .contains("nvl.f was not written by rtl-gen")
    );
    assert_eq!(files(&project.path("out"))["nvl.f"], list);
}

#[test]
fn the_constraints_name_registers_that_exist() {
    let files = Project::new().generate("").unwrap();
    for name in ["cdc_capture_q", "cdc_reset_"] {
        assert!(files["nvl.xdc"].contains(name) && files["nvl.sdc"].contains(name));
        assert!(
            files
                .iter()
                .any(|(file, text)| file.ends_with(".v") && text.contains(name))
        );
    }
}
