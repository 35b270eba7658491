"""Two kinds of value for a circuit's nets: the nodes of a graph, or 0, 1 and unknown.

Either is an integer whose lowest bit inverts it, as in the AIGER format.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from functools import reduce

FALSE, TRUE = 0, 1
UNKNOWN = 2


class Logic:
    """Three-valued, unless a subclass keeps track of what it does not know."""

    def both(self, a: int, b: int) -> int:
        if a == FALSE or b == FALSE:
            return FALSE
        if a == TRUE or b == TRUE:
            return b if a == TRUE else a
        return self.both_unknown(a, b)

    def both_unknown(self, a: int, b: int) -> int:
        return UNKNOWN

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def choose(self, select: int, if_true: int, if_false: int) -> int:
        if if_true == if_false:
            return if_true
        return self.either(self.both(select, if_true), self.both(select ^ 1, if_false))

    def differ(self, a: Iterable[int], b: Iterable[int]) -> int:
        bits = (self.choose(x, y ^ 1, y) for x, y in zip(a, b, strict=True))
        return reduce(self.either, bits, FALSE)


class Graph(Logic):
    """An and-inverter graph, in which equal structures are one node. Leaves have names."""

    def __init__(self) -> None:
        self.nodes: dict[Hashable, int] = {}
        self.gates: dict[int, tuple[int, int]] = {}
        self.latches: dict[int, Callable[[], int]] = {}
        self.outer: set[int] = set()

    def input(self, name: Hashable) -> int:
        return self.nodes.setdefault(name, 2 * len(self.nodes) + 2)

    def latch(self, name: Hashable, next_value: Callable[[], int], is_outer: bool = False) -> int:
        """It starts at 0. Its next value is asked for only if an output depends on it."""
        node = self.input(name)
        self.latches.setdefault(node, next_value)
        if is_outer:
            self.outer.add(node)
        return node

    def both_unknown(self, a: int, b: int) -> int:
        if a ^ b <= 1:
            return a if a == b else FALSE
        pair = (a, b) if a > b else (b, a)
        node = self.input(pair)
        self.gates[node] = pair
        return node

    def trim(self, outputs: Sequence[int], depth: int) -> set[int]:
        """The nodes that `outputs` depend on, through at most `depth` outer latches in a row.

        The outer latches behind those become inputs.
        """
        found: set[int] = set()
        fringe = self.explore(outputs, found)
        for _ in range(depth):
            fringe = self.explore([self.latches[it]() for it in fringe], found)
        for node in fringe:
            del self.latches[node]
        return found

    def explore(self, starts: Sequence[int], found: set[int]) -> list[int]:
        """Adds to `found` as far as the next outer latches, and returns those."""
        fringe, pending = [], list(starts)
        while pending:
            node = pending.pop() & ~1
            if node and node not in found:
                found.add(node)
                if node in self.outer:
                    fringe.append(node)
                elif node in self.latches:
                    pending.append(self.latches[node]())
                pending += self.gates.get(node, ())
        return fringe

    def aiger(self, outputs: Sequence[int], nodes: Set[int], tied_high: Iterable[int]) -> bytes:
        """The binary AIGER file of `outputs`, which `trim` has found to need `nodes`."""
        places = {FALSE: FALSE} | dict.fromkeys(tied_high, TRUE)
        cone = sorted(nodes - places.keys())
        inputs = [it for it in cone if it not in self.gates and it not in self.latches]
        latches = [it for it in cone if it in self.latches]
        gates = [it for it in cone if it in self.gates]
        places |= {node: 2 * place for place, node in enumerate(inputs + latches + gates, 1)}

        def placed(value: int) -> int:
            return places[value & ~1] ^ value & 1

        lines = [f"aig {len(cone)} {len(inputs)} {len(latches)} {len(outputs)} {len(gates)}"]
        lines += [str(placed(it)) for it in [*(self.latches[it]() for it in latches), *outputs]]
        data = bytearray("".join(f"{it}\n" for it in lines).encode())
        for node in gates:
            low, high = sorted(map(placed, self.gates[node]))
            for step in (places[node] - high, high - low):
                while step > 0x7F:
                    data.append(step & 0x7F | 0x80)
                    step >>= 7
                data.append(step)
        return bytes(data)
