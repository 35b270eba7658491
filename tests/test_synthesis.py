"""The quick part of the FPGA flow. Place and route is in `make timing`."""

import re

import pytest

from flows.depth import Deepest, deepest
from flows.nextpnr import nextpnr
from flows.rtl import generate
from flows.synth import ECP5, XC7, check_block_rams, synthesise
from flows.tools import TARGET, FlowError

# A few per cent above the present figure, so that growth is a decision.
LOGIC_CEILING = 6500
# The rest of this flow is slow.
XC7_RAMS = f"{XC7.flat} -run :map_ffram"


def test_default_link_stays_small(generated):
    rtl = generated("default")
    hierarchy = synthesise(rtl, "link", "prep", "hierarchy")
    assert check_block_rams(rtl, ECP5, hierarchy, synthesise(rtl, "link", ECP5.flat, "flat")) > 0
    packed = nextpnr(rtl.folder / "flat.json", "packed", "--out-of-context", "--pack-only")
    assert packed.logic <= LOGIC_CEILING


def test_the_compact_bridge_needs_few_block_rams(generated):
    cells = synthesise(generated("compact"), "axi", f"{ECP5.flat} -run :map_ffram", "rams")
    assert 7 <= sum("16KD" in cell.type for cell in cells) <= 14


def test_a_buffer_that_turns_into_logic_is_noticed():
    rtl = generate(TARGET / "tests" / "no_block_ram")
    fifo = min(name for name in rtl.used_by("link") if "block_ram" in " ".join(rtl.children(name)))
    hierarchy = synthesise(rtl, fifo, "prep", "hierarchy")
    with pytest.raises(FlowError, match="did not become block RAM"):
        check_block_rams(rtl, ECP5, hierarchy, synthesise(rtl, fifo, "prep -flatten", "flat"))


@pytest.mark.parametrize(
    "technology, command, block, small",
    [
        ("generic", "synth_ice40", "SB_RAM40_4K", "SB_DFF.*|SB_RAM40_4K"),
        ("generic", XC7_RAMS, "RAMB.*", r"RAM\d.*"),
        ("ice40", "synth_ice40", "SB_RAM40_4K", "SB_DFF.*|SB_RAM40_4K"),
        ("ecp5", ECP5.flat, "P?DPW?16KD", "TRELLIS_DPR16X4"),
        ("xilinx", XC7_RAMS, "RAMB.*", r"RAM\d.*"),
        ("intel", "synth_intel_alm", "MISTRAL_M10K", "MISTRAL_MLAB"),
    ],
)
def test_each_technology_gets_its_rams(technology, command, block, small, tmp_path):
    config = tmp_path / "technology.toml"
    config.write_text(f'technology = "{technology}"\ntops = "link"\n')
    cells = synthesise(
        generate(TARGET / "tests" / "technology", config), "tx_queue", command, "ram"
    )
    for ram, kind in [("u_flits.", block), ("u_lengths.", small)]:
        assert any(it.path.startswith(ram) and re.fullmatch(kind, it.type) for it in cells), ram


def test_only_luts_and_their_rams_count_as_levels():
    def cell(kind, inputs, outputs):
        directions = dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output")
        nets = {port: [net] for port, net in (inputs | outputs).items()}
        return {"type": kind, "port_directions": directions, "connections": nets}

    cells = [
        cell("LUT2", {"I0": 2, "I1": "0"}, {"O": 3}),
        cell("CARRY8", {"S": 3}, {"CO": 4}),
        cell("RAM64M8", {"ADDRA": 4, "DIA": 7}, {"DOA": 5}),
        cell("MUXF7", {"I0": 5}, {"O": 6}),
        cell("LUT6", {"I0": 6}, {"O": 7}),
        cell("FDRE", {"D": 7}, {"Q": 8}),
        cell("LUT1", {"I0": 8}, {"O": 9}),
    ]
    names = {f"n{net}": {"bits": [net]} for net in range(2, 10)}
    assert deepest({"cells": dict(enumerate(cells)), "netnames": names}) == Deepest(3, "n2", "n8")
