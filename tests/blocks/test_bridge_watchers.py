"""The bridge's timers and trackers act at the counts in their comments, and at no others."""

from itertools import product

from block import on_each
from channels import Pace

OKAY, SLVERR = 0, 2


@on_each("axi_drain_watch")
def test_draining_lasts_until_the_old_accesses_have_ended(block):
    rng = block.rng
    for kind, other in [("read", "write"), ("write", "read")]:
        for old in [0, 1, 2, *(1 << it | rng.getrandbits(it) for it in range(2, 9)), 512]:
            later = rng.randint(0, 9)
            # The last to see the old windows comes a clock after they have changed.
            block.clock(**{f"{kind}_came": 1}, times=max(old - 1, 0))
            assert not block.clock(**{f"{kind}_came": old > 0}, windows_written=1).draining
            block.set(**{f"{kind}_came": 0}, windows_written=0)
            assert all(block.clock().draining for _ in range(3))
            block.clock(**{f"{kind}_came": 1, f"{other}_came": 1}, times=later)
            block.clock(**{f"{kind}_came": 0, f"{other}_came": 0, f"{other}_ended": 1}, times=later)
            block.clock(**{f"{other}_ended": 0, f"{kind}_ended": 1}, times=max(old - 1, 0))
            block.clock(**{f"{kind}_ended": 0}, times=4)
            assert block.clock(**{f"{kind}_ended": old > 0}).draining == (old > 0)
            block.clock(**{f"{kind}_ended": 0}, times=3)
            assert not block.clock(**{f"{kind}_ended": 1}, times=later).draining
            block.clock(**{f"{kind}_ended": 0}, times=3)


@on_each("hub_flush_tracker")
def test_a_failed_flush_is_reported_to_each_writer_that_it_may_concern(block):
    """From "Whose write failed" in docs/spec/hub.md."""
    writers = 1 << block.widths["tag"] - 2
    unflushed, in_doubt = set(), set()
    for _ in range(1500):
        writer, status = block.rng.randrange(writers), block.any("link_resp")
        posted, flushes, answered = block.chance(0.6), block.chance(0.3), block.chance(0.7)
        is_barrier = posted and flushes
        tag = writer + writers * (posted + 2 * flushes)
        out = block.clock(answered=answered, tag=tag, link_resp=status)
        if not is_barrier:
            assert out.resp == status | SLVERR * (flushes and writer in in_doubt)
        if answered and flushes:
            in_doubt |= unflushed if status != OKAY else set()
            in_doubt -= set() if is_barrier else {writer}
            unflushed = set()
        elif answered and posted:
            unflushed.add(writer)


@on_each("axi_timeout")
def test_accesses_time_out_after_their_clocks(block):
    rng, latency = block.rng, block.stated(r"Latency: (\d+)")

    def expect_expiry(after, **inputs):
        assert not block.clock(times=after + latency - 2, **inputs).timed_out
        outs = [block.clock() for _ in range(3)]
        assert [(it.expired, it.timed_out) for it in outs] == [(0, 0), (1, 0), (0, 1)]

    def recover():
        assert block.clock(link_up=1, stalled=0, online=1, times=3).timed_out

    for bit in range(1, 16):
        timeout, startup = (1 << bit | rng.getrandbits(bit) for _ in range(2))
        block.reset()
        expect_expiry(max(timeout, startup), timeout=timeout, startup=startup, stalled=1)
        recover()
        stalled = rng.getrandbits(1)
        expect_expiry(timeout, stalled=stalled, online=stalled, link_up=rng.getrandbits(1))
        recover()
    for never in [0, *(1 << it for it in range(16, 32))]:
        for timeout, startup in [(never, 0), (1, never or 100)]:
            block.reset()
            block.clock(timeout=timeout, startup=startup, stalled=1, times=40)
            assert not block.look().timed_out


@on_each("axi_session")
def test_a_session_gives_its_timer_each_bit_of_both_times(block):
    for port, bit in product(["timeout", "startup"], range(1, 32)):
        block.reset()
        clocks = 1 << bit | block.rng.getrandbits(min(bit, 8))
        waited = min(clocks, 4096)
        block.clock(**{"timeout": 1, "startup": 0, port: clocks}, times=waited + 3)
        assert [block.clock().requester_timed_out for _ in range(2)] == [0, waited == clocks]


@on_each("axi_timeout", backdoor="waited_q")
def test_long_timeouts_are_counted_through_each_carry(block):
    for bit in range(16, 32):
        for carry in (1 << bit, (1 << 32) - (1 << bit)):
            block.reset()
            port = block.rng.choice(["timeout", "startup"])
            block.clock(**{"timeout": 1, "startup": 0, port: carry + 20}, stalled=1, times=3)
            block.clock(forcing=1, forced=carry - 20)
            block.clock(forcing=0, times=38)
            assert not block.clock(times=8).timed_out
            assert block.look().timed_out


@on_each("axi_watchdog(_by_id)?")
def test_a_subordinate_is_cut_off_when_it_leaves_a_burst_alone(block):
    rng, patience = block.rng, block.stated(r"more than (\d+) clocks")
    ids = range(1 << block.widths.get("id_starting", 0))
    most_open = 32 if len(ids) > 1 else 256
    excuses = Pace(rng)

    for number, count in product(ids, [1, rng.randint(2, most_open - 1), most_open]):
        block.set_optional(id_starting=number, id_answered=number)
        block.clock(starts=1, settled=0, times=count)
        block.clock(starts=0, times=rng.randrange(len(ids), patience // 2))
        # An answer starts the time afresh. So does a step of the oldest burst, but of no other.
        step = rng.choice(["answers", "takes"]) if count == 1 else "answers"
        block.clock(**{step: 1})
        block.clock(answers=0, takes=0, times=len(ids))
        block.clock(takes=count > 1, times=patience - 20 - len(ids))
        waited = patience - 20
        while not (out := block.clock(takes=0, excused=(excused := not excuses()))).expires:
            waited += not excused
            assert not out.cut and waited <= patience + len(ids)
        assert waited >= patience and not excused
        assert block.clock(excused=0, times=3).cut

        for ends in (count - 1, 1):
            out = block.clock(answers=1, ends=1, times=ends)
            assert (out.cut, out.accepting, out.expires) == (1, 1, 0)
        for settled in (0, 1):
            out = block.clock(answers=0, ends=0, settled=settled)
            assert (out.cut, out.accepting) == (1, 0)
        out = block.look()
        assert (out.cut, out.accepting) == (0, 1)
        block.clock(times=patience + 40)
        assert not block.look().cut


@on_each("axi_watchdog(_by_id)?")
def test_a_subordinate_that_has_answered_all_is_not_cut_off(block):
    """A count that drifts would time out with nothing open."""
    rng, patience = block.rng, block.stated(r"more than (\d+) clocks")
    ids = range(1 << block.widths.get("id_starting", 0))
    most_open = 32 if len(ids) > 1 else 256
    for count in [*[most_open] * 6, *(rng.randrange(1, most_open) for _ in range(16))]:
        for number in ids:
            block.set_optional(id_starting=number, id_answered=number)
            for inputs in ({"starts": 1}, {"answers": 1, "ends": 1}):
                for times in (part := rng.randint(0, count), count - part):
                    block.clock(**inputs, times=times)
                    block.clock(**dict.fromkeys(inputs, 0), times=rng.randrange(2))
        block.clock(times=patience + 40)
        assert not block.look().cut
