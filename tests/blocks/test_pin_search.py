"""The steps of the search for the eye, clock for clock."""

from block import on_each

STEPS, BEAT_CLOCKS, FRAME_CLOCKS, CLOCKS_PER_TAP = 32, 16, 256, 4
MOST_SWEEPS = 32
SIGNALS = ["clear", "look", "rewind", "advance", "judge", "begin_sweep", "conclude", "placing"]


def beat(level=None, ends_with=(), moves=False, clocks=BEAT_CLOCKS):
    """For each clock, the outputs that are high."""
    for clock in range(clocks):
        high = {level, *(ends_with if clock == clocks - 1 else ())} - {None}
        yield high | ({"advance"} if moves and clock % CLOCKS_PER_TAP == 2 else set())


def sweep():
    """With the position."""
    yield from ((it, 0) for it in beat("rewind", ["begin_sweep"]))
    for position in range(STEPS):
        looking = beat("look", clocks=FRAME_CLOCKS)
        step = [*beat("clear"), *looking, *beat(ends_with=["judge"], moves=True)]
        yield from ((it, position) for it in step)


def last_pass(concludes):
    yield from ((it, 0) for it in beat("rewind", ["begin_sweep", *["conclude"] * concludes]))
    for position in range(STEPS):
        yield from ((it, position) for it in beat("placing", moves=True))
    yield from [({"done"}, 0)] * 2 * FRAME_CLOCKS


def expect(block, timeline):
    for high, position in timeline:
        out = block.clock()
        assert ({it for it in [*SIGNALS, "done"] if out[it]}, out.position) == (high, position)


@on_each("pins_sweep")
def test_one_more_sweep_follows_the_first_frame(block):
    block.clock(times=2)
    expect(block, sweep())
    block.set(seen=1, may_give_up=1)
    expect(block, [*sweep(), *last_pass(concludes=True)])


@on_each("pins_sweep")
def test_a_search_that_may_give_up_does_so_after_its_sweeps(block):
    sweep_clocks = block.stated(r"(\d+) clocks a sweep")
    block.clock(may_give_up=1, times=2 + MOST_SWEEPS * sweep_clocks)
    expect(block, last_pass(concludes=False))
