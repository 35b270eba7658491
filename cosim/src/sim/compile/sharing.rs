//! Has Verilator compile a module that a link has many of only once. A model with a copy for each
//! instance takes longer to build, and is slower, as the processor's caches hold less of it.

use super::Sources;
use super::definition::Definition;

/// Smaller ones gain nothing.
const SHARED_MODULES: &str = r"\w+_(?:phy_lane|phy_prbs_checker|rx_queue|tx_queue|crc_of_\w+)";

impl Sources {
    /// The text of a Verilator configuration file.
    pub(super) fn sharing(&self) -> String {
        let mut text = String::from("`verilator_config\n");
        for module in Definition::all(self, SHARED_MODULES) {
            let name = &module.name;
            text += &format!("no_inline -module \"{name}\"\n");
            // An input that is not public gives way to its driver, which differs between instances.
            for input in module.inputs().filter(|it| !is_clock_or_reset(it)) {
                text += &format!("public_flat_rd -module \"{name}\" -var \"{input}\"\n");
            }
        }
        text
    }
}

/// These have the same driver everywhere, and a copy of one would be an event of its own.
fn is_clock_or_reset(port: &str) -> bool {
    port.split('_').any(|word| ["clk", "rst"].contains(&word))
}

#[cfg(test)]
mod tests {
    use rtl_gen::Config;

    use crate::sim::design::sources;

    #[test]
    fn a_links_repeated_modules_are_shared_with_their_data_inputs() -> anyhow::Result<()> {
        let link = sources(&Config::default(), None)?.used_by("nvl_link")?;
        let text = link.sharing();
        assert_eq!(text.matches("no_inline").count(), 6);
        let checker = text.lines().filter(|it| it.contains("prbs_checker"));
        assert_eq!(
            Vec::from_iter(checker),
            [
                r#"no_inline -module "nvl_phy_prbs_checker""#,
                r#"public_flat_rd -module "nvl_phy_prbs_checker" -var "enable""#,
                r#"public_flat_rd -module "nvl_phy_prbs_checker" -var "word""#,
            ]
        );
        Ok(())
    }
}
