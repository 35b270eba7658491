//! The scenarios that the default configuration runs again on a link of 256 and of 512 bits a clock.

use anyhow::Result;
use rtl_gen::Config;

use crate::runner::Scenario;

/// The widths at which a scenario runs without `--long`. Each width of each top costs a compilation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ShortAt {
    Both,
    Only(u32),
    Neither,
}

/// A scenario's name, whose first word is its top's.
pub(crate) type Again = (&'static str, ShortAt);

/// A link of lanes of 64 bits, and a hub of two.
pub(crate) fn config(bits: u32) -> Result<Config> {
    let lanes = bits / 64;
    Config::from_toml(&format!("lanes = {lanes}\nlane_width = 64\nvcs = 2\nhub.links = 2"))
}

/// `axi_random` becomes `axi_wide256_random` and `axi_wide512_random`, and so on.
pub(crate) fn again<I: IntoIterator<Item = Scenario>>(
    all: fn() -> I,
    chosen: &'static [Again],
) -> impl Iterator<Item = Scenario> {
    [256, 512].into_iter().flat_map(move |bits| {
        all().into_iter().filter_map(move |mut scenario| {
            let &(name, short_at) = chosen.iter().find(|it| it.0 == scenario.name)?;
            scenario.name = name.replacen('_', &format!("_wide{bits}_"), 1);
            scenario.about = format!("{name}, on a link of {bits} bits a clock");
            scenario.is_long = ![ShortAt::Both, ShortAt::Only(bits)].contains(&short_at);
            scenario.smoke_test_of = None;
            Some(scenario.in_place_of_default(config(bits).expect("the keys are valid")))
        })
    })
}
