"""When the link changes its state, restarts and replays, from docs/spec/protocol.md."""

from block import has_diagnostics, is_narrow, on_each
from channels import Pace

DOWN, TRAIN, CLOSE, UP, LOOPBACK, PRBS = range(6)
HOLD_CLOCKS = QUIET_CLOCKS = 64
RARE, OFTEN, MOSTLY = (*[0] * 11, 0.02), (0, 0.5, 1, 1), (0.98, 1, 1, 1, 1, 1)
HABITS = {
    RARE: "phy_down retrain_req replays_failed garbled held overflow restart_wanted restarted "
    "tx_stopped tx_starved noisy",
    (0, 0, 0, 0, 0, 0, 1): "sleep prbs_test looped",
    (0, 0, 0.5): "drained unvetted busy",
    OFTEN: "closed both_agreed word_arrived partner_closed step",
    MOSTLY: "aligned agreed",
}


def faults_of(state, high, is_quiet):
    """In the order of their numbers in `retrain_cause`."""
    is_up, is_looped = state == UP, "looped" in high
    return [
        "restart_wanted" in high,
        "retrain_req" in high,
        "phy_is_down" in high and not is_looped,
        ("prbs_test" in high) != (state == PRBS),
        is_up and {"sleep", "drained"} <= high,
        (is_up and "overflow" in high) or ("tx_starved" in high and state in (TRAIN, CLOSE, UP)),
        is_up and "aligned" not in high,
        is_up and is_quiet,
        "replays_failed" in high,
        "garbled" in high,
        "held" in high and not is_looped and "prbs_test" not in high,
        "noisy" in high,
    ]


def outputs_after(state, high, falls):
    is_up, is_training = state in (UP, LOOPBACK), state in (TRAIN, CLOSE)
    takes_data = is_up or (is_training and {"agreed", "partner_closed"} <= high)
    return {
        "accepting": takes_data and not falls,
        "listen": state in (TRAIN, CLOSE, UP, PRBS),
        "send_data": state in (CLOSE, UP),
        "send_prbs": state == PRBS,
        "looping": state == LOOPBACK,
        "new_attempt": falls,
        "went_down": falls and is_up,
    }


def state_after(state, high, is_rested):
    """Unless it falls."""
    if state == DOWN:
        hindrances = ["restarted" in high, *(faults_of(DOWN, high, False)[it] for it in (0, 2, 10))]
        goal = PRBS if "prbs_test" in high else LOOPBACK if "looped" in high else TRAIN
        return goal if is_rested and not any(hindrances) else DOWN
    if state == TRAIN and "agreed" in high and high & {"both_agreed", "partner_closed"}:
        return CLOSE
    is_closed = {"closed", "partner_closed"} <= high and "unvetted" not in high
    return UP if state == CLOSE and is_closed else state


@on_each("link_supervisor")
def test_the_link_goes_down_for_each_cause_and_for_no_other(block):
    ports = {it: chances for chances, names in HABITS.items() for it in names.split()}
    paces = {it: Pace(block.rng, ports[it], 100) for it in ports if it in block.inputs}
    state, timer, cause, falls, faults, due = DOWN, 0, 0, False, [], {"rested": False}
    causes = set()
    for _ in range(30_000):
        high = {port for port, pace in paces.items() if pace()}
        out = block.clock(**{port: port in high for port in paces})
        high |= {"phy_is_down"} if out.phy_is_down else set()
        due |= {"state": state, "link_up": state in (UP, LOOPBACK), "retrain_cause": cause}
        assert {port: out[port] for port in due} == due

        after = DOWN if falls else state_after(state, high, out.rested)
        due = outputs_after(state, high, falls)
        due["rested"] = state == after == DOWN and timer >= HOLD_CLOCKS and "busy" not in high
        if due["went_down"]:
            causes.add(cause := faults.index(True) + 1 if any(faults) else 0)
        faults = faults_of(state, high, timer >= QUIET_CLOCKS)
        has_closed = state == CLOSE or (state == TRAIN and "partner_closed" in high)
        falls = DOWN not in (state, after) and (any(faults) or has_closed and "agreed" not in high)
        restarts = after != state or (state == UP and "word_arrived" in high)
        state, timer = after, 0 if restarts else timer + block.inputs.get("step", 1)
    assert len(causes) >= 8


@on_each("link_restarter", where=is_narrow)
def test_a_restart_waits_for_a_rest_unless_the_partner_was_reset(block):
    demands = ["request", "loopback", "bad_ack", "bad_marker", "bad_credit", "new_partner"]
    due = dict.fromkeys(["restart_wanted", "restarted", "looped", "cause"], 0)
    for _ in range(2000):
        high = {it for it in ["partner_reset", *demands] if block.chance(0.06)}
        loopback = due["looped"] ^ ("loopback" in high)
        is_down, rested = block.rng.choice([(0, 0), (1, 0), (1, 1)])
        inputs = {it: it in high for it in ["partner_reset", *demands]} | {"loopback": loopback}
        out = block.clock(**inputs, is_down=is_down, rested=rested)
        assert {port: out[port] for port in due} == due
        restarts = "partner_reset" in high or (rested and due["restart_wanted"])
        assert out.restart == restarts
        if "partner_reset" in high or (high and not (out.restart_wanted or out.restarted)):
            due["cause"] = next(n for n, it in enumerate(inputs, 1) if it in high)
        due["restart_wanted"] = bool(high or out.restart_wanted) and not (restarts or out.restarted)
        due |= {"restarted": restarts, "looped": loopback if restarts and is_down else out.looped}


@on_each("dl_transmitter", where=has_diagnostics)
def test_a_replay_starts_for_each_cause_and_for_no_other(block):
    timeout = 1000

    def replays_after(**pulse):
        block.clock(**pulse)
        outs = [block.clock(**dict.fromkeys(pulse, 0)) for _ in range(100)]
        return sum(it.timed_out for it in outs), sum(it.replay_started for it in outs)

    block.set(tx_tick=1, tx_live=1, link_up=1, timeout=timeout)
    assert replays_after() == (0, 0)
    for _ in range(2):
        assert replays_after(replay_req=1) == replays_after(hunt_drags_on=1) == (0, 1)
        block.clock(hunting=1, times=timeout - 20)
        assert replays_after() == (1, 1)
        # Once the timer replays, a hunt that drags on adds no replays of its own.
        assert replays_after(hunt_drags_on=1) == (0, 0)
        assert replays_after(replay_req=1) == (0, 1)
        block.clock(hunting=0, times=timeout + 100)
        assert replays_after() == (0, 0)
