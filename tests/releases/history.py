"""Real releases: record with an old one, and check with a new one. Needs TADEVAL_MIRROR."""

import tempfile
from pathlib import Path

from tests.releases.environments import ROOT, Environment, new_project

PYSAD = """
import pytest
from pysad import models

@pytest.mark.parametrize("name", ["KNNCAD", "LODA", "RSHash", "ExactStorm"])
def test(name, tad_run, tad_baseline):
    dataset = "nab/realAdExchange/exchange-3_cpc_results" if name == "KNNCAD" else "odds/wbc"
    tad_baseline.check(tad_run(getattr(models, name), dataset))
"""
RIVER = """
from river import anomaly

def test(tad_suite, tad_baseline):
    tad_baseline.check(tad_suite(anomaly.GaussianScorer(), "nab"))
"""
PASSES = ("unchanged", "within noise")
UPGRADES = [
    (
        "pysad==0.6.0",
        "pysad==0.7.0",
        PYSAD,
        {
            "test[KNNCAD]": ["regressed"],
            "test[LODA]": PASSES,
            "test[RSHash]": PASSES,
            "test[ExactStorm]": ["improved"],
        },
    ),
    ("river==0.25.0", "river==0.28.0", RIVER, {"test": PASSES}),
]


def replay(folder, old, new, source, expected):
    environment, project = Environment(folder / "env"), new_project(folder / "project", source)
    environment.pip("install", ROOT, old)
    status, _ = environment.pytest(project, "--tad-update")
    assert status == 0, f"recording with {old} failed"
    environment.pip("install", new)
    status, results = environment.pytest(project, "--tad-baseline")
    for test, outcomes in expected.items():
        result, auroc = results[test], results[test]["scores"][0]
        print(
            f"{old} to {new}: {result['detector']} on {result['name']} is {result['outcome']} "
            f"(AUROC {auroc['baseline']:.3f} to {auroc['now']:.3f}, runs: {result['runs']})"
        )
        assert result["outcome"] in outcomes
    assert status == any("regressed" in outcomes for outcomes in expected.values())


for upgrade in UPGRADES:
    with tempfile.TemporaryDirectory() as scratch:
        replay(Path(scratch), *upgrade)
