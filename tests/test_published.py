"""The published benchmark results, reproduced through the public interface."""

import json
from pathlib import Path

import numpy as np
import pytest

from pytest_tadeval.datasets import dataset_names, load_dataset
from pytest_tadeval.streaming import Run, Suite, evaluate, evaluate_suite

PUBLISHED = json.loads((Path(__file__).parent / "reference/published.json").read_bytes())
ODDS = PUBLISHED["odds_auroc"]["values"]
STORED = {k: v for k, v in PUBLISHED["nab_from_stored_scores"].items() if k != "note"}
PROFILES = ("standard", "low_false_alerts", "low_misses")
QUICK_ODDS = ("glass", "lympho", "wbc")

pytestmark = pytest.mark.usefixtures("mirror")


@pytest.fixture
def models():
    pytest.importorskip("pysad", minversion="0.7")
    return pytest.importorskip("pysad.models")


def assert_nab_scores(suite, published):
    scores = {profile: round(suite.metrics[f"nab_{profile}"], 1) for profile in PROFILES}
    assert scores == {profile: published[profile] for profile in PROFILES}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK_ODDS else pytest.mark.slow) for name in ODDS],
)
def test_loda_on_odds(models, name):
    assert round(evaluate(models.LODA, f"odds/{name}").metrics["auroc"], 3) == ODDS[name]


@pytest.mark.parametrize("detector", STORED)
def test_nab_from_stored_scores(mirror, detector):
    with np.load(mirror / "nab-scores" / f"{detector}.npz") as stored:
        suite = Suite.from_runs(
            Run.from_scores(
                load_dataset(name).y, stored[name.removeprefix("nab/")], name=name, calibrate=False
            )
            for name in dataset_names("nab")
        )
    scores = [suite.metrics[f"nab_{profile}"] for profile in PROFILES]
    assert scores == pytest.approx(STORED[detector], abs=1e-6)


@pytest.mark.slow
def test_standard_absolute_deviation_on_nab(models):
    published = PUBLISHED["nab"][0]
    suite = evaluate_suite(models.StandardAbsoluteDeviation, "nab")
    assert_nab_scores(suite, published)
    assert round(suite.metrics["auroc"], 3) == published["mean_auroc"]


@pytest.mark.slow
def test_standard_absolute_deviation_on_ucr(models):
    published = PUBLISHED["ucr"]
    suite = evaluate_suite(models.StandardAbsoluteDeviation, "ucr")
    assert len(suite.runs) == published["series"]
    assert suite.metrics["solved"] == pytest.approx(published["solved"] / published["series"])
    assert round(suite.metrics["auroc"], 3) == published["mean_auroc"]


@pytest.mark.slow
def test_knncad_on_nab(models):
    suite = evaluate_suite(models.KNNCAD, "nab", calibrate=False, scale=False)
    assert_nab_scores(suite, PUBLISHED["nab"][1])


@pytest.mark.filterwarnings("ignore")
def test_tsb_ads_own_detectors_give_its_published_vus_pr(tad_run):
    poly = pytest.importorskip("TSB_AD.models.POLY").POLY
    spectral_residual = pytest.importorskip("TSB_AD.models.SR").SR
    name = "tsb-ad/001_NAB_id_1_Facility"
    runs = (
        tad_run(lambda period: poly(power=4, window=period), name, fit="all"),
        tad_run(spectral_residual, name),
    )
    assert [round(run.metrics["vus_pr"], 6) for run in runs] == [0.261176, 0.134766]
