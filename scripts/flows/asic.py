"""Synthesises a top for a library of standard cells, and times it before layout."""

import argparse
import json
import math
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flows import liberty
from flows.ports import clock_of, is_clock
from flows.rtl import Rtl, generate
from flows.tools import TARGET, FlowError, launch, run, table, yosys

TOPS = ["link", "axi", "hub"]
# ASAP7's weakest drivers, scan flip-flops and clock gates, which its own flows leave out too.
UNWANTED_CELLS = ["*x1p*", "*xp*", "SDF*", "ICG*"]
MAPPING = (
    "strash; balance; &get -n; &sopb -C 16 -R 1; &st; &nf; &put; "
    "buffer -p -c -N 10; topo; upsize; dnsize"
)
# Any period will do, as each path's slack tells the one that it needs.
PERIOD_PS = 800
# The share of a period that the portable SDC gives a clock crossing.
CROSSING_SHARE = 0.8
# A flip-flop's delay and its setup time, in ASAP7's slow corner.
INPUT_DELAY_PS = 100
OUTPUT_DELAY_PS = 25
PATHS_A_CLOCK = 2000
PATHS_SHOWN = 12


@dataclass(frozen=True)
class TimedPath:
    period_ps: float
    """The shortest that it allows."""
    start: str
    end: str

    @property
    def mhz(self) -> float:
        return 1e6 / self.period_ps


@dataclass(frozen=True)
class Area:
    cells: int
    square_microns: float
    block_rams: int
    ram_bits: int


def block_rams(rtl: Rtl, top: str) -> list[str]:
    return sorted(it for it in rtl.used_by(top) if it.startswith("block_ram"))


def synthesise(rtl: Rtl, top: str, libraries: Sequence[str]) -> Area:
    """Writes netlist.vg, whose registers keep their names for the constraints."""
    cells = " ".join(f"-liberty {it}" for it in libraries)
    wanted = f"{cells} {' '.join(f'-dont_use {it}' for it in UNWANTED_CELLS)}"
    (rtl.folder / "mapping.abc").write_text(MAPPING)
    # ABC buffers a register's output only if it is told how weak that is.
    driver = liberty.smallest_buffer([rtl.folder / it for it in libraries], UNWANTED_CELLS)
    (rtl.folder / "drive.abc").write_text(f"set_driving_cell {driver}\nset_load 1\n")
    script = [
        *rtl.read_into_yosys(top),
        f"blackbox {' '.join(map(rtl.module, block_rams(rtl, top)))}",
        f"synth -flatten -noabc -extra-map +/choices/sklansky.v -top {rtl.module(top)}",
        "rename -wire -suffix _reg t:$_*DFF*",
        f"dfflibmap {wanted}",
        f"abc {wanted} -constr drive.abc -script mapping.abc",
        "splitnets",
        "opt_clean -purge",
        f"tee -q -o area.json stat -json {cells}",
        "write_verilog -noattr -noexpr -simple-lhs -nohex -nodec netlist.vg",
    ]
    yosys(script, rtl.folder, "synthesis")
    counted = json.loads((rtl.folder / "area.json").read_text())["design"]
    shapes = (
        (re.search(r"block_ram\D*(\d+)x(\d+)$", kind), count)
        for kind, count in counted["num_cells_by_type"].items()
    )
    rams = [(int(shape[1]) * int(shape[2]), count) for shape, count in shapes if shape]
    ram_count = sum(count for _, count in rams)
    ram_bits = sum(bits * count for bits, count in rams)
    return Area(counted["num_cells"] - ram_count, counted["area"], ram_count, ram_bits)


def constraints(rtl: Rtl, top: str) -> list[str]:
    """All clocks have one period, and each port has a register beside it."""
    ports = {it.name: it for it in rtl.ports(top)}
    lines = [f"create_clock -name {it} -period {PERIOD_PS} {it}" for it in ports if is_clock(it)]
    for name, port in ports.items():
        if not is_clock(name):
            way = "input" if port.is_input else "output"
            ps = INPUT_DELAY_PS if port.is_input else OUTPUT_DELAY_PS
            bits = name if port.width == 1 else f"{name}[*]"
            lines.append(
                f"set_{way}_delay -clock {clock_of(name, ports)} {ps} [get_ports {{{bits}}}]"
            )
    return [*lines, f"source {rtl.prefix}_portable.sdc"]


