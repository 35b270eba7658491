"""Turns LiteICLink's wrappers into raw lanes.

A wrapper keeps its primitive's settings in a dictionary until it is finalised, and of two
assignments to a signal the later counts. So only what stands in raw data's way is changed here.
"""

from collections.abc import Sequence
from typing import Any

from litex.gen import LiteXModule
from litex.gen.genlib.misc import WaitTimer
from migen import Cat, Signal

from litex_nvl.error import NvlError

# One of LiteICLink's classes, which share no base and have no types.
Wrapper = Any

ECP5_SETTINGS = "serdes_params"
XILINX_SETTINGS = ("gtp_params", "gtx_params", "gth_params", "gty_params")
# What stops Yosys, by the wrapper's class: an output that is tied to a constant, and names that a
# GTX has but a GTH lacks.
MISTAKES = {
    "GTY": ["o_TXPHINITDONE"],
    "GTH": [
        *("p_RX_DFE_KL_CFG2", "p_RX_DFE_XYD_CFG", "p_TX_PREDRIVER_MODE", "o_TSTOUT"),
        *("i_CLKRSVD", "i_PMARSVDIN2", "i_RXDFEXYDHOLD", "i_RXDFEXYDOVRDEN"),
    ],
}
# As long as LiteICLink gives a GTP's receiver.
ECP5_LOCK_SECONDS = 4e-3


def settings_of(wrapper: Wrapper) -> dict[str, Any] | None:
    found = (getattr(wrapper, it, None) for it in (ECP5_SETTINGS, *XILINX_SETTINGS))
    return next((it for it in found if isinstance(it, dict)), None)


def is_ecp5(wrapper: Wrapper) -> bool:
    return hasattr(wrapper, ECP5_SETTINGS)


def word_bits(wrapper: Wrapper) -> int:
    return len(wrapper.tx_pattern)


def line_rate(wrapper: Wrapper) -> float:
    return float(wrapper.tx_clk_freq * word_bits(wrapper))


def check_wrappers(wrappers: Sequence[Wrapper]) -> None:
    if not isinstance(wrappers, Sequence) or not wrappers:
        raise NvlError("`transceivers` must be a list of LiteICLink's wrappers, one for each lane")
    for lane, wrapper in enumerate(wrappers):
        which, settings = f"`transceivers[{lane}]`", settings_of(wrapper)
        if settings is None:
            raise NvlError(
                f"{which} is a {type(wrapper).__name__}, "
                "and none of LiteICLink's SerDesECP5, GTP, GTX, GTH, GTH3, GTH4 and GTY"
            )
        if wrapper in wrappers[:lane] or hasattr(wrapper, "carries_nvl"):
            raise NvlError(f"{which} carries a lane already")
        if wrapper.finalized:
            raise NvlError(f"{which} is finalised already: add the link before building")
        if describe(wrapper) != describe(wrappers[0]):
            raise NvlError(f"{which} is {describe(wrapper)}, but lane 0 {describe(wrappers[0])}")
        if is_ecp5(wrapper):
            check_dual(which, wrapper, wrappers[:lane])
        elif len(wrappers) > 1 and settings["p_TXBUF_EN"] != "TRUE":
            raise NvlError(f"{which} needs `tx_buffer_enable=True`, as the lanes share one clock")


def describe(wrapper: Wrapper) -> str:
    name, rate = type(wrapper).__name__, line_rate(wrapper) / 1e9
    return f"a {name} of {word_bits(wrapper)} bits at {rate:.9g} Gb/s"


def check_dual(which: str, wrapper: Wrapper, earlier: Sequence[Wrapper]) -> None:
    for other in (it for it in earlier if it.dual == wrapper.dual):
        if other.channel == wrapper.channel:
            raise NvlError(f"{which} is channel {other.channel} of dual {other.dual} once more")
        if other.serdes_params["i_D_REFCLKI"] is not wrapper.serdes_params["i_D_REFCLKI"]:
            raise NvlError(f"{which} needs the reference clock of its dual's other channel")


class Lane:
    """A wrapper without its 8b/10b, sending on the transmit clock of `first`.

    tx, rx:   words on the wrapper's `cd_tx` and `cd_rx`, with bit 0 first on the wire
    rx_reset: a pulse starts the receiver anew. It is on `sys`, as are `tx_ready` and `rx_ready`.
    """

    def __init__(self, wrapper: Wrapper, first: Wrapper) -> None:
        wrapper.carries_nvl = True
        wrapper.cd_tx.clk = first.cd_tx.clk
        self.tx, self.rx = Signal(word_bits(wrapper)), wrapper.rx_prbs.i
        self.tx_clk, self.rx_clk = wrapper.cd_tx.clk, wrapper.cd_rx.clk
        # The same clock, where logic can take it as data.
        self.rx_clk_as_data = self.rx_clk
        self.tx_ready, self.rx_ready = wrapper.tx_ready, wrapper.rx_ready
        self.rx_reset = Signal()
        wrapper.comb += [wrapper.tx_prbs.i.eq(self.tx), wrapper.rx_align.eq(0)]


