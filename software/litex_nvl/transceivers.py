"""Joins a link to LiteICLink's transceivers."""

from collections.abc import Iterator, Sequence

from litex.gen import LiteXModule
from litex.gen.genlib.misc import WaitTimer
from litex.soc.integration.soc import SoC
from migen import Array, Cat, ClockDomain, ClockDomainsRenamer, If, Instance, Module, Signal
from migen.genlib.cdc import MultiReg, PulseSynchronizer

from litex_nvl.error import NvlError
from litex_nvl.rx_clock import ClockChooser, PhaseBuffer, TrainingDetector
from litex_nvl.settings import FLIT_BITS
from litex_nvl.wrappers import Lane, Wrapper, is_ecp5, line_rate, raw_lanes

CLOCK_MARGIN = 1.001
# For a phase buffer to centre, at the slowest word rate of 25 MHz. It also hides the one clock for
# which an ECP5's wrapper is ready, again and again, while it has no signal.
SETTLE_SECONDS = 4e-6
# How long the first lane that is ready waits for the others, with `lane_fallback`.
STRAGGLER_SECONDS = 500e-6


def modules_in(parent: Module, but: Sequence[Module] = ()) -> Iterator[Module]:
    yield parent
    for _, child in parent._submodules:
        if child not in but:
            yield from modules_in(child, but)


def check_clock(
    soc: SoC, wrappers: Sequence[Wrapper], domain: str, frequency: float | None, lane_width: int
) -> None:
    if domain == "sys":
        frequency = soc.sys_clk_freq if frequency is None else frequency
    elif not any(
        it.name == domain
        for module in modules_in(soc, but=wrappers)
        for it in module._fragment.clock_domains
    ):
        raise NvlError(
            f"`clock_domain={domain!r}` is no domain of the SoC. "
            "A transceiver's own will not do: a cable pull may stop or reset it"
        )
    if not isinstance(frequency, int | float):
        raise NvlError(f"`clock_domain={domain!r}` needs its frequency in Hz, as `clock_freq`")
    least = CLOCK_MARGIN * line_rate(wrappers[0]) / lane_width
    if not frequency >= least:
        raise NvlError(
            f"`clock_domain={domain!r}` has {frequency / 1e6:g} MHz, but "
            f"{line_rate(wrappers[0]) / 1e9:g} Gb/s with `lane_width = {lane_width}` needs "
            f"{least / 1e6:g} MHz: choose a faster clock, or a greater `lane_width` at both ends"
        )


