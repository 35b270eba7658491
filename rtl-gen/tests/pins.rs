//! The `[pins]` table, and what it adds to the output.

use rtl_gen::Config;
use std::collections::BTreeMap;

fn files(toml: &str) -> BTreeMap<String, String> {
    let output = rtl_gen::generate(&Config::from_toml(toml).unwrap()).unwrap();
    let owned = |(name, text): (&str, &str)| (name.to_owned(), text.to_owned());
    output.files().map(owned).collect()
}

#[test]
fn the_pins_are_written_on_request_and_change_no_other_module() {
    let link = "lanes = 2\nvcs = 1\ntransceiver_width = 2\ntechnology = 'ecp5'\n";
    let (without, with) = (files(link), files(&format!("{link}pins.mbps = 200")));
    assert!(!without.keys().any(|name| name.contains("pins")));
    assert!(with.contains_key("nvl_pins.f") && with.contains_key("nvl_pins.lpf"));
    for (name, text) in &without {
        let lists_the_tops = ["nvl.f", "nvl.core", "nvl_ports.md"].contains(&name.as_str());
        assert_eq!(with[name] != *text, lists_the_tops, "{name}");
    }
    assert!(!with["nvl.f"].contains(".vlib"));
}

#[test]
fn pins_that_cannot_be_built_are_a_conflict() {
    let geared = "technology = 'ecp5'\ntransceiver_width = 4\npins.mbps = 800\n";
    let plain = "transceiver_width = 2\npins.mbps = 100\n";
    for (toml, message) in [
        ("tops = 'pins'".to_owned(), "that top needs a line rate"),
        ("pins.differential = true".into(), "give the rate of a pin"),
        (
            "pins.mbps = 100".into(),
            r#"`technology = "generic"`, a pin moves 2 bits"#,
        ),
        (geared.replace("= 4", "= 8"), "a pin moves 2 or 4 bits"),
        (geared.into(), "`tx_clock = false` conflict"),
        (
            format!("{geared}tx_clock = true\npins.alignment = 'center'"),
            "can centre their clock",
        ),
        (
            format!("{plain}clocking = 'sync'"),
            "on the partner's clock",
        ),
        (
            format!("{plain}lane_width = 32"),
            "a narrow link's training frames",
        ),
        (format!("{plain}max_skew_bits = 7"), "allow at least 8"),
    ] {
        let error = Config::from_toml(&toml).unwrap_err().to_string();
        assert!(
            error.contains("conflict") && error.contains(message),
            "{toml}: {error}"
        );
    }
}
