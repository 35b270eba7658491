"""The check of the test plan can fail."""

from flows.plan import expand, gaps


def test_patterns_expand():
    assert expand("a/{1..2}/{x,y}") == ["a/1/x", "a/1/y", "a/2/x", "a/2/y"]


def test_each_kind_of_gap_is_reported():
    items = [
        {"name": "whole", "tests": ["real"], "points": ["p/1"]},
        {"name": "untested", "tests": []},
        {"name": "renamed", "tests": ["gone"]},
        {"name": "unreached", "tests": ["real"], "points": ["p/{1..2}"]},
    ]
    assert gaps(items, {"real"}, {"p/1"}) == [
        "untested: has no test",
        "renamed: there is no test gone",
        "unreached: p/2 was never hit",
    ]
