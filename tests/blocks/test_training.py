"""A lane's lock and the handshake, from "Training" in docs/spec/protocol.md."""

from block import on_each
from channels import Pace

FRAME_WORDS = 32
# Only a word of 64 bits has room for both halves.
MARK = 0xD23560DE
NEW, JOINED, ESTABLISHED = range(3)
# The places of a training message's fields.
SESSION, ATTEMPT, ECHO, HEARD, AGREED, ASLEEP = 19, 21, 23, 25, 26, 27
MUST_MATCH = [0x7, 0xC0, 0x700]


class Lane:
    def __init__(self, block, inverted):
        self.block, self.width, self.carried = block, block.widths["raw"], 0
        self.ones, self.mark_bits = (1 << self.width) - 1, max(self.width // 2, 16)
        self.inversion, offset = self.ones * inverted, block.rng.randrange(self.width)
        block.set_optional(step=1)
        block.clock(slip=1, times=offset)
        block.clock(slip=0, times=8)
        assert block.look(settled=1).offset == offset
        self.lead = self.width - offset

    def send(self, words):
        outs = []
        for word in words:
            bits = (word ^ self.inversion) << self.lead | self.carried
            self.carried = bits >> self.width
            outs.append(self.block.clock(raw=bits & self.ones))
        return outs

    def frame(self, error=None):
        """`error` is the word and the bit that is wrong."""
        symbols = [self.ones // 3, self.ones // 3 * 2]
        words = self.block.rng.choices(symbols, k=FRAME_WORDS)
        words[0] ^= (words[0] ^ MARK) % (1 << self.mark_bits)
        if error:
            words[error[0]] ^= 1 << error[1]
        return self.send(words)


@on_each("phy_lane")
def test_three_marks_give_lock_at_any_phase_and_three_bad_ones_take_it(block):
    for phase in range(FRAME_WORDS):
        block.reset()
        lane = Lane(block, inverted := block.chance(0.5))
        while block.now % FRAME_WORDS != phase:
            lane.send([lane.ones // 3])
        assert [lane.frame()[-1].locked for _ in range(3)] == [0, 0, 1]
        assert block.look().inverted == inverted
        error = (block.rng.randrange(1, FRAME_WORDS), block.rng.randrange(lane.width))
        outs = [it for flaw in (error, None, None) for it in lane.frame(flaw)]
        assert sum(it.at_mark for it in outs) == sum(it.is_mark for it in outs) == 3
        if "damaged" in block.outputs:
            assert sum(it.damaged for it in outs) == 1
        bad = (0, phase % lane.mark_bits)
        frames = [lane.frame(it) for it in (bad, bad, None, bad, bad, bad)]
        assert [it[-1].locked for it in frames] == [1, 1, 1, 1, 1, 0]


class Handshake:
    """Clock for clock. A message is judged in the clock after it has come."""

    def __init__(self, own):
        self.own, self.session, self.attempt, self.mismatch = own, NEW, 0, 0
        self.is_judged = self.was_informed = self.partner_reset = False
        self.heard = self.agreed = self.both_agreed = False

    def check(self, out, partner, high):
        is_asleep = "sleep" in high and not self.heard
        fields = {SESSION: self.session, ATTEMPT: self.attempt, ECHO: partner >> ATTEMPT & 3}
        fields |= {HEARD: self.heard, AGREED: self.agreed and self.heard, ASLEEP: is_asleep}
        assert out.message == self.own | sum(it << place for place, it in fields.items())
        for port in ("session", "mismatch", "partner_reset", "agreed", "both_agreed"):
            assert out[port] == getattr(self, port), port
        is_hopeless = "informed" in high and bool(self.mismatch or partner >> ASLEEP & 1)
        assert out.excused == ("sleep" in high or is_hopeless)

    def clock(self, partner, high):
        other, is_established = partner >> SESSION & 3, self.session == ESTABLISHED
        is_echoed = partner >> HEARD & 1 and partner >> ECHO & 3 == self.attempt and other != NEW
        self.both_agreed = self.agreed and is_echoed and partner >> AGREED & 1
        self.agreed = "training" in high and self.heard and is_echoed and is_established
        is_awake = "sleep" not in high and not partner >> ASLEEP & 1
        matches = self.was_informed and not self.mismatch
        self.heard = {"training", "aligned", "informed"} <= high and matches and is_awake
        steps = "training" in high and self.is_judged and not self.mismatch
        self.partner_reset = steps and is_established and other == NEW
        moves_on = {NEW: other < ESTABLISHED, JOINED: other != NEW}.get(self.session, False)
        self.session = NEW if "restart" in high else self.session + (steps and moves_on)
        self.attempt = (self.attempt + ("new_attempt" in high)) % 4
        self.is_judged, self.was_informed = "partner_spoke" in high, "informed" in high
        if self.is_judged:
            differences = (bool((partner ^ self.own) & it) for it in MUST_MATCH)
            self.mismatch = sum(it << n for n, it in enumerate(differences))


@on_each("link_handshake")
def test_the_handshake_follows_the_partners_messages(block):
    rng, model = block.rng, Handshake(block.look().message)
    seldom, mostly = (0, 0, 0.1), (0.7, 1, 1, 1)
    habits = dict.fromkeys(["restart", "sleep", "new_attempt"], seldom)
    habits |= dict.fromkeys(["aligned", "informed", "training"], mostly)
    paces = {port: Pace(rng, it) for port, it in (habits | {"partner_spoke": (0.3,)}).items()}
    partner, agreements = 0, 0
    for _ in range(3000):
        high = {port for port, pace in paces.items() if pace()}
        if "partner_spoke" in high:
            fixed = sum(MUST_MATCH) | 3 << ECHO | 1 << HEARD | 1 << ASLEEP
            partner = block.any("partner") & ~fixed | model.own & fixed
            partner |= model.attempt << ECHO | 1 << HEARD
            partner ^= block.chance(0.4) << rng.randrange(31)
        out = block.clock(partner=partner, **{port: port in high for port in paces})
        model.check(out, partner, high)
        model.clock(partner, high)
        agreements += out.both_agreed
    assert agreements > 50
