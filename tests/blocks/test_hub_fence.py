"""Which links wait for a sibling's old writes, from "Old writes" in docs/spec/hub.md."""

from block import on_each
from channels import mask_of

# A backlog counts for so long after its last sign, to bridge its gaps.
GAP_CLOCKS = 32
EXCUSED_AFTER = 4096


class Fence:
    """Each set holds links. What the inputs say takes a clock to be known."""

    def __init__(self, count):
        self.links, self.now = range(count), 0
        self.partners = list(self.links)
        self.sound, self.admitted, self.paused = set(), set(), set()
        self.abandoned, self.written = set(), set()
        self.up_since, self.held_until, self.flows_until = {}, {}, {}
        self.still_since, self.has_expired = 0, False

    def lasting(self, until):
        return {link for link, end in until.items() if self.now <= end}

    def siblings(self, link):
        return {it for it in self.links if self.partners[it] == self.partners[link]} - {link}

    def outputs(self):
        return {
            "may_serve": self.admitted - self.paused,
            "pause": self.paused,
            "draining": self.lasting(self.held_until) - self.sound,
        }

    def admits(self, link, held):
        is_late = self.now - self.up_since[link] >= EXCUSED_AFTER
        awaited = self.siblings(link) & held - (self.sound if is_late else set())
        return link in self.admitted or not awaited

    def clock(self, up, serving, writes, stuck, written, partners, timeout):
        held = self.lasting(self.held_until)
        failed = self.lasting(self.flows_until) - self.sound - self.abandoned
        oldest = failed - self.paused
        self.up_since = {it: self.up_since.get(it, self.now) for it in up}
        self.admitted = {it for it in up if self.admits(it, held)}
        self.held_until |= dict.fromkeys(writes | self.paused, self.now + GAP_CLOCKS)
        self.flows_until |= dict.fromkeys(writes - stuck | self.paused, self.now + GAP_CLOCKS)
        self.paused = {it for it in self.sound if self.siblings(it) & failed} | {
            it for it in self.paused - self.sound if self.siblings(it) & oldest
        }
        self.abandoned |= oldest if self.has_expired else set()
        self.abandoned &= held - self.written
        expires = 0 < timeout <= self.now - self.still_since and not self.has_expired
        if not oldest or oldest & self.written or self.has_expired:
            self.still_since = self.now + 1
        self.has_expired, self.now = expires, self.now + 1
        self.sound, self.written, self.partners = up & serving, written, partners


class Rig:
    def __init__(self, block):
        self.block, self.model = block, Fence(block.widths["draining"])
        self.links = set(self.model.links)
        self.levels = {it: set() for it in ("up", "serving", "writes", "stuck", "written")}
        self.partners, self.timeout = [0] * len(self.links), 0

    def run(self, clocks=1):
        """Compares the outputs before the first clock."""
        inputs = {f"partner{link}": it for link, it in enumerate(self.partners)}
        for name, links in self.levels.items():
            port = f"backlog_{name}" if name in ("writes", "stuck") else name
            inputs |= {f"link{it}_{port}": it in links for it in self.links}
        out = self.block.clock(times=clocks, timeout=self.timeout, **inputs)
        expected = self.model.outputs()
        assert out.draining == mask_of(expected.pop("draining"))
        for port, links in expected.items():
            assert {it for it in self.links if out[f"link{it}_{port}"]} == links, port
        for _ in range(clocks):
            levels = {name: set(it) for name, it in self.levels.items()}
            self.model.clock(**levels, partners=list(self.partners), timeout=self.timeout)


@on_each("hub_fence")
def test_links_wait_for_their_siblings_old_writes(block):
    rig, rng = Rig(block), block.rng
    for episode in range(60):
        numbers = [number := rng.randrange(8), number ^ 1 << rng.randrange(3), rng.randrange(8)]
        rig.partners = rng.choices(numbers, k=len(rig.links))
        rig.timeout = rng.choice([0, 1 << episode % 32, *(rng.randint(1, 40) for _ in range(4))])
        # How likely a signal is to be high when it is drawn afresh, and how often that is.
        habits = {
            "up": (0.75, 0.02),
            "serving": (0.85, 0.02),
            "writes": (rng.choice([0.1, 0.4]), 0.05),
            "stuck": (0.3, 0.02),
            "written": (rng.choice([0, 0.03]), 1),
        }
        for _ in range(120):
            for name, (high, often) in habits.items():
                drawn = {it for it in rig.links if block.chance(often)}
                rig.levels[name] -= drawn
                rig.levels[name] |= {it for it in sorted(drawn) if block.chance(high)}
            rig.run()


@on_each("hub_fence")
def test_a_sound_sibling_is_excused_in_time(block):
    rig = Rig(block)
    rig.levels["writes"] = set(rig.links)
    # Once with all sound, and once for each link that is not. Its backlog is stuck, so none pauses.
    rig.levels["stuck"] = set(rig.links)
    for unsound in [set(), *({it} for it in rig.links)]:
        rig.levels["up"], rig.levels["serving"] = set(), rig.links - unsound
        rig.run(4)
        rig.levels["up"] = set(rig.links)
        rig.run(EXCUSED_AFTER - 4)
        for _ in range(8):
            rig.run()
        assert rig.model.outputs()["may_serve"] == (unsound or rig.links)


@on_each("hub_fence", backdoor="still_q")
def test_a_long_pause_is_counted_through_each_carry(block):
    for bit in range(6, 32):
        for carry in (1 << bit, (1 << 32) - (1 << bit)):
            block.reset()
            block.clock(link0_up=1, link0_serving=1, link1_backlog_writes=1, times=4)
            block.clock(timeout=carry + 20, forcing=1, forced=carry - 20)
            block.clock(forcing=0, times=38)
            assert block.clock(times=8).link0_pause
            assert not block.look().link0_pause
