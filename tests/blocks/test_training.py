"""What a receiver learns, and the handshake, from "Training" in docs/spec/protocol.md."""

from operator import add

from block import has_diagnostics, on_each
from channels import Pace

FRAME_WORDS, MOST_SKEW_WORDS = 32, 4
# Only a word of 64 bits has room for both halves.
MARK = 0xD23560DE
NEW, JOINED, ESTABLISHED = range(3)
# The places of a training message's fields.
LANE, SESSION, ATTEMPT, ECHO, HEARD, AGREED, ASLEEP = 3, 19, 21, 23, 25, 26, 27
MUST_MATCH = [0x7, 0xC0, 0x700]


def frame_words(width, message):
    ones, mark_bits = (1 << width) - 1, max(width // 2, 16)
    symbols = [ones // 3 * 2, ones // 3]
    mark = symbols[0] >> mark_bits << mark_bits | MARK % (1 << mark_bits)
    return [mark, *(symbols[message >> it & 1] for it in range(FRAME_WORDS - 1))]


class Lane:
    def __init__(self, block, inverted):
        self.block, self.width, self.carried = block, block.widths["raw"], 0
        self.ones = (1 << self.width) - 1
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
        words = frame_words(self.width, self.block.rng.getrandbits(FRAME_WORDS - 1))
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
        bad = (0, phase % max(lane.width // 2, 16))
        frames = [lane.frame(it) for it in (bad, bad, None, bad, bad, bad)]
        assert [it[-1].locked for it in frames] == [1, 1, 1, 1, 1, 0]


def lane_rx_of(width, message, numbers, skews, inverted):
    """One frame's words, which repeat."""
    words, length = [0] * FRAME_WORDS, FRAME_WORDS * width
    for lane, (number, skew) in enumerate(zip(numbers, skews, strict=True)):
        own = frame_words(width, message & ~(7 << LANE) | number << LANE)
        bits = sum(it << place * width for place, it in enumerate(own)) ^ -(inverted >> lane & 1)
        bits = (bits % (1 << length) << skew) * (1 + (1 << length)) >> length
        for place in range(FRAME_WORDS):
            words[place] |= (bits >> place * width) % (1 << width) << lane * width
    return words


@on_each("phy_receiver", where=lambda rtl: has_diagnostics(rtl) and "phy_survey" not in rtl.names())
def test_what_a_receiver_has_learnt_stands_in_every_clock(block):
    rng, lanes = block.rng, block.widths["locked"]
    width, delay_bits = block.widths["lane_rx"] // lanes, block.widths["delays"] // lanes

    def send(frames, message):
        words = lane_rx_of(width, message, numbers, skews, inverted)
        return [block.clock(lane_rx=it, listen=1) for it in words * frames]

    for attempt in range(4):
        block.clock(listen=0, times=24)
        numbers, inverted = range(lanes)[:: (-1) ** attempt], block.any("inverted")
        start, most = rng.randrange(8 * width), MOST_SKEW_WORDS * width
        skews = [start + rng.choice([0, most, rng.randrange(most)]) for _ in numbers]
        send(width * 5 // 4 + 4, message=0)
        for _ in range(5):
            outs = send(5, message := block.any("partner"))[-8:]
            for out in outs:
                assert out.partner == message & ~(7 << LANE) | numbers[0] << LANE
                assert (out.aligned, out.informed, out.locked) == (1, 1, (1 << lanes) - 1)
                assert (out.inverted, out.reversed) == (inverted, numbers[0] != 0)
                delays = (
                    out.delays >> it * delay_bits & (1 << delay_bits) - 1 for it in range(lanes)
                )
                assert len(set(map(add, delays, skews))) == 1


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
