"""Finds which mutants the tests catch, by running each test on many mutants at once.

Most tests catch none of the mutants that have lasted a while, and one run shows that for all of
them. Two faults can hide each other, but that only loses a catch: each is confirmed alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from flows.mutation.planting import Mutant
from flows.tools import FlowError


@dataclass(frozen=True)
class Run:
    """It ends at the first failure."""

    survived: set[str] = field(default_factory=set)
    """The tests that passed, or do not apply."""
    failed: str | None = None
    message: str = ""


class Tests(Protocol):
    def likeliest(self, mutant: Mutant) -> list[list[str]]:
        """Batches of tests that catch most mutants, and together are cheaper than a proof."""

    def all(self, mutants: Sequence[Mutant]) -> list[list[str]]:
        """Every test, in batches, with the most promising first."""

    def run(self, mutants: Sequence[Mutant], names: Sequence[str]) -> Run: ...

    def learn(self, mutant: Mutant, caught_by: str) -> None: ...


class Sieve:
    """Notes in `caught` which test a mutant fails. Threads may share one."""

    def __init__(self, tests: Tests, caught: dict[Mutant, str]) -> None:
        self.tests, self.caught = tests, caught
        self.known_to_pass: set[str] = set()

    def left(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        return [it for it in mutants if it not in self.caught]

    def try_likeliest(self, mutant: Mutant) -> None:
        for names in self.tests.likeliest(mutant):
            self.sift([mutant], names)

    def sift(self, mutants: Sequence[Mutant], names: Sequence[str]) -> None:
        while names and (mutants := self.left(mutants)):
            run = self.tests.run(mutants, names)
            if not run.failed:
                return
            self.check_without_faults(run.failed)
            for mutant in self.culprits(mutants, run.failed):
                self.caught.setdefault(mutant, run.failed)
                self.tests.learn(mutant, run.failed)
            names = [it for it in names if it != run.failed and it not in run.survived]

    def culprits(self, mutants: Sequence[Mutant], name: str) -> Iterator[Mutant]:
        """Those that fail a test alone, of some that fail it together."""
        if len(mutants) == 1:
            yield mutants[0]
            return
        middle = len(mutants) // 2
        for half in (mutants[:middle], mutants[middle:]):
            if (suspects := self.left(half)) and self.tests.run(suspects, [name]).failed:
                yield from self.culprits(suspects, name)

    def check_without_faults(self, name: str) -> None:
        if name not in self.known_to_pass and (run := self.tests.run([], [name])).failed:
            raise FlowError(f"{name} fails without any fault:\n{run.message}")
        self.known_to_pass.add(name)
