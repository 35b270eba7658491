"""The manual's tables show the figures on record, so none was edited by hand."""

from unittest.mock import Mock

import pytest

from flows import tables
from flows.tools import FlowError


@pytest.mark.parametrize("page", tables.pages(), ids=lambda page: page.name)
def test_a_page_shows_what_was_measured(page):
    text = page.read_text()
    assert tables.filled(text, tables.recorded()) == text


def test_each_table_stands_once():
    places = [name for page in tables.pages() for name in tables.PLACE.findall(page.read_text())]
    assert sorted(places) == sorted(tables.forms())


def test_a_new_figure_replaces_the_old():
    page = "A\n<!-- figures: link-rates -->\nold\n<!-- /figures -->\nB\n"
    text = tables.filled(page, tables.recorded() | {"link_rate_600_ppm": 0.12341})
    assert "| 0.1234 |" in text
    assert "old" not in text
    assert text.endswith("|\n<!-- /figures -->\nB\n")


def test_a_figure_that_was_never_measured_is_named():
    with pytest.raises(FlowError, match="link-rates lacks 'link_rate_"):
        tables.filled("<!-- figures: link-rates -->\n<!-- /figures -->", {})


def test_the_forms_are_read_once_for_a_page(monkeypatch):
    forms = Mock(return_value={"a": "{x}\n", "b": "{x}{x}\n"})
    monkeypatch.setattr(tables, "forms", forms)
    page = "<!-- figures: a -->\n{}<!-- /figures --><!-- figures: b -->\n{}<!-- /figures -->"
    assert tables.filled(page.format("", ""), {"x": 7}) == page.format("7\n", "77\n")
    assert forms.call_count == 1
