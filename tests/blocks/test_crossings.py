"""Crossings take as long as their comments say. Any less, and a word is taken while it changes."""

from itertools import pairwise

from block import on_each


def clocks_until(block, is_there):
    for count in range(8):
        if is_there(block.look()):
            return count
        block.clock("clk")
    return None


def other_word(block, word):
    return word ^ block.rng.randrange(1, 1 << block.widths["in"])


def put(block, word, **inputs):
    return block.clock("source_clk", **{"in": word}, **inputs)


@on_each(r"word_crossing_\d+")
def test_a_word_crosses_once(block):
    shown = 0
    for _ in range(60):
        for _ in range(8):
            out = block.clock(load=0, **{"in": block.any("in")})
            assert (out.out, out.loaded) == (shown, 0)
        word = other_word(block, shown)
        put(block, word, load=1)
        put(block, block.any("in"), load=0)
        for _ in range(3):
            out = block.clock("clk")
            assert (out.out, out.loaded) == (shown, 0)
        assert clocks_until(block, lambda out: out.loaded) in (0, 1)
        assert block.clock().out == word
        shown = word


@on_each(r"latest_crossing_\d+")
def test_the_latest_word_crosses(block):
    word = 0
    assert block.look().out == 0
    for _ in range(40):
        word = other_word(block, word)
        assert not put(block, word).settled
        assert clocks_until(block, lambda out, word=word: out.out == word) in (3, 4)
        block.clock(times=4)
        assert block.look().settled

    unshown = [word]
    for _ in range(1000):
        if block.chance(0.4):
            word = block.any("in") if block.chance(0.2) else word
            out = put(block, word)
            assert not out.settled or out.out == word
            unshown.append(word)
        else:
            out = block.clock("clk")
        assert out.out in unshown
        del unshown[: unshown.index(out.out)]


@on_each(r"count_crossing_\d+")
def test_a_count_crosses(block):
    counts = range(1 << block.widths["in"])
    for earlier, count in pairwise([*counts, 0]):
        assert block.look().out == earlier
        put(block, count)
        assert clocks_until(block, lambda out, old=earlier: out.out != old) in (3, 4)


@on_each("pins_keeper")
def test_a_clock_runs_after_sixteen_rounds_and_stops_after_its_latency(block):
    """With both clocks alike, a round takes 6 of them."""
    rounds, round_clocks, patience = 16, 6, block.stated(r"Latency: (\d+)")

    def expect_start():
        outs = [block.clock() for _ in range((rounds + 3) * round_clocks)]
        start = [it.running for it in outs].index(1)
        assert (rounds - 1) * round_clocks < start < (rounds + 2) * round_clocks
        assert all(it.running for it in outs[start:])
        assert all(now.running != then.hold for now, then in pairwise(outs))

    for phase in range(round_clocks):
        expect_start()
        block.clock(restart=1, times=3 + phase)
        assert not block.look(restart=0).running
        expect_start()
        stopped = [block.clock("clk").stopped for _ in range(3 * patience)]
        assert abs(stopped.index(1) - patience) <= round_clocks and stopped == sorted(stopped)
        assert not block.look().running


@on_each("link_clock_watch")
def test_the_link_is_unreachable_after_its_clocks(block):
    """Its clock stops in each phase of a round, or it goes into reset."""
    patience, round_clocks = block.stated(r"for (\d+) clocks"), 6

    def rise_of(port, outs):
        levels = [it[port] for it in outs]
        assert levels == sorted(levels), port
        return levels.index(1)

    outs = [block.clock("clk") for _ in range(3 * patience)]
    assert all(it.starting and not it.in_reset for it in outs)
    assert rise_of("stopped", outs) == rise_of("unreachable", outs) <= patience + 1
    for phase in range(round_clocks):
        block.clock(link_rst=0, times=4 * round_clocks + phase)
        out = block.look()
        assert not (out.starting or out.stopped or out.in_reset or out.unreachable)
        outs = [block.clock("clk") for _ in range(3 * patience)]
        assert abs(rise_of("stopped", outs) - patience) < round_clocks
        assert rise_of("stopped", outs) == rise_of("unreachable", outs)
        block.clock(times=4 * round_clocks)
        outs = [block.clock(link_rst=1) for _ in range(3 * patience)]
        assert rise_of("in_reset", outs) == 3 and not any(it.stopped for it in outs)
        assert abs(rise_of("unreachable", outs) - patience) < round_clocks
