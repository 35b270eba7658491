"""Tries to prove that a mutant has the same outputs as the original design, for ever."""

import time
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from flows.mutation import circuit, model_checker
from flows.mutation.circuit import Instance, State
from flows.mutation.miter import Fault, Miter
from flows.mutation.planting import NETLIST, Mutant
from flows.mutation.reset import Reset
from flows.rtl import Rtl

# A fault that changes more bits than this is hardly harmless.
MOST_APART = 1000
# Building the miter of a larger scope would take all the time.
MOST_INSTANCES = 200


@dataclass(frozen=True)
class Effort:
    seconds: float
    """Of this process's and ABC's work on one mutant."""
    seconds_per_scope: float
    seconds_per_miter: int


QUICK = Effort(seconds=2, seconds_per_scope=1, seconds_per_miter=1)
THOROUGH = Effort(seconds=40, seconds_per_scope=8, seconds_per_miter=3)


class Prover:
    def __init__(self, rtl: Rtl, top: str) -> None:
        self.rtl, self.top = rtl, top
        self.reset = Reset()

    @cached_property
    def instances(self) -> list[Instance]:
        return list(circuit.load(self.rtl.folder / NETLIST, self.rtl.module(self.top)).subtree())

    def proves(self, mutant: Mutant, effort: Effort) -> bool:
        hosts = [it for it in self.instances if it.module.name == mutant.module]
        switches = [
            (host, wire)
            for host in hosts
            for wire, number in host.module.switches.items()
            if number == mutant.number
        ]
        fault = Fault(mutant.number, switches, self.reset.leaves_otherwise(mutant.number, switches))
        attempt = Attempt(self, fault, effort)
        return any(attempt.succeeds_in(*it) for it in scopes(hosts))


class Attempt:
    def __init__(self, prover: Prover, fault: Fault, effort: Effort) -> None:
        self.reset, self.fault, self.effort = prover.reset, fault, effort
        self.file = prover.rtl.folder / f"miter{fault.mutant}.aig"
        self.abc_seconds = 0.0
        self.deadline = self.now() + effort.seconds

    def now(self) -> float:
        return time.thread_time() + self.abc_seconds

    def succeeds_in(self, scope: Set[Instance], depth: int) -> bool:
        """Follows the fault from register to register, until it dies out or reaches an output."""
        apart = set(self.fault.after_reset)
        deadline = min(self.deadline, self.now() + self.effort.seconds_per_scope)
        while self.now() < deadline:
            touched = {it.instance for it in apart}
            if len(apart) > MOST_APART or any(it.is_synchroniser for it in touched):
                return False
            suspects = self.suspects(Miter(self.fault, self.reset, scope | touched, apart), depth)
            if not suspects or None in suspects:
                return not suspects
            apart.update(filter(None, suspects))
        return False

    def suspects(self, miter: Miter, depth: int) -> list[State | None]:
        """Checks that fail or may fail. There are none only if all have been proved."""
        subjects = list(miter.checks)
        if not subjects:
            return []
        self.file.write_bytes(miter.aiger(depth))
        answer = model_checker.check(self.file, self.effort.seconds_per_miter)
        self.abc_seconds += answer.seconds
        if answer.is_proved:
            return []
        failed = [subjects[it] for it in answer.failures]
        return failed or [it for it in subjects if it] or subjects


def scopes(hosts: list[Instance]) -> Iterator[tuple[set[Instance], int]]:
    """Ever more context for `hosts`, each with how many registers deep a proof looks beyond it.

    The registers round them take turns with their subtrees, then their parents', and so on.
    """
    yield set(hosts), 1
    ancestors = hosts
    for depth in count(2):
        subtrees = {it for ancestor in ancestors for it in ancestor.subtree()}
        if len(subtrees) <= MOST_INSTANCES:
            yield subtrees, 0
        yield set(hosts), depth
        if any(it.place is None for it in ancestors):
            return
        ancestors = [it.parent() for it in ancestors]
