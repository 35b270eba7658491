"""Lets tests and proofs take turns on a group's mutants, the cheapest first."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

from flows.mutation import pin_tests
from flows.mutation.equivalence import QUICK, THOROUGH, Effort, Prover
from flows.mutation.groups import GROUPS, Group
from flows.mutation.planting import Mutant
from flows.mutation.pytests import Pytests
from flows.mutation.scenarios import Scenarios
from flows.mutation.sieve import Sieve, Tests
from flows.mutation.structure import Structure
from flows.rtl import Rtl


class Trial:
    def __init__(self, group: Group, rtl: Rtl, mutants: Sequence[Mutant]) -> None:
        self.mutants = mutants
        self.caught: dict[Mutant, str] = {}
        self.proved: set[Mutant] = set()
        self.structure: Structure | None = None
        tests: Tests = Pytests(mutants, pin_tests.FIRST, pin_tests.LATER)
        if group.top != "pins":
            tests = Scenarios(rtl, group.top, group.config)
            self.structure = Structure(group.top, group.config)
        self.whole = Sieve(tests, self.caught)
        # The tests of blocks know only these groups' configurations.
        blocks = Sieve(Pytests(mutants, "tests/blocks"), self.caught)
        self.sieves = [self.whole, blocks] if group in GROUPS else [self.whole]
        self.prover = Prover(rtl, group.top)

    def left(self) -> list[Mutant]:
        return [it for it in self.mutants if it not in self.caught and it not in self.proved]

    def hold(self, pool: Executor) -> None:
        for sieve in self.sieves:
            list(pool.map(sieve.try_likeliest, self.left()))
        list(pool.map(partial(self.prove, QUICK), self.left()))
        self.run_all_tests(pool, self.left())
        list(pool.map(self.check_structure, self.left()))
        list(pool.map(partial(self.prove, THOROUGH), self.left()))
        for mutant in possible_pairs(self.left()):
            self.run_all_tests(pool, [mutant])

    def run_all_tests(self, pool: Executor, mutants: Sequence[Mutant]) -> None:
        if mutants:
            list(pool.map(partial(self.whole.sift, mutants), self.whole.tests.all(mutants)))

    def check_structure(self, mutant: Mutant) -> None:
        if self.structure and self.structure.catches(mutant):
            self.caught[mutant] = self.structure.scenario

    def prove(self, effort: Effort, mutant: Mutant) -> None:
        if self.prover.proves(mutant, effort):
            self.proved.add(mutant)


def possible_pairs(mutants: Sequence[Mutant]) -> list[Mutant]:
    """Those that share a module, where one may have undone another while they ran together."""
    counts = Counter(it.module for it in mutants)
    return [it for it in mutants if counts[it.module] > 1]
