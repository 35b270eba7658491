//! The `tops` key: which top modules are written.

use super::Config;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};

const NAMES: [&str; 5] = ["link", "axi", "frames", "hub", "pins"];
/// Stands for every top that the other keys allow, so it stays valid when they change.
const ALL: &str = "all";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Tops {
    One(String),
    List(Vec<String>),
}

impl Default for Tops {
    fn default() -> Self {
        Self::One(ALL.into())
    }
}

/// The default adds nothing: a regression's journal knows its configuration by a hash, and may be older than this key.
impl Hash for Tops {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let Some(names) = self.named() {
            names.hash(state);
        }
    }
}

impl Tops {
    pub(super) fn rule() -> String {
        format!("{ALL:?}, or a list of one or more of {NAMES:?}")
    }

    pub(super) fn is_valid(&self) -> bool {
        self.named().is_none_or(|names| {
            !names.is_empty() && names.iter().all(|name| NAMES.contains(&name.as_str()))
        })
    }

    /// `None` for all.
    fn named(&self) -> Option<&[String]> {
        match self {
            Self::One(name) if name == ALL => None,
            Self::List(names) if names == &[ALL] => None,
            Self::One(name) => Some(std::slice::from_ref(name)),
            Self::List(names) => Some(names),
        }
    }
}

impl Config {
    /// Whether the top module `name` is generated: `"link"`, `"axi"`, `"frames"`, `"hub"` or `"pins"`, without the prefix.
    pub fn has_top(&self, name: &str) -> bool {
        match self.tops.named() {
            Some(names) => names.iter().any(|named| named == name),
            None => NAMES.contains(&name) && self.allows_top(name),
        }
    }

    /// Whether any top contains a link.
    pub(crate) fn has_link(&self) -> bool {
        self.has_top("link") || self.has_bridge()
    }

    /// Whether any top contains the AXI bridge.
    pub(crate) fn has_bridge(&self) -> bool {
        self.has_top("axi") || self.has_top("hub")
    }

    fn allows_top(&self, name: &str) -> bool {
        self.obstacle_to(name).is_none()
    }

    /// The setting that rules the top out, and why.
    fn obstacle_to(&self, name: &str) -> Option<(String, &'static str)> {
        if matches!(name, "axi" | "hub") && !self.has_axi() {
            let why = "that top needs one VC for requests and one for responses";
            return Some((format!("vcs = {}", self.vcs), why));
        }
        if name == "pins" && self.pins.mbps() == 0 {
            return Some(("pins.mbps = 0".into(), "that top needs a line rate"));
        }
        if name == "hub" && self.compact {
            return Some(("compact = true".into(), "that top needs full-size links"));
        }
        let setting = self.axi.beyond_the_hub().filter(|_| name == "hub")?;
        Some((setting, r#"only the top "axi" has that"#))
    }

    pub(super) fn check_tops(&self) -> Result<()> {
        for name in self.tops.named().unwrap_or_default() {
            if let Some((setting, why)) = self.obstacle_to(name) {
                bail!("{name:?} in `tops` and `{setting}` conflict: {why}");
            }
        }
        match self.axi.beyond_the_hub() {
            Some(setting) if !self.has_axi() => bail!(
                "`{setting}` and `vcs = 1` conflict: the bridge needs one VC for requests and one for responses"
            ),
            _ => Ok(()),
        }
    }
}