def time(rtl: Rtl, top: str, libraries: Sequence[str]) -> list[TimedPath]:
    """Returns the worst paths, the slowest first, and leaves the slowest in full in paths.txt."""
    (rtl.folder / "stand_ins.lib").write_text(liberty.stand_ins(rtl, block_rams(rtl, top)))
    shutil.copy(Path(__file__).with_suffix(".tcl"), rtl.folder)
    # The first library sets the units.
    script = [
        *(f"read_liberty {it}" for it in ["stand_ins.lib", *libraries]),
        "read_verilog netlist.vg",
        f"link_design {rtl.module(top)}",
        f"set_wire_load_model -name {liberty.WIRE_LOAD} -library stand_ins",
        *constraints(rtl, top),
        "source asic.tcl",
        f"list_worst_paths {PATHS_A_CLOCK}",
        f"report_checks -group_count {PATHS_SHOWN} -fields {{capacitance slew}} > paths.txt",
    ]
    (rtl.folder / "timing.tcl").write_text("\n".join(script) + "\n")
    log = run("sta", "-no_splash", "-exit", "timing.tcl", cwd=rtl.folder)
    (rtl.folder / "timing.log").write_text(log)
    return paths_in(log)


def paths_in(log: str) -> list[TimedPath]:
    # OpenSTA goes on after an error, and takes a cell that it does not know for one without delay.
    if trouble := re.search(r"^Error.*|^.*Creating black box.*", log, re.MULTILINE):
        raise FlowError(f"OpenSTA cannot time the netlist: {trouble[0]}")
    paths = [
        TimedPath(PERIOD_PS - float(slack) / (CROSSING_SHARE if crosses == "1" else 1), start, end)
        for slack, crosses, start, end in re.findall(r"^path (\S+) (\d) (\S+) (\S+)", log, re.M)
    ]
    if not paths:
        raise FlowError("OpenSTA found no path to time")
    return sorted(paths, key=lambda path: path.mhz)


def register_of(pin: str) -> str:
    return re.sub(r"\[\d+\]|_reg(_\d+)?/\w+$", "", pin)


def report(module: str, area: Area, paths: Sequence[TimedPath]) -> str:
    worst: dict[str, TimedPath] = {}
    for path in paths:
        worst.setdefault(register_of(path.end), path)
    rows = [[register_of(it.start), end, round(it.mhz)] for end, it in worst.items()]
    return (
        f"{module}: {area.cells:,} cells of {area.square_microns:,.0f} square microns, "
        f"and {area.block_rams} block RAMs of {area.ram_bits:,} bits\n"
        f"Clock: {paths[0].mhz:,.0f} MHz\n\n{table(['From', 'To', 'MHz'], rows[:PATHS_SHOWN])}"
    )


def megahertz(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def measure(top: str, config: Path | None, folder: Path) -> tuple[Rtl, Area, list[TimedPath]]:
    files = liberty.library_files(folder)
    rtl = generate(TARGET / "asic" / top, config)
    rtl.code(top)
    libraries = liberty.unpack(files, rtl.folder)
    return rtl, synthesise(rtl, top, libraries), time(rtl, top, libraries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--top", default="link", choices=TOPS)
    parser.add_argument("--liberty", type=Path, default=liberty.DEBIAN_180_NM)
    parser.add_argument("--mhz", type=megahertz, help="fail below this clock")
    args = parser.parse_args()
    rtl, area, paths = measure(args.top, args.config, args.liberty)
    print(report(rtl.module(args.top), area, paths))
    print(f"\nThe netlist and paths.txt, with the paths in full, are in {rtl.folder}")
    if args.mhz and paths[0].mhz < args.mhz:
        raise FlowError(f"{paths[0].mhz:,.1f} MHz is below MHZ={args.mhz:g}")


if __name__ == "__main__":
    launch(main)
