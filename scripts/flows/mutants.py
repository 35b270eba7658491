"""Plants random faults with Yosys's `mutate`, and counts those that the scenarios catch."""

import argparse
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from flows import tables
from flows.rtl import Rtl, generate
from flows.tools import CORES, TARGET, FlowError, launch, program, yosys

COUNTS = {"link": 200, "axi": 100}
BAR = 0.9
SELECT = "mutant"
TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Mutant:
    rtl: Rtl
    config: Path | None
    top: str
    number: int
    """What selects it. 0 is the design without a fault."""
    command: str

    def caught_by(self) -> str | None:
        """The first smoke scenario that fails."""
        outcomes = self.rtl.folder / "outcomes" / f"{self.number}.json"
        outcomes.unlink(missing_ok=True)
        command: list[str | Path] = [
            program("cosim"),
            "run",
            "--smoke",
            self.top,
        ]
        command += ["--rtl", self.rtl.folder, "--plusarg", f"{SELECT}={self.number}"]
        command += ["--config", self.config] if self.config else []
        command += ["--json", outcomes, "--fast", "--fail-fast", "--jobs", "1"]
        try:
            result = subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise FlowError(f"cosim hangs on {self}") from error
        # Only a scenario's verdict counts: a cosim that dies catches nothing.
        if not outcomes.exists():
            raise FlowError(f"cosim broke down on {self}:\n{result.stderr.decode()}")
        failed = [it for it in json.loads(outcomes.read_text()) if it["verdict"] == "failed"]
        if failed and self.number == 0:
            raise FlowError(f"the design fails without any fault:\n{result.stdout.decode()}")
        return str(failed[0]["scenario"]) if failed else None

    def __str__(self) -> str:
        fields = re.findall(r"-(mode|port|portbit|ctrlbit|wire|wirebit) (\S+)", self.command)
        text = f"{self.top} {self.number}: {' '.join(f'{key}={it}' for key, it in fields)}"
        for file, line in sorted(set(re.findall(r"-src (\w+\.v):(\d+)", self.command))):
            source = (self.rtl.folder / file).read_text().splitlines()[int(line) - 1]
            text += f"\n    {file}:{line}: {source.strip()[:120]}"
        return text


def plant(top: str, seed: int, config: Path | None) -> list[Mutant]:
    """Writes one design that holds all of a top's mutants, with a plusarg to choose among them."""
    rtl = generate(TARGET / "mutants" / top, config)
    # The link inside nvl_axi has mutants of its own, so these all go into the bridge.
    modules = rtl.used_by(top) - (set() if top == "link" else rtl.used_by("link"))
    selection = " ".join(sorted(map(rtl.module, modules)))
    count = COUNTS[top]
    control = f"-ctrl {SELECT} {count.bit_length()} 1"
    script = [
        *rtl.read_into_yosys(top),
        f"prep -top {rtl.module(top)}",
        f"mutate -list {count} -seed {seed} {control} -o mutations.ys {selection}",
        "script mutations.ys",
        f"opt_clean -purge; delete -port {rtl.module(top)}/w:{SELECT}",
        "write_verilog -noattr mutants.v",
    ]
    yosys(script, rtl.folder)

    # As an input, the selector would make Verilator run all the logic behind it at every change.
    design = rtl.folder / "mutants.v"
    selector = rf"(module {rtl.module(top)}\(.*?)wire (\S+ {SELECT};)"
    constant = rf'\1reg \2 initial if (!$value$plusargs("{SELECT}=%d", {SELECT})) {SELECT} = 0;'
    design.write_text(re.sub(selector, constant, design.read_text(), count=1, flags=re.DOTALL))
    (rtl.folder / f"{rtl.prefix}.f").write_text("mutants.v\n")
    commands = ["", *(rtl.folder / "mutations.ys").read_text().splitlines()]
    return [Mutant(rtl, config, top, number, text) for number, text in enumerate(commands)]


def figures(scores: dict[str, tuple[int, int]]) -> tables.Figures:
    """`scores` has the mutants that were caught, and those that were planted."""
    found: dict[str, float] = {}
    for name, (hit, of) in scores.items():
        found |= {f"{name}_caught": hit, f"{name}_planted": of, f"{name}_share": hit / of}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--top", choices=list(COUNTS))
    parser.add_argument("--config", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=CORES)
    args = parser.parse_args()

    commit = tables.commit()
    scores = {}
    for top in [args.top] if args.top else COUNTS:
        print(f"Building the mutants of nvl_{top}", flush=True)
        original, *mutants = plant(top, args.seed, args.config)
        original.caught_by()
        caught = 0
        with ThreadPoolExecutor(args.jobs) as pool:
            for mutant, scenario in zip(mutants, pool.map(Mutant.caught_by, mutants), strict=True):
                caught += scenario is not None
                verdict = f"{top} {mutant.number}: caught by {scenario}"
                print(verdict if scenario else f"SURVIVED {mutant}", flush=True)
        scores[top] = (caught, len(mutants))

    folder = (TARGET / "mutants").relative_to(TARGET.parent)
    options = f"--rtl {folder}/TOP --plusarg {SELECT}=NUMBER --fast"
    options += f" --config {args.config}" if args.config else ""
    print(f"\nTo run one: cosim run --smoke TOP {options}")
    caught, total = map(sum, zip(*scores.values(), strict=True))
    by_top = ", ".join(f"nvl_{top} {hit} of {of}" for top, (hit, of) in scores.items())
    print(f"Caught {caught} of {total} mutants ({caught / total:.1%}; {by_top}); bar {BAR:.0%}")
    if stated := tables.stated_run(args.config, args.top, args.seed):
        rows = scores if args.top else scores | {"both": (caught, total)}
        tables.publish(tables.named(f"mutants_{stated}", {**figures(rows), "commit": commit}))
    sys.exit(caught < BAR * total)


if __name__ == "__main__":
    launch(main)
