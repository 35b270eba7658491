//! Every file of the output folder, derived from the printed modules and the register maps.

mod c_header;
mod constraints;
mod fusesoc;
mod markdown;
mod systemrdl;

use crate::{Config, regmap::RegisterMap, rtl::Printed};
use std::collections::BTreeMap;

pub(crate) fn files(
    config: &Config,
    modules: &[Printed],
    maps: &[RegisterMap],
) -> BTreeMap<String, String> {
    let prefix = config.prefix();
    let mut files: BTreeMap<_, _> = modules
        .iter()
        .map(|module| (format!("{}.v", module.name), module.text.clone()))
        .collect();
    files.insert(
        format!("{prefix}.f"),
        modules
            .iter()
            .map(|module| format!("{}.v\n", module.name))
            .collect(),
    );
    files.insert(format!("{prefix}.core"), fusesoc::core(prefix, modules));
    files.insert(format!("{prefix}.xdc"), constraints::xdc(prefix));
    files.insert(format!("{prefix}.sdc"), constraints::sdc(prefix));
    files.insert(
        format!("{prefix}_ports.md"),
        markdown::ports(&tops(modules)),
    );
    for map in maps {
        let stem = map.stem(prefix);
        files.insert(format!("{stem}_regs.h"), c_header::header(&stem, map));
        files.insert(
            format!("{stem}_regs.rdl"),
            systemrdl::address_map(&stem, map),
        );
        files.insert(format!("{stem}_regs.md"), markdown::registers(&stem, map));
    }
    files
}

/// The modules that no other contains.
fn tops(modules: &[Printed]) -> Vec<&Printed> {
    let is_child = |name: &str| {
        modules
            .iter()
            .any(|parent| parent.children.iter().any(|child| child == name))
    };
    modules
        .iter()
        .filter(|module| !is_child(&module.name))
        .collect()
}
