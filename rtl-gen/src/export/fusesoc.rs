//! The FuseSoC core file, with a fileset and a lint target for each top module.

use super::{Top, verilog_files};
use crate::{output::BANNER, rtl::Printed};

pub(super) fn core(
    prefix: &str,
    modules: &[Printed],
    tops: &[Top],
    has_constraints: bool,
) -> String {
    let mut filesets = fileset("rtl", VERILOG, verilog_files(modules));
    let mut targets = String::new();
    for top in tops {
        let (name, suffix) = (&top.module.name, &top.module.name[prefix.len()..]);
        filesets += &fileset(&format!("rtl{suffix}"), VERILOG, top.files.clone());
        let target = if suffix == "_link" { "" } else { suffix };
        targets += &format!(
            "  lint{target}:
    filesets: [rtl{suffix}]
    toplevel: {name}
    flow: lint
    flow_options:
      tool: verilator
      verilator_options: [-Wall]
"
        );
    }
    let mut default = "rtl";
    if has_constraints {
        filesets += &fileset("xdc", "xdc", vec![format!("{prefix}.xdc")]);
        default = "rtl, \"tool_vivado? (xdc)\"";
    }
    format!(
        "CAPI=2:
# {BANNER}

name: \"::{prefix}:{version}\"
description: The nvl chip-to-chip link controller

filesets:
{filesets}
targets:
  default:
    filesets: [{default}]
{targets}",
        version = env!("CARGO_PKG_VERSION")
    )
}

const VERILOG: &str = "verilogSource-2005";

fn fileset(name: &str, file_type: &str, files: Vec<String>) -> String {
    let files: String = files
        .iter()
        .map(|file| format!("      - {file}\n"))
        .collect();
    format!("  {name}:\n    file_type: {file_type}\n    files:\n{files}")
}
