"""Cell libraries for the ASIC flow: the user's, and one that stands for the block RAMs."""

import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from flows.rtl import Port, Rtl
from flows.tools import FlowError

DEBIAN_180_NM = Path("/usr/share/qflow/tech/osu018")
UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".lib": bytes,
    ".lib.gz": gzip.decompress,
    ".lib.xz": lzma.decompress,
}
# A small SRAM macro in ASAP7's slow corner.
RAM_ACCESS_PS = 218
RAM_SETUP_PS = 50
WIRE_FF_A_SINK = 0.3
WIRE_LOAD = "by_sinks"
HEADING = f"""library (stand_ins) {{
  delay_model : table_lookup;
  time_unit : "1ps";
  capacitive_load_unit (1, ff);
  pulling_resistance_unit : "1kohm";
  input_threshold_pct_rise : 50; input_threshold_pct_fall : 50;
  output_threshold_pct_rise : 50; output_threshold_pct_fall : 50;
  slew_lower_threshold_pct_rise : 10; slew_lower_threshold_pct_fall : 10;
  slew_upper_threshold_pct_rise : 90; slew_upper_threshold_pct_fall : 90;
  wire_load ("{WIRE_LOAD}") {{
    capacitance : {WIRE_FF_A_SINK}; resistance : 0; area : 0; slope : 1; fanout_length (1, 1);
  }}
"""


def library_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FlowError(f"LIBERTY must name a folder, and {str(folder)!r} is none")
    files = sorted(it for it in folder.iterdir() if it.name.endswith(tuple(UNPACKERS)))
    if not files:
        raise FlowError(f"{str(folder)!r} has no file that ends in {', '.join(UNPACKERS)}")
    return files


def unpack(files: Sequence[Path], folder: Path) -> list[str]:
    """Returns the names of the copies, which are safe in any tool's script."""
    names = [f"cells{index}.lib" for index in range(len(files))]
    for file, name in zip(files, names, strict=True):
        unpacker = next(it for ending, it in UNPACKERS.items() if file.name.endswith(ending))
        try:
            text = unpacker(file.read_bytes())
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise FlowError(f"cannot read {str(file)!r}: {error}") from error
        (folder / name).write_bytes(text)
    return names


def smallest_buffer(files: Sequence[Path], unwanted: Sequence[str]) -> str:
    pattern = re.compile(
        rb'(?is)\bcell\s*\(\s*"?((?:\w*_)?buf\w*)"?\s*\).*?\barea\s*:\s*"?([\d.]+)'
    )
    cells = (it for file in files for it in pattern.findall(file.read_bytes()))
    named = ((float(area), name.decode()) for name, area in cells)
    buffers = [it for it in named if not any(fnmatchcase(it[1], name) for name in unwanted)]
    if not buffers:
        raise FlowError("the library has no buffer: no cell has a name such as BUFx2 or lib_buf_1")
    return str(min(buffers)[1])


def stand_ins(rtl: Rtl, rams: Sequence[str]) -> str:
    """A library with the wires' load, and a cell for each of the `rams`."""
    widths = sorted({port.width for ram in rams for port in rtl.ports(ram)} - {1})
    types = (
        f"  type (bits{width}) {{ base_type : array; data_type : bit; bit_width : {width};"
        f" bit_from : {width - 1}; bit_to : 0; }}\n"
        for width in widths
    )
    return f"{HEADING}{''.join(types)}{''.join(ram_cell(rtl, ram) for ram in rams)}}}\n"


def ram_cell(rtl: Rtl, ram: str) -> str:
    ports = rtl.ports(ram)
    write_clock = "source_clk" if any(it.name == "source_clk" for it in ports) else "clk"
    pins = (ram_pin(it, write_clock if it.name.startswith("write") else "clk") for it in ports)
    return f"  cell ({rtl.module(ram)}) {{\n{''.join(pins)}  }}\n"


def ram_pin(port: Port, clock: str) -> str:
    def timing(kind: str, tables: dict[str, int]) -> str:
        values = (
            f'{table.format(edge)} (scalar) {{ values ("{ps}"); }}'
            for table, ps in tables.items()
            for edge in ("rise", "fall")
        )
        return f'timing () {{ related_pin : "{clock}"; timing_type : {kind}; {" ".join(values)} }}'

    if port.name.endswith("clk"):
        body = "direction : input; capacitance : 1; clock : true;"
    elif port.is_input:
        setup = timing("setup_rising", {"{}_constraint": RAM_SETUP_PS})
        body = f"direction : input; capacitance : 1; {setup}"
    else:
        access = timing("rising_edge", {"cell_{}": RAM_ACCESS_PS, "{}_transition": 30})
        body = f"direction : output; {access}"
    if port.width == 1:
        return f"    pin ({port.name}) {{ {body} }}\n"
    return f"    bus ({port.name}) {{ bus_type : bits{port.width}; {body} }}\n"
