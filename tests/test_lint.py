"""No tool has anything to say about the Verilog, whatever the configuration."""

import os
import random
import re

import pyslang
import pytest

from flows.rtl import CONFIGS, generate
from flows.tools import TARGET, VERILATOR, FlowError, program, run, yosys

NAMES = ["default", *sorted(path.stem for path in CONFIGS.glob("*.toml"))]
FIRST_SEED = int(os.environ.get("SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEEDS", 8)))


def verilator(rtl):
    for top in rtl.tops():
        options = ["-Wall", "--default-language", "1364-2005", "--top-module", rtl.module(top)]
        files = ["-f", f"{rtl.module(top)}.f"]
        assert "%" not in run(VERILATOR, "--lint-only", *options, *files, cwd=rtl.folder)


def icarus(rtl):
    assert run("iverilog", "-g2005", "-Wall", "-tnull", *rtl.files, cwd=rtl.folder) == ""


def slang(rtl):
    driver = pyslang.driver.Driver()
    driver.addStandardArgs()
    files = " ".join(f'"{path}"' for path in rtl.paths())
    assert driver.parseCommandLine(f"slang -Wextra -Werror {files}")
    assert driver.processOptions() and driver.parseAllSources()
    assert driver.runFullCompilation()


def no_latch(rtl):
    checks = ["proc", "check -assert", "select -assert-none t:$*latch* t:$sr"]
    log = yosys([f"read_verilog {' '.join(rtl.files)}", "hierarchy -check", *checks], rtl.folder)
    assert "Warning:" not in log


@pytest.mark.parametrize("lint", [verilator, icarus, slang, no_latch])
@pytest.mark.parametrize("name", NAMES)
def test_lint(generated, name, lint):
    lint(generated(name))


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_waived(generated, name):
    for path in generated(name).paths():
        assert not re.search(r"lint_off|/\* *verilator|slang lint", path.read_text()), path


def allowed_values(rule):
    """What a rule in `rtl-gen --print-config` allows, favouring the ends of a range."""
    if span := re.match(r"a power of two from (\d+) to (\d+)", rule):
        return [1 << n for n in range(32) if int(span[1]) <= 1 << n <= int(span[2])]
    if span := re.match(r"(?:a whole number )?from (\d+) to (\d+)", rule):
        low, high = int(span[1]), int(span[2])
        return [low, high, *range(low, high, (high - low) // 61 + 1)]
    if rule.startswith("true or false"):
        return ["true", "false"]
    return re.findall(r'"[^"]*"', rule)


def random_config(rng):
    """Takes the keys and their rules from the generator, so that a new key is tried at once."""
    lines = []
    template = run(program("rtl-gen"), "--print-config")
    for table, rule, key in re.findall(r"^(\[\w+\])$|^# Must be (.*)\n(\w+) = ", template, re.M):
        if table:
            lines.append(table)
        elif key == "prefix":
            lines.append(f'prefix = "{rng.choice(["x", "_", "Link_0", "nvl_link"])}"')
        elif key != "windows" and (values := allowed_values(rule)):
            lines.append(f"{key} = {rng.choice(values)}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", SEEDS)
def test_any_valid_configuration_is_lint_clean(seed, tmp_path):
    rng = random.Random(seed)
    config = tmp_path / "random.toml"
    for _ in range(100):
        config.write_text(random_config(rng))
        try:
            rtl = generate(TARGET / "tests" / "random", config)
        except FlowError as error:
            assert "conflict" in str(error), config.read_text()
            continue
        print(config.read_text())
        verilator(rtl)
        icarus(rtl)
        return
    pytest.fail("every random configuration had a conflict")
