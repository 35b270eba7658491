//! The `[hub]` table.

use super::key::{Key, Table};

/// The settings of `nvl_hub`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HubConfig {}

impl Table for HubConfig {
    fn keys(&mut self) -> Vec<Key<'_>> {
        Vec::new()
    }
}
