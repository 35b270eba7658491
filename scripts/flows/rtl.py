"""A folder of generated Verilog."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from flows.tools import ROOT, FlowError, program, run

CONFIGS = ROOT / "tests" / "configs"


@dataclass(frozen=True)
class Port:
    name: str
    is_input: bool
    width: int


@dataclass(frozen=True)
class Rtl:
    """Modules are named here without their prefix: "link", "axi"."""

    folder: Path
    prefix: str
    files: tuple[str, ...]

    def module(self, name: str) -> str:
        return f"{self.prefix}_{name}"

    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.files]

    def stand_ins(self) -> list[str]:
        """The files that take the place of vendors' cells for a linter."""
        lists = sorted(self.folder.glob("*_lint.f"))
        return [name for it in lists for name in it.read_text().split()]

    def code(self, name: str) -> str:
        """The text of a module, without comments."""
        file = f"{self.module(name)}.v"
        if file not in self.files:
            raise FlowError(f"this configuration has no module {self.module(name)}")
        return re.sub(r"//.*", "", (self.folder / file).read_text())

    def children(self, name: str) -> set[str]:
        return set(re.findall(rf"^\s+{self.prefix}_(\w+) \w+ \(", self.code(name), re.MULTILINE))

    def used_by(self, top: str) -> set[str]:
        return {top}.union(*map(self.used_by, self.children(top)))

    def names(self) -> list[str]:
        return [file[len(self.prefix) + 1 : -len(".v")] for file in self.files]

    def tops(self) -> list[str]:
        """The modules that no other contains."""
        names = set(self.names())
        return sorted(names.difference(*map(self.children, names)))

    def ports(self, top: str) -> list[Port]:
        pattern = r"^\s*(input|output)\s+(?:wire|reg)\s+(?:\[\s*(\d+):0\]\s+)?(\w+)"
        found = re.findall(pattern, self.code(top), re.MULTILINE)
        return [Port(name, kind == "input", int(msb or 0) + 1) for kind, msb, name in found]

    def instance(self, top: str, name: str, inputs: Mapping[str, str]) -> str:
        """Verilog for an instance, with a wire NAME_PORT on each output.

        An input takes the expression of the first pattern in `inputs` that matches its name, or
        else zero. The expression may use the pattern's groups.
        """
        wires, connections = [], []
        for port in self.ports(top):
            if port.is_input:
                matches = ((re.fullmatch(key, port.name), it) for key, it in inputs.items())
                net = next((m.expand(it) for m, it in matches if m), f"{port.width}'d0")
            else:
                net = f"{name}_{port.name}"
                wires.append(f"wire [{port.width - 1}:0] {net};\n")
            connections.append(f".{port.name}({net})")
        return f"{''.join(wires)}{self.module(top)} {name} ({', '.join(connections)});\n"

    def read_into_yosys(self, top: str) -> list[str]:
        """Commands, to run in `folder`, that read only what `top` uses."""
        files = " ".join(f"{self.module(name)}.v" for name in sorted(self.used_by(top)))
        return [f"read_verilog {files}"]


def generate(folder: Path, config: Path | None = None) -> Rtl:
    """Generates into `folder`, in place of whatever was there."""
    shutil.rmtree(folder, ignore_errors=True)
    options = ["--config", str(config.resolve())] if config else []
    run(program("rtl-gen"), "--out", folder, *options)
    return read(folder)


def read(folder: Path) -> Rtl:
    (core,) = folder.glob("*.core")
    return Rtl(folder, core.stem, tuple(core.with_suffix(".f").read_text().split()))
