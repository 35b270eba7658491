"""The LiteX core's Wishbone bridges, in Migen's simulator, with models in the link's place."""

import random
from types import SimpleNamespace

import pytest
from litex.gen import LiteXModule
from litex.gen.sim import passive, run_simulation
from litex.soc.integration.soc import SoCBusHandler, SoCRegion
from litex.soc.interconnect import wishbone
from migen import Signal

from litex_nvl.bypass import Bypass
from litex_nvl.inbound import DECERR, FIXED, INCR, OKAY, SLVERR, WRAP, Inbound
from litex_nvl.outbound import Requester, WordByWord

# Two RAMs side by side in one page, a hole, and a slave that fails or never answers.
RAM_BYTES, HOLE, BAD = 0x100, 0x200, 0x1000


def axi_port(data_width, lite=False):
    address = {"addr": 32, "valid": 1, "ready": 1}
    if not lite:
        address |= {"id": 2, "len": 8, "size": 3, "burst": 2, "cache": 4, "prot": 3}
    shake = {"valid": 1, "ready": 1}
    channels = {
        "aw": address,
        "ar": address,
        "w": shake | {"data": data_width, "strb": data_width // 8, "last": 1},
        "b": shake | {"id": 2, "resp": 2},
        "r": shake | {"id": 2, "resp": 2, "data": data_width, "last": 1},
    }
    widths = {ch + name: bits for ch, it in channels.items() for name, bits in it.items()}
    return SimpleNamespace(**{name: Signal(bits, name=name) for name, bits in widths.items()})


def simulate(design, *processes):
    @passive
    def watchdog():
        yield from idle(5000)
        raise AssertionError("the bus hangs")

    run_simulation(design, [*processes, watchdog()])


def idle(clocks):
    for _ in range(clocks):
        yield


def send(axi, channel, **fields):
    for name, value in {**fields, "valid": 1}.items():
        yield getattr(axi, channel + name).eq(value)
    yield
    while not (yield getattr(axi, channel + "ready")):
        yield
    yield getattr(axi, channel + "valid").eq(0)


def receive(axi, channel, names, is_ready=lambda: True):
    """Takes one beat, and checks that it stands still while it waits."""
    valid, ready = getattr(axi, channel + "valid"), getattr(axi, channel + "ready")
    offered = None
    while True:
        yield ready.eq(is_ready())
        yield
        beat = (yield [getattr(axi, channel + it) for it in names]) if (yield valid) else None
        assert offered in (None, beat)
        offered = beat
        if beat and (yield ready):
            yield ready.eq(0)
            return beat


class Local(LiteXModule):
    """A bus with the link's masters on it."""

    def __init__(self, width=32, bursting=True, interconnect="shared", bad_answers=True):
        self.bus = bus = SoCBusHandler(data_width=width, interconnect=interconnect, timeout=20)
        bus.io_regions_check = False
        for origin in (0, RAM_BYTES):
            port = wishbone.Interface(width, bursting=bursting)
            self.submodules += wishbone.SRAM(RAM_BYTES, bus=port)
            bus.add_slave(f"ram{origin}", port, SoCRegion(origin, RAM_BYTES))
        bad = wishbone.Interface(width)
        self.sync += bad.err.eq(bad.cyc & bad.stb & ~bad.err & bad_answers)
        bus.add_slave("bad", bad, SoCRegion(BAD, 0x1000))
        self.axi = axi_port(width)
        self.inbound = Inbound(self.axi, bus, "link")
        self.lanes = width // 8

    def write(self, burst, beats, pause=lambda: 0):
        """Returns BRESP."""
        yield from send(self.axi, "aw", **burst)
        for data, strobes in beats:
            yield from idle(pause())
            yield from send(self.axi, "w", data=data, strb=strobes)
        name, response = yield from receive(self.axi, "b", ["id", "resp"], lambda: not pause())
        assert name == burst["id"]
        return response

    def read(self, burst, pause=lambda: 0):
        """Returns each beat's RDATA and RRESP."""
        yield from send(self.axi, "ar", **burst)
        assert not (yield self.axi.rvalid)
        beats = []
        for number in range(burst["len"] + 1):
            fields = ["id", "last", "data", "resp"]
            name, last, *beat = yield from receive(self.axi, "r", fields, lambda: not pause())
            assert (name, last) == (burst["id"], number == burst["len"])
            beats.append(beat)
        return beats


def words(address, count):
    return {"id": 1, "addr": address, "len": count - 1, "size": 2, "burst": INCR}


def random_burst(rng, lanes):
    """A burst round the two RAMs' border, and the bytes of each beat."""
    kind = rng.choice([FIXED, INCR, INCR, INCR, WRAP])
    size = rng.choice([lanes.bit_length() - 1, rng.randrange(lanes.bit_length())])
    step, count = 1 << size, rng.choice([2, 4, 8]) if kind == WRAP else rng.randint(1, 8)
    start = RAM_BYTES + rng.randrange(-4 * lanes, 2 * lanes)
    start -= start % step if kind == WRAP else 0
    span, aligned = step * count, start - start % step
    later = {
        FIXED: [start] * count,
        INCR: [aligned + step * it for it in range(count)],
        WRAP: [start // span * span + (start + step * it) % span for it in range(count)],
    }[kind]
    beats = [range(it, it - it % step + step) for it in [start, *later[1:]]]
    burst = {"id": rng.randrange(4), "addr": start, "len": count - 1, "size": size, "burst": kind}
    return burst, beats


@pytest.mark.parametrize(
    "bus", [(32, True, "shared"), (32, False, "shared"), (64, True, "crossbar")], ids=str
)
def test_random_bursts_with_pauses_reach_the_right_bytes(bus):
    local, rng, memory = Local(*bus), random.Random(1), bytearray(2 * RAM_BYTES)
    lanes = local.lanes

    def pause():
        return rng.choice([0, 0, 0, 1, 2])

    def traffic():
        for _ in range(20):
            burst, places = random_burst(rng, lanes)
            beats = []
            for addresses in places:
                data = rng.randbytes(lanes)
                strobed = [it for it in addresses if rng.random() < 0.8]
                for address in strobed:
                    memory[address] = data[address % lanes]
                beats.append(
                    (int.from_bytes(data, "little"), sum(1 << it % lanes for it in strobed))
                )
            assert (yield from local.write(burst, beats, pause)) == OKAY
            burst, places = random_burst(rng, lanes)
            beats = yield from local.read(burst, pause)
            for addresses, (data, response) in zip(places, beats, strict=True):
                got = data.to_bytes(lanes, "little")
                assert [got[it % lanes] for it in addresses] == [memory[it] for it in addresses]
                assert response == OKAY

    simulate(local, traffic())


@pytest.mark.parametrize(
    ("interconnect", "bad_answers"), [("shared", True), ("shared", False), ("crossbar", True)]
)
def test_holes_errors_and_the_bus_timeout_are_passed_on(interconnect, bad_answers):
    local = Local(interconnect=interconnect, bad_answers=bad_answers)

    def traffic():
        assert (yield from local.write(words(HOLE - 4, 2), [(7, 15), (8, 15)])) == DECERR
        assert (yield from local.read(words(HOLE - 4, 2))) == [[7, OKAY], [0, DECERR]]
        assert (yield from local.read(words(HOLE, 1))) == [[0, DECERR]]
        assert (yield from local.write(words(BAD, 2), [(7, 15), (8, 0)])) == SLVERR
        assert (yield from local.read(words(BAD, 2))) == [[0, SLVERR]] * 2
        assert (yield from local.write(words(BAD, 1), [(7, 0)])) == OKAY

    simulate(local, traffic())


def test_a_stalled_link_leaves_the_bus_to_the_cpu():
    local, cpu = Local(), wishbone.Interface()
    local.bus.add_master("cpu", cpu)

    def traffic():
        yield from send(local.axi, "ar", **words(0, 8))
        yield from send(local.axi, "aw", **words(0, 8))
        yield from send(local.axi, "w", data=5, strb=15)
        assert (yield from cpu.read(0)) == 5

    simulate(local, traffic())


class Remote(LiteXModule):
    """The outbound bridge, with two CPUs on the local bus, and the window at REMOTE."""

    REMOTE = 0x10000

    def __init__(self, width=32, interconnect="shared", bypass=True):
        self.local = Local(width, interconnect=interconnect)
        bus, window = self.local.bus, wishbone.Interface(width, adr_width=8)
        self.axi = axi_port(width)
        self.requester = Requester(window, self.axi, enable=1)
        bus.add_region("remote", SoCRegion(self.REMOTE, 0x1000))
        if bypass:
            bus.submodules += Bypass(bus, {"remote": window})
        else:
            bus.add_slave("remote", window)
        self.cpus = [wishbone.Interface(width) for _ in range(2)]
        for cpu in self.cpus:
            bus.add_master(master=cpu)


def read_each_other(soc):
    def cpu(number):
        yield from soc.cpus[number].write(number, 40 + number)
        data = yield from soc.cpus[number].read(soc.REMOTE // 4 + number)
        assert data != 0xFFFFFFFF, "the bus timed out"
        assert data == 40 + number

    def partner():
        """Answers each read only after one of its own."""
        for _ in soc.cpus:
            (address,) = yield from receive(soc.axi, "ar", ["addr"])
            yield from idle(40)
            ((data, response),) = yield from soc.local.read(words(address, 1))
            yield from send(soc.axi, "r", data=data, resp=response)
        assert (yield from soc.local.read(words(soc.REMOTE, 1))) == [[0, DECERR]]

    simulate(soc, cpu(0), cpu(1), partner())


@pytest.mark.parametrize("interconnect", ["shared", "crossbar"])
def test_the_partner_is_served_while_a_cpu_waits_for_it_beyond_the_bus_timeout(interconnect):
    read_each_other(Remote(interconnect=interconnect))


def test_an_ordinary_slave_of_the_shared_bus_would_fail_that():
    with pytest.raises(AssertionError, match="the bus timed out"):
        read_each_other(Remote(bypass=False))


def test_a_write_is_posted_has_its_bytes_size_and_ends_with_its_response():
    soc = Remote(64)
    blocks = {0x01: (0, 0), 0x20: (5, 0), 0xC0: (6, 1), 0x06: (0, 2), 0xF0: (4, 2), 0x18: (0, 3)}

    def cpu():
        for selected in blocks:
            yield from soc.cpus[0].write(soc.REMOTE // 8 + 1, 99, selected)
        with pytest.raises(ValueError, match="bus error"):
            yield from soc.cpus[0].write(soc.REMOTE // 8 + 1, 99, 0xFF)

    def link():
        for selected, (lane, size) in {**blocks, 0xFF: (0, 3)}.items():
            assert (yield from receive(soc.axi, "w", ["data", "strb"])) == [99, selected]
            address = yield from receive(soc.axi, "aw", ["addr", "size", "cache"])
            assert address == [8 + lane, size, 3]
            yield from send(soc.axi, "b", resp=DECERR if selected == 0xFF else OKAY)

    simulate(soc, cpu(), link())


def test_a_master_that_gives_up_leaves_axi_legal_and_its_answer_to_nobody():
    soc = Remote()
    cpu = soc.cpus[0]

    def reset_in_mid_read():
        yield [cpu.adr.eq(soc.REMOTE // 4 + 1), cpu.sel.eq(15), cpu.cyc.eq(1), cpu.stb.eq(1)]
        yield from idle(3)
        yield cpu.cyc.eq(0)
        yield
        assert (yield from cpu.read(soc.REMOTE // 4 + 2)) == 108

    def link():
        for wanted in (4, 8):
            readiness = iter([False] * 8 + [True] * 99)
            assert (yield from receive(soc.axi, "ar", ["addr"], readiness.__next__)) == [wanted]
            yield from send(soc.axi, "r", data=100 + wanted)

    simulate(soc, reset_in_mid_read(), link())


def test_a_wide_bus_reaches_the_registers_word_by_word():
    design, wide, narrow = LiteXModule(), wishbone.Interface(128, 8), wishbone.Interface(32, 10)
    axi = axi_port(32, lite=True)
    design.submodules += WordByWord(wide, narrow), Requester(narrow, axi, enable=1)

    def cpu():
        yield from wide.write(1, 0xD_0000000C_0000000B_0000000A, sel=0x30F0)
        yield wide.sel.eq(0xF0FF)
        assert (yield from wide.read(2)) & ~(0xFFFFFFFF << 64) == 0x2C_00000000_00000024_00000020
        with pytest.raises(ValueError, match="bus error"):
            yield from wide.read(0)

    def registers():
        for address, *beat in [(0x14, 0xB, 0xF), (0x1C, 0xD, 0x3)]:
            assert (yield from receive(axi, "aw", ["addr"])) == [address]
            assert (yield from receive(axi, "w", ["data", "strb"])) == beat
            yield from send(axi, "b")
        for _ in range(6):
            (address,) = yield from receive(axi, "ar", ["addr"])
            yield from send(axi, "r", data=address, resp=OKAY if address else SLVERR)

    simulate(design, cpu(), registers())
