"""A folder of generated Verilog."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from flows.tools import ROOT, program, run

CONFIGS = ROOT / "tests" / "configs"


@dataclass(frozen=True)
class Rtl:
    folder: Path
    prefix: str
    files: tuple[str, ...]

    def module(self, name: str) -> str:
        return f"{self.prefix}_{name}"

    def has(self, name: str) -> bool:
        return f"{self.module(name)}.v" in self.files

    def read_into_yosys(self, top: str) -> list[str]:
        """Commands, to run in `folder`, that read only what `top` uses."""
        module = self.module(top)
        return [f"read_verilog {module}.v", f"hierarchy -check -libdir . -top {module}"]


def generate(folder: Path, config: Path | None = None) -> Rtl:
    """Generates into `folder`, in place of whatever was there."""
    shutil.rmtree(folder, ignore_errors=True)
    options = ["--config", str(config.resolve())] if config else []
    run(program("rtl-gen"), "--out", folder, *options)
    (file_list,) = folder.glob("*.f")
    return Rtl(folder, file_list.stem, tuple(file_list.read_text().split()))
