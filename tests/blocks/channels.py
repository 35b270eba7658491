"""The two sides of a channel with VALID and READY. A payload maps its fields' names to values."""

from collections import deque


class Pace:
    """Says yes with a chance that changes now and then."""

    def __init__(self, rng, chances=(0.1, 0.5, 0.9, 1, 1), clocks=40):
        self.rng, self.chances, self.clocks = rng, chances, clocks
        self.chance = rng.choice(chances)

    def __call__(self):
        if self.rng.random() * self.clocks < 1:
            self.chance = self.rng.choice(self.chances)
        return self.rng.random() < self.chance


class Channel:
    def __init__(self, block, prefix):
        self.block, self.prefix, self.pace = block, prefix, Pace(block.rng)
        self.valid, self.ready = f"{prefix}valid", f"{prefix}ready"
        fields = (it.removeprefix(prefix) for it in block.widths if it.startswith(prefix))
        self.fields = [it for it in fields if it not in ("valid", "ready")]
        self.offer = self.moved = None

    def any(self, **given):
        return {it: self.block.any(self.prefix + it) for it in self.fields} | given


class Source(Channel):
    """Offers what is in its queue. In between, the payload is rubbish."""

    def __init__(self, block, prefix):
        super().__init__(block, prefix)
        self.queue = deque()

    def drive(self):
        if self.offer is None and self.queue and self.pace():
            self.offer = self.queue.popleft()
            self.show(self.offer, valid=1)
        elif self.moved is not None:
            self.show(self.any(), valid=0)

    def show(self, payload, valid):
        self.block.set(**{self.prefix + name: it for name, it in payload.items()})
        self.block.set(**{self.valid: valid})

    def see(self, out):
        self.moved = None
        if self.offer is not None and out[self.ready]:
            self.moved, self.offer = self.offer, None


class Sink(Channel):
    """Checks that an offer stands. `fresh` is one that was not there a clock before."""

    fresh = None

    def drive(self):
        self.block.set(**{self.ready: self.pace()})

    def see(self, out):
        earlier = self.offer
        offer = {it: out[self.prefix + it] for it in self.fields} if out[self.valid] else None
        assert earlier in (None, offer), f"{self.prefix} withdraws or changes its offer"
        self.fresh = offer if earlier is None else None
        self.moved, self.offer = (offer, None) if self.block.inputs[self.ready] else (None, offer)


def step(block, channels, **inputs):
    for it in channels:
        it.drive()
    out = block.clock(**inputs)
    for it in channels:
        it.see(out)
    return out


def members(mask):
    return {it for it in range(mask.bit_length()) if mask >> it & 1}


def mask_of(numbers):
    return sum(1 << it for it in numbers)
