"""Writes the manual's tables of figures, from the forms in tables.toml and the record."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from flows.tools import ROOT, FlowError

FORMS = Path(__file__).with_suffix(".toml")
RECORD = ROOT / "docs" / "figures.json"
PLACE = re.compile(r"(?<=<!-- figures: )([\w-]+) -->\n.*?(?=<!-- /figures -->)", re.DOTALL)
Figures = Mapping[str, float]


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def forms() -> dict[str, str]:
    return tomllib.loads(FORMS.read_text())


def recorded() -> dict[str, float]:
    figures: dict[str, float] = json.loads(RECORD.read_text())
    return figures


def filled(page: str, figures: Figures) -> str:
    by_name = forms()

    def table(place: re.Match[str]) -> str:
        try:
            return f"{place[1]} -->\n{by_name[place[1]].format_map(figures)}"
        except KeyError as error:
            raise FlowError(f"the table {place[1]} lacks {error}: run `make figures`") from error

    return PLACE.sub(table, page)


def publish(new: Figures) -> None:
    """Keeps the figures that are not `new`, and only those that a table shows."""
    shown = set(re.findall(r"\{(\w+)", "".join(forms().values())))
    figures = {key: round(it, 6) for key, it in (recorded() | dict(new)).items() if key in shown}
    texts = {page: filled(page.read_text(), figures) for page in pages()}
    texts[RECORD] = json.dumps(figures, indent=2, sort_keys=True) + "\n"
    for path, text in texts.items():
        if text != path.read_text():
            path.write_text(text)
            print(f"Updated {path.relative_to(ROOT)}")
