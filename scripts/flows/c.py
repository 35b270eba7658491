"""Compiles C and Verilator benches, with warnings denied in our own code."""

import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from flows.tools import CORES, VERILATOR, run

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
C99 = ["-std=c99", *WARNINGS]
RUNTIME = ["verilated.o", "verilated_threads.o"]


def verilate(top: str, sources: Iterable[str | Path], folder: Path, *options: str) -> None:
    """Builds the class V<top>, as V<top>__ALL.a in `folder`, beside Verilator's runtime."""
    common = ["--cc", "-O3", "--x-assign", "fast", "--Mdir", ".", "--top-module", top]
    folder.mkdir(parents=True, exist_ok=True)
    run(VERILATOR, *common, *options, *sources, cwd=folder)
    # One file compiles in a fraction of the time of many, which each read the same large headers.
    settings = ["VM_PARALLEL_BUILDS=0", "OPT_FAST=-O1"]
    run("make", f"-j{CORES}", "-f", f"V{top}.mk", *settings, f"V{top}__ALL.a", *RUNTIME, cwd=folder)


def link_bench(folder: Path, *parts: str | Path) -> Path:
    """Builds a program from our sources and objects, and the models in `folder`."""
    include = Path(run(VERILATOR, "--getenv", "VERILATOR_ROOT").strip()) / "include"
    theirs = [f"-isystem{it}" for it in (folder, include, include / "vltstd")]
    models = [*sorted(folder.glob("V*__ALL.a")), *map(Path, RUNTIME)]
    options = ["-std=c++17", "-O1", *WARNINGS, "-pthread", "-o", "bench"]
    run(*compiler("CXX", "c++"), *options, *theirs, *parts, *models, cwd=folder)
    return folder / "bench"


def compiler(variable: str, default: str) -> list[str]:
    """As for make, the variable is a path or a command such as "ccache g++"."""
    named = os.environ.get(variable) or default
    found = shutil.which(named)
    return [os.path.abspath(found)] if found else shlex.split(named)
