"""Four-state runs on Icarus, in which a missing reset shows as X."""

import re

import pytest

from flows.tools import run

TRAFFIC_CLOCKS = 300

# Lanes are looped back, streams are kept busy with 4-beat packets, and other inputs are tied low.
INPUTS = {
    r"\w*clk": "clk",
    "rst": "rst",
    "rst_n": "!rst",
    r"(\w*)lane_rx": r"NAME_\1lane_tx",
    r"\w*s_axis_vc\d_tdata": "{4{clocks}}",
    r"\w*s_axis_vc\d_tlast": "&clocks[1:0]",
    r"\w*_axis_vc\d_t(valid|ready)": "!rst",
}


def watched(rtl, top, name):
    """An instance that reports X on any output, and the condition for it to have worked."""
    text = rtl.instance(top, name, {key: it.replace("NAME", name) for key, it in INPUTS.items()})
    outputs = [f"{name}_{port.name}" for port in rtl.ports(top) if not port.is_input]
    for net in outputs:
        text += f'always @(negedge clk) if (!rst && ^{net} === 1\'bx) $display("X on {net}");\n'
    delivering = [net for net in outputs if re.search(r"m_axis_vc\d_tvalid", net)]
    return text, " || ".join(delivering) or "!rst"


def simulate(folder, designs):
    """Runs (rtl, top) pairs side by side, until each has delivered packets for a while."""
    bench = f"""`timescale 1ns/1ps
        module bench;
        reg clk = 0;
        reg [31:0] clocks = 0, busy = 0;
        reg [{len(designs) - 1}:0] working = 0;
        wire rst = clocks < 16;
        always #2 clk = !clk;
        always @(posedge clk) begin
            clocks <= clocks + 1;
            busy <= busy + &working;
            if (busy == {TRAFFIC_CLOCKS}) $display("done");
            if (busy == {TRAFFIC_CLOCKS} || clocks == 8000) $finish(0);
        end
    """
    for index, (rtl, top) in enumerate(designs):
        text, works = watched(rtl, top, f"dut{index}")
        bench += f"{text}always @(posedge clk) if (!rst && ({works})) working[{index}] <= 1;\n"
    (folder / "bench.v").write_text(bench + "endmodule\n")
    files = sorted({path for rtl, _ in designs for path in rtl.paths()})
    run("iverilog", "-g2005", "-s", "bench", "-o", "bench", "bench.v", *files, cwd=folder)
    assert set(run("vvp", "-n", "bench", cwd=folder).splitlines()) == {"done"}


@pytest.mark.parametrize(
    ("name", "top"),
    [("smallest", "link"), ("default", "axi"), ("default", "frames"), ("odd", "hub")],
)
def test_no_output_is_x_after_reset(generated, tmp_path, name, top):
    simulate(tmp_path, [(generated(name), top)])


def test_two_prefixes_work_in_one_design(generated, tmp_path):
    simulate(tmp_path, [(generated("default"), "link"), (generated("odd"), "link")])
