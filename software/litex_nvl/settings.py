"""The configuration for rtl-gen: the user's keys, and those that the SoC decides."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from litex.soc.integration.soc import SoCBusHandler, SoCRegion

from litex_nvl.error import NvlError

Table = Mapping[str, Any]
Config = Table | str | os.PathLike[str]
Exposed = Mapping[int, str | SoCRegion]

PAGE_BYTES = 4096
MOST_WINDOWS = 8
LINK_DEFAULTS = {"vcs": 2}
# The transceivers' buffers add whole words to the skew of a cable, so allow the most there is.
MOST_SKEW_WORDS = 13
# With more than this on all lanes together, a link is wide.
FLIT_BITS = 128
TRANSCEIVER_DEFAULTS = {
    "lane_width": 16,
    "lane_fallback": False,
    "max_skew_bits": MOST_SKEW_WORDS * 16,
}
AXI_DEFAULTS = {"id_width": 1, "doorbells": True, "operations": True, "copy_engine": True}


def settings(
    name: str, bus: SoCBusHandler, config: Config, expose: Exposed, spare: int, phy: Table
) -> Table:
    """`phy` has the keys that the transceivers decide, if the core is given any."""
    fixed_link = {"prefix": name, "tops": "axi", "user_clock": True, "reset_style": "sync-high"}
    fixed_link |= phy
    defaults = LINK_DEFAULTS | (TRANSCEIVER_DEFAULTS if phy else {})
    fixed_axi = {
        "data_width": bus.data_width,
        "address_width": bus.address_width,
        "windows": windows(bus, expose, spare),
    }
    given = config if isinstance(config, Mapping) else load(Path(config))
    link = respelt(given, [*defaults, *fixed_link, "axi"], "`config`")
    axi = respelt(link.pop("axi", {}), [*AXI_DEFAULTS, *fixed_axi], "`axi`")
    if "windows" in axi:
        raise NvlError("`axi.windows` cannot be in `config`: use `expose` and `spare_windows`")
    refuse_changes(link, fixed_link, "")
    refuse_changes(axi, fixed_axi, "axi.")
    word = link.get("lane_width")
    if phy and isinstance(word, int) and phy["lanes"] * word > FLIT_BITS:
        defaults["max_skew_bits"] = MOST_SKEW_WORDS * word
    return defaults | link | fixed_link | {"axi": AXI_DEFAULTS | axi | fixed_axi}


def load(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise NvlError(f"cannot read the configuration {path}: {error}") from error


def respelt(table: object, keys: list[str], what: str) -> dict[str, Any]:
    """Gives `keys` their usual spelling: rtl-gen takes any, so ours must meet the user's."""
    if not isinstance(table, Mapping):
        raise NvlError(f"{what} must be a table of keys, not {table!r}")

    def letters(key: object) -> str:
        return re.sub(r"[-_ ]", "", str(key).lower())

    usual = {letters(key): key for key in keys}
    result = {usual.get(letters(key), str(key)): value for key, value in table.items()}
    if len(result) < len(table):
        raise NvlError(f"{what} has one key twice, in two spellings")
    return result


def refuse_changes(given: Table, fixed: Table, table: str) -> None:
    for key, value in fixed.items():
        if given.get(key, value) != value:
            raise NvlError(
                f"`{table}{key} = {given[key]!r}` conflicts with this SoC, which needs {value!r}"
            )


def windows(bus: SoCBusHandler, expose: Exposed, spare: int) -> list[Table]:
    if not isinstance(expose, Mapping):
        raise NvlError('`expose` maps the partner\'s addresses to regions, as {0: "main_ram"} does')
    if spare < 0 or not 1 <= len(expose) + spare <= MOST_WINDOWS:
        raise NvlError(
            f"`expose` has {len(expose)} regions and `spare_windows` is {spare}: "
            f"together they must make 1 to {MOST_WINDOWS} windows"
        )
    opened = []
    reached = 0
    for first, target in sorted(expose.items()):
        region = region_of(bus, target)
        entry = f"`expose` puts {target if isinstance(target, str) else 'a region'} at {first:#x}"
        if first < 0 or region.size <= 0 or (first | region.origin | region.size) % PAGE_BYTES:
            raise NvlError(
                f"{entry}: that address, its origin {region.origin:#x} and its size "
                f"{region.size:#x} must be whole pages of 4 KiB"
            )
        if first < reached:
            raise NvlError(f"{entry}, which overlaps the region before it, up to {reached:#x}")
        reached = first + region.size
        opened.append(window(first, region.size, region.origin, region.mode))
    return opened + [window(0, PAGE_BYTES, 0, "")] * spare


def region_of(bus: SoCBusHandler, target: str | SoCRegion) -> SoCRegion:
    if isinstance(target, SoCRegion):
        if target.origin is None:
            raise NvlError("a SoCRegion in `expose` needs an origin")
        return target
    if target not in bus.slaves:
        known = ", ".join(bus.slaves) or "none"
        raise NvlError(f"`expose` names {target!r}, which is no slave of the bus. It has: {known}")
    return bus.regions[target]


def window(first: int, size: int, local: int, mode: str) -> Table:
    access = "-".join(it for it in ("read", "write") if it[0] in mode) or "none"
    last = first + size - 1
    return {"first": hex(first), "last": hex(last), "local": hex(local), "access": access}
