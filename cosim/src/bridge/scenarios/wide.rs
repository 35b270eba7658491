//! The scenarios that the default configuration runs again on a link of 256 and of 512 bits a clock.

use rtl_gen::Config;

use super::by_id;
use crate::runner::Scenario;

const WIDTHS: [u32; 2] = [256, 512];

/// The widths at which a scenario runs without `--long`. Each width of each top costs a compilation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ShortAt {
    Both,
    Only(u32),
    Neither,
}

/// For each of the [`WIDTHS`], the keys that take the place of the default configuration's.
pub(crate) type Keys = [fn(&Config) -> String; 2];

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

/// A scenario's name, whose first word is its top's, and how it runs again.
pub(crate) type Again = (&'static str, Keys, ShortAt);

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

/// `axi_random` becomes `axi_wide256_random` and `axi_wide512_random`, and so on.
pub(crate) fn again<I: IntoIterator<Item = Scenario>>(
    all: fn() -> I,
    chosen: &'static [Again],
) -> impl Iterator<Item = Scenario> {
    WIDTHS
        .into_iter()
        .enumerate()
        .flat_map(move |(index, bits)| {
            all().into_iter().filter_map(move |mut scenario| {
                let &(name, keys, short_at) = chosen.iter().find(|it| it.0 == scenario.name)?;
                scenario.name = name.replacen('_', &format!("_wide{bits}_"), 1);
                scenario.about = format!("{name}, on a link of {bits} bits a clock");
                scenario.is_long = ![ShortAt::Both, ShortAt::Only(bits)].contains(&short_at);
                scenario.smoke_test_of = None;
                let is_ours = move |it: &Config| it.to_toml() == keys[index](&Config::default());
                Some(
                    scenario
                        .reconfigured(keys[index])
                        .needing("the default configuration", is_ours),
                )
            })
        })
}
