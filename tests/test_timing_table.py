"""A seed that does not route can only lower a published clock."""

import pytest

from flows import timing, tools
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
    assert timing.route(tmp_path / "netlist.json", 2) is None
    assert "seed 2 counts as 0 MHz" in capsys.readouterr().out
