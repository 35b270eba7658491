"""What reads and writes a lane's bits, in training and in the PRBS test."""

from itertools import groupby, pairwise

from block import has_diagnostics, is_narrow, on_each

FRAME_WORDS = 32
MARK, SYMBOLS = 0x60DE, (0xAAAA, 0x5555)


def stepped(block, **inputs):
    """A word time, in a link with gears after some clocks with rubbish."""
    if "step" in block.inputs:
        block.clock(step=0, times=block.rng.randrange(3), **{it: block.any(it) for it in inputs})
        inputs["step"] = 1
    return block.clock(**inputs)


class Prbs:
    """x^31 + x^28 + 1, with the earliest bit lowest in a word."""

    def __init__(self, block):
        self.block, self.width = block, block.widths["word"]
        self.bits = [block.rng.getrandbits(1) for _ in range(31)]

    def send(self, words, enable=1, flip=0, slip=None, inverted=0):
        """Returns the words with which an error shows. After a slip, the sequence goes on anew."""
        errors = []
        for number in range(words):
            for place in range(self.width):
                self.bits.append(self.bits[-31] ^ self.bits[-28] ^ ((number, place) == (0, slip)))
            word = sum((it ^ inverted) << n for n, it in enumerate(self.bits[-self.width :]))
            out = stepped(self.block, word=word ^ (flip if number == 0 else 0), enable=enable)
            errors += [number] * out.error
        return errors


@on_each("phy_prbs_checker")
def test_each_wrong_bit_of_the_prbs_counts_once(block):
    prbs, width = Prbs(block), block.widths["word"]
    latency = block.stated(r"Latency: (\d+)")
    for inverted in (0, 1):
        assert prbs.send(8, enable=0, inverted=inverted) == []
        for place in range(width):
            assert prbs.send(8, flip=1 << place, inverted=inverted) == [latency]
            assert prbs.send(8, slip=place, inverted=inverted) == [latency]


@on_each("phy_prbs_checker")
def test_only_a_lane_that_holds_still_is_stuck(block):
    prbs, width = Prbs(block), block.widths["word"]
    # The PRBS has each run of up to 30 zeros, and its inverse each of ones, at any place in a word.
    for inverted in (0, 1):
        for place in range(width):
            prbs.bits = [1] + [0] * 30
            for _ in range(6 * width + place):
                prbs.bits.insert(0, prbs.bits[30] ^ prbs.bits[2])
            del prbs.bits[31:]
            prbs.send(5, enable=0, inverted=inverted)
            assert prbs.send(8, inverted=inverted) == []
        level = (1 << width) - 1 if inverted else 0
        errors = [stepped(block, word=level, enable=1).error for _ in range(24)]
        assert sum(errors[8:]) == 4


@on_each("phy_message_reader")
def test_a_message_counts_after_three_marked_frames(block):
    rng, frames, message = block.rng, [], 0
    for _ in range(200):
        message ^= rng.choice([*[0] * 10, 1 << rng.randrange(31), block.any("message")])
        is_mark, enable = block.chance(0.93), block.chance(0.97)
        out = stepped(block, at_mark=1, is_mark=is_mark, enable=enable, symbol=rng.getrandbits(1))
        last = frames[-3:]
        is_due = enable and len(last) == 3 and last[0] is not None and len(set(last)) == 1
        assert out.accept == is_due
        assert not is_due or out.message == last[0]
        for place in range(FRAME_WORDS - 1):
            symbol, noise = message >> place & 1, rng.getrandbits(1)
            assert not stepped(block, at_mark=0, is_mark=noise, symbol=symbol).accept
        frames.append(message if is_mark and enable else None)


