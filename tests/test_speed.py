"""The comparison of lockstep's speed with the release's."""

import os
import sys
from functools import partial

from flows import speed

# It gives its speed only once it has seen its rival running.
COSIM = """#!{python}
import json, os, pathlib, sys, time
program = pathlib.Path("{path}")
program.with_suffix(".cores").write_text(str(os.sched_getaffinity(0)))
deadline = time.monotonic() + 60
while len(list(program.parent.glob("*.cores"))) < 2:
    assert time.monotonic() < deadline
    time.sleep(0.01)
figures = dict(lockstep_clocks_per_second={clocks})
pathlib.Path(sys.argv[-1], "bench.json").write_text(json.dumps(figures))
"""


def test_rivals_run_at_once_on_one_core(tmp_path):
    rivals = {tmp_path / "new": 300, tmp_path / "old": 200}
    for path, clocks in rivals.items():
        path.write_text(COSIM.format(python=sys.executable, clocks=clocks, path=path))
        path.chmod(0o755)
    cores = os.sched_getaffinity(0)
    assert speed.race(*(partial(speed.lockstep_clocks_per_second, it) for it in rivals)) == 1.5
    assert {it.read_text() for it in tmp_path.glob("*.cores")} == {str({min(cores)})}
    assert os.sched_getaffinity(0) == cores


def test_a_copy_without_history_skips_the_release(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(speed, "ROOT", tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert speed.against_release() == {}
    assert f"commit {speed.RELEASE} is not in this copy's history" in capsys.readouterr().out
