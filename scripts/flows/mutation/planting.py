"""Plants many faults in one design, each with a plusarg that turns it on."""

import re
import textwrap
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from flows.rtl import Rtl
from flows.tools import yosys

SWITCH = "mutant"
NETLIST = "mutants.json"
MUTATED = ".mutant.v"
# Yosys gives these ports to a RAM that is read without a clock too. No Verilog stands for them.
PLACEHOLDER = re.compile(r"-port RD_(CLK|EN|ARST|SRST) ")
# The cells that a netlist for proofs may have. Yosys turns all others into gates.
WORD_CELLS = "dff adff mem_v2 mux not and or xor add sub eq ne reduce_* logic_*"
# A proof knows the contents of a RAM only up to this size.
EXACT_RAM_WORDS = 16


@dataclass(frozen=True)
class Mutant:
    rtl: Rtl
    number: int
    command: str

    @property
    def switch(self) -> str:
        """The wire that turns it on."""
        return f"{SWITCH}{self.number}"

    @property
    def plusarg(self) -> str:
        return f"{self.switch}=1"

    @property
    def module(self) -> str:
        return module_of(self.command)

    @property
    def file(self) -> Path:
        return self.rtl.folder / f"{self.module}{MUTATED}"

    def __str__(self) -> str:
        fields = re.findall(r"-(mode|port|portbit|ctrlbit|wire|wirebit) (\S+)", self.command)
        text = " ".join([self.module, *(f"{key}={it}" for key, it in fields)])
        for file, line in sorted(set(re.findall(r"-src (\w+\.v):([1-9]\d*)", self.command))):
            source = (self.rtl.folder / file).read_text().splitlines()[int(line) - 1]
            text += f"\n    {file}:{line}: {source.strip()[:120]}"
        return text


def module_of(command: str) -> str:
    return command.partition("-module ")[2].split()[0]


def draw(rtl: Rtl, top: str, modules: Set[str], count: int, seed: int) -> list[str]:
    """Lets Yosys pick faults in `modules`. Returns its `mutate` commands."""
    selection = " ".join(sorted(map(rtl.module, modules)))
    script = [
        *(f"read_verilog -lib {it}" for it in rtl.stand_ins()),
        *rtl.read_into_yosys(top),
        f"prep -top {rtl.module(top)}",
        "write_rtlil design.il",
        f"mutate -list {2 * count} -seed {seed} -o faults.ys {selection}",
    ]
    yosys(script, rtl.folder, "draw")
    commands = (rtl.folder / "faults.ys").read_text().splitlines()
    return [it for it in commands if not PLACEHOLDER.search(it)][:count]


def plant(rtl: Rtl, commands: Sequence[str]) -> list[Mutant]:
    """Plants faults in the design that `draw` has read.

    The file list then names the mutated modules in place of the originals, and NETLIST has the
    same circuit for proofs.
    """
    mutants = [Mutant(rtl, number, text) for number, text in enumerate(commands, 1)]
    modules = sorted({it.module for it in mutants})
    word_cells = " ".join(f"t:${it} %d" for it in WORD_CELLS.split())
    script = [
        "read_rtlil design.il",
        # With switches of its own, a module keeps its ports, and its parents their Verilog.
        *(f"add -wire {it.switch} 1 {it.module}" for it in mutants),
        *(f"{it.command} -ctrl {it.switch} 1 1" for it in mutants),
        # A fault may expose an X, or choose two cases at once. Simulation and proof must agree.
        "pmuxtree; setundef -zero; opt_clean",
        f"select {' '.join(modules)}; write_verilog -noattr -selected mutants.v; select -clear",
        f"memory_map *_lut_ram_*/r:SIZE<={EXACT_RAM_WORDS}",
        f"techmap t:$* {word_cells}",
        f"write_json -aig {NETLIST}",
    ]
    yosys(script, rtl.folder, "plant")
    write_modules(rtl)
    return mutants


def write_modules(rtl: Rtl) -> None:
    """Gives each mutated module a file, in which plusargs set the switches."""
    switch = rf"wire ({SWITCH}\d+);"
    plusarg = r'reg \1; initial \1 = $test$plusargs("\1=1") != 0;'
    files = {it: it for it in rtl.files}
    design = (rtl.folder / "mutants.v").read_text()
    for module in re.finditer(r"^module (\w+).*?^endmodule\n", design, re.DOTALL | re.MULTILINE):
        files[f"{module[1]}.v"] = file = f"{module[1]}{MUTATED}"
        # cosim tells which registers there are by their names, which Yosys drops.
        original = textwrap.indent((rtl.folder / f"{module[1]}.v").read_text(), "// ")
        (rtl.folder / file).write_text(re.sub(switch, plusarg, module[0]) + original)
    (rtl.folder / f"{rtl.prefix}.f").write_text("".join(f"{it}\n" for it in files.values()))
