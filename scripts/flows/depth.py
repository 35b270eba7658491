"""Synthesises links for UltraScale+, and reports their LUTs and their deepest path in LUT6 levels.

No open tool times that family, so the depth is all that can be said of its clock.
"""

import argparse
import json
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from flows.rtl import CONFIGS, generate
from flows.synth import COLUMNS, ULTRASCALE_PLUS, area, synthesise
from flows.tools import CORES, TARGET, FlowError, launch, table

MOST_LEVELS = 5
LUT = re.compile(r"LUT\d|INV")
# These are read without a clock, through the address inputs of a LUT.
LUT_RAM = re.compile(r"RAM\d.*|SRL.*")
READ_ADDRESS = re.compile(r"ADDR[A-H]|A\d?|DPRA\d?")
# Carry chains and the multiplexers behind the LUTs of a slice pass a path on, and add no level.
IN_A_SLICE = re.compile(r"CARRY\d|MUXF\d")


@dataclass(frozen=True)
class Deepest:
    levels: int
    start: str
    end: str


def steps(cell: Mapping[str, Any]) -> Iterator[tuple[int, list[int], int]]:
    """Each output bit that follows inputs within a clock, with those and the levels between."""
    kind = cell["type"]
    if not any(it.fullmatch(kind) for it in (LUT, LUT_RAM, IN_A_SLICE)):
        return
    inputs: list[int] = []
    outputs: list[int] = []
    for port, bits in cell["connections"].items():
        nets = [bit for bit in bits if isinstance(bit, int)]
        if cell["port_directions"][port] == "output":
            outputs += nets
        elif not LUT_RAM.fullmatch(kind) or READ_ADDRESS.fullmatch(port):
            inputs += nets
    for output in outputs:
        yield output, inputs, 0 if IN_A_SLICE.fullmatch(kind) else 1


def deepest(module: Mapping[str, Any]) -> Deepest:
    """Of the paths between the ports, flip-flops and block RAMs of a flat netlist."""
    all_steps = (step for cell in module["cells"].values() for step in steps(cell))
    drivers = {net: (inputs, levels) for net, inputs, levels in all_steps}
    graph = {net: inputs for net, (inputs, _) in drivers.items()}
    paths: dict[int, tuple[int, int]] = {}
    for net in TopologicalSorter(graph).static_order():
        inputs, levels = drivers.get(net, ([], 0))
        before, start = max((paths[it] for it in inputs), default=(0, net))
        paths[net] = (before + levels, start)
    last = max(paths, key=lambda net: paths[net])

    def name(net: int) -> str:
        names = (str(it) for it, wire in module["netnames"].items() if net in wire["bits"])
        return min(names, key=lambda it: ("$" in it, len(it)))

    takers = (it["connections"] for it in module["cells"].values() if it["type"].startswith("FD"))
    end = next((it["Q"][0] for it in takers if [last] in it.values()), last)
    return Deepest(paths[last][0], name(paths[last][1]), name(end))


def measure(config: Path) -> tuple[list[int], Deepest]:
    rtl = generate(TARGET / "depth" / config.stem, config)
    cells = synthesise(rtl, "link", ULTRASCALE_PLUS.flat, "netlist")
    modules = json.loads((rtl.folder / "netlist.json").read_text())["modules"]
    return area(ULTRASCALE_PLUS, cells), deepest(modules[rtl.module("link")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, help="by default, the two wide links")
    chosen = parser.parse_args().config
    configs = [chosen] if chosen else [CONFIGS / "wide256.toml", CONFIGS / "wide512.toml"]
    with ThreadPoolExecutor(CORES) as pool:
        results = dict(zip(configs, pool.map(measure, configs), strict=True))
    heading = ["Configuration", *COLUMNS, "Levels"]
    print(table(heading, [[it.name, *cells, path.levels] for it, (cells, path) in results.items()]))
    for config, (_, path) in results.items():
        print(f"{config.name}: a deepest path runs from {path.start} to {path.end}")
    if deep := [it.name for it, (_, path) in results.items() if path.levels > MOST_LEVELS]:
        raise FlowError(f"more than {MOST_LEVELS} levels with {', '.join(deep)}")


if __name__ == "__main__":
    launch(main)
