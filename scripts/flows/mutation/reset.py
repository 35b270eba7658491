"""Finds what each register holds after the first reset, by simulation with unknown values."""

from collections.abc import Hashable, Sequence

from flows.mutation.circuit import RAM, Net, State, reach
from flows.mutation.logic import FALSE, TRUE, UNKNOWN, Graph, Logic
from flows.mutation.step import Step

RESET_CLOCKS = 16
RESETS = {"rst": TRUE, "user_rst": TRUE, "rst_n": FALSE, "user_rst_n": FALSE}


class Clocks(Step):
    """Tells the clocks that come straight from a port of the top. Only those surely run."""

    def __init__(self, mutant: int) -> None:
        self.graph = Graph()
        self.ports: set[int] = set()
        super().__init__(self.graph, mutant)

    def input(self, port: str, bit: int) -> int:
        node = self.graph.input((port, bit))
        self.ports.add(node)
        return node

    def unknown(self, name: Hashable) -> int:
        return self.graph.input(name)

    def stored(self, register: State) -> int:
        return self.unknown(register)

    def read(self, column: State) -> int:
        return self.unknown(column)

    def has_edge(self, register: State) -> int:
        return TRUE if self.clock(register) in self.ports else UNKNOWN


class InReset(Step):
    """One clock of the original design's reset. Nothing is known before the first."""

    def __init__(self, clocks: Clocks, earlier: "InReset | None") -> None:
        super().__init__(Logic(), clocks.mutant)
        self.clocks = clocks
        self.earlier = earlier
        self.contents: dict[State, int] = {}

    def input(self, port: str, bit: int) -> int:
        return RESETS.get(port, UNKNOWN)

    def unknown(self, name: Hashable) -> int:
        return UNKNOWN

    def stored(self, register: State) -> int:
        if not self.earlier:
            return UNKNOWN
        if register not in self.contents:
            self.contents[register] = self.earlier.next(register)
        return self.contents[register]

    def read(self, column: State) -> int:
        return UNKNOWN

    def has_edge(self, register: State) -> int:
        return self.clocks.has_edge(register)

    def next(self, register: State) -> int:
        # The inverse of an unknown value is just as unknown.
        return min(super().next(register), UNKNOWN)


class MutantInReset(InReset):
    """The same clock of a mutant, whose registers are the original's but for `contents`."""

    def __init__(self, clocks: Clocks, original: InReset, contents: dict[State, int]) -> None:
        super().__init__(clocks, None)
        self.original = original
        self.contents = contents

    def stored(self, register: State) -> int:
        own = self.contents.get(register)
        return self.original.stored(register) if own is None else own


class Reset:
    def __init__(self) -> None:
        clocks = Clocks(mutant=0)
        self.steps = [InReset(clocks, None)]
        for _ in range(RESET_CLOCKS):
            self.steps.append(InReset(clocks, self.steps[-1]))

    def leaves(self, register: State) -> int:
        """FALSE, TRUE or UNKNOWN, in the original design."""
        return self.steps[-1].stored(register)

    def leaves_otherwise(self, mutant: int, switches: Sequence[Net]) -> dict[State, int]:
        """The registers that a mutant leaves with other values, and those values."""
        clocks = Clocks(mutant)
        others: dict[State, int] = {}
        for now, then in zip(self.steps, self.steps[1:], strict=False):
            step = MutantInReset(clocks, now, others)
            states, _ = reach([*switches, *(it.output() for it in others)])
            values = {it: step.next(it) for it in [*states, *others] if it.cell.kind != RAM}
            others = {it: value for it, value in values.items() if value != then.stored(it)}
        return others
