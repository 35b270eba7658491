"""No tool has anything to say about the Verilog, whatever the configuration."""

import os
import re

import pyslang
import pytest

from flows.configs import write_valid_config
from flows.pins import VARIANTS
from flows.rtl import CONFIGS, generate
from flows.tools import TARGET, VERILATOR, run, yosys

NAMES = ["default", *sorted(path.stem for path in CONFIGS.glob("*.toml"))]
WAIVER = re.compile(r"lint_off|/\* *verilator|slang lint")
FIRST_SEED = int(os.environ.get("SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEEDS", 4)))


def verilator(rtl):
    for top in rtl.tops():
        options = ["-Wall", "--default-language", "1364-2005", "--top-module", rtl.module(top)]
        files = ["-f", f"{rtl.module(top)}.f", *rtl.stand_ins()]
        assert "%" not in run(VERILATOR, "--lint-only", *options, *files, cwd=rtl.folder)


def icarus(rtl):
    files = [*rtl.files, *rtl.stand_ins()]
    assert run("iverilog", "-g2005", "-Wall", "-tnull", *files, cwd=rtl.folder) == ""


def slang(rtl):
    driver = pyslang.driver.Driver()
    driver.addStandardArgs()
    files = " ".join(f'"{rtl.folder / name}"' for name in [*rtl.files, *rtl.stand_ins()])
    assert driver.parseCommandLine(f"slang -Wextra -Werror {files}")
    assert driver.processOptions() and driver.parseAllSources()
    assert driver.runFullCompilation()


def no_latch(rtl):
    checks = ["proc", "check -assert", "select -assert-none t:$*latch* t:$sr"]
    files = " ".join([*rtl.files, *rtl.stand_ins()])
    log = yosys([f"read_verilog {files}", "hierarchy -check", *checks], rtl.folder)
    assert "Warning:" not in log


@pytest.mark.parametrize("lint", [verilator, icarus, slang, no_latch])
@pytest.mark.parametrize("name", NAMES)
def test_lint(generated, name, lint):
    lint(generated(name))


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_waived(generated, name):
    for path in generated(name).paths():
        assert not WAIVER.search(path.read_text()), path


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_the_pins_of_each_technology_are_lint_clean(variant):
    rtl = variant.generate(TARGET / "tests" / "pins_lint")
    for lint in [verilator, icarus, slang]:
        lint(rtl)
    for name in [*rtl.files, *rtl.stand_ins()]:
        assert not WAIVER.search((rtl.folder / name).read_text()), name


@pytest.mark.parametrize("seed", SEEDS)
def test_any_valid_configuration_is_lint_clean(seed, tmp_path):
    config = tmp_path / "random.toml"
    write_valid_config(config, seed)
    print(config.read_text())
    rtl = generate(TARGET / "tests" / "random", config)
    verilator(rtl)
    icarus(rtl)
