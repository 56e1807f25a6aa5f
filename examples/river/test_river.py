import pytest
from river import anomaly

from pytest_tadeval import BaselineFixture, Dataset, RunFixture, SuiteFixture


@pytest.mark.tad_datasets("synthetic/spikes", "synthetic/level_shift", "synthetic/drift")
def test_half_space_trees(
    tad_dataset: Dataset, tad_run: RunFixture, tad_baseline: BaselineFixture
) -> None:
    tad_baseline.check(tad_run(anomaly.HalfSpaceTrees(), tad_dataset))


def test_gaussian_scorer(tad_suite: SuiteFixture, tad_baseline: BaselineFixture) -> None:
    series = ["synthetic/spikes", "synthetic/level_shift", "synthetic/variance_change"]
    tad_baseline.check(tad_suite(anomaly.GaussianScorer(), *series), name="univariate")
