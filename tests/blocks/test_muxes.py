"""Two managers share a subordinate: each offer stands, and they take turns."""

from collections import deque

from block import on_each
from channels import Sink, Source, step

MUXES = r"hub_axi_mux|axi_(link|memory)_mux"
CLOCKS = 1500


class Rig:
    """One direction. `owners` has the manager of each burst that the subordinate has taken."""

    def __init__(self, block, address, answer):
        self.block, self.owner_bit = block, block.stated(r"Keep bit (\d+)")
        self.bursts = [Source(block, f"s{it}_axi_{address}") for it in range(2)]
        self.given = [Sink(block, f"s{it}_axi_{answer}") for it in range(2)]
        self.shared, self.answers = (
            Sink(block, f"m_axi_{address}"),
            Source(block, f"m_axi_{answer}"),
        )
        self.channels = [*self.bursts, *self.given, self.shared, self.answers]
        self.owners, self.passed_over = [], [0, 0]

    def issue(self, owner):
        burst = self.bursts[owner].any()
        burst["id"] = burst["id"] & ~(1 << self.owner_bit) | owner << self.owner_bit
        self.bursts[owner].queue.append(burst)

    def step(self):
        for owner, source in enumerate(self.bursts):
            if not source.queue:
                self.issue(owner)
        step(self.block, self.channels)
        burst, answer = self.shared.moved, self.answers.moved
        assert [it.moved for it in self.bursts] == self.for_its_owner(burst)
        assert [it.moved for it in self.given] == self.for_its_owner(answer)
        if burst:
            self.owners.append(owner := self.owner_of(burst))
            self.answers.queue.append(self.answers.any(id=burst["id"]))
            self.passed_over[owner] = 0
            self.passed_over[1 - owner] += bool(self.bursts[1 - owner].offer)
            # One offer may already stand when the other manager comes.
            assert max(self.passed_over) <= 2

    def for_its_owner(self, payload):
        return [payload if payload and self.owner_of(payload) == it else None for it in range(2)]

    def owner_of(self, payload):
        return payload["id"] >> self.owner_bit & 1


@on_each(MUXES)
def test_reads_take_turns(block):
    rig = Rig(block, "ar", "r")
    for _ in range(CLOCKS):
        rig.step()
    assert min(map(rig.owners.count, range(2))) > CLOCKS / 50


@on_each(MUXES)
def test_writes_take_turns_and_their_data_follows(block):
    """The mux goes by WLAST, so the lengths in the addresses need not be true."""
    rig, shared = Rig(block, "aw", "b"), Sink(block, "m_axi_w")
    sources, due = [Source(block, f"s{it}_axi_w") for it in range(2)], deque()
    rig.channels += [*sources, shared]
    for _ in range(2 * CLOCKS):
        rig.step()
        if burst := rig.shared.fresh:
            source, count = sources[rig.owner_of(burst)], block.rng.randint(1, 3)
            source.queue += (beats := [source.any(last=it == count - 1) for it in range(count)])
            due += beats
        assert shared.moved == (due.popleft() if any(it.moved for it in sources) else None)
    assert min(map(rig.owners.count, range(2))) > CLOCKS / 50
