"""Runs the scenarios in random valid configurations, in each of which all must pass or skip."""

import argparse
import functools
import json
import random
import re
from collections import Counter
from pathlib import Path

from flows.tools import TARGET, FlowError, launch, program, run

FOLDER = TARGET / "configs"
PAGE_BYTES = 4096
# With every key drawn, hardly any configuration would allow the scenarios that need room or speed.
CHANCE_OF_DEFAULT = 0.3
# Any of these leaves the hub out, so they are drawn together or not at all.
BEYOND_THE_HUB = {"ordering", "signals", "doorbells", "operations", "copy_engine"}
CHANCE_OF_HUB = 0.5
# With any other, the keys of [pins] would only conflict.
PIN_WIDTHS = {"2", "4", "8"}
# A key is left alone while the one that it needs has another value.
NEEDS = {
    "weights": ("arbitration", '"weighted"'),
    "compact": ("lanes", "1"),
    "clock_timeout": ("user_clock", "true"),
    "copy_buffer_flits": ("copy_engine", "true"),
}


def draw_by_rule(rule: str, rng: random.Random) -> object:
    """A value that a rule in `rtl-gen --print-config` allows, favouring the ends of a range."""
    if span := re.match(r"a power of two from (\d+) to (\d+)", rule):
        return rng.choice([1 << n for n in range(32) if int(span[1]) <= 1 << n <= int(span[2])])
    if span := re.match(r"(?:a whole number )?from (\d+) to (\d+)", rule):
        low, high = int(span[1]), int(span[2])
        of_any_magnitude = low + int((high - low + 1) ** rng.random()) - 1
        return rng.choice([low, high, of_any_magnitude, rng.randint(low, high)])
    if listed := re.match(r"one of (\[[\d, ]+\])", rule):
        return rng.choice(json.loads(listed[1]))
    if rule.startswith("true or false"):
        return rng.choice(["true", "false"])
    if words := re.findall(r'"[^"]*"', rule):
        return rng.choice(words)
    raise FlowError(f"cannot draw a value that is {rule}")


def draw_window(rng: random.Random, address_width: int) -> str:
    """One that starts within `m_axi`, or else is translated to where all of it fits."""
    local_pages = (1 << address_width) // PAGE_BYTES
    first, last = sorted(rng.getrandbits(rng.choice([4, 20, 52])) for _ in range(2))
    local = ""
    if first >= local_pages or rng.random() < 0.5:
        last = min(last, first + local_pages - 1)
        highest = local_pages - 1 - (last - first)
        local = f', local = "{rng.choice([0, highest, rng.randint(0, highest)]) * PAGE_BYTES:#x}"'
    bounds = f'first = "{first * PAGE_BYTES:#x}", last = "{(last + 1) * PAGE_BYTES - 1:#x}"'
    access = rng.choice(["read-write", "read-write", "read", "write", "none"])
    return f'{{ {bounds}, access = "{access}"{local} }}'


@functools.cache
def template() -> str:
    return run(program("rtl-gen"), "--print-config")


def draw_config(rng: random.Random) -> str:
    """Takes the keys and their rules from the generator, so that a new key is tried at once."""
    lines = []
    values: dict[str, object] = {}
    kept = BEYOND_THE_HUB if rng.random() < CHANCE_OF_HUB else set()
    pattern = r"^(\[\w+\])$|^# Must be (.*)\n(\w+) = (.*)"
    for table, rule, key, default in re.findall(pattern, template(), re.MULTILINE):
        values[key] = default
        if table:
            lines.append(table)
        if "[pins]" in lines and str(values["transceiver_width"]) not in PIN_WIDTHS:
            continue
        if table or key in kept or rng.random() < CHANCE_OF_DEFAULT:
            continue
        if key in NEEDS and "[hub]" not in lines and str(values[NEEDS[key][0]]) != NEEDS[key][1]:
            continue
        match key:
            case "tops":
                # The scenarios of any top that is left out would only skip.
                continue
            case "prefix":
                values[key] = f'"{rng.choice(["x", "_", "Link_0", "nvl_link"])}"'
            case "weights":
                values[key] = [rng.randint(1, 15) for _ in range(int(str(values["vcs"])))]
            case "windows":
                width = int(str(values["address_width"]))
                windows = [draw_window(rng, width) for _ in range(rng.randint(1, 8))]
                values[key] = f"[{', '.join(windows)}]"
            case _:
                values[key] = draw_by_rule(rule, rng)
        lines.append(f"{key} = {values[key]}")
    return "\n".join(lines) + "\n"


def write_valid_config(path: Path, seed: int) -> None:
    """Draws until no keys conflict."""
    rng = random.Random(seed)
    for _ in range(100):
        path.write_text(draw_config(rng))
        try:
            run(program("rtl-gen"), "--config", path, "--print-config")
        except FlowError as error:
            if "conflict" not in str(error):
                raise
        else:
            return
    raise FlowError(f"every configuration that seed {seed} draws has a conflict")


def passes(seed: int, options: list[str]) -> bool:
    """Prints a line, and keeps the configuration and the outcomes only if a scenario failed."""
    config, results = FOLDER / f"{seed}.toml", FOLDER / f"{seed}.json"
    write_valid_config(config, seed)
    results.unlink(missing_ok=True)
    command = ["run", *options, "--seed", str(seed), "--config", str(config)]
    try:
        run(program("cosim"), *command, "--json", results)
    except FlowError:
        # It also fails if every scenario skips, which is no fault here.
        if not results.exists():
            raise
    outcomes = json.loads(results.read_text())
    count = Counter(it["verdict"] for it in outcomes)
    totals = ", ".join(f"{count[it]} {it}" for it in ["passed", "skipped", "failed"])
    print(f"seed {seed}: {totals}", flush=True)
    for it in outcomes:
        if it["verdict"] == "failed":
            print(f"  {it['scenario']}: {it['message'].splitlines()[0]}")
    if count["failed"]:
        print(f"  Repeat it: make cosim SEED={seed} CONFIG={config}", flush=True)
    else:
        config.unlink()
        results.unlink()
    return not count["failed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="scenarios, by name or prefix (default: all)")
    parser.add_argument("--count", type=int, default=24, help="configurations to try")
    parser.add_argument("--seed", type=int, default=1, help="that of the first; the others follow")
    parser.add_argument("--jobs", type=int, help="threads (default: one for each core)")
    args = parser.parse_args()
    if args.count < 1:
        parser.error("--count must be at least 1")
    options = args.names + (["--jobs", str(args.jobs)] if args.jobs else [])
    FOLDER.mkdir(parents=True, exist_ok=True)
    failed = sum(not passes(seed, options) for seed in range(args.seed, args.seed + args.count))
    if failed:
        raise FlowError(f"scenarios failed in {failed} of {args.count} configurations")


if __name__ == "__main__":
    launch(main)
