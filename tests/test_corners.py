"""The scenarios that depend most on the configuration. `make corners` runs all the others."""

import pytest

from flows.rtl import CONFIGS
from flows.tools import program, run


@pytest.mark.parametrize(
    ("name", "scenarios", "verdicts"),
    [
        ("smallest-bridge", ["link_status", "axi_register"], "3 passed, 0 skipped"),
        ("largest", ["link_impossible", "axi_bad_cable"], "2 passed, 0 skipped"),
        ("minimal", ["link_status", "axi_register", "hub_register"], "1 passed, 4 skipped"),
    ],
)
def test_sound_verilog_raises_no_false_alarm(name, scenarios, verdicts):
    report = run(program("cosim"), "run", *scenarios, "--config", CONFIGS / f"{name}.toml")
    assert f"{verdicts}, 0 failed" in report
