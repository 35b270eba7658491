"""Synthesises a top module for ECP5 and Xilinx 7-series, and shows where the area goes."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flows.rtl import Rtl, generate
from flows.tools import CORES, TARGET, FlowError, launch, table, yosys

COLUMNS = ["LUTs", "Carry cells", "LUT RAMs", "Flip-flops", "Block RAMs"]


@dataclass(frozen=True)
class Family:
    title: str
    flat: str
    by_module: str
    cell_types: tuple[str, ...]
    """A pattern for each of COLUMNS."""


ECP5 = Family(
    "ECP5",
    "synth_ecp5",
    "synth_ecp5 -noflatten",
    ("LUT4", "CCU2C", "TRELLIS_DPR16X4", "TRELLIS_FF", "P?DPW?16KD"),
)
XC7 = Family(
    "Xilinx 7-series",
    "synth_xilinx -family xc7 -noiopad -flatten",
    "synth_xilinx -family xc7 -noiopad",
    (r"LUT\d|INV", "CARRY4", r"RAM\d.*|SRL.*", "FD.*", "RAMB.*"),
)
ULTRASCALE_PLUS = Family(
    "UltraScale+",
    "synth_xilinx -family xcup -noiopad -flatten",
    "synth_xilinx -family xcup -noiopad",
    (r"LUT\d|INV", r"CARRY\d", r"RAM\d.*|SRL.*", "FD.*", "RAMB.*"),
)


@dataclass(frozen=True)
class Cell:
    path: str
    type: str
    parent: str


def synthesise(rtl: Rtl, top: str, command: str, name: str) -> list[Cell]:
    """Writes the netlist NAME.json, and returns all its instances, of modules and primitives."""
    module = rtl.module(top)
    script = [*rtl.read_into_yosys(top), f"{command} -top {module}"]
    # A flow that is stopped early still has its primitives' models, which JSON cannot hold.
    yosys([*script, "blackbox =A:whitebox", f"write_json {name}.json"], rtl.folder, name)
    modules: dict[str, Any] = json.loads((rtl.folder / f"{name}.json").read_text())["modules"]

    def walk(parent: str, path: str) -> Iterator[Cell]:
        for instance, cell in modules[parent]["cells"].items():
            yield Cell(path + instance, cell["type"], parent)
            if cell["type"].startswith(rtl.module("")):
                yield from walk(cell["type"], f"{path}{instance}.")

    return list(walk(module, ""))


def check_block_rams(rtl: Rtl, family: Family, hierarchy: list[Cell], cells: list[Cell]) -> int:
    """Fails unless each block RAM instance of `hierarchy` is block RAM among `cells`."""
    buffers = [it.path for it in hierarchy if it.type.startswith(rtl.module("block_ram"))]
    rams = [it.path for it in cells if re.fullmatch(family.cell_types[-1], it.type)]
    lost = [path for path in buffers if not any(ram.startswith(f"{path}.") for ram in rams)]
    if lost:
        raise FlowError(f"on {family.title}, these did not become block RAM: {', '.join(lost)}")
    return len(buffers)


def area(family: Family, cells: Iterable[Cell]) -> list[int]:
    counts = Counter(cell.type for cell in cells)
    return [
        sum(count for kind, count in counts.items() if re.fullmatch(pattern, kind))
        for pattern in family.cell_types
    ]


def report(rtl: Rtl, top: str, family: Family) -> str:
    stem = family.title.split()[0].lower()
    hierarchy = synthesise(rtl, top, family.by_module, f"{stem}_by_module")
    flat = synthesise(rtl, top, family.flat, stem)
    buffers = check_block_rams(rtl, family, hierarchy, flat)

    copies = Counter([rtl.module(top), *(cell.type for cell in hierarchy)])
    areas = {
        module: area(family, (cell for cell in hierarchy if cell.parent == module))
        for module in {cell.parent for cell in hierarchy}
    }
    largest_first = sorted(areas, key=lambda module: (areas[module], module), reverse=True)
    rows: list[list[object]] = [[it, copies[it], *areas[it]] for it in largest_first]
    rows.append(["Sum", "", *area(family, hierarchy)])
    rows.append(["Synthesised as a whole", "", *area(family, flat)])
    return (
        f"{rtl.module(top)} on {family.title}. A row counts all copies, without their children.\n\n"
        f"{table(['Module', 'Copies', *COLUMNS], rows)}\n\n"
        f"All {buffers} buffers meant for block RAM are in block RAM.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--top", default="link")
    args = parser.parse_args()
    rtl = generate(TARGET / "synth", args.config)
    with ThreadPoolExecutor(CORES) as pool:
        for text in pool.map(lambda family: report(rtl, args.top, family), [ECP5, XC7]):
            print(text)
    print(f"Netlists and logs are in {rtl.folder}")


if __name__ == "__main__":
    launch(main)
