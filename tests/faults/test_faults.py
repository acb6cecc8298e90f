"""These tests make the short fault run, and prove that its audit can fail."""

import re
import shutil

import pytest

from tests.faults import faults, scenario
from tests.faults.site import Cluster, Machine
from tests.support.commands import ROOT


@pytest.mark.timeout(900)
@pytest.mark.slow
@pytest.mark.xdist_group("faults")
@pytest.mark.parametrize(
    ("site", "plan"),
    [(Cluster, faults.OF_CLUSTER), pytest.param(Machine, faults.OF_MACHINE, marks=pytest.mark.sandbox)],
    ids=["cluster", "machine"],
)
def test_one_of_each_fault_loses_nothing(tmp_path, site, plan):
    figures, problems = scenario.run(site, tmp_path, 1, plan, target=25)
    assert problems == [] and figures["games"] >= figures["told rated"] > 100


@pytest.mark.slow
def test_the_audit_catches_a_settlement_that_is_not_safe_to_repeat(tmp_path):
    shutil.copytree(ROOT / "server", tmp_path / "broken")
    script = tmp_path / "broken/hearts_server/store/scripts/settle.lua"
    guards = ("if settled then", "if not claim then", "if claim.slot then")
    script.write_text(re.sub(f"^({'|'.join(guards)})", "if false then", script.read_text(), flags=re.MULTILINE))
    small = {"nodes": 1, "bots": 1, "victims": 0, "target": 1, "node_env": {"PYTHONPATH": str(tmp_path / "broken")}}
    _, problems = scenario.run(Cluster, tmp_path, 1, [faults.lose_replies] * 2, **small)
    assert problems and all("is logged 2 times" in problem for problem in problems)
