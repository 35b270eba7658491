"""The modules that the tests of blocks choose from."""

import re
import shutil
from dataclasses import dataclass, field

import pytest

from flows.mutation import groups
from flows.mutation.pytests import chosen_mutants, original_of, unmutated
from flows.tools import TARGET


@dataclass
class Library:
    modules: list
    """Each as its folder of Verilog, and its name."""
    mutated_files: set = field(default_factory=set)
    plusargs: list = field(default_factory=list)

    def matching(self, pattern):
        return [(rtl, name) for rtl, name in self.modules if re.fullmatch(pattern, name)]

    def put_mutants(self, folder):
        for file in self.mutated_files:
            shutil.copy(file, folder / original_of(file).name)


@pytest.fixture(scope="session")
def library():
    """Each different module of the mutants' groups. Under `make mutants`, those with a mutant."""
    files, plusargs = chosen_mutants()
    if files:
        rtl, mutated = unmutated(min(files).parent), {original_of(it).stem for it in files}
        (top,) = (it.top for it in groups.GROUPS if it.name == rtl.folder.name)
        names = sorted(rtl.used_by(top))
        hosts = [it for it in names if mutated & set(map(rtl.module, rtl.used_by(it)))]
        return Library([(rtl, it) for it in hosts], files, plusargs)
    modules = {}
    for group in groups.GROUPS:
        rtl = group.generate(TARGET / "tests" / "blocks")
        for name in sorted(rtl.used_by(group.top)):
            modules.setdefault(frozenset(map(rtl.code, rtl.used_by(name))), (rtl, name))
    return Library(list(modules.values()))
