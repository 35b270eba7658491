"""Puts a run's figures into the manual's tables, and measures those that the benchmarks lack."""

import argparse
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flows import asic, depth, tables
from flows.rtl import CONFIGS
from flows.tools import CORES, TARGET, FlowError, launch, program, run

WIDE_LINKS = ["wide256", "wide512"]
GEARS = [
    "16_to_2_on_clk",
    "16_to_16_on_tx_clk",
    "16_to_20_on_tx_clk",
    "32_to_20_on_tx_clk",
    "64_to_80_on_tx_clk",
]
COPY_RATE = r"^([AB]): a (push|pull) of .* runs at (\S+) MB/s: (\d+)%"


def on_ultrascale(name: str) -> tables.Figures:
    cells, path = depth.measure(CONFIGS / f"{name}.toml")
    return {f"{name}_luts": cells[0], f"{name}_levels": path.levels}


def on_asap7(top: str, folder: Path) -> tables.Figures:
    _, area, paths = asic.measure(top, None, folder)
    figures = {"mhz": paths[0].mhz, "area": area.square_microns, "ram_bits": area.ram_bits}
    return {f"asap7_{top}_{key}": value for key, value in figures.items()}


def of_two_socs(log: str) -> tables.Figures:
    """From what their firmware says."""
    figures = {}
    for soc, cycles in re.findall(r"^([AB]): a remote read takes (\S+)", log, re.MULTILINE):
        figures[f"soc_{soc.lower()}_read_cycles"] = float(cycles)
    for soc, way, rate, share in re.findall(COPY_RATE, log, re.MULTILINE):
        figures[f"soc_{soc.lower()}_{way}_mbs"] = float(rate)
        figures[f"soc_{soc.lower()}_{way}_percent"] = float(share)
    return figures


def behind_gears() -> tables.Figures:
    """From what their scenarios say."""
    outcomes = TARGET / "gears.json"
    run(
        program("cosim"), "run", "--long", *(f"link_gears_{it}" for it in GEARS), "--json", outcomes
    )
    figures = {}
    for it in json.loads(outcomes.read_text()):
        latency = re.search(r"a latency of (\d+) word times", it["message"])
        if not latency:
            raise FlowError(f"{it['scenario']} gave no latency: {it['message']}")
        figures[f"{it['scenario']}_latency"] = int(latency[1])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", type=Path, help="a bench.json of the default configuration")
    parser.add_argument("--depth", action="store_true", help="synthesise for UltraScale+")
    parser.add_argument("--soc", action="store_true", help="run the two SoCs")
    parser.add_argument("--gears", action="store_true", help="measure the latency behind gears")
    parser.add_argument("--liberty", type=Path, help="the folder of ASAP7's slow corner")
    args = parser.parse_args()
    figures = json.loads(args.bench.read_text()) if args.bench else {}
    if args.soc:
        figures.update(of_two_socs(run(sys.executable, "-m", "flows.soc")))
    if args.gears:
        figures.update(behind_gears())
    with ThreadPoolExecutor(CORES) as pool:
        jobs = [pool.submit(on_asap7, it, args.liberty) for it in asic.TOPS[::-1] if args.liberty]
        jobs += [pool.submit(on_ultrascale, it) for it in WIDE_LINKS if args.depth]
        for job in jobs:
            figures.update(job.result())
    tables.publish(figures)


if __name__ == "__main__":
    launch(main)
