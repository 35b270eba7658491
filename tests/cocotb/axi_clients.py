"""cocotb tests of two boards, a and b, each an nvl_axi with a frame adapter.

They run in order on one link, which only the first of them resets and trains.
"""

import itertools
import logging
import random
import warnings

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge, gather
from cocotbext.axi import (
    AxiBurstType,
    AxiBus,
    AxiLiteBus,
    AxiLiteMaster,
    AxiLockType,
    AxiMaster,
    AxiRam,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

STATUS, TIMEOUT, REFUSED, SESSIONS_LOST, WINDOW0_ACCESS = 0x400, 0x404, 0x418, 0x420, 0x510
LINK_COMMAND, LINK_TIMEOUT, RESTART = 0x18, 0x1C, 2
FLUSH, ADD, WITH_RESULT = 1, 2, 0x10
POSTED, NOT_POSTED, DEVICE = 0b0011, 0b0010, 0b0000
HIGH = 0x1234_5678_9000_0000

# cocotbext-axi uses calls that cocotb 2 deprecates.
warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")

bounded_test = cocotb.test(timeout_time=40, timeout_unit="us")


def stall(*channels):
    for channel in channels:
        channel.set_pause_generator(random.random() < 0.2 for _ in itertools.count())


def channels_of(model):
    read, write = model.read_if, model.write_if
    return write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel


class Board:
    """Attaches each model when it is first used: an idle one still costs time at every clock."""

    def __init__(self, dut, name):
        self.dut, self.name = dut, name
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)

    def attach(self, model, bus, port, **options):
        return model(bus.from_prefix(self.dut, f"{self.name}_{port}"), self.dut.user_clk, **options)

    def master(self):
        return self.attach(AxiMaster, AxiBus, "s_axi")

    def ram(self):
        return self.attach(
            AxiRam, AxiBus, "m_axi", size=min(2**62, 2 ** len(self.dut.a_m_axi_awaddr))
        )

    def registers(self):
        return self.attach(AxiLiteMaster, AxiLiteBus, "s_axil")

    def source(self):
        return self.attach(AxiStreamSource, AxiStreamBus, "frames_s_axis")

    def sink(self):
        return self.attach(AxiStreamSink, AxiStreamBus, "frames_m_axis")


async def write_and_read_back(master, ram, page):
    full = master.write_if.max_burst_size
    for length, size in [(1, full), (61, 0), (100, 2), (256, full), (700, full)]:
        address, data = page + random.randrange(3800, 4096), random.randbytes(length)
        before = ram.read(address - 16, length + 32)
        cache = random.choice([POSTED, NOT_POSTED, DEVICE])
        assert (await master.write(address, data, size=size, cache=cache)).resp == AxiResp.OKAY
        read = await master.read(address, length, size=size, cache=cache)
        assert (read.resp, read.data) == (AxiResp.OKAY, data)
        assert ram.read(address - 16, length + 32) == before[:16] + data + before[-16:]


@bounded_test
async def memory_both_ways_from_reset(dut):
    dut.a_rst.value = dut.b_rst.value = 1
    await ClockCycles(dut.clk, 16)
    dut.a_rst.value = dut.b_rst.value = 0
    dut.watching.value = 1
    await RisingEdge(dut.a_link_up)
    a, b = Board(dut, "a"), Board(dut, "b")
    jobs, high = [], HIGH % 2 ** len(dut.a_s_axi_awaddr)
    for master, ram in [(a.master(), b.ram()), (b.master(), a.ram())]:
        stall(*channels_of(master), *channels_of(ram))
        jobs += [write_and_read_back(master, ram, page) for page in (0x1000, 0x4000, high)]
    await gather(*jobs)


@bounded_test
async def wrap_fixed_exclusive_flush_and_atomics(dut):
    master, ram = Board(dut, "a").master(), Board(dut, "b").ram()
    beat = master.write_if.byte_lanes
    data, last_beat = random.randbytes(4 * beat), 0x100 + 3 * beat
    await master.write(last_beat, data, burst=AxiBurstType.WRAP)
    await master.write(0x200, data, burst=AxiBurstType.FIXED)
    assert (await master.write(0, bytes(1), user=FLUSH)).resp == AxiResp.OKAY
    assert ram.read(0x100, 4 * beat) == data[beat:] + data[:beat]
    assert ram.read(0x200, 2 * beat) == data[3 * beat :] + bytes(beat)
    assert (await master.read(last_beat, 4 * beat, burst=AxiBurstType.WRAP)).data == data
    assert (await master.read(0x200, 2 * beat, burst=AxiBurstType.FIXED)).data == data[-beat:] * 2
    assert (await master.read(0x100, 16, lock=AxiLockType.EXCLUSIVE)).resp == AxiResp.OKAY

    size = min(3, master.write_if.max_burst_size)
    five = (5).to_bytes(2**size, "little")
    additions = [master.write(0x300, five, size=size, user=ADD | WITH_RESULT) for _ in range(8)]
    assert sorted(it.user for it in await gather(*additions)) == [[old] for old in range(0, 40, 5)]
    assert ram.read_qword(0x300) == 40


@bounded_test
async def registers_close_a_window(dut):
    a, b = Board(dut, "a"), Board(dut, "b")
    master, ram, registers = a.master(), b.ram(), b.registers()
    stall(*channels_of(registers))
    for timeout in [0x12345, 0xFEDCB]:
        # Reads and writes of the link's and the bridge's registers, all at once.
        *_, name, status = await gather(
            registers.write_dword(TIMEOUT, timeout),
            registers.write_dword(LINK_TIMEOUT, 0x400),
            registers.read(1, 3),
            registers.read_dword(STATUS),
        )
        assert (name.data, status, await registers.read_dword(TIMEOUT)) == (b"LVN", 1, timeout)
    await registers.write(TIMEOUT + 1, b"\x77")
    assert await registers.read_dword(TIMEOUT) == 0xF77CB
    assert (await registers.read(0xFFC, 4)).resp != AxiResp.OKAY

    await registers.write_dword(WINDOW0_ACCESS, 1)
    assert (await master.write(0x40, b"no", cache=NOT_POSTED)).resp == AxiResp.DECERR
    assert (await master.read(0x40, 2)).data == ram.read(0x40, 2) == bytes(2)
    assert await registers.read_dword(REFUSED) == 1
    await registers.write_dword(WINDOW0_ACCESS, 3)


@bounded_test
async def frames_of_any_length(dut):
    source, sink = Board(dut, "a").source(), Board(dut, "b").sink()
    stall(source, sink)
    frames = [random.randbytes(length) for length in (1, 15, 16, 17, 271, 272, 273, 1500)]
    for frame in frames:
        await source.send(frame)
    assert [bytes((await sink.recv()).tdata) for _ in frames] == frames


@bounded_test
async def restart_fails_open_accesses(dut):
    a = Board(dut, "a")
    master, registers = a.master(), a.registers()
    dut.b_m_axi_arready.value = dut.b_m_axi_awready.value = 0
    accesses = [master.read(0, 40), master.write(0x80, bytes(40), cache=NOT_POSTED)]
    tasks = [cocotb.start_soon(access) for access in accesses]
    await ClockCycles(dut.user_clk, 100)
    await registers.write_dword(LINK_COMMAND, RESTART)
    assert [(await task).resp for task in tasks] == [AxiResp.SLVERR] * 2
    assert await registers.read_dword(SESSIONS_LOST) == 1
