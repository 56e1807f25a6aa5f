import pytest
from river import anomaly


@pytest.mark.tad_datasets("synthetic/spikes", "synthetic/level_shift", "synthetic/drift")
def test_half_space_trees(tad_dataset, tad_run, tad_baseline):
    tad_baseline.check(tad_run(anomaly.HalfSpaceTrees(), tad_dataset))


def test_gaussian_scorer(tad_suite, tad_baseline):
    series = ["synthetic/spikes", "synthetic/level_shift", "synthetic/variance_change"]
    tad_baseline.check(tad_suite(anomaly.GaussianScorer(), *series), name="univariate")
