"""Pin-level simulations that take too long for every test run. `make pins` runs them."""

import random

import pytest
from eyes import check_all
from pin_rig import (
    CLOSURE_PS,
    GOES_DOWN,
    NOISE,
    READY,
    REPORT,
    START,
    UP,
    cable,
    exchange,
    simulate,
    wait,
)
from sweeps import DARK, SWEEP_CLOCKS, any_landscape, check_searches, search

from flows.pins import SEARCHING, Variant, search_figures


@pytest.mark.parametrize("variant", SEARCHING, ids=str)
def test_the_search_at_any_skew(variant, tmp_path, record_testsuite_property):
    """The lanes are an eighth of a bit apart, behind a clock with a random delay."""
    clock_ps = random.Random(str(variant)).randrange(3000)
    lane_ps = [round(lane * variant.bit_ps / 8) for lane in range(8)]
    steps = [cable(lane_ps, clock_ps), START, READY, REPORT]
    outcome = simulate(variant, tmp_path / "rtl", steps, **NOISE)
    lost = check_all(variant, outcome.findings[0], lane_ps, clock_ps, CLOSURE_PS)
    for key, value in search_figures(variant, outcome.waits[0], max(lost)).items():
        record_testsuite_property(key, value)


@pytest.mark.parametrize(
    "variant",
    [Variant("ecp5", 800, bits=4, lanes=2), Variant("xilinx", 1000, 8, 2, differential=True)],
    ids=str,
)
def test_geared_boards_lose_no_packet_in_a_replug(variant, tmp_path):
    other_cable = [640, 90], 330
    steps = [cable([0, 410], 1500), START, READY, UP, exchange(20), "packets = 60; pass(1000);"]
    steps += ["is_cut = ~0;", GOES_DOWN, cable(*other_cable), "pass(100); is_cut = 0;"]
    steps += [READY, REPORT, UP, exchange(60)]
    outcome = simulate(variant, tmp_path / "rtl", steps, link=True, boards=2, **NOISE)
    assert None not in outcome.waits
    for findings in outcome.findings:
        check_all(variant, findings, *other_cable, CLOSURE_PS)


def test_two_boards_search_at_once_and_exchange_packets(tmp_path):
    variant = Variant("ecp5", 400, lanes=2)
    wires = [1610, 10], 1600
    steps = [cable(*wires), START, READY, REPORT, UP, exchange(12)]
    outcome = simulate(variant, tmp_path / "rtl", steps, link=True, boards=2, **NOISE)
    assert None not in outcome.waits
    for findings in outcome.findings:
        check_all(variant, findings, *wires, CLOSURE_PS)


def test_the_link_falls_back_round_a_dead_pin(tmp_path):
    variant = Variant("ecp5", 400, lanes=2, more_keys="lane_fallback = true")
    steps = [cable([0, 900], 410), "is_cut = 1;", START, READY, REPORT]
    steps += [wait("&link_up", 150_000), exchange(12)]
    outcome = simulate(variant, tmp_path / "rtl", steps, link=True, **NOISE)
    assert None not in outcome.waits
    assert outcome.findings[0][0].eye_width == 0


def test_the_links_request_mends_an_eye_that_has_moved(tmp_path):
    """The clock never stops, so only training that keeps failing can start a search."""
    variant = Variant("ecp5", 400, lanes=1, more_keys="training_timeout = 4096")
    steps = [cable([0], 410), START, READY, cable([1250], 410), wait("phy_down", 300_000)]
    steps += [READY, REPORT, UP, exchange(4)]
    outcome = simulate(variant, tmp_path / "rtl", steps, link=True, **NOISE)
    assert None not in outcome.waits
    check_all(variant, outcome.findings[0], [1250], 410, CLOSURE_PS)


def test_a_search_without_frames_goes_back_to_the_last_delays(tmp_path):
    """As when the partner runs the PRBS test."""
    variant = Variant("ecp5", 400, lanes=1)
    delay = "boards[0].u_board.u_pins.u_rx0.u_delay.tap"
    shown = "boards[0].u_board.u_pins_rx_delay"
    steps = [cable([0], 410), START, READY, REPORT, "sends_noise = 1; request = 1;", GOES_DOWN]
    steps += ["request = 0;", wait("!phy_down", 700_000), REPORT, wait(f"{delay} == {shown}", 0)]
    outcome = simulate(variant, tmp_path / "rtl", steps, **NOISE)
    assert None not in outcome.waits
    assert outcome.findings[0] == outcome.findings[1]


def test_without_delay_cells_an_aligned_clock_fails(tmp_path):
    variant = Variant("generic", 100, lanes=1, alignment="edge")
    steps = [cable([0], 0), START, READY, UP]
    outcome = simulate(variant, tmp_path / "rtl", steps, link=True, **NOISE)
    assert [it is not None for it in outcome.waits] == [True, False]


def test_many_searches_agree_with_the_model(tmp_path):
    rng = random.Random(2)
    # Each bit of a width alone, on both pins. Then each pin in turn has no eye.
    eyes = [[7] * (1 << it) + DARK[1 << it :] for it in range(6) for _ in range(2)]
    eyes += [DARK, eyes[4], eyes[4], eyes[4], eyes[4], DARK, eyes[4], eyes[4]]
    check_searches(tmp_path / "rtl", eyes + [any_landscape(rng) for _ in range(100)], rng)


def test_a_requested_search_gives_up_after_32_sweeps(tmp_path):
    rng = random.Random(3)
    landscapes = [any_landscape(rng), any_landscape(rng), DARK, DARK]
    first, second = search(tmp_path / "rtl", landscapes, rng, most_sweeps=32)
    assert second.findings == first.findings
    assert second.clocks_to_finish - first.clocks_to_finish in range(
        30 * SWEEP_CLOCKS - 64, 30 * SWEEP_CLOCKS + 64
    )
