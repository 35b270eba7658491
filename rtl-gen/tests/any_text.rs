//! No configuration text causes a panic, and whatever is accepted can be generated.

use rand::prelude::*;
use rand::rngs::SmallRng;
use rtl_gen::Config;

const VALUES: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "-1",
    "16",
    "64",
    "4096",
    "65536",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "1e3",
    "nan",
    "true",
    "1979-05-27",
    "[]",
    "[0]",
    "[1, 2, 3, 4]",
    "[[]]",
    "[{}]",
    "{}",
    "{ a = 1 }",
    "''",
    "'é'",
    "'1'",
    "'0x'",
    "'0xFFF'",
    "'1ns/'",
    "'1 s/1é'",
    "'module'",
    "'../x'",
    "'a;b'",
    "'sync'",
    "'none'",
    "'hub'",
    "['frames', 'frames']",
    "\"\\n\"",
    "\"\\u0000\"",
];

const DEBRIS: &[&str] = &[
    "\u{feff}",
    "\r",
    "\n",
    "\0",
    "[",
    "]]",
    "=",
    "\"",
    "'''",
    ".",
    "#",
    "\\",
    "💥",
    "\u{a0}",
    "\n[axi]\n",
    "\n[[hub]]\n",
    "\n[[axi.windows]]\n",
    "\nfirst = 1\n",
    "\nlast = '0xFFF'\n",
];

/// The default configuration after a few slips of the hand.
fn damaged(rng: &mut SmallRng, original: &[&str]) -> String {
    let mut lines: Vec<String> = original.iter().map(|line| line.to_string()).collect();
    for _ in 0..rng.random_range(1..=3) {
        let [here, there] = [(); 2].map(|()| rng.random_range(0..lines.len()));
        let line = &mut lines[here];
        match (rng.random_range(0..8), line.find('=')) {
            (0, _) => lines.swap(here, there),
            (1, _) => line.clear(),
            (2, _) | (_, None) => {
                let places: Vec<_> = line.char_indices().map(|(at, _)| at).collect();
                line.insert_str(
                    *places.choose(rng).unwrap_or(&0),
                    DEBRIS.choose(rng).unwrap(),
                );
            }
            (_, Some(equals)) => line.replace_range(equals + 1.., VALUES.choose(rng).unwrap()),
        }
    }
    lines.join("\n")
}

#[test]
fn any_text_gives_a_configuration_or_a_message() {
    let default = Config::default().to_toml();
    let settings = default
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let settings: Vec<_> = settings.collect();
    let (mut generated, mut refused) = (0, 0);
    for seed in 0..5000 {
        let text = damaged(&mut SmallRng::seed_from_u64(seed), &settings);
        match Config::from_toml(&text) {
            Ok(config) => {
                assert_eq!(
                    Config::from_toml(&config.to_toml()).unwrap(),
                    config,
                    "{text}"
                );
                if config != Config::default() && generated < 12 {
                    rtl_gen::generate(&config).unwrap_or_else(|error| panic!("{error}\n{text}"));
                    generated += 1;
                }
            }
            Err(error) => {
                let message = format!("{error:#}");
                let names_the_place = message.contains('`') || message.contains("at line");
                assert!(
                    names_the_place,
                    "`{message}` does not say what is wrong in:\n{text}"
                );
                refused += 1;
            }
        }
    }
    assert!(
        generated == 12 && refused > 1000,
        "the texts are one-sided: {generated}, {refused}"
    );
}
