"""`make asic` times a netlist, and says what is wrong with its input."""

import gzip
import lzma
import re
import sys

import pytest

from flows import asic, liberty
from flows.tools import FlowError, run

SMALL = "tops = ['link']\nlanes = 1\nvcs = 1\ndiagnostics = false\n"
CELLS = b"""
cell (TBUFX1) { area : 1; }
cell ("BUFxp5") { area : 2; }
cell (BUFx4) { area : 5; }
cell (lib__buf_1) { cell_footprint : buf; area : 3.5; }
"""


def flow(*options):
    return run(sys.executable, "-m", "flows.asic", *options)


def test_a_link_is_timed_and_fails_below_its_clock(tmp_path):
    config = tmp_path / "small.toml"
    config.write_text(SMALL)
    with pytest.raises(FlowError, match="MHz is below MHZ=5000") as failure:
        flow("--config", config, "--mhz", "5000")
    report = str(failure.value)
    assert re.search(r"nvl_link: [\d,]+ cells .* and 3 block RAMs of 140,288 bits", report)
    assert 200 < int(re.search(r"Clock: (\d+) MHz", report)[1]) < 800
    assert re.search(r"\| u_core\.\S+ +\| +u_core\.", report)


@pytest.mark.parametrize("mhz", ["0", "-1", "nan", "inf", "fast"])
def test_a_clock_must_be_a_positive_number(mhz):
    with pytest.raises(FlowError, match="invalid megahertz value"):
        flow(f"--mhz={mhz}")


def test_a_library_must_be_a_folder_with_cells(tmp_path):
    with pytest.raises(FlowError, match="must name a folder"):
        liberty.library_files(tmp_path / "missing")
    with pytest.raises(FlowError, match=r"no file that ends in \.lib"):
        liberty.library_files(tmp_path)


def test_packed_libraries_get_safe_names(tmp_path):
    given = tmp_path / "given"
    given.mkdir()
    (given / "a [exit] b.lib.xz").write_bytes(lzma.compress(CELLS))
    (given / "c;d.lib.gz").write_bytes(gzip.compress(CELLS))
    names = liberty.unpack(liberty.library_files(given), tmp_path)
    assert names == ["cells0.lib", "cells1.lib"]
    assert [(tmp_path / name).read_bytes() for name in names] == [CELLS, CELLS]
    assert liberty.smallest_buffer([tmp_path / names[0]], asic.UNWANTED_CELLS) == "lib__buf_1"


@pytest.mark.parametrize(("name", "pack"), [("a.lib.xz", lzma), ("a.lib.gz", gzip)])
def test_a_library_that_is_cut_short_is_named(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack.compress(CELLS)[:-12])
    with pytest.raises(FlowError, match=f"cannot read .*{name}"):
        liberty.unpack([tmp_path / name], tmp_path)


def test_a_crossing_has_only_its_share_of_the_period():
    paths = asic.paths_in("path -100 0 a/Q b/D\npath -100 1 c/Q d/D\npath 300 0 e/Q f/D\n")
    assert [(it.end, it.period_ps) for it in paths] == [("d/D", 925), ("b/D", 900), ("f/D", 500)]


@pytest.mark.parametrize(
    "line", ["Error: no clock", "Warning: x not found. Creating black box for y"]
)
def test_no_clock_is_given_for_a_netlist_that_was_not_timed_whole(line):
    with pytest.raises(FlowError, match="cannot time"):
        asic.paths_in(f"{line}\npath 0 0 a/Q b/D\n")
