"""Asks ABC whether any output of a sequential circuit can ever be true."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from flows.tools import FlowError

MEMORY_KILOBYTES = 2_000_000
SEARCHED_STEPS = 10
INDUCTION_STEPS = 4
MOST_BDD_LATCHES = 64
FAILURE = re.compile(r"Output +(\d+) .*was (?:trivially )?asserted")


@dataclass(frozen=True)
class Answer:
    """If it has neither a proof nor failures, ABC has run out of time."""

    is_proved: bool
    failures: frozenset[int]
    """Some of the outputs that can be true."""
    seconds: float
    """Of the processor, so that a busy machine proves as much as an idle one."""


def find_abc() -> str:
    abc = shutil.which("berkeley-abc") or shutil.which("yosys-abc")
    if not abc:
        raise FlowError("ABC is missing. Run: sudo apt-get install berkeley-abc")
    return abc


def engines(latches: int, seconds: int) -> Iterator[tuple[str, str | None]]:
    """ABC's commands, the cheapest first, each with a pattern for what it says of a proof."""
    # These two find many failures at once.
    yield "sim3 -a -W 8 -F 64 -R 1", None
    yield f"bmc3 -a -F {SEARCHED_STEPS} -C 2000 -T 1", None
    # For pipelines. `ind` takes only the inductive step, so `bmc3` must clear the first frames.
    yield (
        f"orpos; bmc3 -g -F {INDUCTION_STEPS + 1} -T 1; ind -F {INDUCTION_STEPS} -T {seconds}",
        rf"No output asserted in {INDUCTION_STEPS + 1} frames(?s:.*)Networks are equivalent",
    )
    # For counters, which `pdr` would follow one count at a time.
    if latches <= MOST_BDD_LATCHES:
        yield f"reach -F 1000000 -T {seconds}", "The miter is proved unreachable"
    yield (
        f"scleanup; scorr; pdr -a -G 1 -T {seconds}",
        r"All = (\d+)\. Proved = \1\. Disproved = 0\. Undecided = 0\.",
    )


def check(aiger: Path, seconds: int) -> Answer:
    _, _, _, latches, _ = aiger.read_bytes().split(maxsplit=4)
    spent = 0.0
    for commands, proof in engines(int(latches), seconds):
        log, more = run_abc(aiger, commands, seconds)
        spent += more
        # `orpos` has made one output of them all.
        failures = [] if "orpos" in commands else FAILURE.findall(log)
        if failures or (proof and re.search(proof, log)):
            return Answer(not failures, frozenset(map(int, failures)), spent)
    return Answer(False, frozenset(), spent)


def run_abc(aiger: Path, commands: str, seconds: int) -> tuple[str, float]:
    """Returns the log and the time taken. Not every command keeps to its own time limit."""
    limits = f'ulimit -c 0; ulimit -v {MEMORY_KILOBYTES}; ulimit -t {2 * seconds + 1}; exec "$@"'
    script = f"read_aiger {aiger.name}; {commands}"
    command = ["sh", "-c", limits, "sh", find_abc(), "-s", "-c", script]
    with Popen(command, cwd=aiger.parent, stdout=PIPE, stderr=STDOUT, text=True) as abc:
        assert abc.stdout
        log = abc.stdout.read()
        _, abc.returncode, usage = os.wait4(abc.pid, 0)
    if "cmd error" in log or "Reading AIG from file has failed" in log:
        raise FlowError(f"ABC failed in {aiger.parent}:\n{log}")
    return log, usage.ru_utime + usage.ru_stime
