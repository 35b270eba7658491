"""Brings several lanes, each on its own recovered clock, onto one."""

import math
from collections.abc import Sequence

from litex.gen import LiteXModule
from litex.gen.genlib.misc import WaitTimer
from migen import Array, Cat, If, Memory, Mux, Signal
from migen.genlib.cdc import MultiReg

BUFFER_WORDS = 8
# Bits of a word that must alternate, words in one look, and such words among them.
PATTERN_BITS, LOOK_WORDS, PATTERN_WORDS = 12, 128, 16
ALTERNATING = 2 ** (PATTERN_BITS - 1) - 1
# On a wide link, each of its words in a frame starts with this or its inverse.
WIDE_SYMBOL, SYMBOL_BITS = 0x1EB2, 16
# Several looks at the slowest word rate, 25 MHz, so that all lanes have seen the same.
DOUBT_SECONDS = 20e-6


class PhaseBuffer(LiteXModule):
    """Passes words from the domain `write` to `read`, which has its frequency and any phase.

    Both sides count freely round a ring, and only the time of the writer's half turn crosses. The
    reader is then put half a ring behind if `centre` is high, or if it has strayed by more than a
    word. So jitter never changes the delay, and a clock that stopped or wandered leaves no trace.
    """

    def __init__(self, words: Signal, centre: Signal) -> None:
        self.words = Signal(len(words), reset_less=True)
        ring = Memory(len(words), BUFFER_WORDS)
        writer = ring.get_port(write_capable=True, async_read=True, clock_domain="write")
        reader = ring.get_port(async_read=True, clock_domain="read")
        self.specials += ring, writer, reader
        self.comb += [writer.we.eq(1), writer.dat_w.eq(words)]
        self.sync.write += writer.adr.eq(writer.adr + 1)

        half, half_before, must_centre = Signal(), Signal(), Signal()
        self.specials += MultiReg(writer.adr[-1], half, "read")
        self.specials += MultiReg(centre, must_centre, "read")
        # The clock that acts on the half turn comes two to three words after word 3 was written.
        due = 2
        has_strayed = (reader.adr < due - 1) | (reader.adr > due + 1)
        self.sync.read += [
            half_before.eq(half),
            reader.adr.eq(reader.adr + 1),
            If(half & ~half_before & (must_centre | has_strayed), reader.adr.eq(due + 1)),
            self.words.eq(reader.dat_r),
        ]


class TrainingDetector(LiteXModule):
    """Whether a lane carries training frames. Noise, silence and scrambled data all fail this.

    Most bits of a narrow link's frames alternate. Those of a wide link look random, but for a
    symbol in every `symbol_period` bits. Neither test needs the polarity or a word boundary.
    """

    def __init__(self, words: Signal, symbol_period: int | None = None) -> None:
        self.found = Signal()
        if symbol_period is None:
            pattern, enough = changes(words[:PATTERN_BITS]) == ALTERNATING, PATTERN_WORDS
        else:
            pattern, enough = self.find_symbol(words, symbol_period)
        matches, age, count = Signal(), Signal(max=LOOK_WORDS), Signal(max=enough + 1)
        self.sync += [
            matches.eq(pattern),
            age.eq(age + 1),
            If(matches & (count != enough), count.eq(count + 1)),
            If(age == 0, self.found.eq(count == enough), count.eq(0)),
        ]

    def find_symbol(self, words: Signal, period: int) -> tuple[Signal, int]:
        """Returns whether a word has one, and half the number of such words in a look.

        Symbols move through the words in steps of `places`, so each comes by the first so many.
        """
        places = math.gcd(len(words), period)
        earlier = Signal.like(words)
        self.sync += earlier.eq(words)
        seen = changes(Cat(earlier, words))
        wanted = (WIDE_SYMBOL ^ WIDE_SYMBOL >> 1) % 2 ** (SYMBOL_BITS - 1)
        found = Cat(seen[it : it + SYMBOL_BITS - 1] == wanted for it in range(places))
        return found != 0, LOOK_WORDS * places // period // 2


def changes(bits: Signal) -> Signal:
    """Where a bit differs from the next."""
    return bits[1:] ^ bits[:-1]


class ClockChooser(LiteXModule):
    """Names the lane whose recovered clock follows the partner.

    A lane that is ready beats one that is not, and one with training frames beats both: a receiver
    without a signal may call itself ready, and run at its own reference. A lane that dies brings
    the link down, so the others then carry frames. The choice moves only to a better lane.
    """

    def __init__(
        self, is_ready: Sequence[Signal], has_frames: Sequence[Signal], clk_freq: float
    ) -> None:
        self.lane, self.moves = Signal(max=len(is_ready)), Signal()
        ranks = [Signal(2) for _ in is_ready]
        for rank, ready, frames in zip(ranks, is_ready, has_frames, strict=True):
            self.sync += rank.eq(Mux(ready, 1 + frames, 0))
        best, is_beaten = Signal.like(self.lane), Signal()
        own = Array(ranks)[self.lane]
        self.comb += [
            If((rank == wanted) & (own < wanted), best.eq(lane), is_beaten.eq(1))
            for wanted in (1, 2)
            for lane, rank in reversed(list(enumerate(ranks)))
        ]
        self.doubt = doubt = WaitTimer(DOUBT_SECONDS * clk_freq)
        self.comb += [doubt.wait.eq(is_beaten & ~doubt.done), self.moves.eq(is_beaten & doubt.done)]
        self.sync += If(self.moves, self.lane.eq(best))
