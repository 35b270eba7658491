"""Places and routes the published configurations on ECP5, and updates their table in the docs."""

import argparse
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from flows import tables
from flows.nextpnr import Result, nextpnr
from flows.ports import register_ports
from flows.rtl import CONFIGS, generate
from flows.synth import ECP5, synthesise
from flows.tools import CORES, ROOT, TARGET, FlowError, OutOfTime, launch, table

PAGE = ROOT / "docs" / "performance.md"
TABLE = re.compile(r"(?<=<!-- timing -->\n).*?(?=<!-- /timing -->)", re.DOTALL)
CLOCKS = ["clk", "rx_clk", "user_clk", "tx_clk"]
HEADING = ["Design", "`TRELLIS_COMB`", "Flip-flops", "Block RAMs"]
HEADING += [f"`{clock}`, MHz" for clock in CLOCKS] + ["Commit"]
SEEDS = [1, 2, 3]
OPTIONS = ["--out-of-context", "--freq", "200", "--timing-allow-fail"]


@dataclass(frozen=True)
class Design:
    title: str
    top: str
    config: Path | None = None


DESIGNS = {
    "link": Design("`nvl_link`, default", "link"),
    "minimal": Design("`nvl_link`, 1 VC, sync, no diagnostics", "link", CONFIGS / "minimal.toml"),
    "x4": Design("`nvl_link`, 4 lanes of 32 bits", "link", CONFIGS / "x4.toml"),
    "fallback": Design("`nvl_link`, with `lane_fallback`", "link", CONFIGS / "fallback.toml"),
    "gears": Design("`nvl_link`, 4 lanes of 20-bit transceivers", "link", CONFIGS / "gears.toml"),
    "wide256": Design("`nvl_link`, 4 lanes of 64 bits, 2 VCs", "link", CONFIGS / "wide256.toml"),
    "wide512": Design("`nvl_link`, 8 lanes of 64 bits, 2 VCs", "link", CONFIGS / "wide512.toml"),
    "axi": Design("`nvl_axi`, default", "axi"),
    "bus": Design("`nvl_axi`, 1 lane, 32-bit bus, user clock", "axi", CONFIGS / "small-bus.toml"),
    "compact": Design("`nvl_axi`, 1 lane, 32-bit bus, `compact`", "axi", CONFIGS / "compact.toml"),
}


def netlist(name: str) -> tuple[Path, int]:
    """With a register on each port. Returns those registers' number too."""
    rtl, top = generate(TARGET / "timing" / name, DESIGNS[name].config), DESIGNS[name].top
    synthesise(rtl, top, ECP5.flat, "netlist")
    path = rtl.folder / "netlist.json"
    return path, register_ports(path, rtl.module(top))


def route(path: Path, port_registers: int, seed: int) -> Result | None:
    """Returns nothing if the router does not finish."""
    try:
        result = nextpnr(path, f"seed{seed}", *OPTIONS, "--seed", str(seed))
    except OutOfTime as error:
        print(f"seed {seed} counts as 0 MHz: {error}", flush=True)
        return None
    clocks = ", ".join(f"{clock} {mhz:.1f} MHz" for clock, mhz in result.mhz.items())
    print(f"{path.with_name(f'seed{seed}.log').relative_to(ROOT)}: {clocks}", flush=True)
    return replace(result, flip_flops=result.flip_flops - port_registers)


def row(design: Design, seeds: list[Result | None]) -> list[object]:
    results = [result for result in seeds if result]
    unrouted = len(seeds) - len(results)
    if unrouted >= len(results):
        raise FlowError(f"{design.title}: {unrouted} of {len(seeds)} seeds did not route")

    def speed(clock: str) -> str:
        figures = [result.mhz[clock] for result in results if clock in result.mhz]
        if not figures:
            return "none"
        figures += [0.0] * unrouted
        return f"{statistics.median(figures):.1f} ({min(figures):.0f} to {max(figures):.0f})"

    area = results[0]
    return [design.title, area.logic, area.flip_flops, area.block_rams, *map(speed, CLOCKS)]


def headlines(name: str, seeds: list[Result | None]) -> tables.Figures:
    """What other tables repeat."""
    area = next(filter(None, seeds))
    return {
        f"ecp5_{name}_logic": area.logic,
        f"ecp5_{name}_flip_flops": area.flip_flops,
        f"ecp5_{name}_block_rams": area.block_rams,
        f"ecp5_{name}_mhz": statistics.median(it.mhz["clk"] if it else 0.0 for it in seeds),
    }


def publish(new_row: list[object]) -> None:
    """Replaces one row of the page's table, and keeps those of other designs."""
    page = PAGE.read_text()
    old = TABLE.search(page)
    if not old:
        raise FlowError(f"{PAGE} has no <!-- timing --> and <!-- /timing --> lines")
    lines = [line.strip("|").split("|") for line in old.group().splitlines()]
    rows: dict[object, list[object]] = {it[0].strip(): [*map(str.strip, it)] for it in lines}
    rows[new_row[0]] = new_row
    text = table(HEADING, [rows[it.title] for it in DESIGNS.values() if it.title in rows])
    PAGE.write_text(f"{page[: old.start()]}{text}\n{page[old.end() :]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", help=f"any of {', '.join(DESIGNS)}; by default all")
    names = parser.parse_args().designs or list(DESIGNS)
    if unknown := set(names) - set(DESIGNS):
        raise FlowError(f"no design is called {unknown.pop()}: choose from {', '.join(DESIGNS)}")

    rows, commit = [], tables.commit()
    with ThreadPoolExecutor(CORES) as pool:
        netlists = pool.map(netlist, names)
        runs = [[pool.submit(route, *it, seed) for seed in SEEDS] for it in netlists]
        for name, seeds in zip(names, runs, strict=True):
            results = [run.result() for run in seeds]
            rows.append([*row(DESIGNS[name], results), commit])
            publish(rows[-1])
            tables.publish(headlines(name, results))
    print(f"\n{table(HEADING, rows)}\n\nUpdated {PAGE.relative_to(ROOT)}")


if __name__ == "__main__":
    launch(main)
