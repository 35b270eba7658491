"""One generated module alone on Icarus, which a test steps through a pipe.

A pipe starts in a fraction of the time that cocotb needs, and there are some hundred modules.
"""

import random
import re
import subprocess

import pytest

from flows.rtl import Port
from flows.tools import run

RESET_CLOCKS = 8
BENCH = """`timescale 1ns/1ps
module bench;
  reg [{inputs}:0] inputs, next;
  reg [{clocks}:0] clocks = 0, edges;
  integer times;
  {instance}
  {backdoor}
  initial while ($fscanf(32'h8000_0000, "%h %h %h", next, edges, times) == 3) begin
    inputs = next;
    #1 $display("{formats}", {outputs});
    $fflush;
    repeat (times) begin
      #1 clocks = edges;
      #1 clocks = 0;
    end
  end
endmodule
"""
BACKDOOR = """reg [31:0] forced;
  always @(inputs) begin
    forced = {forced};
    if ({forcing}) force u.{net} = forced;
    else release u.{net};
  end
"""


class Outputs:
    """As attributes, or by name. To read one that has an X or a Z is a failure."""

    def __init__(self, places, line):
        self._places, self._values = places, line.split()

    def __getitem__(self, port):
        text = self._values[self._places[port]]
        try:
            return int(text, 16)
        except ValueError:
            raise AssertionError(f"{port} is {text}") from None

    __getattr__ = __getitem__


class Block:
    """An input keeps its value until it is set again.

    A `backdoor` is a net of 32 bits, for counts that take too long to reach. It has the value of
    the extra input `forced` while `forcing` is high.
    """

    def __init__(self, rtl, name, folder, plusargs, backdoor):
        self.name, self.rng, self.now = name, random.Random(name), 0
        self.rtl, ports = rtl, rtl.ports(name)
        self.text = (rtl.folder / f"{rtl.module(name)}.v").read_text()
        ports += [Port("forcing", True, 1), Port("forced", True, 32)] if backdoor else []
        self.widths = {it.name: it.width for it in ports}
        inputs = [it.name for it in ports if it.is_input]
        self.clocks = [it for it in inputs if it.endswith("clk")]
        self.resets = [it for it in inputs if re.search("rst(_n)?$", it)]
        self.inputs = {it: 0 for it in inputs if it not in self.clocks}
        self.outputs = {it: n for n, it in enumerate(it.name for it in ports if not it.is_input)}
        self.offsets, self.vector, offset = {}, 0, 0
        for port in self.inputs:
            self.offsets[port], offset = offset, offset + self.widths[port]

        nets = {it: f"inputs[{low} +: {self.widths[it]}]" for it, low in self.offsets.items()}
        nets |= {it: f"clocks[{n}]" for n, it in enumerate(self.clocks)}
        bench = BENCH.format(
            inputs=offset,
            clocks=len(self.clocks),
            instance=rtl.instance(name, "u", nets),
            backdoor=BACKDOOR.format(net=backdoor, **nets) if backdoor else "",
            formats=" ".join("%h" for _ in self.outputs),
            outputs=", ".join(f"u_{it}" for it in self.outputs),
        )
        (folder / "bench.v").write_text(bench)
        run("iverilog", "-g2005", "-y.", f"-y{rtl.folder}", "-obench", "bench.v", cwd=folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.simulator = subprocess.Popen(["vvp", "-n", "bench", *plusargs], cwd=folder, **pipes)

    def stated(self, pattern, otherwise=None):
        """The number in the module's text that the one group of `pattern` matches."""
        found = re.search(pattern, self.text.replace("\n//", ""))
        return int(found[1], 0) if found or otherwise is None else otherwise

    def count(self, pattern):
        """How many ports have such a name."""
        return sum(bool(re.fullmatch(pattern, it)) for it in self.widths)

    def any(self, port):
        return self.rng.getrandbits(self.widths[port])

    def chance(self, share):
        return self.rng.random() < share

    def set(self, **inputs):
        for port, value in inputs.items():
            assert 0 <= value < 1 << self.widths[port], f"{port} has no room for {value}"
            self.vector ^= (self.inputs[port] ^ value) << self.offsets[port]
            self.inputs[port] = int(value)

    def set_optional(self, **inputs):
        """For ports that only some variants of the module have."""
        self.set(**{port: it for port, it in inputs.items() if port in self.inputs})

    def clock(self, *clocks, times=1, **inputs):
        """Gives the named clocks, or all, their edges. Returns the outputs before the first."""
        self.set(**inputs)
        edges = sum(1 << self.clocks.index(it) for it in clocks or self.clocks)
        self.simulator.stdin.write(f"{self.vector:x} {edges:x} {times:x}\n")
        self.now += times
        return Outputs(self.outputs, self.simulator.stdout.readline())

    def look(self, **inputs):
        return self.clock(times=0, **inputs)

    def reset(self):
        """Leaves all other inputs low."""
        self.set(**dict.fromkeys(self.inputs, 0))
        self.clock(times=RESET_CLOCKS, **{it: not it.endswith("_n") for it in self.resets})
        self.set(**{it: it.endswith("_n") for it in self.resets})
        self.now = 0


def is_narrow(rtl):
    """Whether its link moves one flit in a clock."""
    return "dl_row_packer" not in rtl.names()


def has_diagnostics(rtl):
    return "phy_prbs_checker" in rtl.names()


def on_each(pattern, where=lambda rtl: True, backdoor=None):
    """Makes a test of `check`, which gets each module of such a name just after its reset."""

    def as_test(check):
        def test(library, tmp_path):
            modules = [(rtl, name) for rtl, name in library.matching(pattern) if where(rtl)]
            if not modules:
                assert library.plusargs, f"no module is named {pattern}"
                pytest.skip("none of its modules has a mutant")
            library.put_mutants(tmp_path)
            for rtl, name in modules:
                block = Block(rtl, name, tmp_path, library.plusargs, backdoor)
                with block.simulator:
                    try:
                        block.reset()
                        check(block)
                    except AssertionError as error:
                        error.add_note(f"at clock {block.now} of {name}, in {rtl.folder}")
                        raise

        return test

    return as_test
