"""Runs pytest on mutants, for the tests that simulate on Icarus: those of blocks and of pins."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flows.mutation.planting import MUTATED, Mutant
from flows.mutation.sieve import Run
from flows.rtl import Rtl, read
from flows.tools import PATIENCE_SECONDS, ROOT, FlowError

# Tells the tests which mutants to simulate, with FILE:PLUSARG on a line for each.
VARIABLE = "NVL_MUTANT"


def choice_of(mutant: Mutant) -> str:
    return f"{mutant.file}:{mutant.plusarg}"


def chosen_mutants() -> tuple[set[Path], list[str]]:
    """For a test: the mutated files, and the plusargs."""
    chosen = [it.rpartition(":") for it in os.environ.get(VARIABLE, "").splitlines()]
    return {Path(file) for file, _, _ in chosen}, [f"+{plusarg}" for _, _, plusarg in chosen]


def original_of(file: Path) -> Path:
    return file.with_name(file.name.replace(MUTATED, ".v"))


def unmutated(folder: Path) -> Rtl:
    rtl = read(folder)
    return replace(rtl, files=tuple(original_of(Path(it)).name for it in rtl.files))


class Pytests:
    """`first` and `later` are arguments for pytest."""

    def __init__(self, planted: Sequence[Mutant], first: str, later: Sequence[str] = ()) -> None:
        self.files = {it.file for it in planted}
        self.first, self.later = first, later

    def likeliest(self, _: Mutant) -> list[list[str]]:
        return [[self.first]]

    def all(self, mutants: Sequence[Mutant]) -> list[list[str]]:
        listing = pytest("--collect-only", *self.later).stdout if self.later else ""
        return [[it] for it in re.findall(r"^tests/.*::.*", listing, re.MULTILINE)]

    def learn(self, mutant: Mutant, caught_by: str) -> None:
        """They are too few for their order to matter."""

    def run(self, mutants: Sequence[Mutant], names: Sequence[str]) -> Run:
        # Without a fault, the modules must still pass as Yosys writes them.
        chosen = map(choice_of, mutants) if mutants else (f"{it}:none" for it in self.files)
        result = pytest("--exitfirst", "--tb=no", "-rf", *names, chosen="\n".join(chosen))
        failure = re.search(r"^FAILED (.+?)(?: - |$)", result.stdout, re.MULTILINE)
        if result.returncode != 0 and not failure:
            raise FlowError(f"pytest broke down on {names}:\n{result.stdout}")
        return Run(set(names), failure[1], result.stdout) if failure else Run(set(names))


def pytest(*arguments: str, chosen: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [sys.executable, "-m", "pytest", "--verbosity=-1", *arguments],
            cwd=ROOT,
            env=os.environ | {VARIABLE: chosen},
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise FlowError(f"the tests hang on {chosen}") from error
