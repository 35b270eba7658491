"""Takes the accesses to a link off the SoC's interconnect.

A CPU that waited on a shared bus for a remote read would keep the partner's read from local memory,
and two such CPUs would wait for each other. The bus's timeout would also end an access that the
link still holds. So each master's accesses to the link leave before the bus's arbiter.
"""

from collections.abc import Mapping

from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCBusHandler
from litex.soc.interconnect import wishbone
from migen import Cat, If, Signal

from litex_nvl.inbound import LinkMaster


class Bypass(LiteXModule):
    """Joins the masters of `bus` to `slaves`, which are named by their regions.

    As a submodule of the bus it is finalised when all masters are known, just before the
    interconnect is built. The masters of links stay as they are, so no partner reaches a link.
    """

    def __init__(self, bus: SoCBusHandler, slaves: Mapping[str, wishbone.Interface]) -> None:
        # In a tuple, as LiteX would make a module in an attribute our submodule.
        self._parts = (bus, slaves)

    def do_finalize(self) -> None:
        bus, slaves = self._parts
        branches: dict[str, list[wishbone.Interface]] = {name: [] for name in slaves}
        for name, master in list(bus.masters.items()):
            if isinstance(master, LinkMaster):
                continue
            bus.masters[name] = rest = like(master)
            chosen = {region: Signal() for region in slaves}
            self.comb += [
                master.connect(rest, omit={"cyc"}),
                rest.cyc.eq(master.cyc & (Cat(*chosen.values()) == 0)),
            ]
            for region, is_chosen in chosen.items():
                branches[region].append(branch := like(master))
                self.comb += [
                    is_chosen.eq(bus.regions[region].decoder(bus)(master.adr)),
                    master.connect(branch, keep={"adr", "dat_w", "sel", "stb", "we"}),
                    branch.cyc.eq(master.cyc & is_chosen),
                    If(branch.ack, master.connect(branch, keep={"ack", "err", "dat_r"})),
                ]
        for region, masters in branches.items():
            if masters:
                self.submodules += wishbone.Arbiter(masters, slaves[region])


def like(master: wishbone.Interface) -> wishbone.Interface:
    return wishbone.Interface(master.data_width, len(master.adr), bursting=master.bursting)
