"""The link's accesses to the SoC: Wishbone masters behind `m_axi`, for reads and for writes.

Neither holds CYC while it waits for the link, so a pulled cable never stops the SoC's bus.
"""

from types import SimpleNamespace

from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCBusHandler
from litex.soc.interconnect import wishbone
from migen import Case, Cat, If, Mux, Record, Signal, log2_int

FIXED, INCR, WRAP = range(3)
OKAY, SLVERR, DECERR = 0, 2, 3
PAGE_BITS = 12


class LinkMaster(wishbone.Interface):
    """A master on which a partner's accesses arrive."""


class Beats(LiteXModule):
    """Walks the bursts of one AXI address channel over Wishbone, from the clock that takes each.

    Full-width INCR bursts become Wishbone bursts, which a slave may answer in every clock.
    CYC falls for a clock after each burst, so that other masters get their turn.
    """

    def __init__(self, axi: SimpleNamespace, channel: str, bus: LinkMaster) -> None:
        self.bus = bus
        self.may_begin = Signal()  # In: there is room for another burst.
        self.may_step = Signal()  # In: the beat's data is there, or room for it.
        self.is_empty = Signal()  # In: the beat has no bytes, so it needs no cycle.
        self.is_mapped = Signal()  # In: a slave has the beat's address.
        self.ends_region = Signal()  # In: the next word may be another slave's.
        self.timed_out = Signal()  # In: this ACK is from the bus's timeout.
        self.is_open = is_open = Signal()  # Out: the burst was taken in an earlier clock.
        self.done = Signal()  # Out: the beat ends.
        self.is_last = Signal()  # Out: so does its burst.
        self.response = Signal(2)  # Out: how it ended.

        names = ("id", "addr", "len", "size", "burst")
        offered = {name: getattr(axi, channel + name) for name in names}
        layout = [(name, len(signal)) for name, signal in offered.items()]
        layout += [("count", 8)]
        self.beat = beat = Record(layout)  # Out: the burst, with this beat's address and number.
        held = Record(layout)

        valid, ready = getattr(axi, channel + "valid"), getattr(axi, channel + "ready")
        resting, active = Signal(), Signal()
        lane_bits = log2_int(len(bus.sel))
        self.comb += [
            ready.eq(self.may_begin & ~is_open & ~resting),
            If(is_open, *copy(beat, held)).Else(
                *(getattr(beat, name).eq(signal) for name, signal in offered.items())
            ),
            self.is_last.eq(beat.count == beat.len),
            active.eq((is_open | valid & ready) & self.may_step),
            bus.cyc.eq(active & ~self.is_empty),
            bus.stb.eq(bus.cyc),
            bus.adr.eq(beat.addr[lane_bits:]),
            If(
                (beat.burst == INCR) & (beat.size == lane_bits) & (beat.len != 0),
                bus.cti.eq(wishbone.CTI_BURST_INCREMENTING),
                If(self.is_last | self.ends_region, bus.cti.eq(wishbone.CTI_BURST_END)),
            ),
            self.done.eq(active & (self.is_empty | ~self.is_mapped | bus.ack | bus.err)),
            If(self.is_empty, self.response.eq(OKAY))
            .Elif(~self.is_mapped, self.response.eq(DECERR))
            .Elif(bus.err | self.timed_out, self.response.eq(SLVERR)),
        ]
        self.sync += [
            *copy(held, beat),
            If(valid & ready, is_open.eq(1)),
            resting.eq(self.done & self.is_last),
            If(
                self.done,
                held.addr[:PAGE_BITS].eq(self.next_offset()),
                held.count.eq(beat.count + 1),
                If(self.is_last, is_open.eq(0)),
            ),
        ]

    def next_offset(self) -> Signal:
        """Where in its page the next beat is."""
        beat = self.beat
        within_beat, moving, offset = (Signal(PAGE_BITS) for _ in range(3))
        self.comb += [
            within_beat.eq((1 << beat.size) - 1),
            Case(
                beat.burst,
                {
                    FIXED: moving.eq(0),
                    WRAP: moving.eq(beat.len << beat.size | within_beat),
                    "default": moving.eq(2**PAGE_BITS - 1),
                },
            ),
            offset.eq(beat.addr & ~moving | (beat.addr | within_beat) + 1 & moving),
        ]
        return offset


