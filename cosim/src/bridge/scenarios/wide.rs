//! The configurations in which the bridge's scenarios, and those built on it, run again on wide links.

use rtl_gen::Config;

use super::by_id;
use crate::runner::again::{Keys, WIDTHS};

macro_rules! keys {
    ($more:expr) => {
        [
            |it| in_place_of(it, WIDTHS[0], $more),
            |it| in_place_of(it, WIDTHS[1], $more),
        ]
    };
}

pub(crate) const PLAIN: Keys = keys!(|_| String::new());
pub(crate) const BY_ID: Keys = keys!(by_id);
pub(crate) const USER_CLOCK: Keys = keys!(|_| "user_clock = true\nclock_timeout = 512".into());
pub(crate) const FALLBACK: Keys = keys!(|_| "lane_fallback = true".into());

/// A link of lanes of 64 bits and a hub of two, with `more` keys.
pub(crate) fn config(bits: u32, more: &str) -> Config {
    let keys = format!(
        "lanes = {}\nlane_width = 64\nvcs = 2\nhub.links = 2\n{more}",
        bits / 64
    );
    Config::from_toml(&keys).expect("the keys are valid")
}

/// Every key is given, as many defaults follow the width.
fn in_place_of(users: &Config, bits: u32, more: fn(&Config) -> String) -> String {
    match *users == Config::default() {
        true => config(bits, &more(&config(bits, ""))).to_toml(),
        false => String::new(),
    }
}
