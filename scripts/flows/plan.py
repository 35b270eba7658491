"""Holds the test plan in tests/plan against the outcomes of `cosim run --json`."""

import argparse
import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from flows.tools import ROOT, FlowError, launch, program, run

RUST_TEST = re.compile(r"#\[test\]\s*(?:#\[.*\]\s*)*fn (\w+)")
PYTHON_TEST = re.compile(r"^(?:@cocotb\.test.*\n(?:@.*\n)*async def |def (?=test_))(\w+)", re.M)


def expand(pattern: str) -> list[str]:
    """All the points that "length/{1..18}/{short,long}" stands for."""
    braces = re.search(r"\{(.*?)\}", pattern)
    if not braces:
        return [pattern]
    span = re.fullmatch(r"(\d+)\.\.(\d+)", braces[1])
    choices = map(str, range(int(span[1]), int(span[2]) + 1)) if span else braces[1].split(",")
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [before + choice + rest for choice in choices for rest in expand(after)]


def known_tests() -> set[str]:
    """Scenarios, benchmarks, and the test functions in Rust and Python."""
    names = set(re.findall(r"^  (\S+)", run(program("cosim"), "list"), re.MULTILINE))
    for folder in ["cosim", "rtl-gen", "tests"]:
        for files, test in [("*.rs", RUST_TEST), ("*.py", PYTHON_TEST)]:
            for path in (ROOT / folder).rglob(files):
                names.update(test.findall(path.read_text()))
    return names


def gaps(items: Iterable[Mapping[str, Any]], tests: set[str], hit: set[str]) -> list[str]:
    found = []
    for item in items:
        name = item["name"]
        if not item.get("tests"):
            found.append(f"{name}: has no test")
        found += [
            f"{name}: there is no test {it}" for it in item.get("tests", []) if it not in tests
        ]
        found += [f"{name}: {it} was never hit" for it in points(item) if it not in hit]
    return found


def points(item: Mapping[str, Any]) -> list[str]:
    return [point for pattern in item.get("points", []) for point in expand(pattern)]


def check(outcomes: Path) -> None:
    plans = sorted((ROOT / "tests" / "plan").glob("*.toml"))
    items = [item for plan in plans for item in tomllib.loads(plan.read_text())["item"]]
    passed = [it for it in json.loads(outcomes.read_text()) if it["verdict"] == "passed"]
    hit = {point for outcome in passed for point in outcome["points"]}
    if found := gaps(items, known_tests(), hit):
        raise FlowError("the test plan has gaps:\n  " + "\n  ".join(found))
    total = len({point for item in items for point in points(item)})
    print(f"Test plan: all {len(items)} items have tests, and all {total} points were hit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outcomes", type=Path)
    check(parser.parse_args().outcomes)


if __name__ == "__main__":
    launch(main)
