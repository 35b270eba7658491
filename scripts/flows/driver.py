"""Compiles the C driver, with warnings denied, for configurations with all, few and no options."""

from pathlib import Path

from flows.c import C99, compiler
from flows.rtl import CONFIGS, Rtl, generate
from flows.tools import ROOT, TARGET, launch, run
from litex_nvl.firmware import write_driver

EVERY_FEATURE = ROOT / "tests" / "driver" / "end.toml"
FUSSY = ["-O2", "-ffreestanding", "-Wconversion", "-Wshadow", "-Wundef", "-Wstrict-prototypes"]


def compile_driver(rtl: Rtl) -> list[Path]:
    """Returns the objects, which lie with the driver's headers in the Verilog's folder."""
    folder = rtl.folder / "driver"
    write_driver(folder, rtl.folder, rtl.prefix)
    sources = sorted(folder.glob("*.c"))
    run(*compiler("CC", "cc"), *C99, *FUSSY, "-c", *sources, cwd=folder)
    return [it.with_suffix(".o") for it in sources]


def main() -> None:
    for config in (EVERY_FEATURE, None, CONFIGS / "smallest-bridge.toml", CONFIGS / "odd.toml"):
        compile_driver(generate(TARGET / "driver-check", config))


if __name__ == "__main__":
    launch(main)
