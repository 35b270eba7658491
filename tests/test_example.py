"""Runs the design in hdl/examples on Icarus, as its test bench's header tells a user to."""

from flows.rtl import generate
from flows.tools import ROOT, run


def test_two_mailboxes_exchange_messages(tmp_path):
    rtl = generate(tmp_path / "rtl")
    sources = sorted((ROOT / "hdl" / "examples").glob("*.v"))
    program = tmp_path / "mailbox.vvp"
    warnings = run("iverilog", "-g2005", "-Wall", "-y", rtl.folder, "-o", program, *sources)
    assert warnings == ""
    assert "PASS: 10 messages each way" in run("vvp", "-n", program)
