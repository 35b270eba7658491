"""Plants random faults with Yosys's `mutate`, and counts those that are caught or harmless."""

import argparse
import sys
from collections.abc import Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from flows import tables
from flows.mutation import groups
from flows.mutation.groups import Group
from flows.mutation.planting import Mutant, draw, plant
from flows.mutation.pytests import VARIABLE, choice_of
from flows.mutation.trial import Trial
from flows.rtl import Rtl
from flows.tools import CORES, ROOT, launch, table

BAR_PERCENT = 97


@dataclass(frozen=True)
class Score:
    planted: int = 0
    caught: int = 0
    proved: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.planted + other.planted, self.caught + other.caught, self.proved + other.proved
        )

    @property
    def left(self) -> int:
        return self.planted - self.caught - self.proved

    @property
    def share(self) -> float:
        return 1 - self.left / self.planted

    def figures(self) -> dict[str, int]:
        return vars(self) | {"left": self.left}


def measure(group: Group, rtl: Rtl, modules: Set[str], seed: int, jobs: int) -> Score:
    print(f"Building the mutants of {group.name}, in {rtl.module(group.top)}", flush=True)
    mutants = plant(rtl, draw(rtl, group.top, modules, group.count, seed))
    trial = Trial(group, rtl, mutants)
    with ThreadPoolExecutor(jobs) as pool:
        trial.hold(pool)
    for mutant in mutants:
        name = f"{group.name} {mutant.number}"
        if test := trial.caught.get(mutant):
            print(f"{name}: caught by {test.rpartition('::')[2]}")
        elif mutant in trial.proved:
            print(f"{name}: proved equivalent, in {mutant.module}")
        else:
            print(f"SURVIVED {name}: {mutant}\n    {command_for(group, mutant)}")
    return Score(len(mutants), len(trial.caught), len(trial.proved))


def command_for(group: Group, mutant: Mutant) -> str:
    if group.top == "pins":
        return f"To run it: {VARIABLE}={choice_of(mutant)} pytest tests/pins"
    options = f"--rtl {mutant.rtl.folder.relative_to(ROOT)} --plusarg {mutant.plusarg}"
    options += f" --config {group.config}" if group.config else ""
    return f"To run it: cosim run {group.top} {options} --fast"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--top", choices=groups.TOPS)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=CORES)
    args = parser.parse_args()

    commit = tables.commit()
    chosen = groups.of_config(args.config) if args.config else groups.GROUPS
    scores = {
        group.name: measure(group, rtl, modules, args.seed, args.jobs)
        for group, rtl, modules in groups.sites(chosen, args.top)
    }
    scores["all"] = total = sum(scores.values(), Score())

    rows = [[name, *it.figures().values()] for name, it in scores.items()]
    print(f"\n{table(['Group', 'Planted', 'Caught', 'Proved', 'Left'], rows)}\n")
    if tables.stated_run(args.config, args.top, args.seed) == "default":
        figures: dict[str, float | str] = {"share": total.share, "commit": commit}
        for name, score in scores.items():
            figures |= tables.named(name, score.figures())
        tables.publish(tables.named("mutants", figures))
    print(
        f"Caught {total.caught} and proved {total.proved} equivalent, of {total.planted} mutants"
        f" ({total.share:.1%}); bar {BAR_PERCENT}%"
    )
    sys.exit(100 * (total.caught + total.proved) < BAR_PERCENT * total.planted)


if __name__ == "__main__":
    launch(main)
