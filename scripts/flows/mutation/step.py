"""Evaluates a circuit's nets, on demand, in one step of time."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable

from flows.mutation.circuit import RAM, REGISTERS, Cell, Instance, State, Wire
from flows.mutation.logic import FALSE, TRUE, Logic

# A net's value is found by recursion through all the gates before it.
sys.setrecursionlimit(200_000)


class Step(ABC):
    """In a step, any of the clocks may have an edge. Subclasses say what the logic starts from."""

    def __init__(self, logic: Logic, mutant: int) -> None:
        self.logic = logic
        self.mutant = mutant
        self.values: dict[Hashable, int] = {}

    @abstractmethod
    def input(self, port: str, bit: int) -> int:
        """An input of the top."""

    @abstractmethod
    def unknown(self, name: Hashable) -> int:
        """An output of a vendor's cell, or a net without a driver."""

    @abstractmethod
    def stored(self, register: State) -> int: ...

    @abstractmethod
    def read(self, column: State) -> int: ...

    @abstractmethod
    def has_edge(self, register: State) -> int: ...

    def value(self, instance: Instance, wire: Wire) -> int:
        if wire in ("0", "1"):
            return int(wire)
        found = self.values.get((instance, wire))
        if found is None:
            found = self.values[instance, wire] = self.evaluate(instance, wire)
        return found

    def pin(self, state: State, port: str, bit: int = 0) -> int:
        return self.value(state.instance, state.cell.wires[port][bit])

    def pins(self, state: State, port: str) -> list[int]:
        return [self.value(state.instance, it) for it in state.cell.wires[port]]

    def clock(self, state: State) -> int:
        """What rises when `state` is written."""
        if state.cell.kind == RAM:
            return self.pin(state, "WR_CLK")
        return self.pin(state, "CLK") ^ state.cell.parameter("CLK_POLARITY") ^ 1

    def next(self, register: State) -> int:
        edge = self.has_edge(register)
        held = FALSE if edge == TRUE else self.stored(register)
        clocked = self.logic.choose(edge, self.pin(register, "D", register.bit), held)
        return self.unless_reset(register, clocked)

    def unless_reset(self, register: State, value: int) -> int:
        """An asynchronous reset acts at once, and with no clock."""
        cell = register.cell
        if cell.kind != "$adff":
            return value
        is_reset = self.pin(register, "ARST") ^ cell.parameter("ARST_POLARITY") ^ 1
        return self.logic.choose(is_reset, cell.parameter("ARST_VALUE") >> register.bit & 1, value)

    def evaluate(self, instance: Instance, wire: Wire) -> int:
        module = instance.module
        if wire in module.switches:
            return int(module.switches[wire] == self.mutant)
        if wire not in module.driver:
            return self.unknown((instance, wire))
        cell, port, bit = module.driver[wire]
        if cell is None:
            if not instance.place:
                return self.input(port, bit)
            parent, cell = instance.place
            return self.value(parent, cell.wires[port][bit])
        if cell.kind == "$mux":
            # The input that is not chosen is most of the work in a reset.
            select = self.value(instance, cell.wires["S"][0])
            if select in (FALSE, TRUE):
                return self.value(instance, cell.wires["AB"[select]][bit])
        if cell.model:
            return self.row(instance, cell, cell.model.row_of[bit])
        if child := instance.children.get(cell):
            return self.value(child, child.module.ports[port][bit])
        state = State(instance, cell, bit)
        if cell.kind in REGISTERS:
            return self.unless_reset(state, self.stored(state))
        return self.read(state) if cell.kind == RAM else self.unknown((instance, wire))

    def row(self, instance: Instance, cell: Cell, number: int) -> int:
        assert cell.model
        kind, *operands = cell.model.rows[number]
        if kind in ("true", "false"):
            return int(kind == "true")
        is_inverted = kind in ("nport", "nand")
        if kind in ("port", "nport"):
            return self.value(instance, cell.wires[operands[0]][operands[1]]) ^ is_inverted
        found = self.values.get((instance, cell, number))
        if found is None:
            first = self.row(instance, cell, operands[0])
            found = first and self.logic.both(first, self.row(instance, cell, operands[1]))
            self.values[instance, cell, number] = found
        return found ^ is_inverted
