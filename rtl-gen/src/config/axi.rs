//! The `[axi]` table.

use super::key::{Key, Table};

/// The settings of `nvl_axi`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AxiConfig {}

impl Table for AxiConfig {
    fn keys(&mut self) -> Vec<Key<'_>> {
        Vec::new()
    }
}
