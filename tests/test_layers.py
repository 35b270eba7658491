"""Each folder of cosim uses only those below it, so there is no cycle."""

import re

from flows.tools import ROOT

FROM_THE_BOTTOM = [
    *["sim", "runner", "bench", "agents", "link", "bridge", "frames", "hub"],
    *["system", "hazards", "design", "cli"],
]
SOURCES = ROOT / "cosim" / "src"


def test_every_folder_has_its_place():
    folders = [path.name for path in SOURCES.iterdir() if path.is_dir()]
    assert sorted(folders) == sorted(FROM_THE_BOTTOM)


def test_no_folder_uses_one_above_it():
    upward = []
    for level, folder in enumerate(FROM_THE_BOTTOM):
        above = "|".join(FROM_THE_BOTTOM[level + 1 :] or ["$^"])
        use = re.compile(rf"crate::(?:\{{[^}}]*)?\b({above})\b")
        for path in (SOURCES / folder).rglob("*.rs"):
            code = re.sub("//.*", "", path.read_text())
            upward += [f"{path.relative_to(SOURCES)} uses {name}" for name in use.findall(code)]
    assert upward == []