@on_each("pins_frame_check")
def test_a_frame_is_clean_with_one_mark_and_few_runs(block):
    """Short stretches stand for frames, with runs of any length at any place."""
    rng, width = block.rng, block.widths["word"]
    for _ in range(400):
        lengths = [
            rng.choice([1, 1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 6]) for _ in range(rng.randint(1, 12))
        ]
        lengths = [1] * (8 + rng.randrange(width)) + lengths
        lengths += [1] * (8 + -sum(lengths) % width)
        polarity = rng.getrandbits(1)
        line = [(n + polarity) % 2 for n, length in enumerate(lengths) for _ in range(length)]
        for start in range(0, len(line), width):
            word = sum(it << n for n, it in enumerate(line[start : start + width]))
            block.clock(word=word, clear=start < 8, look=start >= 8)
        block.clock(look=0, word=0, times=8)

        ends = [0]
        for _, run in groupby(line):
            ends.append(ends[-1] + len(list(run)))
        runs = [range(*it) for it in pairwise(ends)]
        marks = {it % 2 for run in runs for it in run[:-4]}
        out = block.look()
        assert out.clean == (len(marks) == 1 and sum(len(it) >= 3 for it in runs) <= 3)
        assert not out.clean or {out.odd} == marks


def survey(block, damage, avoid=0, late=0):
    """The lanes in `late` lock only after the first three quarters. Returns the sound lanes."""
    everyone, words = (1 << len(damage)) - 1, block.stated(r"Latency: (\d+) words")
    block.reset()
    block.clock(step=1, locked=everyone, damaged=everyone, times=block.rng.randrange(600))
    block.clock(start_over=1, damaged=0)
    block.clock(start_over=0, locked=everyone & ~late, avoid=avoid)
    for count in range(40):
        frame = sum(1 << lane for lane, it in enumerate(damage) if count < it)
        assert stepped(block, damaged=frame).sound == everyone
    block.clock(damaged=0, times=words * 3 // 4 - 40)
    block.clock(locked=everyone, times=words // 4)
    assert [stepped(block, damaged=0).done for _ in range(2)] == [0, 1]
    block.clock(start_over=1, damaged=everyone, times=words)
    assert block.look().done
    return block.look().sound


@on_each("phy_survey")
def test_a_lane_is_dropped_only_beside_a_clean_one(block):
    lanes, rng = range(block.widths["sound"]), block.rng
    bad, clean = block.stated(r"A lane with (\d+)"), block.stated(r"fewer than (\d+)")
    for best in lanes:
        for hindrance in [{}, {}, {}, {}, {}, {}, {"avoid": 1 << best}, {"late": 1 << best}]:
            damage = [rng.choice([clean, 8, 16, bad - 1, bad, bad, 40]) for _ in lanes]
            damage[best] = rng.choice([0, clean - 1, clean - 1, clean, 8, 16])
            drops = damage[best] < clean and not hindrance
            sound = sum(1 << it for it in lanes if not (drops and damage[it] >= bad))
            assert survey(block, damage, **hindrance) == sound & ~hindrance.get("avoid", 0)


@on_each("phy_survey")
def test_a_survey_ends_early_only_if_all_lanes_are_flawless(block):
    everyone, part = (1 << block.widths["sound"]) - 1, block.stated(r"parts of (\d+)")
    for lane in range(block.widths["sound"]):
        for damage in (0, 1, 2, 4, 8, 16):
            block.reset()
            block.clock(step=1, locked=everyone, times=2)
            block.clock(damaged=1 << lane, times=damage)
            block.clock(damaged=0, times=2 * part - 1 - damage)
            assert [block.clock().done for _ in range(2)] == [0, damage == 0]


@on_each("phy_aligner", where=has_diagnostics)
def test_a_silent_lane_tries_each_offset_for_a_frame_and_its_latency(block):
    block.set_optional(step=1)
    offsets = [block.clock().delays % 2 for _ in range(400)]
    assert {len(list(it)) for _, it in groupby(offsets)} == {FRAME_WORDS + 8}


@on_each("phy_transmitter", where=is_narrow)
def test_after_a_reset_the_lanes_carry_frames_and_nothing_else(block):
    block.set_optional(step=1)
    for _ in range(3 * FRAME_WORDS):
        out = block.clock(flit=block.any("flit"))
        assert not (out.closed or out.busy or out.live)
        words = {out.lane_tx >> it & 0xFFFF for it in range(0, block.widths["lane_tx"], 16)}
        assert words <= {0, MARK, *SYMBOLS}
