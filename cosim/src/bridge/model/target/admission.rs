//! Which requests reach `m_axi`.

use std::ops::RangeInclusive;

use rtl_gen::Config;

use crate::agents::{DECERR, OKAY, Operation, SLVERR};
use crate::bridge::model::{Kind, Request};

#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub range: RangeInclusive<u64>,
    pub readable: bool,
    pub writable: bool,
}

#[derive(Default)]
pub(crate) struct Admission {
    pub windows: Vec<Window>,
    has_atomics: bool,
}

impl Admission {
    pub fn new(config: &Config) -> Self {
        let windows = config.axi().windows().iter().map(|window| Window {
            range: window.first()..=window.last(),
            readable: window.readable(),
            writable: window.writable(),
        });
        Self {
            windows: windows.collect(),
            has_atomics: config.axi().atomics(),
        }
    }

    /// The status of a request that ends without `m_axi`.
    pub fn verdict(&self, Request { kind, burst, .. }: &Request) -> Option<u8> {
        let is_atomic = |operation| Operation::ATOMICS.contains(&operation);
        let is_legal_atomic = self.has_atomics
            && burst.beats == 1
            && (2..=3).contains(&burst.size)
            && burst.is_aligned()
            && Operation::decode(burst.user).is_some_and(is_atomic);
        let allows = |window: &Window| {
            window.range.contains(&burst.address)
                && (window.readable || matches!(kind, Kind::Write | Kind::Posted))
                && (window.writable || *kind == Kind::Read)
        };
        match kind {
            Kind::Flush => Some(OKAY),
            Kind::Atomic if !is_legal_atomic => Some(SLVERR),
            _ if burst.fault().is_some() => Some(SLVERR),
            _ if !self.windows.iter().any(allows) => Some(DECERR),
            _ => None,
        }
    }
}
