"""Which copy starts when, and what its movers are given."""

from dataclasses import dataclass

from block import on_each
from channels import Pace, mask_of, members
from pages import ADDRESSES, PAGE, any_address

# Clocks from the pick of an engine: to the question to the map, the decision, and the next pick.
QUESTION, DECISION, VISIT = 3, 5, 7


@dataclass
class Copy:
    pull: bool
    local: int
    remote: int
    length: int
    far_page: int
    gang: int
    earlier: set | None = None
    """The movers that have been at work ever since it came."""

    def pages(self):
        return self.remote // PAGE, (self.remote + self.length - 1) % ADDRESSES // PAGE

    def movers(self):
        return {(self.pull, it) for it in members(self.gang) if self.length}


class Turns:
    """The line of engines, and the rounds in which it is visited. A mover is (pull, link)."""

    def __init__(self, engines):
        self.line, self.visited, self.reserved = list(range(engines)), set(), set()
        self.has_news = False

    def pick(self, waiting):
        if self.has_news or waiting <= self.visited:
            self.visited, self.reserved, self.has_news = set(), set(), False
        engine = next((it for it in self.line if it in waiting - self.visited), None)
        self.visited |= {engine}
        return engine

    def may_start(self, engine, copy, busy, stalled):
        movers = copy.movers()
        if not movers & (busy | self.reserved):
            self.line.sort(key=lambda it: it == engine)
            return True
        if not movers & copy.earlier and all(link not in stalled for _, link in movers & busy):
            self.reserved |= movers
        return False


def any_copy(block, pull):
    rng, links = block.rng, block.widths["stalled"]
    gang = mask_of(rng.sample(range(links), rng.choice([0, *[1, 2, 2, 3] * 3, links])))
    length = rng.choice([0, 1 << rng.randrange(32), *(block.any("job_bytes") for _ in range(8))])
    addresses = block.any("job_local"), any_address(block)
    return Copy(pull, *addresses, length, block.any("map_page"), gang)


def check_job(out, engine, copy):
    gang = mask_of(link for _, link in copy.movers())
    assert out[f"engine{engine}_taken_by"] == gang
    assert out[f"engine{engine}_refused"] == bool(copy.length and not gang)
    if gang:
        far = copy.far_page * PAGE + copy.remote % PAGE
        job = out.job_local, out.job_far, out.job_bytes, out.job_gang
        assert job == (copy.local, far, copy.length, gang)


class Rig:
    """Stands for the engines, the movers and the map."""

    def __init__(self, block):
        self.block, self.engines = block, range(block.count(r"engine\d+_pull"))
        self.turns, self.copies = Turns(len(self.engines)), {}
        self.busy, self.just_started, self.stalled = set(), set(), set()
        self.visitor, self.age, self.goes, self.asked, self.started = None, 0, False, None, 0
        self.arrives = Pace(block.rng, (0.01, 0.2, 1), 200)
        self.ends = Pace(block.rng, (0.02, 0.1), 200)

    def let_things_happen(self, share_of_pulls):
        block, rng = self.block, self.block.rng
        engine = rng.choice(self.engines)
        # An engine takes some clocks from one copy to the next.
        if engine not in (*self.copies, self.visitor) and self.arrives():
            copy = self.copies[engine] = any_copy(block, block.chance(share_of_pulls))
            names = ("local", "remote", "length")
            block.set(**{f"copy{engine}_{it}": getattr(copy, it) for it in names})
            block.set(**{f"engine{engine}_pull": copy.pull})
        if (working := sorted(self.busy - self.just_started)) and self.ends():
            self.busy.remove(rng.choice(working))
            self.turns.has_news = True
        if block.chance(0.01):
            self.stalled = set(rng.sample(range(block.widths["stalled"]), rng.choice([0, 0, 1, 2])))

    def clock(self, copy):
        block, is_asked = self.block, copy and self.asked == copy.pages()
        out = block.clock(
            map_far_page=copy.far_page if is_asked else block.any("map_page"),
            map_gang=copy.gang if is_asked else block.any("map_gang"),
            pushers_busy=mask_of(link for pull, link in self.busy if not pull),
            pullers_busy=mask_of(link for pull, link in self.busy if pull),
            stalled=mask_of(self.stalled),
            **{f"engine{it}_waiting": it in self.copies for it in self.engines},
        )
        self.asked = (out.map_page, out.map_last_page) if copy and self.age == QUESTION else None
        return out

    def step(self):
        if self.visitor is None or self.age == VISIT:
            self.visitor, self.age = self.turns.pick(set(self.copies)), 0
        copy = self.copies.get(self.visitor)
        out = self.clock(copy)
        taken = [it for it in self.engines if out[f"engine{it}_taken"]]
        movers = {(False, it) for it in members(out.pushers_start)}
        movers |= {(True, it) for it in members(out.pullers_start)}
        assert (taken, movers) == (([self.visitor], copy.movers()) if self.goes else ([], set()))
        if self.goes:
            check_job(out, self.visitor, self.copies.pop(self.visitor))
            self.started += 1
        decides = copy and self.age == DECISION
        self.goes = decides and self.turns.may_start(self.visitor, copy, self.busy, self.stalled)
        for it in self.copies.values():
            it.earlier = set(self.busy) if it.earlier is None else it.earlier & self.busy
        self.busy, self.just_started, self.age = self.busy | movers, movers, self.age + 1


@on_each("hub_copy_dispatcher")
def test_copies_start_in_their_turn(block):
    rig = Rig(block)
    for share_of_pulls in [0.5, 0, 1] * 7:
        for _ in range(400):
            rig.let_things_happen(share_of_pulls)
            rig.step()
    assert rig.started > 100
