"""The link's timers and watchers act at the counts in their comments, and at no others."""

from block import is_narrow, on_each
from channels import Pace


@on_each("link_rx_reset")
def test_requests_for_a_reset_come_ever_more_seldom(block):
    def fail(times):
        for _ in range(times):
            assert not block.clock(failed=0, times=block.rng.randint(1, 2)).request
            assert not block.clock(failed=1).request

    for waits in ([4, 8, 16, 32, 64, 128, 256, 256], [4, 8], [4]):
        for failures in waits:
            fail(failures)
            assert all(block.clock(failed=0).request for _ in range(3))
            assert block.clock(done=1).request
            block.set(done=0)
        fail(2 * waits[-1] - 1 if waits[-1] < 256 else 255)
        block.clock(failed=0, link_up=1)
        block.set(link_up=0)


@on_each("link_error_monitor")
def test_errors_are_counted_in_windows(block):
    window, most, last = block.stated(r"windows of (\d+) clocks"), 255, 0
    for errors, limit in [(300, 0), (170, 85), (85, 42), (255, 255), (0, 1)]:
        end = block.now + window
        # One error comes in the window's first clock, and one in its last.
        for count in range(1, errors + 1):
            if count == errors:
                block.clock(times=end - 1 - block.now)
            assert block.clock(error=1, limit=limit).last == last or count == 1
            if count < errors:
                assert not block.clock(error=0).exceeded or count == 1
                assert block.clock().exceeded == (0 < limit <= min(count, most))
        block.clock(error=0, times=end - block.now)
        last = min(errors, most)
    for limit in range(1, 256, 7):
        block.reset()
        block.clock(error=1, limit=limit, times=limit)
        assert [block.clock(error=0).exceeded for _ in range(3)] == [0, 1, 0]


@on_each("link_noise_watch")
def test_a_receiver_is_noisy_once_it_has_hunted_that_much_more_than_not(block):
    limit, rng = block.stated(r"at least (\d+) word times"), block.rng
    for _ in range(3):
        block.clock(enable=0, step=rng.getrandbits(1))
        lost = 0
        block.clock(enable=1, step=1, hunting=0, times=3)
        while lost < limit - 1:
            hunts = min(rng.randint(1, limit // 2), limit - 1 - lost)
            block.clock(step=1, hunting=1, times=hunts)
            assert not block.clock(step=0, hunting=rng.getrandbits(1), times=2).noisy
            lost += hunts
            if lost < limit - 1:
                block.clock(step=1, hunting=0, times=(rests := rng.randint(1, limit // 4)))
                lost = max(lost - rests, 0)
        block.clock(step=1, hunting=1)
        assert [block.clock(step=0).noisy for _ in range(2)] == [0, 1]


@on_each("replay_timer")
def test_the_replay_timer_expires_after_its_ticks(block):
    rng = block.rng

    def make_progress():
        block.clock(**rng.choice([{"ack_advanced": 1}, {"all_acked": 1, "hunting": 0}]))
        waiting = rng.choice([(0, 0), (0, 1), (1, 1)])
        block.clock(ack_advanced=0, all_acked=waiting[0], hunting=waiting[1])

    def time_out(timeout):
        pause = rng.randrange(timeout)
        for tick, clocks in [(1, pause), (0, 3), (1, timeout - pause), (1, 1)]:
            assert not block.clock(tick=tick, times=clocks, timeout=timeout).expired
        assert block.clock().expired

    block.set(live=1)
    for bit in range(block.widths["timeout"]):
        make_progress()
        assert not block.look().has_expired
        time_out(1 << bit | rng.getrandbits(bit))
    for end_the_count in (make_progress, lambda: block.clock(live=0)):
        make_progress()
        for count in range(32):
            out = block.clock(marking=1, times=5)
            assert (out.has_expired, out.replays_failed, out.expired) == (count > 0, 0, 0)
            block.set(marking=0)
            time_out(2)
        assert block.look().replays_failed
        end_the_count()
        assert not block.look().has_expired


@on_each("link_stall_watch")
def test_a_stall_lasts_until_something_gets_through(block):
    quiet_idles, rng = 16, block.rng
    # How likely each is to be high, in turns.
    habits = {
        "link_up": (0.9, 1, 1, 1),
        "ack_advanced": (0, 0, 0.1),
        "all_acked": (0, 0.5, 1, 1),
        "replay_timed_out": (0, 0.05),
        "hunting": (0, 0, 0, 0.2),
        "partner_hunts": (0, 0, 0.2, 1),
        "idle_arrived": (0, 0.6, 1),
        "committed": (0, 0, 0.1),
    }
    paces = {port: Pace(rng, chances, 60) for port, chances in habits.items()}
    stalled, may_send, idles = True, False, 0
    for _ in range(4000):
        high = {port for port, pace in paces.items() if pace()}
        assert block.clock(**{port: port in high for port in paces}).stalled == stalled
        is_heard = "committed" in high or idles >= quiet_idles
        is_through = "ack_advanced" in high or "all_acked" in high and is_heard
        has_trouble = bool(high & {"hunting", "partner_hunts", "replay_timed_out"})
        stalled = "link_up" not in high or (stalled or has_trouble) and not is_through
        idles = idles + ("idle_arrived" in high) if may_send and "hunting" not in high else 0
        may_send = "link_up" in high and (may_send or "partner_hunts" not in high)


@on_each("credit_counter")
def test_credits_are_counted_up_to_the_largest_buffer(block):
    enough, lag = block.stated(r"credits_q >= (\d+)"), 0 if is_narrow(block.rtl) else 1
    receipts, spent, counts = [0, 0], [0, 0], [0, 0]
    for goal in (60, 0, 30, 0, 2100, 2000, 2048, 2049):
        while counts[-1] != goal:
            is_rising = counts[-1] + receipts[-1] < goal
            received = min(block.any("received"), max(goal - counts[-1] - receipts[-1], 0))
            receive = is_rising and block.chance(0.5)
            spend = counts[-1] > sum(spent[-lag:]) * lag and block.chance(0.3 if is_rising else 0.8)
            out = block.clock(receive=receive, received=received, spend=spend)
            assert (out.credits, out.too_many) == (counts[-1], counts[-2] > 2048)
            assert out.room == (counts[-1 - lag] >= enough)
            spent.append(spend)
            counts.append(counts[-1] + receipts[-1] - spent[-1 - lag])
            receipts.append(received * receive)
