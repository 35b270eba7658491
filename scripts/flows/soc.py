"""Builds two LiteX SoCs with their firmware, and runs them under Verilator."""

import argparse
import logging
import os
import shutil
import subprocess
from pathlib import Path

from litex.soc.integration.builder import Builder, soc_directory

from flows.c import C99, link_bench, verilate
from flows.tools import ROOT, TARGET, FlowError, launch, program, run
from litex_nvl import NvlError
from two_socs.soc import Soc

EXAMPLE = ROOT / "software" / "two_socs"
RISCV = "riscv64-unknown-elf"


def compile_firmware(folder: Path) -> Path:
    include = folder / "software" / "include"
    litex = [Path(soc_directory) / it for it in ("software/include", "cores/cpu/vexriscv")]
    sources = [*(EXAMPLE / "firmware").glob("*.[cS]"), *(include / "nvl").glob("*.c")]
    run(
        f"{RISCV}-gcc",
        *C99,
        *("-march=rv32im", "-misa-spec=2.2", "-mabi=ilp32", "-O2", "-ffreestanding", "-nostdlib"),
        # LiteX's headers are GNU C.
        "-Dasm=__asm__",
        *(f"-isystem{it}" for it in litex),
        *("-I", include, "-L", include, "-T", EXAMPLE / "firmware" / "firmware.ld"),
        *sorted(sources),
        *("-lgcc", "-o", "firmware.elf"),
        cwd=folder,
    )
    run(f"{RISCV}-objcopy", "-O", "binary", "firmware.elf", "firmware.bin", cwd=folder)
    return folder / "firmware.bin"


def build(folder: Path, width: int, interconnect: str, bursts: bool) -> Path:
    """Returns the bench, which runs in the folder `gateware`."""
    shutil.rmtree(folder, ignore_errors=True)
    logging.basicConfig(level=logging.WARNING)
    os.environ["RTL_GEN"] = str(program("rtl-gen"))
    soc = Soc(lambda: compile_firmware(folder), width, interconnect, bursts)
    Builder(soc, output_dir=folder, compile_software=False).build(run=False)

    # The warnings are about the Verilog of LiteX and VexRiscv. Ours is linted by itself.
    sources = [path for path, *_ in soc.platform.sources]
    verilate("soc", sources, folder / "model", "-Wno-fatal")
    return link_bench(folder / "model", EXAMPLE / "bench.cpp")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the cable's errors")
    parser.add_argument("--bus-width", type=int, choices=(32, 64), default=32)
    parser.add_argument("--interconnect", choices=("shared", "crossbar"), default="shared")
    parser.add_argument("--no-bursts", action="store_true", help="build the RAM without bursts")
    options = parser.parse_args()

    folder = TARGET / "soc"
    print(f"Building the SoC, its firmware and the bench in {folder}", flush=True)
    try:
        bench = build(folder, options.bus_width, options.interconnect, not options.no_bursts)
    except NvlError as error:
        raise FlowError(error) from error
    if subprocess.run([bench, str(options.seed)], cwd=folder / "gateware").returncode != 0:
        raise FlowError("the two SoCs failed")


if __name__ == "__main__":
    launch(main)
