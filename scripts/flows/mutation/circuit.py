"""The structure of a netlist that Yosys has written with `write_json -aig`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from flows.mutation.planting import SWITCH
from flows.tools import FlowError

REGISTERS = ("$dff", "$adff")
RAM = "$mem_v2"
PAYLOAD = re.compile(r"(\w*_axi[ls]?\w*_(?:aw|ar|w|b|r|t))(?!valid|ready)[a-z]+")
# A number within its module, or a constant: "0", "1" or "x".
Wire = int | str
PortBit = tuple[str, int]


class Model:
    """What a combinational cell computes, as rows of AND gates, constants and input bits."""

    def __init__(self, rows: list[list[Any]]) -> None:
        self.rows = rows
        self.row_of: dict[int, int] = {}
        self.outputs_of: dict[PortBit, list[int]] = defaultdict(list)
        inputs: list[frozenset[PortBit]] = []
        for number, (kind, *rest) in enumerate(rows):
            if kind in ("true", "false"):
                inputs.append(frozenset())
            elif kind in ("port", "nport"):
                inputs.append(frozenset([(rest[0], rest[1])]))
            else:
                inputs.append(inputs[rest[0]] | inputs[rest[1]])
            # A row ends with the port and index of each output bit that it drives.
            for index in rest[1 if kind in ("true", "false") else 3 :: 2]:
                self.row_of[index] = number
                for it in inputs[-1]:
                    self.outputs_of[it].append(index)


@dataclass(eq=False)
class Cell:
    name: str
    kind: str
    parameters: dict[str, str]
    wires: dict[str, list[Wire]]
    model: Model | None

    def parameter(self, name: str) -> int:
        return int(self.parameters[name], 2)


class Module:
    """The cell of a driver or reader is None if it is one of the module's own ports."""

    def __init__(self, name: str, body: dict[str, Any], models: dict[str, Model]) -> None:
        self.name = name
        self.ports: dict[str, list[Wire]] = {key: it["bits"] for key, it in body["ports"].items()}
        self.switches: dict[Wire, int] = {
            it["bits"][0]: int(found[1])
            for key, it in body["netnames"].items()
            if (found := re.fullmatch(rf"{SWITCH}(\d+)", key))
        }
        """The number of the mutant that each turns on."""
        self.cells: list[Cell] = []
        self.driver: dict[Wire, tuple[Cell | None, str, int]] = {}
        self.readers: dict[Wire, list[tuple[Cell | None, str, int]]] = defaultdict(list)
        for port, it in body["ports"].items():
            self.connect(None, port, it["bits"], drives=it["direction"] == "input")
        for key, it in body["cells"].items():
            model = models.get(it.get("model"))
            cell = Cell(key, it["type"], it["parameters"], it["connections"], model)
            self.check(cell)
            self.cells.append(cell)
            for port, wires in cell.wires.items():
                self.connect(cell, port, wires, drives=it["port_directions"][port] == "output")

    def connect(self, cell: Cell | None, port: str, wires: list[Wire], drives: bool) -> None:
        for index, wire in enumerate(wires):
            if drives:
                self.driver[wire] = (cell, port, index)
            else:
                self.readers[wire].append((cell, port, index))

    def valids_of(self, wire: Wire) -> list[Wire]:
        """For each reader of `wire`: its VALID if it is a port with a payload, or else "1"."""
        payloads = (None if cell else PAYLOAD.fullmatch(it) for cell, it, _ in self.readers[wire])
        return [self.ports[f"{it[1]}valid"][0] if it else "1" for it in payloads]

    def check(self, cell: Cell) -> None:
        if cell.kind == RAM:
            shape = ["WR_PORTS", "WR_CLK_ENABLE", "WR_CLK_POLARITY", "RD_PORTS", "RD_CLK_ENABLE"]
            is_known = [cell.parameter(it) for it in shape] == [1, 1, 1, 1, 0]
        else:
            is_known = bool(cell.model) or cell.kind in REGISTERS or not cell.kind.startswith("$")
        if not is_known:
            raise FlowError(f"no proof can model the {cell.kind} {cell.name} in {self.name}")


@dataclass(eq=False)
class Instance:
    module: Module
    place: "tuple[Instance, Cell] | None"
    """The parent, and its cell for this instance."""
    children: "dict[Cell, Instance]" = field(default_factory=dict)

    def subtree(self) -> "Iterator[Instance]":
        yield self
        for child in self.children.values():
            yield from child.subtree()

    @property
    def is_synchroniser(self) -> bool:
        """Its delay varies in hardware. A proof compares its input, and leaves its output free."""
        return "_synchroniser_" in self.module.name

    def parent(self) -> "Instance":
        """The top is its own."""
        return self.place[0] if self.place else self


Net = tuple[Instance, Wire]


class State(NamedTuple):
    """One bit of a register, or that bit of all the words in a RAM."""

    instance: Instance
    cell: Cell
    bit: int

    def output(self) -> Net:
        return self.instance, self.cell.wires["RD_DATA" if self.cell.kind == RAM else "Q"][self.bit]


def load(path: Path, top: str) -> Instance:
    netlist = json.loads(re.sub(r"/\* *\d+ \*/", "", path.read_text()))
    models = {name: Model(rows) for name, rows in netlist.get("models", {}).items()}
    modules = {
        name: Module(name, body, models)
        for name, body in netlist["modules"].items()
        if "blackbox" not in body["attributes"]
    }

    def instantiate(module: Module, place: tuple[Instance, Cell] | None) -> Instance:
        instance = Instance(module, place)
        for cell in module.cells:
            if cell.kind in modules:
                instance.children[cell] = instantiate(modules[cell.kind], (instance, cell))
        return instance

    return instantiate(modules[top], None)


def reach(sources: Iterable[Net]) -> tuple[list[State], list[Net]]:
    """What `sources` can change within a step: states, and nets that leave the known logic.

    The latter are the top's outputs, and the inputs of vendors' cells.
    """
    states: dict[State, None] = {}
    exits: dict[Net, None] = {}
    seen, pending = set(), list(sources)
    while pending:
        instance, wire = net = pending.pop()
        if net in seen:
            continue
        seen.add(net)
        for cell, port, index in instance.module.readers.get(wire, ()):
            if cell is None and instance.place:
                parent, cell = instance.place
                pending += [(parent, it) for it in cell.wires.get(port, [])[index : index + 1]]
            elif cell is None:
                exits[net] = None
            elif cell.model:
                outputs = cell.model.outputs_of.get((port, index), ())
                pending += [(instance, cell.wires["Y"][it]) for it in outputs]
            elif child := instance.children.get(cell):
                pending.append((child, child.module.ports[port][index]))
            elif cell.kind in (RAM, *REGISTERS):
                is_one_bit = port in ("D", "WR_DATA", "WR_EN")
                bits = [index] if is_one_bit else range(cell.parameter("WIDTH"))
                touched = [State(instance, cell, it) for it in bits]
                states |= dict.fromkeys(touched)
                if port in ("ARST", "RD_ADDR"):
                    pending += [it.output() for it in touched]
            else:
                exits[net] = None
    return list(states), list(exits)
