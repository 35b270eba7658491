"""Puts the user's side of each port under timing."""

import itertools
import json
import re
from collections.abc import Collection
from pathlib import Path

ON_THE_LINKS_CLOCK = re.compile(r"rst(_n)?|(\w+_)?(lane_tx|lane_rx|phy_down|rx_reset_req)")
PLAIN_FLIP_FLOP = {"CEMUX": "1 ", "CLKMUX": "CLK", "GSR": "DISABLED", "LSRMUX": "LSR"}


def is_clock(port: str) -> bool:
    return port == "clk" or port.endswith("_clk")


def clock_of(port: str, ports: Collection[str]) -> str:
    """The clock of a top's `port`, given the names of all."""
    own = re.sub(r"lane_rx$", "rx_clk", re.sub(r".*lane_tx$", "tx_clk", port))
    if own != port and own in ports:
        return own
    return "user_clk" if "user_clk" in ports and not ON_THE_LINKS_CLOCK.fullmatch(port) else "clk"


def register_ports(netlist: Path, module: str) -> int:
    """Adds an ECP5 flip-flop outside each port's bit that is in use, and returns their number.

    That is done after synthesis, so none can be merged into the design or moved across its logic.
    """
    design = json.loads(netlist.read_text())
    top = design["modules"][module]
    ports, cells = top["ports"], top["cells"]
    nets = (net for cell in cells.values() for net in cell["connections"].values())
    used = {bit for net in nets for bit in net if isinstance(bit, int)}
    named = (bit for it in top["netnames"].values() for bit in it["bits"] if isinstance(bit, int))
    new_bits = itertools.count(max(named) + 1)
    before = len(cells)
    for name, port in ports.items():
        if is_clock(name):
            continue
        clock = ports[clock_of(name, ports)]["bits"]
        for index, inner in enumerate(port["bits"]):
            if inner not in used:
                continue
            outer = port["bits"][index] = next(new_bits)
            data, result = (outer, inner) if port["direction"] == "input" else (inner, outer)
            cells[f"port.{name}[{index}]"] = {
                "type": "TRELLIS_FF",
                "parameters": PLAIN_FLIP_FLOP,
                "port_directions": {"CLK": "input", "DI": "input", "LSR": "input", "Q": "output"},
                "connections": {"CLK": clock, "DI": [data], "LSR": ["0"], "Q": [result]},
            }
        top["netnames"][f"inner.{name}"] = top["netnames"].pop(name)
    netlist.write_text(json.dumps(design))
    return len(cells) - before