def raw_lanes(wrappers: Sequence[Wrapper], sys_clk_freq: float) -> list[Lane]:
    lanes = [Lane(it, wrappers[0]) for it in wrappers]
    for wrapper, lane in zip(wrappers, lanes, strict=True):
        if is_ecp5(wrapper):
            free_ecp5_receiver(wrapper, lane, sys_clk_freq)
        else:
            free_xilinx(wrapper, lane, wrappers[0])
    if is_ecp5(wrappers[0]):
        wrappers[0].submodules += Ecp5Transmitters(wrappers)
        for dual in {it.dual for it in wrappers}:
            first, *others = (it for it in wrappers if it.dual == dual)
            for other in others:
                share_dual(first, other)
    return lanes


def free_xilinx(wrapper: Wrapper, lane: Lane, first: Wrapper) -> None:
    settings = settings_of(wrapper)
    assert settings is not None
    for kind in type(wrapper).__mro__:
        for name in MISTAKES.get(kind.__name__, []):
            settings.pop(name, None)
    settings.update(i_RXCOMMADETEN=0, i_RXMCOMMAALIGNEN=0, i_RXPCOMMAALIGNEN=0)
    settings.update(i_RX8B10BEN=0, i_TX8B10BEN=0)
    # An adaptive DFE drifts on a narrow link's training frames. A GTP has only a linear equaliser.
    if "i_RXLPMEN" in settings:
        settings.update(i_RXLPMEN=1)
    # The wrapper's clock aligner would reset the receiver until it saw commas.
    wrapper.comb += [
        wrapper.rx_init.restart.eq(~wrapper.rx_enable | lane.rx_reset),
        wrapper.rx_ready.eq(wrapper.rx_init.done),
    ]
    # The transmit buffer must not start before the clock that fills it is steady.
    if wrapper is not first:
        may_start = Signal()
        wrapper.sync += may_start.eq(settings["i_TXUSERRDY"] & first.tx_ready)
        settings.update(i_TXUSERRDY=may_start)


def free_ecp5_receiver(wrapper: Wrapper, lane: Lane, sys_clk_freq: float) -> None:
    settings = wrapper.serdes_params
    # The word aligner would slip at each comma that raw data happens to hold.
    settings.update(p_CHX_ENABLE_CG_ALIGN="0b0", p_CHX_WA_BYPASS="0b1", p_CHX_LSM_DISABLE="0b1")
    # The wrapper's output for this clock has no route but to a clock buffer.
    lane.rx_clk_as_data = settings["o_CHX_FF_RX_H_CLK"] = Signal()
    # The wrapper's register accesses would meet those of its dual's other channel. They set
    # polarity, which the link finds itself.
    for port in [it for it in settings if "_SCI" in it]:
        del settings[port]
    wrapper.autocsr_exclude = {"sci_reconfig"}
    # The wrapper would wait for its clock recovery for ever, and the link for the wrapper.
    patience = WaitTimer(ECP5_LOCK_SECONDS * sys_clk_freq)
    wrapper.submodules += patience
    wrapper.comb += patience.wait.eq(~wrapper.init.ready & ~patience.done)
    # A clock recovery that began before the signal came may have settled on something else.
    was_lost, is_lost = Signal(), wrapper.init.rx_los
    wrapper.sync += [
        was_lost.eq(is_lost),
        wrapper.init.rst.eq(lane.rx_reset | patience.done | was_lost & ~is_lost),
    ]
    wrapper.comb += wrapper.rx_ready.eq(wrapper.init.ready & wrapper.rx_enable)


class Ecp5Transmitters(LiteXModule):
    """Starts the transmitters together, by their PLLs alone.

    A wrapper sends only while it receives. Two such ends would wait for each other, and a lane
    that was dead one way would stop the other way and the PLL of its dual.
    """

    def __init__(self, wrappers: Sequence[Wrapper]) -> None:
        unlocked = Cat(it.serdes_params["o_D_FFS_PLOL"] for it in wrappers) != 0
        never = Signal()
        self.init = init = type(wrappers[0].init)(tx_lol=unlocked, rx_lol=never, rx_los=never)
        pll_reset = Signal(reset=1)
        self.sync += pll_reset.eq(init.tx_rst)
        for wrapper in wrappers:
            lane_reset = Signal(reset=1)
            self.sync += lane_reset.eq(init.pcs_rst | ~wrapper.tx_enable)
            wrapper.comb += wrapper.tx_ready.eq(~lane_reset)
            wrapper.serdes_params.update(i_D_FFC_TRST=pll_reset, i_CHX_FFC_LANE_TX_RST=lane_reset)


def share_dual(first: Wrapper, second: Wrapper) -> None:
    """Each wrapper would make a DCUA of its own, but one holds both channels."""
    ours, theirs = first.serdes_params, second.serdes_params
    # In the first wrapper, the names "tx" and "rx" would mean that one's clocks.
    theirs.update(i_CHX_FF_TXI_CLK=second.cd_tx.clk, i_CHX_FF_RXI_CLK=second.cd_rx.clk)
    channel = f"CH{second.channel}"
    ours.update({key.replace("CHX", channel): it for key, it in theirs.items() if "CHX" in key})
    second.comb += theirs["o_D_FFS_PLOL"].eq(ours["o_D_FFS_PLOL"])
    second.do_finalize = lambda: None