class Transceivers(LiteXModule):
    """The wrappers, with the PHY's ports of a link whose `clk` is that of `domain`.

    All lanes send on lane 0's clock. They receive on `rx_clk`, which is lane 0's too, or with
    `falls_back` that of any lane that lives. Wrappers that `soc` lacks become submodules.
    """

    def __init__(
        self,
        soc: SoC,
        wrappers: Sequence[Wrapper],
        name: str,
        domain: str,
        falls_back: bool,
        lane_width: int = 16,
    ) -> None:
        present = list(modules_in(soc))
        for index, wrapper in enumerate(wrappers):
            if wrapper not in present:
                setattr(self, f"lane{index}", wrapper)
        self.clk_freq = soc.sys_clk_freq
        self.word_rate = wrappers[0].tx_clk_freq
        self.symbol_period = lane_width if len(wrappers) * lane_width > FLIT_BITS else None
        self.lanes = lanes = raw_lanes(wrappers, self.clk_freq)
        width = len(lanes[0].tx)
        self.lane_tx, self.lane_rx = Signal(width * len(lanes)), Signal(width * len(lanes))
        self.tx_clk, self.rx_clk = lanes[0].tx_clk, lanes[0].rx_clk
        self.phy_down, self.rx_reset_req = Signal(reset=1), Signal()
        self.comb += [it.tx.eq(self.lane_tx[i * width :][:width]) for i, it in enumerate(lanes)]
        self.pass_reset_requests(domain)

        is_ready = [self.steady(it.tx_ready & it.rx_ready) for it in lanes]
        if len(lanes) == 1:
            self.comb += self.lane_rx.eq(lanes[0].rx)
            self.sync += self.phy_down.eq(~is_ready[0])
            return
        recovered = [self.add_domain(f"{name}_lane{i}", it.rx_clk) for i, it in enumerate(lanes)]
        if falls_back:
            has_clock = self.choose_rx_clk(is_ready, recovered, is_ecp5(wrappers[0]))
            is_up = self.have_started(is_ready) & has_clock & lanes[0].tx_ready
        else:
            is_up = Cat(is_ready) == 2 ** len(lanes) - 1
        self.sync += self.phy_down.eq(~is_up)
        common = self.add_domain(f"{name}_lanes", self.rx_clk)
        parts = zip(lanes, is_ready, recovered, strict=True)
        self.comb += self.lane_rx.eq(Cat(self.buffered(*it, common) for it in parts))

    def add_domain(self, name: str, clock: Signal) -> str:
        domain = ClockDomain(name, reset_less=True)
        self.clock_domains += domain
        self.comb += domain.clk.eq(clock)
        return name

    def steady(self, condition: Signal) -> Signal:
        timer, result = WaitTimer(SETTLE_SECONDS * self.clk_freq), Signal()
        self.submodules += timer
        self.comb += timer.wait.eq(condition)
        self.sync += result.eq(condition & timer.done)
        return result

    def pass_reset_requests(self, domain: str) -> None:
        """As pulses: a request may be shorter than a clock of `sys`."""
        self.requests = requests = PulseSynchronizer(domain, "sys")
        before = Signal()
        on_clk = getattr(self.sync, domain)
        on_clk += before.eq(self.rx_reset_req)
        self.comb += requests.i.eq(self.rx_reset_req & ~before)
        self.comb += [it.rx_reset.eq(requests.o) for it in self.lanes]

    def have_started(self, is_ready: Sequence[Signal]) -> Signal:
        """A training would take a late lane for dead. Once started, any one lane is enough."""
        started, ready = Signal(), Cat(is_ready)
        self.stragglers = stragglers = WaitTimer(STRAGGLER_SECONDS * self.clk_freq)
        self.comb += stragglers.wait.eq(ready != 0)
        all_ready = ready == 2 ** len(is_ready) - 1
        self.sync += If(ready == 0, started.eq(0)).Elif(all_ready | stragglers.done, started.eq(1))
        return started

    def choose_rx_clk(
        self, is_ready: Sequence[Signal], recovered: Sequence[str], on_ecp5: bool
    ) -> Signal:
        """Returns whether the choice has settled. The link bears the glitch of a change."""
        has_frames = [Signal() for _ in self.lanes]
        for lane, domain, found in zip(self.lanes, recovered, has_frames, strict=True):
            detector = ClockDomainsRenamer(domain)(TrainingDetector(lane.rx, self.symbol_period))
            self.submodules += detector
            self.specials += MultiReg(detector.found, found)
        self.chooser = chooser = ClockChooser(is_ready, has_frames, self.clk_freq)
        chosen, self.rx_clk = Signal(), Signal(name_override="chosen_rx_clk", attr={"keep"})
        self.comb += chosen.eq(Array(it.rx_clk_as_data for it in self.lanes)[chooser.lane])
        if on_ecp5:
            # Its tools put every clock on a global net themselves.
            self.comb += self.rx_clk.eq(chosen)
        else:
            self.specials += Instance("BUFG", i_I=chosen, o_O=self.rx_clk)
        return self.steady(~chooser.moves)

    def buffered(self, lane: Lane, is_ready: Signal, recovered: str, common: str) -> Signal:
        centre = Signal()
        self.sync += centre.eq(self.phy_down | ~is_ready)
        rename = ClockDomainsRenamer({"write": recovered, "read": common})
        self.submodules += (buffer := rename(PhaseBuffer(lane.rx, centre)))
        return buffer.words
