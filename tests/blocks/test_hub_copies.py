"""Which copy starts when, what each mover is given, and what its engine reports."""

from dataclasses import dataclass

from block import on_each
from channels import Pace, Sink, Source, mask_of, members, step
from test_hub_map import member_for

PAGE = 4096
ADDRESSES = 1 << 64
# From the pick of an engine: the decision, and the next pick.
DECISION, VISIT = 5, 7


def any_address(block):
    """Often one that carries into a high bit soon."""
    rng = block.rng
    boundary = rng.getrandbits(64) << rng.randrange(12, 64)
    return rng.choice([rng.getrandbits(64), boundary - rng.randrange(1, 2 * PAGE)]) % ADDRESSES


def page_ends():
    """The last bytes of pages whose numbers have all bits set, but for one."""
    return [ADDRESSES - 1 ^ 1 << bit for bit in range(12, 64)]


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


@on_each("hub_copy_dispatcher")
def test_copies_start_in_their_turn(block):
    rng, engines, links = block.rng, block.count(r"engine\d+_pull"), block.widths["stalled"]
    turns, copies, busy, movers, stalled = Turns(engines), {}, set(), set(), set()
    visitor, age, goes, asked, started = None, 0, False, None, 0
    arrives, ends, pulls = Pace(rng, (0.01, 0.2, 1), 200), Pace(rng, (0.02, 0.1), 200), 0.5

    def any_copy():
        gang = mask_of(rng.sample(range(links), rng.choice([0, *[1, 2, 2, 3] * 3, links])))
        length = rng.choice(
            [0, 1 << rng.randrange(32), *(block.any("job_bytes") for _ in range(8))]
        )
        addresses = block.any("job_local"), any_address(block)
        return Copy(block.chance(pulls), *addresses, length, block.any("map_page"), gang)

    for now in range(8000):
        pulls = [0.5, 0, 1][now // 400 % 3]
        if (engine := rng.randrange(engines)) not in copies and arrives():
            copy = copies[engine] = any_copy()
            names = ("local", "remote", "length")
            block.set(**{f"copy{engine}_{it}": getattr(copy, it) for it in names})
            block.set(**{f"engine{engine}_pull": copy.pull})
        if busy - movers and ends():
            busy.remove(rng.choice(sorted(busy - movers)))
            turns.has_news = True
        if block.chance(0.01):
            stalled = set(rng.sample(range(links), rng.choice([0, 0, 1, 2])))
        if visitor is None:
            visitor, age = turns.pick(set(copies)), 0

        copy = copies.get(visitor)
        is_asked = copy and asked == copy.pages()
        out = block.clock(
            map_far_page=copy.far_page if is_asked else block.any("map_page"),
            map_gang=copy.gang if is_asked else block.any("map_gang"),
            pushers_busy=mask_of(link for pull, link in busy if not pull),
            pullers_busy=mask_of(link for pull, link in busy if pull),
            stalled=mask_of(stalled),
            **{f"engine{it}_waiting": it in copies for it in range(engines)},
        )
        asked = (out.map_page, out.map_last_page) if copy and age == DECISION - 2 else None
        taken = [it for it in range(engines) if out[f"engine{it}_taken"]]
        movers = {(False, it) for it in members(out.pushers_start)}
        movers |= {(True, it) for it in members(out.pullers_start)}
        assert (taken, movers) == (([visitor], copy.movers()) if goes else ([], set()))
        if goes:
            check_job(out, visitor, copies.pop(visitor))
            started += 1
        goes = copy and age == DECISION and turns.may_start(visitor, copy, busy, stalled)
        for it in copies.values():
            it.earlier = set(busy) if it.earlier is None else it.earlier & busy
        busy |= movers
        age += 1
        visitor = None if age == VISIT else visitor
    assert started > 100


def check_job(out, engine, copy):
    gang = mask_of(link for _, link in copy.movers())
    assert out[f"engine{engine}_taken_by"] == gang
    assert out[f"engine{engine}_refused"] == bool(copy.length and not gang)
    if gang:
        far = copy.far_page * PAGE + copy.remote % PAGE
        job = out.job_local, out.job_far, out.job_bytes, out.job_gang
        assert job == (copy.local, far, copy.length, gang)


@on_each("hub_copy_engine")
def test_an_engine_reports_its_own_movers(block):
    news = [it for it in block.inputs if it.startswith(("push_", "pull_"))]
    status = dict.fromkeys(["unmapped", "local_error", "failed_links"], 0)

    def clock(busy, waiting=False, done=False, **inputs):
        """Other engines' movers end all the time, and a busy engine is started again."""
        noise = {it: block.any(it) & block.any(it) for it in news}
        noise |= {it: busy and block.chance(0.2) for it in ("start_push", "start_pull")}
        noise |= {"taken": 0, "taken_by": block.any("taken_by"), "refused": block.any("refused")}
        out = block.clock(**noise | inputs)
        assert (out.status_busy, out.waiting, out.done) == (busy, waiting, done)
        assert {it: out[f"status_{it}"] for it in status} == status
        return out

    for _ in range(120):
        clock(busy=False)
        push, pull = block.rng.choice([(1, 0), (1, 0), (0, 1), (1, 1)])
        clock(busy=False, start_push=push, start_pull=pull)
        status = dict.fromkeys(status, 0)
        assert clock(busy=True, waiting=True).pull == pull
        moving = block.any("taken_by") & block.any("taken_by")
        refused = not moving and block.chance(0.5)
        clock(busy=True, waiting=True, taken=1, taken_by=moving, refused=refused)
        status["unmapped"], way = refused, "pull" if pull else "push"
        while moving:
            clock(busy=True)
            ending = moving & block.inputs[f"{way}_done"]
            status["local_error"] |= bool(ending & block.inputs[f"{way}_local_error"])
            status["failed_links"] |= ending & block.inputs[f"{way}_remote_error"]
            moving ^= ending
        clock(busy=True, done=True)


def spans(address, length, size):
    """The parts between multiples of `size`."""
    end = address + length
    while address < end:
        part = min(end, address - address % size + size) - address
        yield address, part
        address += part


@on_each("hub_copy_walker")
def test_a_walker_offers_its_links_pages(block):
    rng, pieces, links = block.rng, Sink(block, "piece_"), block.widths["own_link"]
    for far in [*page_ends(), *(any_address(block) for _ in range(200))]:
        own = rng.randrange(links)
        others = block.any("job_gang") & block.any("job_gang")
        gang = 1 << own | (0 if far in page_ends() else others)
        local = any_address(block)
        to_page_end = PAGE - far % PAGE
        length = rng.choice([rng.randint(1, 4 * PAGE), max(to_page_end + rng.randint(0, 1), 2)])
        length = rng.choice([length, length, length + (1 << rng.randrange(15, 32))])
        length = min(length, ADDRESSES - far)
        # A long copy is stopped after the pages that a short one has.
        walked = list(spans(far, min(length, 5 * PAGE - far % PAGE), PAGE))
        job = {"job_local": local, "job_far": far, "job_bytes": length, "job_gang": gang}
        assert step(block, [pieces], start=1, stop=0, own_link=1 << own, **job).idle
        block.set(start=0, **{it: block.any(it) for it in job})
        for address, count in walked:
            for _ in range(2):
                assert not step(block, [pieces]).idle and not pieces.fresh
            step(block, [pieces])
            piece = {"local": (local + address - far) % ADDRESSES, "far": address, "bytes": count}
            is_own = member_for(address // PAGE, gang) == own
            assert pieces.fresh == (piece if is_own else None)
            while pieces.offer:
                step(block, [pieces])
        if sum(count for _, count in walked) < length:
            assert not block.clock(stop=1, times=2).idle


@on_each("hub_copy_cutter")
def test_a_cutter_covers_a_span_with_bursts(block):
    source, bursts, allows = Source(block, "span_"), Sink(block, "burst_"), Pace(block.rng)
    beat, due = 16, []
    source.queue += [{"address": it, "bytes": 2} for it in page_ends()]
    for _ in range(3000):
        if not source.queue:
            length = block.rng.choice([1, PAGE, *(block.rng.randint(1, it) for it in (600, PAGE))])
            source.queue.append({"address": any_address(block), "bytes": length})
        allow = allows()
        out = step(block, [source, bursts], allow=allow)
        assert out.span_ready == (not due)
        assert not bursts.fresh or allow
        assert out.burst_valid or not (due and allow)
        if bursts.moved:
            assert bursts.moved == due.pop(0) | {"last": not due}
        if span := source.moved:
            for address, count in spans(span["address"], span["bytes"], 16 * beat):
                beats = (address + count - 1) // beat - address // beat
                due.append({"address": address // beat * beat % ADDRESSES, "len": beats})
