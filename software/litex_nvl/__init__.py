"""The nvl chip-to-chip link as a LiteX core."""

from litex_nvl.core import Nvl, add_nvl
from litex_nvl.error import NvlError

__all__ = ["Nvl", "NvlError", "add_nvl"]
