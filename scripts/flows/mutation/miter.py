"""Builds the circuit that compares a mutant with the original design, from the end of the reset.

The two share all states but those that are `apart`. In return, the miter checks that each shared
state that the fault can reach would get the same next value in both, and that each output is the
same. If no check ever fails, then by induction over time the two are equivalent.

Registers that are too far outside the `scope` take any value at any time, and so does what is read
from a RAM or a synchroniser. That only adds behaviour, so what holds in the miter holds in the
design.
"""

from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, partial, reduce

from flows.mutation.circuit import RAM, Instance, Net, State, Wire, reach
from flows.mutation.logic import FALSE, TRUE, UNKNOWN, Graph
from flows.mutation.reset import Reset
from flows.mutation.step import Step


@dataclass(frozen=True)
class Fault:
    mutant: int
    switches: Sequence[Net]
    """The nets that turn it on, in every instance of its module."""
    after_reset: Mapping[State, int]
    """The registers that it leaves with other values than the original does."""


class Miter:
    def __init__(self, fault: Fault, reset: Reset, scope: Set[Instance], apart: Set[State]) -> None:
        self.fault, self.reset, self.scope, self.apart = fault, reset, scope, apart
        self.graph = Graph()
        self.edges: set[int] = set()
        self.has_asynchronous_reset = False
        self.original, self.mutant = Original(self, 0), Mutated(self, fault.mutant)

        states, exits = reach([*fault.switches, *(it.output() for it in apart)])
        checks: dict[State | None, int] = {it: self.departs(it) for it in states if it not in apart}
        checks[None] = reduce(self.graph.either, map(self.shows, exits), FALSE)
        self.checks = {subject: it for subject, it in checks.items() if it != FALSE}
        """What is true if a shared state is about to differ. The key for the outputs is None."""

    def aiger(self, depth: int) -> bytes:
        """A circuit with one output for each check, and `depth` registers beyond the scope."""
        checks = list(self.checks.values())
        nodes = self.graph.trim(checks, depth)
        edges = self.edges & nodes
        # With one clock, a step without an edge changes nothing, and only makes a proof harder.
        is_synchronous = len(edges) == 1 and not self.has_asynchronous_reset
        return self.graph.aiger(checks, nodes, tied_high=edges if is_synchronous else ())

    def shows(self, output: Net) -> int:
        """AXI gives a payload no meaning while its VALID is low."""
        graph, (instance, wire) = self.graph, output
        differs = graph.differ(*([it.value(*output)] for it in (self.original, self.mutant)))
        valids: list[Wire] = ["1"] if instance.place else instance.module.valids_of(wire)
        counts = reduce(graph.either, (self.original.value(instance, it) for it in valids))
        return graph.both(differs, counts)

    def departs(self, state: State) -> int:
        graph, copies = self.graph, (self.original, self.mutant)
        if state.cell.kind != RAM:
            return graph.differ(*([it.next(state)] for it in copies))
        # Two RAMs that start alike stay so while they get the same writes.
        writes = [
            graph.both(it.has_edge(state), it.pin(state, "WR_EN", state.bit)) for it in copies
        ]
        words = ([*it.pins(state, "WR_ADDR"), it.pin(state, "WR_DATA", state.bit)] for it in copies)
        return graph.choose(writes[0], graph.either(writes[1] ^ 1, graph.differ(*words)), writes[1])


class Original(Step):
    def __init__(self, miter: Miter, mutant: int) -> None:
        super().__init__(miter.graph, mutant)
        self.miter, self.graph = miter, miter.graph

    def input(self, port: str, bit: int) -> int:
        return self.graph.input((port, bit))

    def unknown(self, name: Hashable) -> int:
        return self.graph.input(name)

    def has_edge(self, register: State) -> int:
        """Each clock is free, and so is one that a fault has inverted or gated."""
        edge = self.graph.input(("edge", self.clock(register)))
        self.miter.edges.add(edge)
        self.miter.has_asynchronous_reset |= register.cell.kind == "$adff"
        return edge

    def stored(self, register: State) -> int:
        if register.instance.is_synchroniser:
            return self.graph.input(register)
        return self.flip_flop(register, self.miter.reset.leaves(register))

    def read(self, column: State) -> int:
        return self.graph.input(column)

    def flip_flop(self, register: State, start: int) -> int:
        """If its `start` is unknown, it is arbitrary, but the same in both copies."""
        graph, inverted = self.graph, int(start == TRUE)
        next_value = cache(partial(self.next, register))
        name, is_outer = (self.mutant, register), register.instance not in self.miter.scope
        value = graph.latch(name, lambda: next_value() ^ inverted, is_outer) ^ inverted
        if start != UNKNOWN:
            return value
        has_started = graph.latch("has_started", lambda: TRUE)
        return graph.choose(has_started, value, graph.input(("start", register)))


class Mutated(Original):
    def stored(self, register: State) -> int:
        if register not in self.miter.apart:
            return self.miter.original.stored(register)
        start = self.miter.fault.after_reset.get(register, self.miter.reset.leaves(register))
        return self.flip_flop(register, start)

    def read(self, column: State) -> int:
        """It gets the original's bit only from the same address of the same contents."""
        other = self.graph.input(("other", column))
        if column in self.miter.apart:
            return other
        original = self.miter.original
        addresses = (it.pins(column, "RD_ADDR") for it in (original, self))
        return self.graph.choose(self.graph.differ(*addresses), other, original.read(column))
