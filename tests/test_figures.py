"""The manual's tables show the figures on record, and each flow puts its own there."""

import json
import re
import shutil
import sys
from unittest.mock import Mock

import pytest

from boards import BOARDS, ecp5_evn_serdes, ulx3s
from flows import board, coverage, figures, fpga, mutants, pins, soak, tables
from flows.nextpnr import Result
from flows.rtl import CONFIGS, Rtl
from flows.tools import ROOT, FlowError, run

WIDE = ["--config", "tests/configs/wide256.toml", "--top", "link"]
OTHER_OPTIONS = [
    ["--seed", "2"],
    ["--top", "link"],
    ["--config", str(CONFIGS / "x4.toml"), "--top", "link"],
    WIDE[:2],
    [*WIDE, "--seed", "2"],
]


@pytest.mark.parametrize("page", tables.pages(), ids=lambda page: page.name)
def test_a_page_shows_what_was_measured(page):
    text = page.read_text()
    assert tables.filled(text, tables.recorded()) == text


def test_each_table_stands_once():
    places = [name for page in tables.pages() for name in tables.PLACE.findall(page.read_text())]
    assert sorted(places) == sorted(tables.forms())


def test_a_new_figure_replaces_the_old():
    page = "A\n<!-- figures: link-rates -->\nold\n<!-- /figures -->\nB\n"
    text = tables.filled(page, tables.recorded() | {"link_rate_600_ppm": 0.12341})
    assert "| 0.1234 |" in text
    assert "old" not in text
    assert text.endswith("|\n<!-- /figures -->\nB\n")


def test_a_figure_that_was_never_measured_is_named():
    with pytest.raises(FlowError, match="link-rates lacks 'link_rate_"):
        tables.filled("<!-- figures: link-rates -->\n<!-- /figures -->", {})


def test_the_forms_are_read_once_for_a_page(monkeypatch):
    forms = Mock(return_value={"a": "{x}\n", "b": "{x}{x}\n"})
    monkeypatch.setattr(tables, "forms", forms)
    page = "<!-- figures: a -->\n{}<!-- /figures --><!-- figures: b -->\n{}<!-- /figures -->"
    assert tables.filled(page.format("", ""), {"x": 7}) == page.format("7\n", "77\n")
    assert forms.call_count == 1


