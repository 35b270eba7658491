"""The quick part of the FPGA flow. Place and route is in `make timing`."""

import pytest

from flows.nextpnr import nextpnr
from flows.rtl import generate
from flows.synth import ECP5, check_block_rams, synthesise
from flows.tools import TARGET, FlowError

# A few per cent above the present figure, so that growth is a decision.
LOGIC_CEILING = 6300


def test_default_link_stays_small(generated):
    rtl = generated("default")
    hierarchy = synthesise(rtl, "link", "prep", "hierarchy")
    assert check_block_rams(rtl, ECP5, hierarchy, synthesise(rtl, "link", ECP5.flat, "flat")) > 0
    packed = nextpnr(rtl.folder / "flat.json", "packed", "--out-of-context", "--pack-only")
    assert packed.logic <= LOGIC_CEILING


def test_a_buffer_that_turns_into_logic_is_noticed():
    rtl = generate(TARGET / "tests" / "no_block_ram")
    fifo = min(name for name in rtl.used_by("link") if "block_ram" in " ".join(rtl.children(name)))
    hierarchy = synthesise(rtl, fifo, "prep", "hierarchy")
    with pytest.raises(FlowError, match="did not become block RAM"):
        check_block_rams(rtl, ECP5, hierarchy, synthesise(rtl, fifo, "prep -flatten", "flat"))
