"""The address map and the choice of a gang's member, from docs/spec/hub.md."""

from typing import NamedTuple

from block import on_each
from pages import PAGE_BITS, PAGE_NUMBER_BITS, member_for


class Entry(NamedTuple):
    base: int
    far: int
    size: int
    links: int

    @property
    def pages(self):
        return 1 << max(self.size - PAGE_BITS, 0)

    def holds(self, page):
        return self.links != 0 and page // self.pages == self.base // self.pages

    def translate(self, page):
        return self.far - self.far % self.pages + page % self.pages


@on_each("hub_spreader")
def test_the_spreader_picks_the_pages_member(block):
    everyone = (1 << block.widths["gang"]) - 1
    assert block.look().link == 0
    for _ in range(1500):
        page = block.any("page") | block.rng.choice([0, 0, block.any("page")])
        gang = block.rng.choice(
            [everyone, block.any("gang"), block.any("gang") | block.any("gang")]
        )
        block.clock(page=page, gang=gang)
        assert block.look().link == (gang and 1 << member_for(page, gang))


def set_map(block, entries):
    for index, entry in enumerate(entries):
        block.set(**{f"map{index}_{name}": it for name, it in entry._asdict().items()})
    block.clock()


def look_up(block, entries, read, write, copy, copy_last):
    block.clock(read_page=read, write_page=write, copy_page=copy, copy_last_page=copy_last)
    out = block.look()
    for port, pages in {"read": [read], "write": [write], "copy": [copy, copy_last]}.items():
        entry = next((it for it in entries if all(map(it.holds, pages))), None)
        assert out[f"{port}_gang"] == (entry.links if entry else 0), port
        assert not entry or out[f"{port}_far_page"] == entry.translate(pages[0]), port


@on_each("hub_address_map")
def test_the_map_compares_each_bit_of_each_entry(block):
    rng, count = block.rng, block.count(r"map\d+_base")

    def any_entry(base, size):
        links = rng.choice(
            [block.any("map0_links"), 1 << rng.randrange(block.widths["map0_links"])]
        )
        return Entry(base, block.any("map0_far"), size, links)

    for bit in range(PAGE_NUMBER_BITS):
        # The bit is the highest of an entry's offset, the lowest that it compares, or far above.
        for size in (min(PAGE_BITS + bit + 1, 63), PAGE_BITS + bit, rng.randrange(PAGE_BITS + 1)):
            entries = [any_entry(block.any("map0_base"), size) for _ in range(count)]
            set_map(block, entries)
            for entry in entries:
                hit, miss = entry.base ^ rng.randrange(entry.pages), entry.base ^ 1 << bit
                look_up(block, entries, hit, miss, hit, miss)
                look_up(block, entries, miss, hit, miss, miss)
                look_up(block, entries, hit, hit, hit, entry.base)
    for _ in range(200):
        page = block.any("map0_base")
        entries = [any_entry(page, rng.randrange(64)) for _ in range(count)]
        entries = [it._replace(links=rng.choice([0, it.links])) for it in entries]
        set_map(block, entries)
        look_up(block, entries, *(page ^ 1 << rng.randrange(PAGE_NUMBER_BITS) for _ in range(4)))
