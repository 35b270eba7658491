//! `nvl_hub`: several links behind one address map, with gangs and copy engines.

mod address_map;
mod atomic_lock;
mod copy;
mod flush;
mod gang;
mod host;
mod port;
mod proofs;
mod registers;
mod top;

pub(crate) use proofs::proofs;

use crate::amba::axi4::{ADDRESS_BITS, PAGE_BITS};
use crate::rtl::{Module, Width};
use crate::{Config, regmap::RegisterMap};

const PAGE_NUMBER_BITS: Width = ADDRESS_BITS - PAGE_BITS;

pub(crate) fn tops(config: &Config) -> Vec<Module> {
    Vec::from_iter(config.has_axi().then(|| top::hub(config)))
}

pub(crate) fn register_maps(config: &Config) -> Vec<RegisterMap> {
    Vec::from_iter(
        config
            .has_axi()
            .then(|| registers::register_map(config.hub())),
    )
}
