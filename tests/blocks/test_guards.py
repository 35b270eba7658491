"""A guard passes every bit until its subordinate dies, and then answers in its place."""

from collections import defaultdict, deque

from block import on_each
from channels import Pace, Sink, Source, step

SLVERR = 2
TIMEOUT = 2000
# A guard by ID looks at one ID in each clock.
SLACK = 24
GUARDS = r"axi_guard_(by_id_)?id\d+"


class Guarded:
    """One direction. `open` has the manager's bursts by ID, and `owed` the subordinate's beats."""

    def __init__(self, block, address, answer):
        self.block, self.is_by_id = block, "by_id" in block.name
        self.ids = range(16) if self.is_by_id else [block.any(f"s_axi_{address}id")]
        self.bursts, self.passed = (
            Source(block, f"s_axi_{address}"),
            Sink(block, f"m_axi_{address}"),
        )
        self.answers, self.given = Source(block, f"m_axi_{answer}"), Sink(block, f"s_axi_{answer}")
        self.far_side = [self.passed, self.answers]
        self.channels = [self.bursts, self.given, *self.far_side]
        self.passing, self.open, self.owed = deque(), defaultdict(deque), defaultdict(deque)
        self.expiries = 0

    def issue(self, longest):
        """The manager keeps to 32 open bursts on an ID."""
        number = self.block.rng.choice(self.ids)
        if not self.bursts.queue and (len(self.open[number]) < 31 or not self.is_by_id):
            length = self.block.rng.randrange(min(longest, 16) if self.is_by_id else longest)
            self.bursts.queue.append(self.bursts.any(id=number, len=length))
            return self.bursts.queue[0]

    def step(self):
        if not self.answers.queue and (due := [it for it in self.owed.values() if it]):
            self.answers.queue.append(self.block.rng.choice(due).popleft())
        out = step(self.block, self.channels)
        self.expiries += out.expired
        if burst := self.passed.moved:
            assert burst == self.passing.popleft()
            self.accept(burst)
        if burst := self.bursts.moved:
            self.passing += [] if out.stalled else [burst]
            self.open[burst["id"]].append(self.answers_to(burst))
        if answer := self.given.moved:
            due = self.open[answer["id"]][0]
            made_up = {it: 0 for it in answer} | {"id": answer["id"], "resp": SLVERR}
            assert answer == (made_up | due[0] if out.stalled else self.answers.moved)
            due.popleft()
            if not due:
                self.open[answer["id"]].popleft()
        assert out.stalled or bool(answer) == bool(self.answers.moved)
        return out

    def run(self, clocks, longest=0):
        for _ in range(clocks):
            if longest:
                self.issue(longest)
            out = self.step()
        return out

    def set_paces(self, channels, *chances):
        for it in channels:
            it.pace = Pace(self.block.rng, chances)

    def is_answered(self):
        return not (any(self.open.values()) or self.bursts.queue or self.bursts.offer)

    def run_until(self, is_reached, most_clocks=6000):
        for _ in range(most_clocks):
            if is_reached(self.step()):
                return
        raise AssertionError("it hangs")


class Reads(Guarded):
    def __init__(self, block):
        super().__init__(block, "ar", "r")

    def answers_to(self, burst):
        return deque({"last": it == burst["len"]} for it in range(burst["len"] + 1))

    def accept(self, burst):
        beats = (self.answers.any(id=burst["id"], **it) for it in self.answers_to(burst))
        self.owed[burst["id"]] += beats


class Writes(Guarded):
    def __init__(self, block):
        super().__init__(block, "aw", "b")
        self.beats, self.passed_beats = Source(block, "s_axi_w"), Sink(block, "m_axi_w")
        self.far_side.append(self.passed_beats)
        self.channels += [self.beats, self.passed_beats]
        self.passing_beats, self.lasts, self.addresses = deque(), deque(), deque()
        self.whole_bursts = 0

    def issue(self, longest):
        if burst := super().issue(longest):
            count = burst["len"] + 1
            self.beats.queue += (self.beats.any(last=it == count - 1) for it in range(count))

    def answers_to(self, _):
        return deque([{}])

    def accept(self, burst):
        self.addresses.append(burst["id"])

    def step(self):
        out = super().step()
        if beat := self.passed_beats.moved:
            assert beat["last"] == self.lasts.popleft()
            assert beat == self.passing_beats.popleft() if self.passing_beats else not beat["strb"]
            self.whole_bursts += beat["last"]
        if not out.stalled:
            self.passing_beats += filter(None, [self.beats.moved])
            self.lasts += [*[0] * self.bursts.moved["len"], 1] if self.bursts.moved else []
        if self.addresses and self.whole_bursts:
            self.whole_bursts, number = self.whole_bursts - 1, self.addresses.popleft()
            self.owed[number].append(self.answers.any(id=number))
        return out


