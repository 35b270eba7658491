"""Runs cocotbext-axi's models, which share nothing with cosim, against the Verilog on Icarus."""

import re
from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

HERE = Path(__file__).parent
TESTS_IN_CLIENTS = 5


def board(rtl, name, far):
    """An nvl_axi with a frame adapter on VC 2. Each free port is a net NAME_PORT of the bench."""
    frames = f"{name}_frames"
    shared = {"clk": "clk", "rx_clk": "clk", "user_clk": "user_clk", "(user_)?rst": f"{name}_rst"}
    axi_inputs = shared | {
        "lane_rx": f"{far}_lane_tx",
        r"s_axis_vc2_(\w+)": rf"{frames}_m_axis_link_\1",
        "m_axis_vc2_tready": f"{frames}_s_axis_link_tready",
    }
    frames_inputs = shared | {
        r"s_axis_link_(\w+)": rf"{name}_m_axis_vc2_\1",
        "m_axis_link_tready": f"{name}_s_axis_vc2_tready",
    }
    text = f"reg {name}_rst = 0;\n"
    for top, instance, inputs in [("axi", name, axi_inputs), ("frames", frames, frames_inputs)]:
        for port in rtl.ports(top):
            if port.is_input and not any(re.fullmatch(key, port.name) for key in inputs):
                text += f"reg [{port.width - 1}:0] {instance}_{port.name} = 0;\n"
        text += rtl.instance(top, instance, inputs | {r"(\w+)": rf"{instance}_\1"})
        outputs = [f"{instance}_{port.name}" for port in rtl.ports(top) if not port.is_input]
        for net in outputs:
            text += (
                f"always @(negedge clk) if (watching && !{name}_rst && ^{net} === 1'bx)"
                f' $fatal(1, "X on {net}");\n'
            )
    return text


@pytest.mark.parametrize("name", ["default", "narrowest", "widest"])
def test_cocotbext_axi_drives_two_boards_and_sees_no_x(generated, name, tmp_path, monkeypatch):
    rtl = generated(name)
    has_user_clock = any(port.name == "user_clk" for port in rtl.ports("axi"))
    half_period = 1.3 if has_user_clock else 2
    lines = (board(rtl, "a", "b") + board(rtl, "b", "a")).splitlines()
    declarations_first = sorted(lines, key=lambda line: not line.startswith(("reg", "wire")))
    bench = tmp_path / "bench.v"
    bench.write_text(
        "`timescale 1ns/1ps\nmodule bench;\nreg user_clk = 0, watching = 0;\n"
        + f"always #{half_period} user_clk = !user_clk;\n"
        + ("reg clk = 0;\nalways #2 clk = !clk;\n" if has_user_clock else "wire clk = user_clk;\n")
        + "\n".join(declarations_first)
        + "\nendmodule\n"
    )
    monkeypatch.syspath_prepend(HERE)
    runner = get_runner("icarus")
    runner.build(sources=[bench, *rtl.paths()], hdl_toplevel="bench", build_dir=tmp_path)
    results = runner.test(test_module="axi_clients", hdl_toplevel="bench", seed=1)
    assert get_results(results) == (TESTS_IN_CLIENTS, 0)