def test_a_commit_is_marked_if_more_than_the_manual_was_edited(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "ROOT", tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert tables.commit() == "unknown"

    (tmp_path / "docs").mkdir()
    source, *pages = (tmp_path / it for it in ["link.rs", "README.md", "docs/figures.json"])
    for path in [source, *pages]:
        path.write_text("old")
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=no"]
    for command in [["init"], ["add", "."], ["commit", "-m", "Start"]]:
        run(*git, *command, cwd=tmp_path)
    name = run(*git, "rev-parse", "HEAD", cwd=tmp_path)[:7]
    for page in pages:
        page.write_text("new")
    assert tables.commit() == name
    source.write_text("new")
    assert tables.commit() == f"{name}, edited"


class Manual:
    """A copy of the manual, and the keys that flows have published to it."""

    def __init__(self, folder):
        self.folder = folder
        self.keys = set()

    def page(self, name):
        return (self.folder / "docs" / f"{name}.md").read_text()


@pytest.fixture
def manual(monkeypatch, tmp_path):
    manual, publish = Manual(tmp_path / "manual"), tables.publish
    shutil.copytree(ROOT / "docs", manual.folder / "docs")
    shutil.copy(ROOT / "README.md", manual.folder)

    def note_and_publish(new):
        before = tables.recorded()
        manual.keys.update(new)
        publish(new)
        assert tables.recorded() == pytest.approx(before | new, abs=1e-6)

    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(tables, "ROOT", manual.folder)
    monkeypatch.setattr(tables, "RECORD", manual.folder / "docs" / "figures.json")
    monkeypatch.setattr(tables, "commit", lambda: "abc1234")
    monkeypatch.setattr(tables, "publish", note_and_publish)
    return manual


def keys_of(form):
    return set(re.findall(r"\{(\w+)", tables.forms()[form]))


@pytest.fixture
def start(monkeypatch):
    """Runs a flow as its command line does."""

    def start(flow, *options):
        monkeypatch.setattr(sys, "argv", [flow.__name__, *map(str, options)])
        flow.main()

    return start


@pytest.fixture
def line_hits(monkeypatch, tmp_path):
    """Four tops of 100 lines each, of which all but the first have run."""
    files = tuple(f"nvl_{top}.v" for top in ["link", "axi", "frames", "hub"])
    for file in files:
        (tmp_path / file).write_text("line\n" * 100)
    hits = {(file, line): line > 1 for file in files for line in range(1, 101)}
    monkeypatch.setattr(coverage, "generate", lambda *_: Rtl(tmp_path, "nvl", files))
    monkeypatch.setattr(coverage, "program", lambda _: "true")
    monkeypatch.setattr(coverage, "line_hits", lambda _: hits)
    monkeypatch.setattr(coverage, "plan", Mock())
    return hits


def test_coverage_writes_its_table(manual, line_hits, start):
    start(coverage)
    line_hits["nvl_link.v", 1] = True
    start(coverage, *WIDE)
    assert manual.keys == keys_of("coverage")
    page = manual.page("verification")
    assert "| `nvl_link` | 99 of 100 | 99.0% | abc1234 |" in page
    assert "| `nvl_link` of `wide256.toml` | 100 of 100 | 100.0% | abc1234 |" in page


def test_coverage_below_the_bar_is_not_hidden(manual, line_hits, start):
    line_hits.update({("nvl_hub.v", line): False for line in range(1, 11)})
    with pytest.raises(FlowError, match="below 98% for nvl_hub"):
        start(coverage)
    assert "| `nvl_hub` | 90 of 100 | 90.0% |" in manual.page("verification")


@pytest.mark.parametrize("options", [*OTHER_OPTIONS, ["link_smoke"], [*WIDE, "link_smoke"]])
def test_coverage_with_other_options_is_not_published(manual, line_hits, start, options):
    start(coverage, *options)
    assert not manual.keys


def test_coverage_of_failing_scenarios_is_not_published(manual, line_hits, start, monkeypatch):
    monkeypatch.setattr(coverage, "program", lambda _: "false")
    with pytest.raises(FlowError, match="scenarios fail"):
        start(coverage)
    assert not manual.keys


@pytest.fixture
def run_mutants(monkeypatch, start):
    """Of the default link's mutants, two are proved and some survive. Returns the exit code."""

    def sites(chosen, top):
        return [(it, None, None) for it in chosen if top in (None, it.top)]

    def run_mutants(*options, survivors=0):
        def measure(group, *_):
            proved, left = (2, survivors) if group.name == "link" else (0, 0)
            return mutants.Score(group.count, group.count - proved - left, proved)

        monkeypatch.setattr(mutants.groups, "sites", sites)
        monkeypatch.setattr(mutants.groups, "of_config", lambda _: mutants.groups.GROUPS[:1])
        monkeypatch.setattr(mutants, "measure", measure)
        with pytest.raises(SystemExit) as stop:
            start(mutants, *options)
        return stop.value.code

    return run_mutants


def test_mutants_write_their_table_even_below_the_bar(manual, run_mutants, capsys):
    assert run_mutants(survivors=18) == 0
    assert run_mutants(survivors=19) == 1
    last_line = capsys.readouterr().out.splitlines()[-1]
    assert last_line == "Caught 579 and proved 2 equivalent, of 600 mutants (96.8%); bar 97%"
    assert manual.keys == keys_of("mutants")
    page = manual.page("verification")
    assert "| 90 | 69 | 2 | 19 |" in page
    assert "| 600 | 579 | 2 | 19 |" in page
    assert "At commit abc1234, **96.8%**" in page


@pytest.mark.parametrize("options", [*OTHER_OPTIONS, WIDE])
def test_mutants_with_other_options_are_not_published(manual, run_mutants, options):
    assert run_mutants(*options) == 0
    assert not manual.keys


@pytest.fixture
def soaked(monkeypatch, tmp_path):
    """Two runs, each of which has counted 600 of everything."""
    names = {key.removeprefix("soak_") for key in keys_of("soak")} - {"runs", "passed", "commit"}
    outcome = json.dumps({"verdict": "passed", "counts": dict.fromkeys(names, 600)})
    (tmp_path / "shard-1-of-1.jsonl").write_text(f"heading\n{outcome}\n{outcome}\n")
    monkeypatch.setattr(soak, "FOLDER", tmp_path)
    monkeypatch.setattr(soak, "program", lambda _: "true")


def test_the_soak_writes_its_table(manual, soaked, start):
    start(soak)
    assert manual.keys == keys_of("soak")
    page = manual.page("verification")
    assert "| In 2 runs of commit abc1234, of which 2 passed |" in page
    assert "| Flits delivered | 1,200 |" in page


def test_a_shorter_or_failing_soak_is_not_published(manual, soaked, start, monkeypatch):
    start(soak, "--seeds", 1)
    monkeypatch.setattr(soak, "program", lambda _: "false")
    with pytest.raises(FlowError, match="did not pass"):
        start(soak)
    assert not manual.keys


@pytest.fixture
def board_clocks(monkeypatch, tmp_path):
    """What each net reaches and needs, by board. No tool runs."""
    sys_mhz, link_mhz = ecp5_evn_serdes.SYS_HZ / 1e6, ecp5_evn_serdes.LINK_HZ / 1e6
    word_mhz = ecp5_evn_serdes.LINE_RATE / 20e6
    clocks = {
        "ulx3s": {
            "clocks_clkout0": (51, ulx3s.SYS_HZ / 1e6),
            "clocks_clkout1": (103, ulx3s.MBPS / 2),
            "lanes_rx_clk$TRELLIS_IO_IN": (102, ulx3s.MBPS / 2),
        },
        "ecp5-evn-serdes": {
            "clocks_clkout0": (61, sys_mhz),
            "clocks_clkout1": (121, link_mhz + 0.004),
            "txoutclk": (170, word_mhz),
            "rxoutclk": (165, word_mhz),
        },
    }
    cells = {"LUT2": 1000, "LUT6": 200, "INV": 30, "FDRE": 40, "FDCE": 5, "RAM32M": 9}
    cells |= {"RAMB36E1": 6, "RAMB18E1": 7}
    (tmp_path / "cells.json").write_text(json.dumps({"design": {"num_cells_by_type": cells}}))

    def design(name, device, _):
        soc = Mock()
        soc.platform.device = "LFE5U" if name in clocks else "xc7a"
        soc.platform.toolchain.nextpnr_ecp5_parse_device.return_value = ("lfe5u", "85f", "6", "bg")
        soc.platform.toolchain.nextpnr_ecp5_architectures = {"lfe5u-85f": "85k"}
        nets = clocks.get(name, {}).items()
        mhz = ({f"$glbnet${net}": it[n] for net, it in nets} for n in (0, 1))
        monkeypatch.setattr(board, "nextpnr", Mock(return_value=Result(2000, 1000, 3, *mhz)))
        return board.Design(name, device or BOARDS[name].devices[0], soc, tmp_path, [])

    monkeypatch.setattr(board, "design", design)
    monkeypatch.setattr(board, "yosys", Mock())
    monkeypatch.setattr(board, "run", Mock())
    return clocks


def test_each_board_writes_its_row(manual, board_clocks, start):
    for name in BOARDS:
        start(fpga, "--board", name)
    assert manual.keys == keys_of("boards")
    page = manual.page("performance")
    assert "| 2,000 | 1,000 | 3 | CPU and link 51.0 of 50; transmit 103.0 of 100; " in page
    assert "; receive 102.0 of 100 | abc1234 |" in page
    assert "CPU 61.0 of 60; link 121.0 of 120; the slowest of the lanes' 165.0 of 160 |" in page
    assert "| XC7A200T | 1,230 | 45 | 6 of 36 kbit, 7 of 18 | Not timed | abc1234 |" in page


def test_another_device_is_not_published(manual, board_clocks, start):
    start(fpga, "--board", "ulx3s", "--device", "45F")
    assert not manual.keys


@pytest.mark.parametrize(
    ("clock", "fault"),
    [((49, 50), "timing is not met"), ((60, 55), "a cpu clock of 50 MHz, and this build has none")],
)
def test_a_slow_or_other_clock_is_not_published(manual, board_clocks, start, clock, fault):
    board_clocks["ulx3s"]["clocks_clkout0"] = clock
    with pytest.raises(FlowError, match=fault):
        start(fpga, "--board", "ulx3s")
    assert not manual.keys


def test_the_pins_builds_write_their_table(manual, start, monkeypatch):
    cells = [Mock(type=it) for it in ["LUT4", "SB_LUT4", "$lut", "FDRE", "TRELLIS_FF", "CCU2C"]]
    clocks = {"clk": (200, 250.9), "rx_clk": (200, 300)}
    monkeypatch.setattr(pins.Variant, "generate", Mock())
    monkeypatch.setattr(pins, "synthesise", lambda *_: cells)
    monkeypatch.setattr(pins, "route_ecp5", lambda *_: clocks)
    monkeypatch.setattr(pins, "route_ice40", lambda *_: clocks)
    start(pins)
    assert manual.keys == keys_of("pin-builds")
    page = manual.page("performance")
    assert "| Pairs, 4 bits | 800 | 3 | 2 | 200 MHz | 250 MHz |" in page
    assert "| Generic | Pairs | 100 | 3 | 2 | 50 MHz | Only synthesised |" in page


def report_of_searches(folder, variants):
    found = (pins.search_figures(variant, 8000, 12.3) for variant in variants)
    lines = [f'<property name="{key}" value="{it[key]}"/>' for it in found for key in it]
    report = folder / "report.xml"
    report.write_text(f"<testsuite><properties>{''.join(lines)}</properties></testsuite>")
    return report


def test_the_pins_searches_write_their_table(manual, start, tmp_path):
    start(pins, "--searches", report_of_searches(tmp_path, pins.SEARCHING))
    assert manual.keys == keys_of("pin-searches")
    assert "| ECP5, 4 bits | 800 | 10 µs | 12 ps |" in manual.page("performance")


def test_a_report_that_lacks_a_search_is_not_published(manual, start, tmp_path):
    with pytest.raises(FlowError, match=f"has no search of {pins.SEARCHING[0]}$"):
        start(pins, "--searches", report_of_searches(tmp_path, pins.SEARCHING[1:]))
    assert not manual.keys


def gears_that_say(message, monkeypatch, folder):
    def cosim(*command):
        names = [it for it in map(str, command) if it.startswith("link_gears")]
        command[-1].write_text(json.dumps([{"scenario": it, "message": message} for it in names]))

    monkeypatch.setattr(figures, "TARGET", folder)
    monkeypatch.setattr(figures, "program", str)
    monkeypatch.setattr(figures, "run", cosim)


def test_the_gears_write_their_table(manual, start, monkeypatch, tmp_path):
    gears_that_say("a share of 0.9403, a latency of 99 word times", monkeypatch, tmp_path)
    start(figures, "--gears")
    assert manual.keys == keys_of("gears")
    assert "| 64 | 80 | `true` | 99 |" in manual.page("performance")


def test_gears_without_a_latency_are_not_published(manual, start, monkeypatch, tmp_path):
    gears_that_say("skipped", monkeypatch, tmp_path)
    with pytest.raises(FlowError, match="link_gears_16_to_2_on_clk gave no latency: skipped"):
        start(figures, "--gears")
    assert not manual.keys
