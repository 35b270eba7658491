//! The habits that make every generated module read as if written by hand.

use rtl_gen::{Config, Output};
use std::sync::LazyLock;

static OUTPUTS: LazyLock<[Output; 2]> = LazyLock::new(|| {
    ["", "reset_style = \"async-low\""]
        .map(|toml| rtl_gen::generate(&Config::from_toml(toml).unwrap()).unwrap())
});

/// Calls `check` with each Verilog file, in both styles of reset.
fn for_each_module(check: impl Fn(&str, &str)) {
    for output in &*OUTPUTS {
        let modules = output.files().filter(|(name, _)| name.ends_with(".v"));
        assert!(modules.map(|(name, text)| check(name, text)).count() > 100);
    }
}

#[test]
fn every_port_has_a_comment() {
    for_each_module(|name, text| {
        for line in text.lines() {
            let is_port = line.starts_with("  input ") || line.starts_with("  output ");
            assert!(!is_port || line.contains("  // "), "{name}: {line}");
        }
    });
}

#[test]
fn a_reset_is_only_ever_the_first_branch_of_a_block() {
    for_each_module(|name, text| {
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        for pair in lines.windows(2) {
            if pair[1].contains("if (rst)") || pair[1].contains("if (!rst_n)") {
                assert!(pair[0].starts_with("always @"), "{name}: {}", pair[1]);
                assert!(pair[1].ends_with(") begin"), "{name}: {}", pair[1]);
            }
        }
    });
}

#[test]
fn properties_stay_in_the_files_for_proofs() {
    for_each_module(|name, text| {
        for word in [
            "FORMAL",
            ": assert (",
            ": assume (",
            ": cover (",
            "anyconst",
            "anyseq",
        ] {
            assert!(!text.contains(word), "{name} has `{word}`");
        }
    });
}
