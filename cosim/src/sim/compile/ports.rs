//! A top module's ports as an array of 128-bit words, which C sees as `struct nvl_ports`.

use anyhow::{Context, Result};

#[derive(Clone, PartialEq)]
pub(crate) struct Layout {
    pub ports: Vec<Declaration>,
}

/// One port. Its words follow those of the port before it.
#[derive(Clone, PartialEq)]
pub(crate) struct Declaration {
    pub name: String,
    pub is_input: bool,
    pub width: u32,
}

impl Declaration {
    pub fn words(&self) -> usize {
        self.width.div_ceil(u128::BITS) as usize
    }

    /// Reads what follows `VL_` in a line such as `VL_INW(&lane_rx,127,0,4);`.
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line
            .split(['(', '&', ',', ')'])
            .filter(|field| !field.is_empty());
        let is_input = fields.next()?.starts_with("IN");
        let name = fields.next()?.to_owned();
        let high: u32 = fields.next()?.parse().ok()?;
        let low: u32 = fields.next()?.parse().ok()?;
        Some(Self {
            name,
            is_input,
            width: high.abs_diff(low) + 1,
        })
    }
}

impl Layout {
    /// Takes the ports from Verilator's own header, so that any Verilog will do.
    pub fn parse(header: &str) -> Result<Self> {
        let ports = header
            .lines()
            .filter_map(|line| line.trim().strip_prefix("VL_"))
            .filter(|line| line.starts_with("IN") || line.starts_with("OUT"))
            .map(|line| Declaration::parse(line).with_context(|| format!("unusable port: {line}")))
            .collect::<Result<_>>()?;
        Ok(Self { ports })
    }

    pub fn c_header(&self) -> String {
        let mut text =
            String::from("/** Each port, in whole words of 128 bits. */\nstruct nvl_ports {\n");
        for port in &self.ports {
            let Declaration { name, width, .. } = port;
            let direction = if port.is_input { "Input" } else { "Output" };
            let size = if port.words() > 1 {
                format!("[{}]", port.words())
            } else {
                String::new()
            };
            text += &format!("    /** {direction} of width {width}. */\n");
            text += &format!("    unsigned __int128 {name}{size};\n");
        }
        text += "};\n";
        for (list, is_input) in [("NVL_INPUTS", true), ("NVL_OUTPUTS", false)] {
            let ports = self.ports.iter().filter(|port| port.is_input == is_input);
            let calls: String = ports.map(|port| format!(" X({})", port.name)).collect();
            text += &format!("#define {list}(X){calls}\n");
        }
        text
    }
}
