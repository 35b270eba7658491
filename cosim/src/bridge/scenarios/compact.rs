//! What the default configuration runs again on a compact link.

use rtl_gen::Config;

use crate::runner::{Scenario, again};

/// The third VC's streams show the folded buffers at the ports.
const KEYS: &str = r#"
lanes = 1
vcs = 3
compact = true
replay_flits = 64
rx_buffer_flits = 32
[axi]
data_width = 32
read_buffer_flits = 64
"#;

const CHOSEN: [&str; 4] = [
    "axi_random",
    "axi_spare_vcs",
    "axi_partner_reset",
    "axi_bad_cable",
];

pub(super) fn again(all: impl Iterator<Item = Scenario>) -> impl Iterator<Item = Scenario> {
    all.filter(|it| CHOSEN.contains(&it.name.as_str()))
        .map(|it| again::variant(it, "compact", "on a compact link", config))
}

fn config() -> Config {
    Config::from_toml(KEYS).expect("the keys are valid")
}
