"""Runs the smoke scenarios on the link as synthesised for ECP5."""

import argparse
import subprocess
import sys
from pathlib import Path

from flows.rtl import generate
from flows.tools import TARGET, launch, program, yosys

# Yosys's own model is a tree of multiplexers, for the sake of X, and makes the netlist huge.
LUT4 = """module LUT4 #(parameter [15:0] INIT = 0) (input A, B, C, D, output Z);
    assign Z = INIT >> {D, C, B, A};
endmodule
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--seed", default="1")
    args = parser.parse_args()
    rtl = generate(TARGET / "netlist", args.config)
    top = rtl.module("link")

    # Yosys has no simulation model of the ECP5's block RAM, so those modules stay as they are.
    rams = sorted(rtl.module(it) for it in rtl.used_by("link") if it.startswith("block_ram"))
    print("Synthesising", flush=True)
    synthesis = [f"blackbox {' '.join(rams)}", f"synth_ecp5 -top {top}"]
    yosys([*rtl.read_into_yosys("link"), *synthesis, "write_verilog -noattr cells.v"], rtl.folder)

    # Verilator is far quicker with the cells' models folded in than with thousands of instances.
    (rtl.folder / "lut4.v").write_text(LUT4)
    fold = [
        "read_verilog -defer -I+/ecp5 +/ecp5/cells_sim.v",
        "read_verilog -defer -overwrite lut4.v",
        f"read_verilog -lib {' '.join(f'{ram}.v' for ram in rams)}",
        "read_verilog cells.v",
        f"hierarchy -check -top {top}",
        "proc; flatten -wb; opt_expr; splitnets; opt_clean -purge; rename -hide",
        f"select {top}; write_verilog -noattr -selected netlist.v",
    ]
    yosys(fold, rtl.folder, "fold")
    files = ["netlist", *rams]
    (rtl.folder / f"{rtl.prefix}.f").write_text("".join(f"{name}.v\n" for name in files))

    options: list[str | Path] = ["--rtl", rtl.folder, "--seed", args.seed]
    options += ["--config", args.config] if args.config else []
    sys.exit(subprocess.call([program("cosim"), "run", "--smoke", "link", *options]))


if __name__ == "__main__":
    launch(main)
