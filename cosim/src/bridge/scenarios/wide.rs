//! The configurations in which the bridge's scenarios, and those built on it, run again on wide links.

use rtl_gen::Config;

use super::by_id;
use crate::runner::again::{Configs, WIDTHS};

macro_rules! configs {
    ($more:expr) => {
        [|| adapted(WIDTHS[0], $more), || adapted(WIDTHS[1], $more)]
    };
}

pub(crate) const PLAIN: Configs = configs!(|_| String::new());
pub(crate) const BY_ID: Configs = configs!(by_id);
pub(crate) const USER_CLOCK: Configs =
    configs!(|_| "user_clock = true\nclock_timeout = 512".into());
pub(crate) const FALLBACK: Configs = configs!(|_| "lane_fallback = true".into());

/// A link of lanes of 64 bits and a hub of two, with `more` keys.
pub(crate) fn config(bits: u32, more: &str) -> Config {
    let keys = format!(
        "lanes = {}\nlane_width = 64\nvcs = 2\nhub.links = 2\n{more}",
        bits / 64
    );
    Config::from_toml(&keys).expect("the keys are valid")
}

/// The same, where the keys depend on the link.
fn adapted(bits: u32, more: fn(&Config) -> String) -> Config {
    config(bits, &more(&config(bits, "")))
}