def copy(target: Record, source: Record) -> list[object]:
    """Field by field: LiteX may print an assignment to a Cat as several drivers."""
    return [to.eq(value) for to, value in zip(target.flatten(), source.flatten(), strict=True)]


class Reader(LiteXModule):
    """Serves AR and R. Data passes in the clock of its ACK, or waits in one register."""

    def __init__(self, axi: SimpleNamespace, bus: LinkMaster) -> None:
        self.beats = beats = Beats(axi, "ar", bus)
        waits, data = Signal(), Signal(len(axi.rdata))
        lanes = range(len(bus.sel))
        lane, size = beats.beat.addr[: log2_int(len(lanes))], beats.beat.size
        self.comb += [
            beats.may_begin.eq(1),
            beats.may_step.eq(~waits),
            bus.sel.eq(Cat((it >= lane) & ((it ^ lane) >> size == 0) for it in lanes)),
            data.eq(Mux(beats.response == OKAY, bus.dat_r, 0)),
            # AXI allows no answer in the clock that takes the address.
            axi.rvalid.eq(waits | beats.done & beats.is_open),
        ]
        self.sync += waits.eq((waits | beats.done) & ~(axi.rvalid & axi.rready))
        fresh = (beats.beat.id, data, beats.response, beats.is_last)
        for port, value in zip((axi.rid, axi.rdata, axi.rresp, axi.rlast), fresh, strict=True):
            waiting = Signal(len(port))
            self.comb += port.eq(Mux(waits, waiting, value))
            self.sync += waiting.eq(port)


class Writer(LiteXModule):
    """Serves AW, W and B. A beat without strobes makes no cycle, as some slaves ignore SEL."""

    def __init__(self, axi: SimpleNamespace, bus: LinkMaster) -> None:
        self.beats = beats = Beats(axi, "aw", bus)
        self.comb += [
            beats.may_begin.eq(~axi.bvalid),
            beats.may_step.eq(axi.wvalid),
            beats.is_empty.eq(axi.wstrb == 0),
            bus.we.eq(1),
            bus.sel.eq(axi.wstrb),
            bus.dat_w.eq(axi.wdata),
            axi.wready.eq(beats.done),
        ]
        self.sync += [
            If(axi.bvalid & axi.bready, axi.bvalid.eq(0), axi.bresp.eq(OKAY)),
            If(
                beats.done,
                axi.bid.eq(beats.beat.id),
                axi.bresp.eq(axi.bresp | beats.response),
                axi.bvalid.eq(beats.is_last),
            ),
        ]


class Inbound(LiteXModule):
    """Joins `m_axi` to the SoC's bus, as the masters NAME_reads and NAME_writes."""

    def __init__(self, axi: SimpleNamespace, bus: SoCBusHandler, name: str) -> None:
        # In a tuple, as LiteX would make a module in an attribute our submodule.
        self._context = (bus,)
        shape = {"data_width": bus.data_width, "address_width": bus.address_width, "bursting": True}
        self.reader = Reader(axi, LinkMaster(**shape))
        self.writer = Writer(axi, LinkMaster(**shape))
        bus.add_master(f"{name}_reads", self.reader.beats.bus)
        bus.add_master(f"{name}_writes", self.writer.beats.bus)

    def do_finalize(self) -> None:
        """The bus is complete now. A crossbar would leave an access to a hole unanswered."""
        (bus,) = self._context
        regions = [bus.regions[name] for name in bus.slaves]
        smallest = min(it.size_pow2 for it in regions)
        last_word = max(smallest * 8 // bus.data_width - 1, 0)
        # LiteX offers no public way to the timeout, and takes this one for its own error counter.
        timeout = getattr(bus._interconnect, "timeout", None)
        for beats in (self.reader.beats, self.writer.beats):
            address = beats.bus.adr
            self.comb += beats.is_mapped.eq(Cat(it.decoder(bus)(address) for it in regions) != 0)
            if smallest < 2**PAGE_BITS:
                self.comb += beats.ends_region.eq(address & last_word == last_word)
            if timeout is not None:
                self.comb += beats.timed_out.eq(timeout.error & beats.bus.ack)
