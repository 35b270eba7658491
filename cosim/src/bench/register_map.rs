//! The names of registers and their fields, for messages. They come from the generated C headers.

use std::fmt::Write;

use rtl_gen::Config;

use crate::sim::Top;

/// Where the registers of a link's `nvl_axi` start in a hub.
pub(crate) fn hub_page(link: usize) -> u32 {
    0x1000 * (link as u32 + 1)
}

#[derive(Clone)]
struct Register {
    name: String,
    offset: u32,
    /// Each one's name and mask.
    fields: Vec<(String, u32)>,
}

/// It takes a run of the generator to make, so make it only once something has failed.
#[derive(Default)]
pub(crate) struct RegisterMap(Vec<Register>);

impl RegisterMap {
    pub fn of(top: Top, config: &Config) -> Self {
        let mut map = Self::default();
        let Ok(output) = rtl_gen::generate(config) else {
            return map;
        };
        let mut add = |block: &str, owner: &str, base: u32| {
            let stem = format!("{}_{block}", config.prefix());
            let header = output.files().find(|it| it.0 == format!("{stem}regs.h"));
            map.read(header.map_or("", |it| it.1), stem.len(), owner, base);
        };
        if top == Top::Hub {
            add("hub_", "", 0);
            for link in 0..config.hub().links() {
                let (owner, base) = (format!("link {link}'s "), hub_page(link as usize));
                add("", &owner, base);
                add("axi_", &format!("{owner}AXI_"), base);
            }
        } else {
            add("", "", 0);
            if top == Top::Axi {
                add("axi_", "AXI_", 0);
            }
        }
        map
    }

    /// Takes macros such as `NVL_STATUS 0x008u`, each followed by some like `NVL_STATUS_STATE_MASK`.
    fn read(&mut self, header: &str, prefix_length: usize, owner: &str, base: u32) {
        let macros = header.lines().filter_map(|line| {
            let (name, value) = line.strip_prefix("#define ")?.split_once(" 0x")?;
            let value = u32::from_str_radix(value.strip_suffix('u')?, 16).ok()?;
            Some((format!("{owner}{}", name.get(prefix_length..)?), value))
        });
        for (name, value) in macros.filter(|(name, _)| !name.ends_with("_RESET")) {
            match (name.strip_suffix("_MASK"), self.0.last_mut()) {
                (Some(field), Some(register)) => {
                    let field = field.strip_prefix(&format!("{}_", register.name));
                    register.fields.extend(field.map(|it| (it.into(), value)));
                }
                _ => self.0.push(Register {
                    name,
                    offset: base + value,
                    fields: Vec::new(),
                }),
            }
        }
    }

    /// The same registers from each of these offsets on.
    pub fn at_each(&self, bases: impl Iterator<Item = u32>) -> Self {
        let from = |base: u32| {
            self.0.iter().map(move |register| Register {
                offset: base.wrapping_add(register.offset),
                ..register.clone()
            })
        };
        Self(bases.flat_map(from).collect())
    }

    fn find(&self, offset: u32) -> Option<&Register> {
        self.0.iter().find(|register| register.offset == offset)
    }

    /// Such as `STATUS (0x008)`.
    pub fn name(&self, offset: u32) -> String {
        match self.find(offset) {
            Some(register) => format!("{} ({offset:#05x})", register.name),
            None => format!("the unmapped offset {offset:#05x}"),
        }
    }

    /// Says what a register should have held, and which of its fields differ.
    pub fn mismatch(&self, offset: u32, actual: u32, expected: u32) -> String {
        let name = self.name(offset);
        let mut text = format!("{name} reads {actual:#x}, but should read {expected:#x}");
        for (field, mask) in self.find(offset).iter().flat_map(|it| &it.fields) {
            let [actual, expected] =
                [actual, expected].map(|it| (it & mask) >> mask.trailing_zeros());
            if actual != expected {
                write!(text, "; {field} is {actual:#x}, not {expected:#x}").ok();
            }
        }
        text
    }
}

#[test]
fn a_mismatch_names_the_register_and_the_fields_that_differ() {
    let map = |top| RegisterMap::of(top, &Config::default());
    assert_eq!(
        map(Top::Link).mismatch(0x008, 0x21, 0x31),
        "STATUS (0x008) reads 0x21, but should read 0x31; STATE is 0x2, not 0x3"
    );
    assert_eq!(map(Top::Link).name(0x404), "the unmapped offset 0x404");
    assert_eq!(map(Top::Axi).name(0x404), "AXI_TIMEOUT (0x404)");
    let hub = map(Top::Hub);
    assert_eq!(hub.name(0x004), "LINKS_UP (0x004)");
    assert_eq!(hub.name(0x201C), "link 1's TIMEOUT (0x201c)");
}
