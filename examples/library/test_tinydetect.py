import pytest
from tinydetect import RollingZScore, SampledNeighbours

from pytest_tadeval import BaselineFixture, Dataset, RunFixture, assert_contract


@pytest.mark.tad_datasets("synthetic/spikes", "synthetic/level_shift")
def test_z_score(tad_dataset: Dataset, tad_run: RunFixture, tad_baseline: BaselineFixture) -> None:
    tad_baseline.check(tad_run(RollingZScore, tad_dataset))


@pytest.mark.tad_datasets("synthetic/spikes", "synthetic/level_shift")
def test_neighbours(
    tad_dataset: Dataset, tad_run: RunFixture, tad_baseline: BaselineFixture
) -> None:
    tad_baseline.check(tad_run(SampledNeighbours, tad_dataset))


@pytest.mark.parametrize("detector", [RollingZScore, SampledNeighbours])
def test_behaves(detector: type) -> None:
    assert_contract(detector)
