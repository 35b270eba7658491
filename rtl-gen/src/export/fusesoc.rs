//! The FuseSoC core file, with a lint target for each top module.

use crate::{output::BANNER, rtl::Printed};

pub(super) fn core(prefix: &str, modules: &[Printed]) -> String {
    let files: String = modules
        .iter()
        .map(|module| format!("      - {}.v\n", module.name))
        .collect();
    let mut text = format!(
        "CAPI=2:
# {BANNER}

name: \"::{prefix}:{version}\"
description: The nvl chip-to-chip link controller

filesets:
  rtl:
    file_type: verilogSource-2005
    files:
{files}  xdc:
    file_type: xdc
    files:
      - {prefix}.xdc

targets:
  default:
    filesets: [rtl, \"tool_vivado? (xdc)\"]
",
        version = env!("CARGO_PKG_VERSION")
    );
    for top in super::tops(modules) {
        let target = match &top.name[prefix.len()..] {
            "_link" => "lint".to_owned(),
            suffix => format!("lint{suffix}"),
        };
        text += &format!(
            "  {target}:
    filesets: [rtl]
    toplevel: {}
    flow: lint
    flow_options:
      tool: verilator
      verilator_options: [-Wall]
",
            top.name
        );
    }
    text
}
