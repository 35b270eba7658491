//! The transaction.

use crate::{Config, regmap::RegisterMap, rtl::Module};

pub(crate) fn tops(_config: &Config) -> Vec<Module> {
    Vec::new()
}

pub(crate) fn register_maps(_config: &Config) -> Vec<RegisterMap> {
    Vec::new()
}
