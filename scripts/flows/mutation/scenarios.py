"""Runs cosim's scenarios on mutants."""

import json
import re
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from flows.mutation.planting import Mutant
from flows.mutation.sieve import Run
from flows.rtl import Rtl
from flows.tools import PATIENCE_SECONDS, FlowError, program, run

# Scenarios that take this long catch most mutants, and are cheaper than a proof.
FIRST_SECONDS = 3.0
# What a start of cosim costs, roughly.
START_SECONDS = 0.3
GUESSED_SECONDS = 0.5
# Short enough for the cores to share the work evenly.
LONGEST_BATCH_SECONDS = 10.0
# The long scenarios that reach logic which no short one does.
LONG = ["axi_streams_crowded_hazards", "hub_siblings"]


class Scenarios:
    """Those of one top. It learns which of them apply, how long they take and what they catch."""

    def __init__(self, rtl: Rtl, top: str, config: Path | None) -> None:
        self.rtl = rtl
        self.options: list[str | Path] = ["--rtl", rtl.folder, "--fast"]
        self.options += ["--config", config] if config else []
        self.catches: Counter[tuple[str, str]] = Counter()
        self.names = scenarios_of(top)
        self.children = {
            rtl.module(it): set(map(rtl.module, rtl.children(it))) for it in rtl.used_by(top)
        }
        self.skipped: set[str] = set()
        self.times: dict[str, float] = {}

    def likeliest(self, mutant: Mutant) -> list[list[str]]:
        names = self.by_promise([mutant])
        return list(self.batches(names[: self.fitting(names, FIRST_SECONDS)]))

    def all(self, mutants: Sequence[Mutant]) -> list[list[str]]:
        return list(self.batches(self.by_promise(mutants)))

    def learn(self, mutant: Mutant, caught_by: str) -> None:
        self.catches[mutant.module, caught_by] += 1

    def by_promise(self, mutants: Sequence[Mutant]) -> list[str]:
        """The order only saves time."""
        odds = list(map(self.odds, mutants))

        def promise(name: str) -> float:
            return sum(it[name] for it in odds) / (self.seconds(name) + START_SECONDS)

        names = (it for it in self.names if it not in self.skipped)
        return sorted(names, key=promise, reverse=True)

    def odds(self, mutant: Mutant) -> dict[str, float]:
        odds = dict.fromkeys(self.names, 0.1)
        # A scenario about "copies" is likely to catch a fault below "copy_engine".
        for stem in stems(" ".join([str(mutant), *self.ancestors(mutant.module)])):
            named = [it for it in self.names if stem in stems(it)]
            described = [it for it, about in self.names.items() if stem in stems(about)]
            for matches, weight in [(named, 4), (described, 1)]:
                odds |= {it: odds[it] + weight / len(matches) for it in matches}
        for (module, name), count in list(self.catches.items()):
            odds[name] += count if module == mutant.module else count**0.5 / 4
        return odds

    def ancestors(self, module: str) -> set[str]:
        parents = [it for it, children in self.children.items() if module in children]
        return {module}.union(*map(self.ancestors, parents))

    def seconds(self, name: str) -> float:
        return self.times.get(name, GUESSED_SECONDS)

    def batches(self, names: list[str]) -> Iterator[list[str]]:
        """cosim runs scenarios in an order of its own, so it gets few at first."""
        seconds = START_SECONDS
        while names:
            count = self.fitting(names, seconds)
            yield names[:count]
            names, seconds = names[count:], min(2 * seconds, LONGEST_BATCH_SECONDS)

    def fitting(self, names: Sequence[str], seconds: float) -> int:
        """How many of the first `names` run in that time. At least one is taken."""
        for count, name in enumerate(names):
            seconds -= self.seconds(name)
            if seconds < 0:
                return max(count, 1)
        return len(names)

    def run(self, mutants: Sequence[Mutant], names: Sequence[str]) -> Run:
        survived: set[str] = set()
        for outcome in self.outcomes(mutants, names):
            name, seconds = outcome["scenario"], outcome["seconds"]
            if outcome["verdict"] == "failed":
                return Run(survived, name, outcome["message"])
            if outcome["verdict"] == "skipped":
                self.skipped.add(name)
            survived.add(name)
            # The very first run includes the model's compilation.
            self.times[name] = min(seconds, self.times.get(name, seconds))
        return Run(survived)

    def outcomes(self, mutants: Sequence[Mutant], names: Sequence[str]) -> list[dict[str, Any]]:
        report = self.rtl.folder / "outcomes" / f"{threading.get_ident()}.json"
        report.unlink(missing_ok=True)
        command = [program("cosim"), "run", *names, *self.options, "--json", report]
        command += ["--fail-fast", "--jobs", "1", *(f"--plusarg={it.plusarg}" for it in mutants)]
        where = f"mutants {[it.number for it in mutants]} in {self.rtl.folder}"
        try:
            result = subprocess.run(command, capture_output=True, timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise FlowError(f"cosim hangs on {where}") from error
        # Only a scenario's verdict counts: a cosim that dies catches nothing.
        if not report.exists():
            raise FlowError(f"cosim broke down on {where}:\n{result.stderr.decode()}")
        outcomes: list[dict[str, Any]] = json.loads(report.read_text())
        return outcomes


def scenarios_of(top: str) -> dict[str, str]:
    """Each with its description."""
    listing = run(program("cosim"), "list").partition("Benchmarks:")[0]
    found = re.findall(rf"^  ({top}_\S+) +(.*)$", listing, re.MULTILINE)
    scenarios = {name: it for name, it in found if name in LONG or not it.endswith("(long)")}
    # It needs a design with only one fault in it, which `Structure` gives it.
    del scenarios[f"{top}_crossing_structure"]
    # Some only repeat another in a configuration of their own, and say "axi_random, on a ...".
    return {name: it for name, it in scenarios.items() if it.partition(",")[0] not in scenarios}


@cache
def stems(text: str) -> set[str]:
    return {it[:3] for it in re.findall(r"[a-z]{3,}", text.lower())}
