import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from river import anomaly

from pytest_tadeval.datasets import dataset_names, load_dataset

# Users' baselines hold these. A series that must change takes a new name.
FINGERPRINTS = {
    "broken_correlation": "0531824d56c1",
    "contextual": "af449bf52fb0",
    "drift": "1820c23cb9c8",
    "flat_line": "afbf020394f7",
    "frequency_change": "8f8b0acb02c0",
    "level_shift": "f22fddaad165",
    "spikes": "114883ebedd1",
    "variance_change": "cbd26264cd88",
}
NEED_SHINGLES = {"contextual", "flat_line", "frequency_change"}
WARMUP = 256


def test_the_series_never_change():
    found = {name: load_dataset(name).fingerprint for name in dataset_names("synthetic")}
    assert found == {f"synthetic/{kind}": value for kind, value in FINGERPRINTS.items()}


@pytest.mark.parametrize("kind", FINGERPRINTS)
def test_a_series_has_several_events_and_none_in_the_warm_up(kind):
    labels = load_dataset(f"synthetic/{kind}").y
    assert (np.diff(labels, prepend=0) == 1).sum() >= 5
    assert not labels[:WARMUP].any()


@pytest.mark.parametrize("kind", FINGERPRINTS)
@pytest.mark.untraced
def test_a_real_detector_scores_well_above_chance_and_below_perfect(kind):
    dataset = load_dataset(f"synthetic/{kind}")
    points = (dataset.X - dataset.X.min(axis=0)) / np.ptp(dataset.X, axis=0)
    if kind in NEED_SHINGLES:
        points = sliding_window_view(np.pad(points[:, 0], (9, 0), mode="edge"), 10)
    detector, scores = anomaly.HalfSpaceTrees(seed=0), []
    for point in points.tolist():
        features = {f"x{number}": value for number, value in enumerate(point)}
        scores.append(detector.score_one(features))
        detector.learn_one(features)
    scores, labels = np.array(scores[WARMUP:]), dataset.y[WARMUP:]
    auroc = (np.sign(scores[labels, None] - scores[~labels]).mean() + 1) / 2
    assert 0.75 < auroc < 0.99
