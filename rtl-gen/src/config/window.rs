//! An entry of `axi.windows`.

use anyhow::{Result, bail};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::hash::{Hash, Hasher};

const PAGE_BYTES: u64 = 4096;

/// Addresses that the partner may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    first: Address,
    last: Address,
    #[serde(default)]
    access: Access,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    local: Option<Address>,
}

/// Without `local`, the hash is that of version 1, which a regression's journal may hold.
impl Hash for Window {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.first, self.last, self.access).hash(state);
        if let Some(local) = self.local {
            ("local", local).hash(state);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Access {
    #[default]
    ReadWrite,
    Read,
    Write,
    None,
}

/// An integer, or a string of hexadecimal digits, since TOML's integers stop at 2^63.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Address(u64);

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{:#x}", self.0))
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let address = match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(number) => u64::try_from(number).ok(),
            toml::Value::String(text) => {
                let text = text.trim().to_lowercase().replace('_', "");
                text.strip_prefix("0x")
                    .and_then(|digits| u64::from_str_radix(digits, 16).ok())
            }
            _ => None,
        };
        address
            .map(Self)
            .ok_or_else(|| D::Error::custom("not an address"))
    }
}

impl Window {
    /// All addresses, and a spare for software.
    pub(super) fn defaults() -> Vec<Self> {
        let window = |last, access| Self {
            first: Address(0),
            last: Address(last),
            access,
            local: None,
        };
        vec![
            window(u64::MAX, Access::ReadWrite),
            window(PAGE_BYTES - 1, Access::None),
        ]
    }

    pub(super) fn check(&self, index: usize, address_width: u32) -> Result<()> {
        let (first, last) = (self.first(), self.last());
        let bounds =
            format!("`axi.windows[{index}]` has `first = {first:#x}` and `last = {last:#x}`");
        if first % PAGE_BYTES != 0 {
            bail!("{bounds}: `first` must be the first byte of a 4 KiB page");
        } else if last % PAGE_BYTES != PAGE_BYTES - 1 {
            bail!("{bounds}: `last` must be the last byte of a 4 KiB page, ending in 0xfff");
        } else if last < first {
            bail!("{bounds}: `last` must be above `first`");
        }
        let highest = u64::MAX >> (u64::BITS - address_width);
        let conflict = format!("conflict with `axi.address_width = {address_width}`");
        match self.local() {
            Some(local) if local % PAGE_BYTES != 0 => bail!(
                "`axi.windows[{index}]` has `local = {local:#x}`: it must be the first byte of a 4 KiB page"
            ),
            Some(local)
                if local
                    .checked_add(last - first)
                    .is_none_or(|end| end > highest) =>
            {
                bail!(
                    "{bounds}, which from `local = {local:#x}` {conflict}: m_axi ends at {highest:#x}"
                )
            }
            None if first > highest => {
                bail!(
                    "{bounds}, which {conflict}: m_axi ends at {highest:#x}, so the window needs a `local`"
                )
            }
            _ => Ok(()),
        }
    }

    /// Where its first byte is on `m_axi`, if it translates addresses.
    pub fn local(&self) -> Option<u64> {
        self.local.map(|address| address.0)
    }

    /// The address of its first byte.
    pub fn first(&self) -> u64 {
        self.first.0
    }

    /// The address of its last byte.
    pub fn last(&self) -> u64 {
        self.last.0
    }

    /// Whether the partner may read it.
    pub fn readable(&self) -> bool {
        matches!(self.access, Access::ReadWrite | Access::Read)
    }

    /// Whether the partner may write it.
    pub fn writable(&self) -> bool {
        matches!(self.access, Access::ReadWrite | Access::Write)
    }
}
