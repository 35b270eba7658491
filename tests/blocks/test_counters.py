"""Counters miss nothing at the highest rate that each is built for, and stop at their limit."""

import re

from block import on_each

COUNTERS = "(link|axi)_counters"


def events_of(block):
    """In the order of their slots, each with what it can gather between two visits."""
    found = re.findall(r"reg +(?:\[(\d+):0\])? +(\w+)_recent_q;", block.rtl.code(block.name))
    return {name: (2 << int(top or 0)) - 1 for top, name in found}


def total_of(block, slot, clear=0):
    block.clock(start=1, slot=slot, clear=clear)
    for _ in range(block.stated(r"up to (\d+) clocks")):
        if (out := block.clock(start=0)).done:
            return out.total
    raise AssertionError(f"slot {slot} is not found")


def totals(block, clear=0):
    return [total_of(block, it, clear) for it in range(1 << block.widths["slot"])]


@on_each(COUNTERS)
def test_no_event_is_missed(block):
    events, scan = events_of(block), 1 << block.widths["slot"]
    for clear in (0, 1, 0):
        block.clock(times=scan)
        before = list(filter(None, totals(block))) or [0] * len(events)
        counts = dict(zip(events, before, strict=True))
        for _ in range(12):
            left, share = dict(events), block.rng.choice([0.3, 0.7, 1])
            for _ in range(scan):
                now = {it: min(left[it], block.any(it) or block.chance(share)) for it in events}
                block.clock(**now)
                for name, count in now.items():
                    left[name], counts[name] = left[name] - count, counts[name] + count
            block.clock(**dict.fromkeys(events, 0), times=scan + block.rng.randrange(scan))
        assert list(filter(None, totals(block, clear))) == list(counts.values())
        assert any(totals(block)) != clear


@on_each(COUNTERS, backdoor="totals_read_data")
def test_a_total_carries_into_each_bit_and_stops_at_its_limit(block):
    first, scan = next(iter(events_of(block))), 1 << block.widths["slot"]
    limit = (1 << block.widths["total"]) - 1
    block.clock(times=2 * scan)
    block.clock(**{first: 1})
    block.clock(**{first: 0}, times=scan)
    slot = totals(block).index(1)
    for bit in range(block.widths["total"] + 1):
        for start in ((1 << bit) - 1, limit - (1 << bit) & limit):
            block.clock(forcing=1, forced=start, times=2 * scan)
            block.clock(forcing=0, times=2 * scan)
            block.clock(**{first: 1})
            block.clock(**{first: 0}, times=scan)
            assert total_of(block, slot) == min(start + 1, limit)
