"""Lets tests and proofs take turns on a group's mutants, the cheapest first."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

from flows.mutation.equivalence import QUICK, THOROUGH, Effort, Prover
from flows.mutation.groups import Group
from flows.mutation.pin_tests import PinTests
from flows.mutation.planting import Mutant
from flows.mutation.scenarios import Scenarios
from flows.mutation.sieve import Sieve
from flows.mutation.structure import Structure
from flows.rtl import Rtl


class Trial:
    def __init__(self, group: Group, rtl: Rtl, mutants: Sequence[Mutant]) -> None:
        self.mutants = mutants
        is_pins = group.top == "pins"
        self.sieve = Sieve(
            PinTests(mutants) if is_pins else Scenarios(rtl, group.top, group.config)
        )
        self.structure = None if is_pins else Structure(group.top, group.config)
        self.prover = Prover(rtl, group.top)
        self.proved: set[Mutant] = set()

    def left(self) -> list[Mutant]:
        return [it for it in self.sieve.left(self.mutants) if it not in self.proved]

    def hold(self, pool: Executor) -> None:
        list(pool.map(self.try_likeliest, self.left()))
        list(pool.map(partial(self.prove, QUICK), self.left()))
        if left := self.left():
            list(pool.map(partial(self.sieve.sift, left), self.sieve.tests.all(left)))
        list(pool.map(self.check_structure, self.left()))
        list(pool.map(partial(self.prove, THOROUGH), self.left()))

    def try_likeliest(self, mutant: Mutant) -> None:
        for names in self.sieve.tests.likeliest(mutant):
            self.sieve.sift([mutant], names)

    def check_structure(self, mutant: Mutant) -> None:
        if self.structure and self.structure.catches(mutant):
            self.sieve.caught[mutant] = self.structure.scenario

    def prove(self, effort: Effort, mutant: Mutant) -> None:
        if self.prover.proves(mutant, effort):
            self.proved.add(mutant)
