"""A plain cocotb bench, for cocotb 1 and 2: 16-flit payloads both ways, with a scoreboard."""

import itertools
import random
import time
from collections import deque
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

BEATS = 17
CLOCKS = 40_000  # Enough to outlast the part of `cosim bench link_speed` that is timed.
LINK_BITS = 56


async def send(dut, end, expected):
    data, valid, last = (getattr(dut, f"{end}_t{name}") for name in ["data", "valid", "last"])
    ready = getattr(dut, f"{end}_s_axis_vc0_tready")
    rng = random.Random(end)
    valid.value = 1
    for beat in itertools.cycle(range(BEATS)):
        flit = rng.getrandbits(128)
        data.value = flit
        last.value = int(beat == BEATS - 1)
        expected.append((beat, flit))
        await RisingEdge(dut.clk)
        while not int(ready.value):
            await RisingEdge(dut.clk)


async def receive(dut, end, expected):
    data, valid = (getattr(dut, f"{end}_m_axis_vc0_t{name}") for name in ["data", "valid"])
    flits = 0
    for _ in range(CLOCKS):
        await RisingEdge(dut.clk)
        if int(valid.value):
            beat, flit = expected.popleft()
            assert (int(data.value) ^ flit) >> (LINK_BITS if beat == 0 else 0) == 0
            flits += 1
    assert flits > 0.98 * CLOCKS, "the link was not saturated"


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def saturate(dut):
    cocotb.start_soon(Clock(dut.clk, 2, "ns").start())
    dut.rst.value = 1
    await ClockCycles(dut.clk, 16)
    dut.rst.value = 0
    while not (int(dut.a_link_up.value) and int(dut.b_link_up.value)):
        await RisingEdge(dut.clk)
    await ClockCycles(dut.clk, 1000)  # For the credits to arrive.

    started = time.perf_counter()
    receivers = []
    for source, sink in ["ab", "ba"]:
        expected = deque()
        cocotb.start_soon(send(dut, source, expected))
        receivers.append(cocotb.start_soon(receive(dut, sink, expected)))
    for receiver in receivers:
        await receiver
    Path("clocks_per_second.txt").write_text(str(CLOCKS / (time.perf_counter() - started)))
