"""The design that `make fpga` builds, simulated from power-up."""

from flows.fpga import SELFTEST
from flows.tools import ROOT, run


def test_selftest_passes_and_then_reports_a_planted_failure(generated, tmp_path):
    files = [ROOT / "tests" / "selftest_bench.v", *SELFTEST.glob("*.v")]
    options = ["-g2005", "-Wall", "-s", "selftest_bench", "-o", "bench"]
    assert run("iverilog", *options, *files, *generated("default").paths(), cwd=tmp_path) == ""
    # In each pair of LEDs, B's is first.
    assert run("vvp", "-n", "bench", cwd=tmp_path).splitlines() == [
        "up 00 passing 00 failed 00",
        "up 11 passing 11 failed 00",
        "up 11 passing 01 failed 10",
    ]
