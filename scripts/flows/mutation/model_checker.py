"""Asks ABC whether any output of a sequential circuit can ever be true."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from flows.tools import FlowError

MEMORY_KILOBYTES = 2_000_000
SEARCHED_STEPS = 10
ALL_PROVED = re.compile(r"All = (\d+)\. Proved = \1\. Disproved = 0\. Undecided = 0\.")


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


def check(aiger: Path, seconds: int) -> Answer:
    # A short search finds many failures at once. Only `pdr` proves.
    search = f"bmc3 -a -F {SEARCHED_STEPS} -C 2000 -T 1"
    proof = f"scleanup; scorr; pdr -a -G 1 -T {seconds}"
    spent = 0.0
    for commands in (search, proof):
        log, more = run_abc(aiger, commands, seconds)
        spent += more
        if failures := re.findall(r"Output +(\d+) .*was (?:trivially )?asserted", log):
            return Answer(False, frozenset(map(int, failures)), spent)
    return Answer(bool(ALL_PROVED.search(log)), frozenset(), spent)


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
