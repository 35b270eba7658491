"""A seed that does not route can only lower a published clock, and no port escapes timing."""

import json

import pytest

from flows import ports, timing, tools
from flows.nextpnr import Result

DESIGN = timing.Design("A design", "link")


def routed(mhz):
    return Result(100, 50, 2, {"clk": mhz}, {"clk": 200})


def test_the_clock_is_the_median_of_the_seeds():
    row = timing.row(DESIGN, [routed(180), routed(210), routed(190)])
    assert row == ["A design", 100, 50, 2, "190.0 (180 to 210)", "none", "none", "none"]


def test_an_unrouted_seed_counts_as_zero():
    assert timing.row(DESIGN, [None, routed(210), routed(190)])[4] == "190.0 (0 to 210)"


def test_no_clock_is_published_if_most_seeds_do_not_route():
    with pytest.raises(tools.FlowError, match="2 of 3 seeds did not route"):
        timing.row(DESIGN, [None, routed(210), None])


def test_a_router_that_runs_out_of_time_gives_no_result(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(tools, "PATIENCE_SECONDS", 0)
    assert timing.route(tmp_path / "netlist.json", 0, 2) is None
    assert "seed 2 counts as 0 MHz" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("port", "clocks", "clock"),
    [
        ("lane_rx", ["rx_clk"], "rx_clk"),
        ("lane_rx", ["user_clk"], "clk"),
        ("link2_lane_rx", ["link1_rx_clk", "link2_rx_clk"], "link2_rx_clk"),
        ("link2_lane_tx", ["tx_clk", "user_clk"], "tx_clk"),
        ("rst", ["user_clk"], "clk"),
        ("user_rst", ["user_clk"], "user_clk"),
        ("s_axi_wdata", ["rx_clk"], "clk"),
        ("s_axi_wdata", ["user_clk"], "user_clk"),
    ],
)
def test_a_port_is_timed_on_its_own_clock(port, clocks, clock):
    assert ports.clock_of(port, ["clk", port, *clocks]) == clock


def test_each_bit_in_use_gets_a_register_outside_it(tmp_path):
    nets = {"clk": [2], "a": [3, 4], "y": [5, "0"]}
    ways = {"clk": "input", "a": "input", "y": "output"}
    top = {
        "ports": {name: {"direction": ways[name], "bits": bits} for name, bits in nets.items()},
        "netnames": {name: {"bits": bits} for name, bits in nets.items()},
        "cells": {"lut": {"connections": {"A": [3], "Z": [5]}}},
    }
    netlist = tmp_path / "netlist.json"
    netlist.write_text(json.dumps({"modules": {"top": top}}))
    assert ports.register_ports(netlist, "top") == 2
    top = json.loads(netlist.read_text())["modules"]["top"]
    assert [it["bits"] for it in top["ports"].values()] == [[2], [6, 4], [7, "0"]]
    added = [top["cells"][name]["connections"] for name in ["port.a[0]", "port.y[0]"]]
    assert [it["CLK"] + it["DI"] + it["Q"] for it in added] == [[2, 6, 3], [2, 5, 7]]
