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

/// Generates the top modules that `config` asks for, with their register maps, constraints and file lists.
pub fn generate(config: &Config) -> anyhow::Result<Output> {
    let modules = rtl::elaborate(&config.style(), || {
        let mut tops = Vec::new();
        if config.has_top("link") {
            tops.extend(link::tops(config));
        }
        tops.extend(config.has_top("axi").then(|| bridge::axi(config)));
        tops.extend(config.has_top("frames").then(frames::frames));
        tops.extend(config.has_top("hub").then(|| hub::hub(config)));
        tops
    })?;
    let mut maps = Vec::new();
    if config.has_link() {
        maps.extend(link::register_maps(config));
    }
    maps.extend(config.has_bridge().then(|| bridge::register_map(config)));
    maps.extend(
        config
            .has_top("hub")
            .then(|| hub::register_map(config.hub())),
    );
    Ok(Output::new(export::files(config, &modules, &maps)))
}
