"""Stores what this version writes in tests/released.tar.xz, for later versions to be held to."""

import argparse
import shutil
import tarfile
import tempfile
from pathlib import Path

from flows.rtl import CONFIGS
from flows.tools import ROOT, launch, program, run

ARCHIVE = ROOT / "tests" / "released.tar.xz"
REGRESSION = ["regress", "link_latency", "link_queues", "--seeds", "2", "--rtl", "default/rtl"]
SYSTEM_RUN = ["system", "systems/pair.toml", "--size", "4KiB"]


def record(folder: Path, rtl_gen: Path, cosim: Path) -> None:
    configs = {"default": ""} | {path.stem: path.read_text() for path in CONFIGS.glob("*.toml")}
    for name, text in configs.items():
        config = folder / name / "config.toml"
        config.parent.mkdir()
        config.write_text(text)
        run(rtl_gen, "--config", config, "--out", config.with_name("rtl"))
        printed = run(rtl_gen, "--config", config, "--print-config")
        config.with_name("printed.toml").write_text(printed)

    shutil.copytree(ROOT / "cosim/src/system/topology/builtin", folder / "systems")
    run(cosim, *SYSTEM_RUN, "--json", "report.json", cwd=folder)
    run(cosim, *REGRESSION, "--out", "regress", cwd=folder)
    (folder / "scenarios.txt").write_text(run(cosim, "list"))


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, help="a folder with a release's rtl-gen and cosim")
    args = parser.parse_args()
    rtl_gen, cosim = (
        args.programs.resolve() / name if args.programs else program(name)
        for name in ["rtl-gen", "cosim"]
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "released"
        folder.mkdir()
        record(folder, rtl_gen, cosim)
        with tarfile.open(folder.with_suffix(".xz"), "w:xz") as archive:
            archive.add(folder, ".", filter=anonymous)
        shutil.move(folder.with_suffix(".xz"), ARCHIVE)


if __name__ == "__main__":
    launch(main)
