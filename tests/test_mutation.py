"""`make mutants` proves harmless faults and no others, and counts only true catches."""

import re
import shutil
from itertools import takewhile

import pytest

from flows.mutation import groups, model_checker
from flows.mutation.equivalence import Effort, Prover
from flows.mutation.logic import FALSE, TRUE, Graph
from flows.mutation.planting import plant
from flows.mutation.sieve import Run, Sieve
from flows.rtl import Rtl
from flows.tools import TARGET, FlowError, yosys

EFFORT = Effort(seconds=4, seconds_per_scope=2, seconds_per_miter=1)

# The taps in specimen.v, each with its module and its fault.
HARMLESS = {
    "count_of_twelve": ("top", "const0"),
    "above_limit": ("digit", "const0"),
    "count_in_another_order": ("top", "const1"),
    "data_without_valid": ("top", "const1"),
    "payload_without_valid": ("top", "const1"),
    "ram_bit_that_is_unread": ("top", "inv"),
}
HARMFUL = {
    "count_of_nine": ("top", "const0"),
    "count_of_a_million": ("top", "const0"),
    "count_that_skips": ("top", "const1"),
    "above_one_limit": ("twin", "const0"),
    "contents_at_power_up": ("top", "const0"),
    "lost_reset": ("top", "const0"),
    "clocks_apart": ("top", "const0"),
    "other_edge": ("top", "inv"),
    "payload_with_valid": ("top", "const1"),
    "payload_on_a_plain_port": ("top", "const1"),
    "ram_bit_that_is_read": ("top", "inv"),
    "ram_write": ("top", "const1"),
    "ram_write_address": ("top", "const0"),
    "ram_read_address": ("top", "const0"),
}
FAULTS = HARMLESS | HARMFUL


@pytest.fixture(scope="module")
def is_proved():
    rtl = Rtl(TARGET / "tests" / "specimen", "t", ())
    rtl.folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(groups.OPTIONS / "specimen.v", rtl.folder)
    # Planting reads each mutated module from a file of its name.
    for module in {module for module, _ in FAULTS.values()}:
        shutil.copy(groups.OPTIONS / "specimen.v", rtl.folder / f"{rtl.module(module)}.v")
    yosys(["read_verilog specimen.v", "prep -top t_top", "write_rtlil design.il"], rtl.folder)
    commands = [
        f"mutate -mode {mode} -module t_{module} -cell {tap} -port a -portbit 0"
        for tap, (module, mode) in FAULTS.items()
    ]
    mutants = dict(zip(FAULTS, plant(rtl, commands), strict=True))
    prover = Prover(rtl, "top")
    return lambda tap: prover.proves(mutants[tap], EFFORT)


@pytest.mark.parametrize("tap", HARMLESS)
def test_a_harmless_mutant_is_proved_equivalent(is_proved, tap):
    assert is_proved(tap)


@pytest.mark.parametrize("tap", HARMFUL)
def test_a_harmful_mutant_is_not_proved_equivalent(is_proved, tap):
    assert not is_proved(tap)


@pytest.mark.parametrize("step", [0, 40])
def test_no_engine_overlooks_an_output_that_is_true_in_one_step(tmp_path, step):
    """An inductive step looks past the first, and a short search ends before a late one."""
    graph, aiger = Graph(), tmp_path / "once.aig"
    has_come = [TRUE]
    for number in range(step + 1):
        has_come.append(graph.latch(number, lambda it=has_come[-1]: it))
    never = graph.latch("never", lambda: FALSE)
    outputs = [never, graph.both(has_come[-2], has_come[-1] ^ 1)]
    aiger.write_bytes(graph.aiger(outputs, graph.trim(outputs, 0), ()))
    for commands, proof in model_checker.engines(latches=step + 2, seconds=1):
        log, _ = model_checker.run_abc(aiger, commands, 1)
        assert not (proof and re.search(proof, log)), commands
    assert model_checker.check(aiger, 1).failures == {1}


class Suite:
    """Tests of mutants that are only numbers. Each says whether it fails with a set of them."""

    def __init__(self, **fails):
        self.fails = fails

    def run(self, mutants, names):
        failed = next((it for it in names if self.fails[it](set(mutants))), None)
        return Run(set(takewhile(lambda it: it != failed, names)), failed)

    def learn(self, mutant, caught_by):
        pass


def test_only_a_mutant_that_fails_a_test_alone_is_caught():
    suite = Suite(
        idle=lambda _: False,
        pair=lambda it: {0, 1} <= it,
        odd=lambda it: bool({3, 7} & it),
        late=lambda it: bool({7, 8} & it),
    )
    sieve = Sieve(suite, {})
    sieve.sift(range(10), list(suite.fails))
    assert sieve.caught == {3: "odd", 7: "odd", 8: "late"}


def test_a_test_that_fails_without_a_fault_catches_nothing():
    with pytest.raises(FlowError, match="broken fails without any fault"):
        Sieve(Suite(broken=lambda _: True), {}).sift([1], ["broken"])


def test_each_top_has_mutants(generated):
    assert {it.top for it in groups.GROUPS} == {*generated("default").tops(), "pins"}


def test_a_group_gets_only_the_modules_that_it_adds_or_changes(monkeypatch, tmp_path):
    monkeypatch.setattr(groups, "FOLDER", tmp_path)
    chosen = [it for it in groups.GROUPS if it.top == "frames"]
    plain, narrow = (modules for _, _, modules in groups.sites(chosen, None))
    assert {"frames", "frame_sender"} <= plain
    assert narrow == {"frames", "frame_resizer_32_to_128", "frame_resizer_128_to_32"}


def test_a_top_that_the_configuration_lacks_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(groups, "FOLDER", tmp_path)
    chosen = groups.of_config(groups.OPTIONS / "compact.toml")
    assert [it.top for it in chosen] == ["link", "axi", "frames"]
    with pytest.raises(FlowError, match="has no hub"):
        next(groups.sites(chosen, "hub"))
