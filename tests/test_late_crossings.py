"""The macro with which users' own simulations make synchronisers late."""

from flows.tools import ROOT, VERILATOR, run

MACRO = "-DNVL_LATE_CROSSINGS"


def test_only_the_last_step_of_a_gray_count_is_ever_late(generated, tmp_path):
    bench, rtl = ROOT / "tests" / "late_crossings_bench.v", generated("default").folder
    options = ["-g2005", "-Wall", MACRO, "-y", rtl, "-o", "bench"]
    assert run("iverilog", *options, bench, cwd=tmp_path) == ""
    late, _, wrong, _ = run("vvp", "-n", "bench", cwd=tmp_path).split()
    assert 400 < int(late) < 600
    assert int(wrong) == 0


def test_the_macro_leaves_the_link_lint_clean(generated):
    rtl = generated("default").folder
    assert "%Warning" not in run(VERILATOR, "--lint-only", "-Wall", MACRO, "-y", rtl, "nvl_link.v")
