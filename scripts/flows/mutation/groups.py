"""Which modules of which configurations get mutants."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from flows.pins import Variant
from flows.rtl import CONFIGS, Rtl, generate
from flows.tools import ROOT, TARGET, FlowError

FOLDER = TARGET / "mutants"
OPTIONS = ROOT / "tests" / "mutants"
# The variant that most of the pin-level tests simulate.
PINS = Variant("ecp5", 400, lanes=2)
# What a top contains of other tops. Their own scenarios reach more of it.
INNER_TOPS = {"axi": ["link"], "hub": ["link", "axi_core"]}
# For a user's configuration. The pin-level tests bring their own.
COUNTS = {"link": 200, "axi": 100, "frames": 20, "hub": 50}
TOPS = [*COUNTS, "pins"]


@dataclass(frozen=True)
class Group:
    """Mutants that share one build."""

    name: str
    top: str
    count: int
    config: Path | None = None
    within: str = ".*"
    """A pattern for the modules that may be mutated, with all that they contain."""

    def generate(self, parent: Path) -> Rtl:
        folder = parent / self.name
        return PINS.generate(folder) if self.top == "pins" else generate(folder, self.config)

    def modules(self, rtl: Rtl) -> set[str]:
        chosen = [it for it in rtl.used_by(self.top) if re.fullmatch(self.within, it)]
        inner = [it for it in INNER_TOPS.get(self.top, []) if f"{rtl.module(it)}.v" in rtl.files]
        return set[str]().union(*map(rtl.used_by, chosen)).difference(*map(rtl.used_by, inner))


# With fewer mutants in all, chance alone would take some seeds below the bar.
GROUPS = [
    Group("link", "link", 90),
    Group("wide_link", "link", 50, OPTIONS / "wide-link.toml"),
    Group("link_options", "link", 70, OPTIONS / "link-options.toml"),
    Group("compact", "link", 20, OPTIONS / "compact.toml"),
    Group("axi", "axi", 70),
    Group("wide_axi", "axi", 30, CONFIGS / "wide256.toml"),
    Group("cpu", "axi", 70, OPTIONS / "cpu.toml"),
    # Few scenarios run with a short timeout, and the rest of this bridge is like that of "cpu".
    Group("guard", "axi", 20, OPTIONS / "guard.toml", within="axi_(guard|watchdog).*"),
    Group("bus32", "axi", 30, OPTIONS / "bus32.toml"),
    Group("bus512", "axi", 20, OPTIONS / "bus512.toml"),
    Group("frames", "frames", 20),
    Group("frames32", "frames", 10, OPTIONS / "bus32.toml"),
    Group("hub", "hub", 70, OPTIONS / "gangs.toml"),
    Group("pins", "pins", 30),
]


def of_config(config: Path) -> list[Group]:
    """One group for each top that a user's configuration has."""
    rtl = generate(FOLDER / "config", config)
    tops = [top for top in COUNTS if f"{rtl.module(top)}.v" in rtl.files]
    return [Group(top, top, COUNTS[top], config) for top in tops]


def sites(groups: Sequence[Group], top: str | None) -> Iterator[tuple[Group, Rtl, set[str]]]:
    """Each group of `top`, or of any, with its Verilog and the modules that no earlier one has."""
    if all(top not in (None, it.top) for it in groups):
        raise FlowError(f"this configuration has no {top or 'top'} that can be mutated")
    earlier: set[str] = set()
    for group in groups:
        rtl = group.generate(FOLDER)
        new = {it for it in group.modules(rtl) if rtl.code(it) not in earlier}
        earlier.update(map(rtl.code, new))
        if top in (None, group.top):
            yield group, rtl, new
