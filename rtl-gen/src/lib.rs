//! Generates synthesizable Verilog for the nvl chip-to-chip link.
//!
//! ```
//! let config = rtl_gen::Config::from_toml("prefix = \"uplink\"\nlanes = 4")?;
//! let output = rtl_gen::generate(&config)?;
//! assert!(output.files().any(|(name, _)| name == "uplink.f"));
//! # anyhow::Ok(())
//! ```

#![warn(missing_docs)]

mod amba;
mod blocks;
mod bridge;
mod config;
mod export;
mod frames;
mod hub;
mod link;
mod output;
mod proof;
mod regmap;
mod rtl;

#[doc(hidden)]
pub use config::read_text;
pub use config::{Arbitration, AxiConfig, Clocking, Config, HubConfig, Window};
pub use output::Output;
#[doc(hidden)]
pub use proof::generate_proofs;

/// Generates every top module that `config` allows, with its register maps, constraints and file lists.
pub fn generate(config: &Config) -> anyhow::Result<Output> {
    let modules = rtl::elaborate(&config.style(), || {
        [
            link::tops(config),
            bridge::tops(config),
            vec![frames::frames()],
            hub::tops(config),
        ]
        .into_iter()
        .flatten()
        .collect()
    })?;
    let maps = [
        link::register_maps(config),
        bridge::register_maps(config),
        hub::register_maps(config),
    ];
    let maps: Vec<_> = maps.into_iter().flatten().collect();
    Ok(Output::new(export::files(config, &modules, &maps)))
}
