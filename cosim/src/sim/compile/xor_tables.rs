//! Turns the CRC's XOR networks into lookup tables. Verilator computes them bit by bit, which is a
//! quarter of a link's time. A table comes from the network's own text, so it has any fault of that.

use std::collections::HashMap;
use std::iter::Peekable;

use super::Sources;
use super::definition::{Definition, regex, without_comments};

/// Larger tables would not stay in the processor's cache.
const INDEX_BITS: usize = 4;

/// For each bit of a net, lowest first, the inputs that it is the XOR of.
type Sums = Vec<u128>;

impl Sources {
    /// The same design. A module with anything in it but XORs of its input stays as it is.
    pub(super) fn with_xor_tables(mut self) -> Self {
        for module in Definition::all(&self, r"\w+_crc_of_\w+").iter().rev() {
            let text = &mut self.files[module.file].1;
            let body = without_comments(&text[module.body_at.clone()]);
            if let Some((inputs, sums)) = read_network(&module.ports, &body) {
                text.replace_range(module.body_at.clone(), &lookups(inputs, &sums));
            }
        }
        self
    }
}

/// The width of `value`, and the sums in `remainder`.
fn read_network(ports: &str, body: &str) -> Option<(usize, Sums)> {
    let ports = regex(r"^input wire \[(\d+):0\] value, output wire \[(\d+):0\] remainder$")
        .captures(ports)?;
    let [inputs, outputs] = [1, 2].map(|port| ports[port].parse::<u8>().map(usize::from));
    let (inputs, outputs) = (inputs.ok()? + 1, outputs.ok()? + 1);
    let value = (0..inputs).map(|bit| 1_u128.checked_shl(bit as u32));
    let mut nets = HashMap::from([("value", value.collect::<Option<Sums>>()?)]);
    let mut undriven = HashMap::from([("remainder", outputs)]);
    let token = regex(r"\w+|\S");
    for statement in body.split(';') {
        match Vec::from_iter(token.find_iter(statement).map(|it| it.as_str()))[..] {
            [] => {}
            ["wire", name] => undriven.extend([(name, 1)]),
            ["wire", "[", top, ":", "0", "]", name] => {
                undriven.extend([(name, usize::from(top.parse::<u8>().ok()?) + 1)]);
            }
            ["assign", name, "=", ref tokens @ ..] => {
                let mut tokens = tokens.iter().copied().peekable();
                let sums = read_expression(&mut tokens, &nets)?;
                let is_whole = tokens.next().is_none() && undriven.remove(name)? == sums.len();
                nets.insert(name, is_whole.then_some(sums)?);
            }
            _ => return None,
        }
    }
    Some((inputs, nets.remove("remainder")?))
}

fn read_expression<'a>(
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
    nets: &HashMap<&str, Sums>,
) -> Option<Sums> {
    match tokens.next()? {
        "^" => {
            let bits = read_expression(tokens, nets)?;
            Some(vec![bits.iter().fold(0, |sum, bit| sum ^ bit)])
        }
        "{" => {
            let mut bits = read_expression(tokens, nets)?;
            while tokens.next_if_eq(&",").is_some() {
                bits.splice(..0, read_expression(tokens, nets)?);
            }
            tokens.next_if_eq(&"}").and(Some(bits))
        }
        name if tokens.next_if_eq(&"[").is_some() => {
            let high: usize = tokens.next()?.parse().ok()?;
            let low = match tokens.next_if_eq(&":") {
                Some(_) => tokens.next()?.parse().ok()?,
                None => high,
            };
            tokens.next_if_eq(&"]").filter(|_| low <= high)?;
            Some(nets.get(name)?.get(low..=high)?.into())
        }
        name => nets.get(name).cloned(),
    }
}

/// A module's body, with a table for each few bits of `value`.
fn lookups(inputs: usize, sums: &[u128]) -> String {
    let (mut body, mut terms) = (String::new(), Vec::new());
    for low in (0..inputs).step_by(INDEX_BITS) {
        let bits = INDEX_BITS.min(inputs - low);
        let entry = |index: u128| {
            let parity = |sum: &u128| ((sum & index << low).count_ones() % 2).to_string();
            let digits = String::from_iter(sums.iter().rev().map(parity));
            format!("{}'b{digits}", sums.len())
        };
        let entries = Vec::from_iter((0..1 << bits).map(entry));
        body += &format!(
            "\n  localparam [{}:0] FROM_{low} [{}] = '{{{}}};",
            sums.len() - 1,
            entries.len(),
            entries.join(", ")
        );
        terms.push(format!("FROM_{low}[value[{low} +: {bits}]]"));
    }
    format!("{body}\n  assign remainder = {};\n", terms.join(" ^ "))
}

#[cfg(test)]
mod tests {
    use anyhow::Result;
    use rand::prelude::*;
    use rtl_gen::Config;

    use super::*;
    use crate::sim::design::sources;
    use crate::sim::{Model, Spec};

    const PORTS: &str = "input wire [3:0] value, output wire [1:0] remainder";

    #[test]
    fn a_network_is_read_as_verilog_reads_it() {
        let body = "wire t; wire [1:0] r; assign t = ^value[3:1];
            assign r = {^{t, value[1]}, value[0]}; assign remainder = {r[0], r[1]};";
        assert_eq!(read_network(PORTS, body), Some((4, vec![0b1100, 0b0001])));
    }

    #[test]
    fn anything_else_is_left_to_verilator() {
        for body in [
            "assign remainder = {&value, ^value};",
            "assign remainder = value[1:0] ^ 2'd1;",
            "assign remainder = ~value[1:0];",
            "assign remainder = value[2:0];",
            "assign remainder = value[4:3];",
            "assign remainder = value[1:0]; assign remainder = value[3:2];",
            "wire t; assign t = value[1:0]; assign remainder = t;",
            "wire t; assign remainder = {t, t};",
            "`ifdef A assign remainder = value[1:0]; `endif",
        ] {
            assert_eq!(read_network(PORTS, body), None, "{body}");
        }
    }

    #[test]
    fn the_tables_give_what_the_networks_give() -> Result<()> {
        let (config, mut rng) = (Config::default(), SmallRng::seed_from_u64(1));
        for module in ["nvl_crc_of_flit", "nvl_crc_of_state"] {
            let network = sources(&config, None)?.used_by(module)?;
            let tables = network.clone().with_xor_tables();
            assert!(tables.files[0].1.contains("FROM_0"), "{module} has none");
            let model =
                |it: &Sources| Model::new(&Spec::of_text(module, &it.files[0].1, &config), 1);
            let mut models = [model(&network)?, model(&tables)?];
            let (value, remainder) = (models[0].port("value")?, models[0].port("remainder")?);
            for input in (0..1000).map(|_| rng.random::<u128>()) {
                let [by_network, by_tables] = models.each_mut().map(|model| {
                    model.set(value, input);
                    model.settle();
                    model.get(remainder)
                });
                assert_eq!(by_tables, by_network, "{module} of {input:#x}");
            }
        }
        Ok(())
    }
}
