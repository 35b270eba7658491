"""Adds `nvl_axi` to a SoC."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

from litex.gen import LiteXModule
from litex.soc.integration.soc import SoC, SoCRegion
from litex.soc.interconnect import wishbone
from migen import ClockSignal, If, Instance, ResetSignal, Signal, log2_int

from litex_nvl.bypass import Bypass
from litex_nvl.constraints import add_constraints, add_lane_constraints
from litex_nvl.error import NvlError
from litex_nvl.firmware import write_driver
from litex_nvl.generator import Generator
from litex_nvl.inbound import Inbound
from litex_nvl.outbound import Requester, WordByWord
from litex_nvl.settings import PAGE_BYTES, Config, Exposed, Table, settings
from litex_nvl.transceivers import Transceivers, check_clock
from litex_nvl.wrappers import Wrapper, check_wrappers, word_bits

REGISTER_BYTES = 4096
RESET_CLOCKS = 16


def add_nvl(
    soc: SoC,
    *,
    expose: Exposed,
    config: Config | None = None,
    transceivers: Sequence[Wrapper] | None = None,
    clock_domain: str = "sys",
    clock_freq: float | None = None,
    name: str = "nvl",
    remote_size: int = 0x1000_0000,
    remote_origin: int | None = None,
    registers_origin: int | None = None,
    spare_windows: int = 1,
    rtl_gen: str | os.PathLike[str] | None = None,
) -> "Nvl":
    """Adds a link to `soc`, and returns it. Without `transceivers`, connect its lanes yourself.

    expose:           what the partner may touch: its address of each region, or region's name
    config:           rtl-gen's keys, as a dictionary or a TOML file
    transceivers:     one of LiteICLink's wrappers for each lane, all with one reference clock
    clock_domain:     with those, where the link takes its `clk` and `rst`
    clock_freq:       that domain's frequency in Hz, unless it is "sys"
    name:             of the submodule and the interrupt, and the prefix of all generated names
    remote_size:      bytes of the region NAME_remote, which shows the partner's addresses from 0
    remote_origin:    where that is; by default LiteX finds a place among the IO regions
    registers_origin: the same for NAME_registers
    spare_windows:    closed windows after those of `expose`, for software to open
    rtl_gen:          the program, if it is neither in RTL_GEN nor on PATH
    """
    check_soc(soc, name)
    regions = {
        f"{name}_registers": uncached("registers", registers_origin, REGISTER_BYTES),
        f"{name}_remote": uncached("remote", remote_origin, remote_size),
    }
    phy = phy_keys(transceivers, clock_domain, clock_freq)
    keys = settings(name, soc.bus, config or {}, expose, spare_windows, phy)
    generator = Generator(keys, rtl_gen)
    if transceivers:
        check_clock(soc, transceivers, clock_domain, clock_freq, keys["lane_width"])
    link = Nvl(soc, generator, remote_size)
    if transceivers:
        lanes = Transceivers(
            soc, transceivers, name, clock_domain, keys["lane_fallback"], keys["lane_width"]
        )
        link.join_transceivers(lanes, clock_domain)
    soc.add_module(name, link)
    add_regions(soc, regions)
    slaves = dict(zip(regions, (link.registers, link.remote), strict=True))
    soc.bus.submodules += Bypass(soc.bus, slaves)
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return link


def check_soc(soc: SoC, name: str) -> None:
    if soc.bus.standard != "wishbone":
        raise NvlError(
            f'`bus_standard="{soc.bus.standard}"` is not supported: the core needs "wishbone"'
        )
    if soc.bus.finalized:
        raise NvlError("the SoC is finalised already: add the link before building it")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise NvlError(f"`name={name!r}` must be an identifier in lower case")
    if hasattr(soc, name):
        raise NvlError(f"the SoC has a `{name}` already: give this link another `name`")


def phy_keys(wrappers: Sequence[Wrapper] | None, domain: str, frequency: float | None) -> Table:
    if wrappers is None:
        if (domain, frequency) != ("sys", None):
            raise NvlError("`clock_domain` and `clock_freq` need `transceivers`: else drive `clk`")
        return {}
    check_wrappers(wrappers)
    return {"lanes": len(wrappers), "transceiver_width": word_bits(wrappers[0]), "tx_clock": True}


def uncached(what: str, origin: int | None, size: int) -> SoCRegion:
    if size < PAGE_BYTES or size & (size - 1):
        raise NvlError(f"`{what}_size={size:#x}` must be a power of two, from {PAGE_BYTES:#x} up")
    if origin is not None and origin % size:
        raise NvlError(f"`{what}_origin={origin:#x}` must be a multiple of the size, {size:#x}")
    return SoCRegion(origin=origin, size=size, cached=False)


def add_regions(soc: SoC, regions: dict[str, SoCRegion]) -> None:
    """Keeps those that LiteX places clear of the others, and of the CSRs, which it adds last."""
    soc.bus.regions["csr"] = SoCRegion(origin=soc.mem_map["csr"], size=4 << soc.csr.address_width)
    for name, region in sorted(regions.items(), key=lambda it: it[1].origin is None):
        soc.bus.add_region(name, region)
    del soc.bus.regions["csr"]


class Nvl(LiteXModule):
    """`nvl_axi` with its bridges to Wishbone.

    Drive `clk`, `rst`, `rx_clk`, `lane_rx` and `phy_down` from the transceiver, and give it
    `lane_tx` and `rx_reset_req`. With `tx_clock = true` its transmit clock goes to `tx_clk`, and
    `clk` is any that is fast enough. `ports` has every port by its name, such as `signals_in` and
    the spare streams. An input that nothing drives is zero.
    """

    def __init__(self, soc: SoC, generator: Generator, remote_size: int) -> None:
        # In a tuple, as LiteX would make a module in an attribute our submodule.
        self._context = (soc, generator)
        ports = generator.ports
        self.ports = {
            it.name: Signal(it.width, name=f"{generator.prefix}_{it.name}") for it in ports
        }
        directed = {("i_" if it.is_input else "o_") + it.name: self.ports[it.name] for it in ports}
        self.specials += Instance(generator.top, **directed)

        self.clk, self.rst = self.ports["clk"], self.ports["rst"]
        # With `clocking = "sync"` the core has none, and this one leads nowhere.
        self.rx_clk = self.ports.get("rx_clk", Signal())
        # The same without `tx_clock`, when the lanes are sent on `clk`.
        self.tx_clk = self.ports.get("tx_clk", Signal())
        self.lane_tx, self.lane_rx = self.ports["lane_tx"], self.ports["lane_rx"]
        self.phy_down, self.rx_reset_req = self.ports["phy_down"], self.ports["rx_reset_req"]
        self.link_up = self.ports["link_up"]
        # LiteX looks here for a submodule's interrupt.
        self.ev = SimpleNamespace(irq=self.ports["irq"])

        running = self.join_system_clock()
        width = soc.bus.data_width
        self.remote = slave(width, remote_size)
        self.requester = Requester(self.remote, self.axi("s_axi_"), running)
        self.registers = words = slave(32, REGISTER_BYTES)
        if width > 32:
            self.registers = slave(width, REGISTER_BYTES)
            self.word_by_word = WordByWord(self.registers, words)
        self.manager = Requester(words, self.axi("s_axil_"), running)
        self.inbound = Inbound(self.axi("m_axi_"), soc.bus, generator.prefix)

    def join_transceivers(self, phy: Transceivers, domain: str) -> None:
        self.transceivers = phy
        self.comb += [
            self.clk.eq(ClockSignal(domain)),
            self.rst.eq(ResetSignal(domain, allow_reset_less=True)),
            self.tx_clk.eq(phy.tx_clk),
            self.rx_clk.eq(phy.rx_clk),
            self.lane_rx.eq(phy.lane_rx),
            self.phy_down.eq(phy.phy_down),
            phy.lane_tx.eq(self.lane_tx),
            phy.rx_reset_req.eq(self.rx_reset_req),
        ]
        add_lane_constraints(self._context[0].platform, phy, self.ports["user_clk"])

    def axi(self, prefix: str) -> SimpleNamespace:
        ports = self.ports.items()
        return SimpleNamespace(**{k[len(prefix) :]: v for k, v in ports if k.startswith(prefix)})

    def join_system_clock(self) -> Signal:
        """Returns whether the core is out of its reset, which must last longer than LiteX's may."""
        left, running = Signal(max=RESET_CLOCKS + 1, reset=RESET_CLOCKS), Signal()
        self.sync += If(left != 0, left.eq(left - 1)).Else(running.eq(1))
        self.comb += [
            self.ports["user_clk"].eq(ClockSignal()),
            self.ports["user_rst"].eq(ResetSignal() | ~running),
        ]
        return running

    def do_finalize(self) -> None:
        soc, generator = self._context
        builder, prefix = getattr(soc, "builder", None), generator.prefix
        rtl = Path(builder.gateware_dir if builder else "build").resolve() / prefix
        for source in generator.write(rtl):
            soc.platform.add_source(str(source))
        add_constraints(soc.platform, rtl, prefix)
        write_driver(Path(builder.include_dir) / prefix if builder else rtl / "driver", rtl, prefix)


def slave(data_width: int, size: int) -> wishbone.Interface:
    return wishbone.Interface(data_width, adr_width=log2_int(size * 8 // data_width))
