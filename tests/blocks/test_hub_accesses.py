"""`s_axi`'s accesses reach their links as soon as their order allows, and are answered in order."""

from collections import deque
from dataclasses import dataclass, field

from block import on_each
from channels import Pace, Sink, Source, members, step
from pages import PAGE, member_for

DECERR, FLUSH = 3, 1
TICKETS, SIDING_BEATS = 64, 1024
# The clocks that an address or an answer may stand still when nothing holds it.
PATIENCE = 8


@dataclass(eq=False)
class Access:
    burst: dict
    far_page: int
    gang: int
    is_write: bool
    answers: list = field(default_factory=list)
    has_data: bool = False

    def __post_init__(self):
        burst = self.burst
        self.is_flush = self.is_write and burst["user"] % 16 == FLUSH and burst["len"] == 0
        self.links = sorted(members(self.gang))
        self.rivals = set()
        if self.gang and not self.is_flush:
            self.links = [member_for(self.far_page, self.gang)]
            self.rivals = set() if burst["cache"] & 2 else members(self.gang) - set(self.links)
        self.order = burst["id"] % 16

    def on_link(self):
        return self.burst | {"id": 0, "addr": self.far_page * PAGE + self.burst["addr"] % PAGE}


class Rig:
    """What reads and writes have in common: the map, and the order in which addresses leave."""

    def __init__(self, block, address, answer):
        self.block, self.is_write = block, address == "aw"
        self.count = block.widths["map_gang"]
        self.source, self.sink = Source(block, f"s_axi_{address}"), Sink(block, f"s_axi_{answer}")
        self.addresses = [Sink(block, f"link{it}_{address}") for it in range(self.count)]
        self.answers = [Source(block, f"link{it}_{answer}") for it in range(self.count)]
        self.channels = [self.source, self.sink, *self.addresses, *self.answers]
        self.by_page, self.asked = {}, None
        self.unsent, self.open = deque(), deque()
        # For each link, the accesses that it has not answered, and the IDs of Device accesses
        # since it last had none.
        self.unanswered = [deque() for _ in range(self.count)]
        self.noted = [set() for _ in range(self.count)]
        self.was_settled, self.idle_clocks, self.silent_clocks, self.done = False, 0, 0, 0

    def issue(self, gang, **fields):
        burst = self.source.any(**fields)
        access = Access(burst, self.block.any("map_page"), gang, self.is_write)
        self.by_page[burst["addr"] // PAGE] = access
        self.source.queue.append(burst)
        return access

    def step(self):
        block, asked = self.block, self.by_page.get(self.asked)
        out = step(
            block,
            self.channels,
            map_far_page=asked.far_page if asked else block.any("map_page"),
            map_gang=asked.gang if asked else block.any("map_gang"),
        )
        self.asked = out.map_page
        self.check_addresses(out)
        if burst := self.source.moved:
            self.open.append(access := self.by_page[burst["addr"] // PAGE])
            self.unsent += [(access, it) for it in access.links]
        for link, source in enumerate(self.answers):
            if source.moved and source.moved.get("last", True):
                self.unanswered[link].popleft()
                if not self.unanswered[link]:
                    self.noted[link].clear()
            assert not source.offer, f"link {link} waits to be rid of an answer"
            if source.moved:
                self.take_answer(link, source.moved)
        self.check_answers(out)
        return out

    def check_addresses(self, out):
        offers = {n: it.fresh for n, it in enumerate(self.addresses) if it.fresh}
        if not self.unsent:
            assert not offers
            return
        access, link = self.unsent[0]
        sink = self.addresses[link]
        if offers:
            assert offers == {link: access.on_link()}
            earlier = (it for rival in access.rivals for it in self.unanswered[rival])
            assert not any(it.rivals and it.order == access.order for it in earlier)
            assert self.was_settled or not access.rivals
            self.check_offer(out, access, link)
        is_settled = self.is_settled(access)
        self.was_settled |= is_settled
        is_free = is_settled and not any(access.order in self.noted[it] for it in access.rivals)
        is_free &= self.has_room(access, link) and not (sink.offer or sink.moved)
        self.idle_clocks = self.idle_clocks + 1 if is_free else 0
        assert self.idle_clocks <= PATIENCE, f"{access} waits for nothing"
        if sink.moved:
            self.unsent.popleft()
            self.unanswered[link].append(access)
            self.noted[link] |= {access.order} if access.rivals else set()
            self.was_settled = False
            self.send(access, link)

    def is_settled(self, access):
        return not access.rivals & members(self.block.inputs["unsettled"])

    def ahead_of(self, access):
        return list(self.open)[: self.open.index(access)]

    def has_room(self, access, link):
        """An unmapped access passes unseen, so nothing is expected of those behind one."""
        ahead = self.ahead_of(access)
        tickets = sum(len(it.links) for it in ahead) + access.links.index(link)
        return tickets < TICKETS and all(it.links for it in ahead)

    def check_answers(self, out):
        due = self.due_answer() if self.open else None
        self.silent_clocks = self.silent_clocks + 1 if due and not out[self.sink.valid] else 0
        assert self.silent_clocks <= 2 * PATIENCE, f"{self.open[0]} is not answered"
        if answer := self.sink.fresh:
            assert due and answer == answer | due
        if self.sink.moved:
            self.retire_answer()


class Reads(Rig):
    def __init__(self, block):
        super().__init__(block, "ar", "r")
        self.arrived, self.claimed = [0] * self.count, [0] * self.count
        self.beat, self.is_answering = 0, True

    def has_room(self, access, link):
        fits = self.claimed[link] + access.burst["len"] < SIDING_BEATS
        return fits and super().has_room(access, link)

    def check_offer(self, _, access, link):
        # One beat may have left the siding for the register in front of `s_axi`.
        assert self.claimed[link] + access.burst["len"] < SIDING_BEATS + bool(self.sink.offer)

    def send(self, access, link):
        beats, source = access.burst["len"] + 1, self.answers[link]
        self.claimed[link] += beats
        if self.is_answering:
            access.answers = [source.any(last=it == beats - 1) for it in range(beats)]
            source.queue += access.answers

    def take_answer(self, link, _):
        self.arrived[link] += 1

    def due_answer(self):
        access = self.open[0]
        due = {"id": access.burst["id"], "last": self.beat == access.burst["len"]}
        if not access.links:
            return due | {"data": 0, "resp": DECERR}
        return access.answers[self.beat] | due if self.arrived[access.links[0]] else None

    def retire_answer(self):
        for link in self.open[0].links:
            self.arrived[link] -= 1
            self.claimed[link] -= 1
        self.beat += 1
        if self.sink.moved["last"]:
            self.open.popleft()
            self.beat, self.done = 0, self.done + 1


class Writes(Rig):
    def __init__(self, block):
        super().__init__(block, "aw", "b")
        self.data = Source(block, "s_axi_w")
        self.link_data = [Sink(block, f"link{it}_w") for it in range(self.count)]
        self.channels += [self.data, *self.link_data]
        self.due_beats = [deque() for _ in range(self.count)]
        self.sending, self.answering = deque(), [deque() for _ in range(self.count)]

    def issue(self, gang, **fields):
        access = super().issue(gang, **fields)
        count = access.burst["len"] + 1
        access.beats = [self.data.any(last=it == count - 1) for it in range(count)]
        self.data.queue += access.beats
        self.sending.append(access)

    def step(self):
        super().step()
        for link, sink in enumerate(self.link_data):
            if sink.moved:
                assert self.due_beats[link] and sink.moved == self.due_beats[link].popleft()
                if sink.moved["last"]:
                    self.answers[link].queue.append(self.answers[link].any())
        if self.data.moved and self.data.moved["last"]:
            self.sending.popleft().has_data = True

    def is_settled(self, access):
        yields = access.rivals and self.block.inputs["read_waits"]
        return super().is_settled(access) and not yields

    def has_room(self, access, link):
        return not any(self.due_beats) and super().has_room(access, link)

    def check_offer(self, out, access, _):
        is_posted = access.burst["cache"] & 1 and access.burst["user"] % 16 == 0
        assert out.wants_barrier == bool(access.rivals and is_posted)

    def send(self, access, link):
        self.due_beats[link] += access.beats
        self.answering[link].append(access)

    def take_answer(self, link, answer):
        self.answering[link].popleft().answers.append(answer)

    def due_answer(self):
        access = self.open[0]
        if not access.has_data or len(access.answers) < len(access.links):
            return None
        due = {"id": access.burst["id"], "resp": 0 if access.links else DECERR}
        for answer in access.answers:
            due["resp"] |= answer["resp"]
        return due if access.is_flush else due | {"user": sum(it["user"] for it in access.answers)}

    def retire_answer(self):
        self.open.popleft()
        self.done += 1


def traffic(rig, clocks, orders):
    """Mostly Device accesses to wide gangs, with IDs that differ in `orders` and in high bits."""
    block, rng = rig.block, rig.block.rng
    for _ in range(clocks):
        if not rig.source.queue:
            fields = {"len": rng.choice([0, 0, 0, 1, 2]), "cache": rng.randrange(16)}
            fields["cache"] &= rng.choice([~2, ~2, ~2, ~0])
            fields["id"] = rng.randrange(16) * 16 + rng.choice(orders)
            if rig.is_write:
                fields["user"] = rng.choice([0, 0, 0, 16, FLUSH, rng.randrange(32)])
            everyone = (1 << rig.count) - 1
            rig.issue(rng.choice([0, *[everyone] * 12, *[block.any("map_gang")] * 7]), **fields)
        if block.chance(0.08):
            block.set(unsettled=rng.choice([0, 0, 0, 1 << rng.randrange(rig.count)]))
            block.set_optional(read_waits=block.chance(0.1))
        rig.step()


def check_traffic(rig):
    rng, done = rig.block.rng, rig.done
    for channel in rig.channels:
        channel.pace = Pace(rng, (0.5, 1, 1))
    for source in rig.answers:
        source.pace = Pace(rng, (0.05, 0.2, 1))
    for order in range(16):
        traffic(rig, 400, [order, order, rng.randrange(16)])
    assert rig.done - done > 300


def check_full_queues(rig):
    """Each link in turn answers late, and then the manager takes the answers late."""
    for channel in rig.channels:
        channel.pace = lambda: True
    for link, source in enumerate(rig.answers):
        for _ in range(TICKETS + 12):
            rig.issue(1 << link, len=0, **({"user": 0} if rig.is_write else {}))
        for answers, takes, clocks in [(False, False, 160), (True, False, 70), (True, True, 110)]:
            source.pace, rig.sink.pace = (lambda it=answers: it), (lambda it=takes: it)
            for _ in range(clocks):
                rig.step()
        assert not rig.open


@on_each("hub_host_reads")
def test_reads_keep_their_order(block):
    rig = Reads(block)
    check_full_queues(rig)
    check_traffic(rig)


@on_each("hub_host_writes")
def test_writes_keep_their_order(block):
    rig = Writes(block)
    check_full_queues(rig)
    check_traffic(rig)


@on_each("hub_host_reads")
def test_a_read_enters_its_link_only_when_it_fits(block):
    for link in range(block.widths["map_gang"]):
        block.reset()
        rig = Reads(block)
        for sink in (rig.source, rig.sink, rig.addresses[link], rig.answers[link]):
            sink.pace = lambda: True
        rig.issue(1 << link, len=block.rng.randrange(64, 128))
        for _ in range(150):
            rig.step()
        rig.is_answering, left = False, SIDING_BEATS
        while left:
            left -= (beats := block.rng.randint(1, min(left, 256)))
            rig.issue(1 << link, len=beats - 1)
        rig.issue(1 << link, len=0)
        for _ in range(80):
            rig.step()
        assert rig.claimed[link] == SIDING_BEATS
