"""Runs the pin-level tests on mutants of nvl_pins, which cosim does not simulate."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from flows.mutation.planting import MUTATED, Mutant
from flows.mutation.sieve import Run
from flows.rtl import Rtl
from flows.tools import PATIENCE_SECONDS, ROOT, FlowError

# Tells the tests which mutants to simulate, with FILE:PLUSARG on a line for each.
VARIABLE = "NVL_MUTANT"
QUICKEST = "tests/pins/test_sweeps.py"
# The other long runs take minutes, and reach no further logic.
LONG = [
    "test_many_searches_agree_with_the_model",
    "test_a_requested_search_gives_up_after_32_sweeps",
]


class OtherVerilog(Exception):
    """A test's variant of the PHY has none of the mutated modules."""


def apply_mutants(rtl: Rtl) -> list[str]:
    """For a test: puts the mutants, if there are any, into its Verilog. Returns the plusargs."""
    chosen = [it.rpartition(":") for it in os.environ.get(VARIABLE, "").splitlines()]
    files = {Path(file) for file, _, _ in chosen}
    fitting = [it for it in files if fits(it, rtl)]
    if files and not fitting:
        raise OtherVerilog("needs the mutants' Verilog")
    for file in fitting:
        shutil.copy(file, rtl.folder / original_of(file).name)
    return [f"+{plusarg}" for _, _, plusarg in chosen]


def original_of(file: Path) -> Path:
    return file.with_name(file.name.removesuffix(MUTATED) + ".v")


def fits(file: Path, rtl: Rtl) -> bool:
    original = original_of(file)
    own = rtl.folder / original.name
    return own.exists() and own.read_text() == original.read_text()


def choice_of(mutant: Mutant) -> str:
    return f"{mutant.file}:{mutant.plusarg}"


class PinTests:
    def __init__(self, planted: Sequence[Mutant]) -> None:
        self.files = {it.file for it in planted}

    def likeliest(self, _: Mutant) -> list[list[str]]:
        return [[QUICKEST]]

    def all(self, mutants: Sequence[Mutant]) -> list[list[str]]:
        long_runs = [f"tests/pins/long_runs.py::{it}" for it in LONG]
        listing = pytest("--collect-only", "tests/pins/test_pin_level.py", *long_runs).stdout
        return [[it] for it in re.findall(r"^tests/.*::.*", listing, re.MULTILINE)]

    def learn(self, mutant: Mutant, caught_by: str) -> None:
        """Too few tests are left after the first round for their order to matter."""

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
