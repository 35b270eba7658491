//! Port lists and register maps as tables for the manual.

use crate::output::BANNER;
use crate::regmap::{Access, RegisterMap};
use crate::rtl::{Direction, Printed};

pub(super) fn ports(tops: &[&Printed]) -> String {
    let mut text = format!("<!-- {BANNER} -->\n\n# Ports\n");
    for top in tops {
        text += &format!(
            "\n## `{}`\n\n| Port | Direction | Bits | Meaning |\n|---|---|---|---|\n",
            top.name
        );
        let mut heading = None;
        for port in &top.ports {
            if port.heading.as_ref() != heading {
                heading = port.heading.as_ref();
                let title = heading.map_or(String::new(), |heading| format!("**{heading}**"));
                text += &format!("| | | | {title} |\n");
            }
            let direction = if port.direction == Direction::Input {
                "in"
            } else {
                "out"
            };
            text += &format!(
                "| `{}` | {direction} | {} | {} |\n",
                port.name,
                port.width,
                port.doc.as_deref().unwrap_or("")
            );
        }
    }
    text
}

pub(super) fn registers(stem: &str, map: &RegisterMap) -> String {
    let mut text = format!(
        "<!-- {BANNER} -->\n\n# `{stem}_regs`\n\n{}\n\n\
         | Offset | Name | Bits | Access | Reset | Meaning |\n|---|---|---|---|---|---|\n",
        map.doc
    );
    for register in &map.registers {
        let heading = format!("| `0x{:03X}` | **{}**", register.offset, register.name);
        if register.fields.iter().any(|field| !field.name.is_empty()) {
            text += &format!("{heading} | | | | {} |\n", register.doc);
        }
        for field in &register.fields {
            let (access, reset) = match field.access {
                Access::ReadOnly => ("read", None),
                Access::Constant(value) => ("read", Some(value)),
                Access::ReadWrite(value) => ("read, write", Some(value)),
                Access::Pulse => ("write", None),
                Access::Sticky => ("read, 1 clears", Some(0)),
                Access::Counter { .. } => ("read, write clears", Some(0)),
            };
            let reset = reset.map(|value| format!("{value:#X}")).unwrap_or_default();
            let (high, low) = (field.bits.end() - 1, field.bits.low);
            let bits = if high == low {
                low.to_string()
            } else {
                format!("{high}:{low}")
            };
            let (name, meaning) = match field.name.as_str() {
                "" => (heading.clone(), register.doc.clone()),
                name => (format!("| | {name}"), field.description()),
            };
            text += &format!("{name} | {bits} | {access} | {reset} | {meaning} |\n");
        }
    }
    text
}
