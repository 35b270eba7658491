"""The C files that go with a generated core."""

import shutil
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# An installed package holds the driver. In the source tree it lies beside the package.
DRIVER = PACKAGE / "driver" if (PACKAGE / "driver").is_dir() else PACKAGE.parent / "driver"


def write_driver(folder: Path, rtl: Path, prefix: str) -> None:
    """Writes the register headers from the folder `rtl`, and the driver under their prefix."""

    def renamed(text: str) -> str:
        return text.replace("nvl", prefix).replace("NVL", prefix.upper())

    folder.mkdir(parents=True, exist_ok=True)
    for header in rtl.glob("*_regs.h"):
        shutil.copy(header, folder)
    has_bridge = (rtl / f"{prefix}_axi_regs.h").exists()
    for source in DRIVER.glob("*.[ch]"):
        if source.stem == "nvl_axi" and not has_bridge:
            continue
        text = renamed(source.read_text(encoding="utf-8"))
        (folder / renamed(source.name)).write_text(text, encoding="utf-8")
