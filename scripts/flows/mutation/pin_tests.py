"""Lets the pin-level tests simulate mutants of nvl_pins, which cosim does not."""

import shutil
from pathlib import Path

from flows.mutation.pytests import chosen_mutants, original_of
from flows.rtl import Rtl

FIRST = "tests/pins/test_sweeps.py"
# The other long runs take minutes, and reach no further logic.
LATER = [
    "tests/pins/test_pin_level.py",
    "tests/pins/long_runs.py::test_many_searches_agree_with_the_model",
    "tests/pins/long_runs.py::test_a_requested_search_gives_up_after_32_sweeps",
]


class OtherVerilog(Exception):
    """A test's variant of the PHY has none of the mutated modules."""


def apply_mutants(rtl: Rtl) -> list[str]:
    """For a test: puts the mutants, if there are any, into its Verilog. Returns the plusargs."""
    files, plusargs = chosen_mutants()
    fitting = [it for it in files if fits(it, rtl)]
    if files and not fitting:
        raise OtherVerilog("needs the mutants' Verilog")
    for file in fitting:
        shutil.copy(file, rtl.folder / original_of(file).name)
    return plusargs


def fits(file: Path, rtl: Rtl) -> bool:
    original = original_of(file)
    own = rtl.folder / original.name
    return own.exists() and own.read_text() == original.read_text()
