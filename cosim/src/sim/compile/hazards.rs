//! Wraps synchronisers, reset bridges and block RAMs in models of what hardware does and a plain
//! simulation does not. It goes by the names of modules and ports alone, so any Verilog gets them.

use super::Sources;
use super::definition::{Definition, regex, without_comments};

/// The plusarg that lets synchronisers be late.
pub(crate) const LATE_CROSSINGS: &str = "cosim_late_crossings";

const MODELS: &str = include_str!("hazards.sv");
const SYNCHRONISER_PORTS: [&str; 3] = ["clk", "in", "out"];
const RAM_PORTS: [&str; 6] = [
    "clk",
    "write",
    "write_address",
    "read",
    "read_address",
    "read_data",
];

impl Definition {
    /// A module with these ports, and the one-bit inputs `more` before them.
    fn wrapper(&self, suffix: &str, more: &[&str], body: &str) -> String {
        let (mut ports, mut declarations) = (self.ports.clone(), self.declarations.clone());
        for name in more {
            if self.declarations.is_empty() {
                ports = format!("input wire {name}, {ports}");
            } else {
                ports = format!("{name}, {ports}");
                declarations += &format!("input {name};");
            }
        }
        let name = &self.name;
        format!("module {name}{suffix} ({ports}); {declarations}\n  {body}\nendmodule\n")
    }
}

impl Sources {
    /// The same design with the models in it. Every line stays where it was.
    pub fn with_hazards(mut self, prefix: &str) -> Self {
        let mut synchronisers = Definition::all(&self, &format!(r"{prefix}_synchroniser_\d+"));
        synchronisers.retain(|it| it.has_ports(&SYNCHRONISER_PORTS));
        let mut rams = Definition::all(&self, &format!(r"{prefix}_block_ram_\w+"));
        rams.retain(|it| it.has_ports(&RAM_PORTS));

        let mut bridges = Definition::all(&self, &format!("{prefix}_reset_bridge"));
        bridges.retain(|it| it.has_ports(&["request"]));

        let mut models = MODELS
            .replace("PLUSARG", LATE_CROSSINGS)
            .replace("PREFIX", &prefix.to_uppercase());
        let mut insertions = Vec::new();
        for it in &synchronisers {
            let body = |model| format!("`{model}({}_bare)", it.name);
            models += &it.wrapper("", &[], &body("COSIM_SYNCHRONISER"));
            let source = ["source_clk", "source_rst"];
            models += &it.wrapper("_of_pointer", &source, &body("COSIM_POINTER"));
            models += &it.wrapper("_of_count", &source[..1], &body("COSIM_COUNT"));
        }
        for (all, model) in [(&rams, "BLOCK_RAM"), (&bridges, "RESET_BRIDGE")] {
            for it in all {
                models += &it.wrapper("", &[], &format!("`COSIM_{model}({}_bare)", it.name));
            }
        }
        for it in synchronisers.iter().chain(&rams).chain(&bridges) {
            insertions.push((it.file, it.name_at.end, "_bare".into()));
        }
        for crossing in Definition::all(&self, &format!(r"{prefix}_\w+_crossing_\w+")) {
            insertions.extend(self.pointers_in(&crossing, &synchronisers));
        }

        insertions.sort();
        for (file, place, text) in insertions.iter().rev() {
            self.files[*file].1.insert_str(*place, text);
        }
        self.files.push(("cosim_hazards.sv".into(), models));
        self
    }

    /// What to insert, and where, to give a crossing's synchronisers the source's clock and reset.
    fn pointers_in(
        &self,
        crossing: &Definition,
        synchronisers: &[Definition],
    ) -> Vec<(usize, usize, String)> {
        let has = |port: &str| crossing.has_ports(&["source_clk", port]);
        let connections_to = |side: &str| {
            let mut resets = [("rst", ""), ("sync_rst", ""), ("rst_n", "!")].into_iter();
            let (reset, sign) = resets.find(|(port, _)| has(&format!("{side}{port}")))?;
            Some(format!(
                "source_clk({side}clk), .source_rst({sign}{side}{reset}), ."
            ))
        };
        let (suffix, forwards) = match connections_to("source_") {
            Some(connections) => ("_of_pointer", connections),
            None if has("in") => ("_of_count", "source_clk(source_clk), .".into()),
            None => return Vec::new(),
        };
        let on_source_clock = regex(r"^clk\s*\(\s*source_clk\b");
        let code = without_comments(&self.files[crossing.file].1);
        let mut insertions = Vec::new();
        for Definition { name, .. } in synchronisers {
            let instance = regex(&format!(r"\b{name}\s+\S+\s*\(\s*\."));
            for found in instance.find_iter(&code[crossing.body_at.clone()]) {
                // A reader's pointer goes back to the source.
                let goes_back = !name.ends_with("_1")
                    && on_source_clock.is_match(&code[crossing.body_at.start + found.end()..]);
                let backwards = connections_to("").filter(|_| goes_back);
                let connections = backwards.unwrap_or_else(|| forwards.clone());
                let texts = [
                    (found.start() + name.len(), suffix.into()),
                    (found.end(), connections),
                ];
                let start = crossing.body_at.start;
                insertions.extend(texts.map(|(at, text)| (crossing.file, start + at, text)));
            }
        }
        insertions
    }
}
