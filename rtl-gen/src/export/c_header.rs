//! A register map as C macros.

use crate::output::BANNER;
use crate::regmap::{Access, RegisterMap};

pub(super) fn header(stem: &str, map: &RegisterMap) -> String {
    let stem = stem.to_uppercase();
    let mut text = format!(
        "/* {BANNER} */\n\n/* {}\n * Each register is 32 bits wide, and its macro is its byte offset. */\n\n\
         #ifndef {stem}_REGS_H\n#define {stem}_REGS_H\n",
        map.doc
    );
    for register in &map.registers {
        let name = format!("{stem}_{}", register.name);
        text += &format!(
            "\n/* {} */\n#define {name} 0x{:03X}u\n",
            register.doc, register.offset
        );
        for field in &register.fields {
            let name = format!("{stem}_{}", register.field_name(field));
            if !field.doc.is_empty() {
                text += &format!("/* {} */\n", field.doc);
            }
            text += &format!(
                "#define {name}_SHIFT {}u\n#define {name}_MASK 0x{:08X}u\n",
                field.bits.low,
                field.mask()
            );
            if let Access::ReadWrite(value) | Access::Constant(value) = field.access {
                text += &format!("#define {name}_RESET 0x{value:X}u\n");
            }
            for (value, meaning) in field.values.iter().enumerate() {
                text += &format!("#define {name}_{meaning} {value}u\n");
            }
        }
    }
    text + "\n#endif\n"
}