def check_deaths(rig):
    """Each of the subordinate's channels stops, under long bursts and under short ones."""
    rng = rig.block.rng
    deaths = [(it, longest) for it in rig.far_side for longest in (256, 2)]
    for count, (dead, longest) in enumerate(deaths):
        rig.set_paces(rig.channels, 0.3, 0.8, 1)
        assert not rig.run(400, rng.choice([2, 16])).stalled
        rig.set_paces(rig.channels, 1)
        rig.run_until(lambda _: rig.is_answered())
        rig.set_paces([dead], 0)
        start, excused = rig.block.now, rng.randint(50, 200)
        rig.run(4 if longest > 2 else 900, longest)
        rig.block.set(excused=1)
        rig.run(excused)
        rig.block.set(excused=0)
        rig.run_until(lambda out: out.stalled)
        # The time begins after the oldest write's beats, and pauses before each later write's.
        pauses = sum(map(len, rig.open.values())) if isinstance(rig, Writes) else 0
        assert 0 < rig.block.now - start - excused - TIMEOUT <= longest + pauses + SLACK

        rig.set_paces([it for it in rig.channels if it is not dead], 0.5, 1, 1)
        rig.run(100, 16)
        # Either the manager has all its answers before the subordinate revives, or it is slower.
        if longest > 2:
            rig.run_until(lambda _: rig.is_answered())
            assert rig.run(SLACK).stalled
        rig.set_paces([rig.given], 0.3)
        rig.set_paces(rig.far_side, 1)
        rig.run_until(lambda out: not out.stalled, most_clocks=20_000)
        rig.run_until(lambda _: rig.is_answered())
        assert not (rig.passing or any(rig.owed.values()) or rig.answers.offer)
        assert rig.expiries == count + 1


def check_revivals(rig):
    """A burst comes in each of the clocks round the subordinate's last answer."""
    for lead in range(-4, 8):
        rig.set_paces(rig.channels, 1)
        rig.set_paces([rig.answers], 0)
        rig.run(1, longest=1)
        rig.run(SLACK)
        rig.block.clock(times=TIMEOUT - 2 * SLACK)
        assert rig.run(3 * SLACK).stalled and rig.is_answered()
        for clock in range(-8, 8):
            rig.set_paces([rig.answers], clock >= 0)
            rig.run(1, longest=2 * (clock == -lead))
        assert not rig.run(2 * SLACK).stalled and rig.is_answered()


def check_slow_steps(rig):
    """Each of the subordinate's channels takes most of the timeout, one after the other."""
    rig.set_paces(rig.channels, 1)
    rig.set_paces(rig.far_side, 0)
    rig.run(1, longest=1)
    for channel in sorted(rig.far_side, key=lambda it: it is rig.answers):
        rig.run(SLACK)
        rig.block.clock(times=TIMEOUT * 3 // 4)
        rig.set_paces([channel], 1)
        assert not rig.run(SLACK).stalled
    assert rig.is_answered()


def check_guard(rig):
    check_deaths(rig)
    check_revivals(rig)
    check_slow_steps(rig)


@on_each(GUARDS)
def test_reads_are_answered_for_a_dead_subordinate(block):
    check_guard(Reads(block))


@on_each(GUARDS)
def test_writes_are_answered_for_a_dead_subordinate(block):
    check_guard(Writes(block))


@on_each(GUARDS)
def test_a_write_takes_one_clock_more_than_its_beats(block):
    rig = Writes(block)
    rig.set_paces(rig.channels, 1)
    for _ in range(400):
        rig.run(1, longest=4)
        assert rig.bursts.moved or rig.beats.moved
