"""The SoC's accesses to the link: Wishbone slaves in front of `s_axi` and `s_axil`."""

from types import SimpleNamespace

from litex.gen import LiteXModule
from litex.soc.interconnect import wishbone
from migen import Array, Cat, If, Mux, Signal, log2_int

# Modifiable and bufferable, so that a write is posted.
POSTED = 0b0011
NON_SECURE = 0b010
INCR = 1


class Requester(LiteXModule):
    """Makes each Wishbone cycle one AXI beat, and waits for its answer.

    A read takes no clock here in either direction. A write is acknowledged on its B, so that a
    later flush or doorbell comes after it. An error raises ERR together with ACK, as LiteX's
    masters expect. A master may give up, as a CPU does that is reset: its access still ends
    properly on AXI, and the answer is dropped.

    `axi` has the port's signals, without their common prefix. AXI4-Lite has no `arsize`.
    """

    def __init__(self, bus: wishbone.Interface, axi: SimpleNamespace, enable: Signal) -> None:
        is_lite = not hasattr(axi, "arsize")
        lane_bits = log2_int(len(bus.sel))
        lane, size = Signal(lane_bits), Signal(3, reset=lane_bits)
        if not is_lite:
            self.comb += smallest_block(bus.sel, lane, size)

        request, start, answered = Signal(), Signal(), Signal()
        is_open, abandoned, read_waits = Signal(), Signal(), Signal()
        held_address, held_size = Signal(len(axi.araddr)), Signal(3)
        self.comb += [
            request.eq(bus.cyc & bus.stb),
            start.eq(request & enable & ~is_open),
            answered.eq(is_open & (axi.rvalid | axi.bvalid)),
            axi.arvalid.eq(start & ~bus.we | read_waits),
            axi.araddr.eq(Mux(is_open, held_address, Cat(lane, bus.adr))),
            axi.awaddr.eq(held_address),
            axi.rready.eq(1),
            axi.bready.eq(1),
            bus.ack.eq(answered & request & ~abandoned),
            bus.err.eq(bus.ack & Mux(axi.rvalid, axi.rresp[1], axi.bresp[1])),
            bus.dat_r.eq(axi.rdata),
        ]
        self.sync += [
            read_waits.eq(axi.arvalid & ~axi.arready),
            If(axi.awready, axi.awvalid.eq(0)),
            If(axi.wready, axi.wvalid.eq(0)),
            If(~request, abandoned.eq(1)),
            If(answered, is_open.eq(0)),
            If(
                start,
                is_open.eq(1),
                abandoned.eq(0),
                held_address.eq(axi.araddr),
                held_size.eq(size),
                axi.awvalid.eq(bus.we),
                axi.wvalid.eq(bus.we),
                axi.wdata.eq(bus.dat_w),
                axi.wstrb.eq(bus.sel),
            ),
        ]
        if not is_lite:
            self.comb += [
                axi.arsize.eq(Mux(is_open, held_size, size)),
                axi.awsize.eq(held_size),
                axi.wlast.eq(1),
                *(it.eq(INCR) for it in (axi.arburst, axi.awburst)),
                *(it.eq(POSTED) for it in (axi.arcache, axi.awcache)),
                *(it.eq(NON_SECURE) for it in (axi.arprot, axi.awprot)),
            ]


def smallest_block(selected: Signal, lane: Signal, size: Signal) -> list[If]:
    """Finds the smallest aligned block that holds the selected bytes, unless it is the whole bus.

    A narrower partner then reads nothing beside them.
    """
    lanes = len(selected)
    return [
        If(selected & outside(first, bits, lanes) == 0, lane.eq(first), size.eq(bits))
        for bits in reversed(range(log2_int(lanes)))
        for first in range(0, lanes, 1 << bits)
    ]


def outside(first: int, size: int, lanes: int) -> int:
    return sum(1 << it for it in range(lanes) if it >> size != first >> size)


class WordByWord(LiteXModule):
    """Makes a cycle on a wide bus into one on a 32-bit bus for each word that it selects."""

    def __init__(self, wide: wishbone.Interface, narrow: wishbone.Interface) -> None:
        words = range(wide.data_width // 32)
        done, left, index = Signal(len(words)), Signal(len(words)), Signal(max=len(words))
        failed, gathered = Signal(), Signal(wide.data_width)
        selects = Array(wide.sel[4 * it : 4 * it + 4] for it in words)
        places = [slice(32 * it, 32 * it + 32) for it in words]
        self.comb += [
            left.eq(Cat(it != 0 for it in selects) & ~done),
            *(If(left[it], index.eq(it)) for it in reversed(words)),
            wide.connect(narrow, keep={"cyc", "stb", "we"}),
            narrow.adr.eq(Cat(index, wide.adr)),
            narrow.sel.eq(selects[index]),
            narrow.dat_w.eq(Array(wide.dat_w[it] for it in places)[index]),
            wide.ack.eq(narrow.ack & (left >> index <= 1)),
            wide.err.eq(wide.ack & (narrow.err | failed)),
            wide.dat_r.eq(Cat(Mux(done[it], gathered[places[it]], narrow.dat_r) for it in words)),
        ]
        self.sync += [
            If(
                narrow.ack,
                done.eq(done | 1 << index),
                gathered.eq(wide.dat_r),
                failed.eq(failed | narrow.err),
            ),
            If(wide.ack | ~(wide.cyc & wide.stb), done.eq(0), failed.eq(0)),
        ]
