import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly

from pytest_tadeval import assert_detects
from pytest_tadeval.datasets import Dataset, Protocol, points
from pytest_tadeval.datasets.protocol import PUBLISHED
from pytest_tadeval.errors import DatasetError, DetectorError, InputError
from pytest_tadeval.streaming import evaluate
from tests.streaming.helpers import (
    SCALED,
    Distance,
    Replay,
    RowDistance,
    Spy,
    by_hand,
    same,
    series,
)


def seen(dataset, **protocol):
    calls = []
    evaluate(lambda: Spy(calls), dataset, **protocol)
    return [list(x.values()) for call, x in calls if call == "learn"]


def numbered(n, **options):
    return Dataset("numbered", np.arange(n), np.arange(n) % 5 == 4, **options)


def test_each_point_is_scored_once_and_then_learned_once():
    calls = []
    evaluate(lambda: Spy(calls), Dataset("a", [[0, 7], [4, 7]], [0, 1]))
    first, second = {0: 0.0, 1: 7.0}, {0: 4.0, 1: 7.0}
    assert calls == [("score", first), ("learn", first), ("score", second), ("learn", second)]


def test_a_run_equals_the_loop_written_by_hand():
    data = series(1200, features=3, protocol=SCALED)
    run = evaluate(anomaly.HalfSpaceTrees(n_trees=2), data, seed=5)
    assert np.array_equal(run.scores, by_hand(anomaly.HalfSpaceTrees(n_trees=2, seed=5), data))


@pytest.mark.parametrize(("n", "warmup"), [(3, 0), (400, 100), (1023, 255), (3000, 256)])
def test_the_default_warmup_is_a_quarter_up_to_256(n, warmup):
    run = evaluate(Distance, Dataset("late", np.arange(n), np.arange(n) == n - 1))
    assert run.rows.tolist() == list(range(warmup, n))
    assert len(run.labels) == len(run.scores) == len(run.values) == n - warmup


def early_incident(**options):
    """The first of two incidents is at row 100, and only the second shows in the values."""
    rows = np.arange(2000)
    return Dataset("pump", rows == 900, np.isin(rows, [100, 101, 900]), **options)


class Batch:
    def fit(self, X):
        return self

    def decision_function(self, X):
        return X[:, 0]


@pytest.mark.parametrize(("detector", "fit"), [(Batch, "all"), (Batch, "never"), (Distance, None)])
def test_a_default_warmup_ends_before_the_first_incident(detector, fit):
    run = evaluate(detector, early_incident(), fit=fit, threshold=0.5)
    assert (run.rows[0], run.points.protocol.warmup, run.notes) == (100, None, ())
    with pytest.raises(AssertionError, match=r"1 of 2 .*\n  rows 100 to 101: no alert"):
        assert_detects(run)


def test_an_incident_in_the_training_rows_stays_there_and_gets_a_note():
    run = evaluate(Batch, early_incident(), fit="warmup")
    assert run.rows[0] == 256
    assert run.notes[0].startswith("The training rows hold 1 incident (rows 100 to 101).")
    assert evaluate(Batch, early_incident(), fit="warmup", warmup=100).notes == ()


@pytest.mark.parametrize(
    "options",
    [{"protocol": PUBLISHED}, {"ordered": False}, {"excluded": np.arange(2000) // 10 == 10}],
    ids=["published", "unordered", "excluded"],
)
def test_only_the_users_own_incidents_that_count_shorten_the_warmup(options):
    assert evaluate(Distance, early_incident(**options)).points.warmup == 256


def test_values_are_scaled_over_the_kept_points_only():
    assert seen(numbered(100), max_points=3, scale=True) == [[0], [0.5], [1]]


def test_own_data_is_not_scaled_by_default():
    assert seen(numbered(3)) == [[0], [1], [2]]


def test_the_first_shingles_repeat_the_first_value():
    data = Dataset("a", [5, 6, 7, 8], [0, 0, 0, 1])
    assert seen(data, shingle=3, scale=False) == [[5, 5, 5], [5, 5, 6], [5, 6, 7], [6, 7, 8]]


@settings(max_examples=30)
@given(st.integers(2, 30), st.integers(1, 3), st.integers(1, 5), st.integers(1, 20))
def test_the_size_of_blocks_changes_no_point(n, features, shingle, block):
    X = np.random.RandomState(0).normal(size=(n, features))
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    expected = [
        np.ravel([scaled[max(i - lag, 0)] for lag in reversed(range(shingle))]).tolist()
        for i in range(n)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(points, "_VALUES_IN_BLOCK", block)
        assert seen(Dataset("a", X, np.zeros(n)), shingle=shingle, scale=True) == expected


def test_unordered_data_is_shuffled_in_one_order_for_every_seed():
    runs = [evaluate(Distance, numbered(40, ordered=False), seed=seed) for seed in (0, 1)]
    assert not runs[0].ordered
    assert runs[0].rows.tolist() == np.random.RandomState(0).permutation(40)[10:].tolist()
    assert same(*runs)


def test_thinning_keeps_rows_values_and_time_stamps_together():
    protocol = Protocol(keep="thinned", max_points=10)
    run = evaluate(Distance, numbered(30, protocol=protocol, timestamps=np.arange(30) * 60))
    assert run.rows.tolist() == run.values[:, 0].tolist() == list(range(6, 30, 3))
    assert np.array_equal(run.timestamps, run.rows * 60)


def test_a_learn_only_warmup_scores_nothing_in_it():
    calls = []
    run = evaluate(lambda: Spy(calls), numbered(5), warmup=3, score_warmup=False)
    assert [call for call, _ in calls] == ["learn"] * 3 + ["score", "learn"] * 2
    assert same(run, evaluate(Distance, numbered(5), warmup=3))


class NeedsTraining(Distance):
    def score_one(self, x):
        return 1 / self.count + x[0]


def test_a_detector_that_raises_untrained_is_offered_a_learn_only_warmup():
    with pytest.raises(DetectorError) as caught:
        evaluate(NeedsTraining, series(), seed=4)
    assert "NeedsTraining failed at index 0 of series with seed 4: ZeroDiv" in str(caught.value)
    assert "test_protocol.py" in str(caught.value)
    assert "score_warmup=False" in str(caught.value)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert evaluate(NeedsTraining, series(), score_warmup=False).metrics["auroc"] > 0.9


def test_a_late_failure_names_the_index_and_the_row():
    row = np.random.RandomState(0).permutation(20_000)[19_000]
    with pytest.raises(DetectorError, match=rf"at index 19000 \(row {row}\) of") as caught:
        evaluate(lambda: Replay([0.5] * 19_000), numbered(20_000, ordered=False))
    assert "score_warmup" not in str(caught.value)


@pytest.mark.parametrize("missing", [np.nan, None])
def test_missing_scores_are_fine_only_in_the_warmup(missing):
    data, detector = Dataset("a", [1, 2, 3, 4], [0, 0, 0, 1]), Replay([missing, missing, 0.1, 0.9])
    assert evaluate(detector, data, warmup=2).metrics["auroc"] == 1
    with pytest.raises(DetectorError, match=r"1 NaN or None score after .* the first at index 1"):
        evaluate(detector, data, warmup=1)


def test_scores_may_be_any_kind_of_single_number():
    scores = [1, True, np.float32(0.5), np.array([2.0]), [3], np.array(4), np.inf]
    assert evaluate(Replay(scores), numbered(7), warmup=0).scores.tolist() == [
        *(1, 1, 0.5, 2, 3, 4, np.inf)
    ]


@pytest.mark.parametrize("score", ["0.5", [1, 2], {"score": 1}, 1j])
def test_a_score_that_is_no_number_is_refused(score):
    with pytest.raises(DetectorError, match=r"at index 1 .* a score must be one number"):
        evaluate(Replay([0, score, 0]), numbered(3))


def test_a_score_in_a_reused_array_is_read_at_once():
    class Reuses(RowDistance):
        out = np.zeros(1)

        def score_partial(self, X):
            self.out[0] = super().score_partial(X)
            return self.out

    assert same(evaluate(Reuses, series()), evaluate(RowDistance, series()))


@pytest.mark.parametrize("scale", [True, False])
def test_a_detector_may_keep_and_overwrite_its_points(scale):
    kept = []

    class Vandal(RowDistance):
        def fit_partial(self, X, y=None):
            kept.append(X)
            super().fit_partial(X)
            X[:] = -len(kept)

    data = series()
    run = evaluate(Vandal, data, scale=scale)
    assert [x[0] for x in kept] == [-count for count in range(1, 401)]
    assert np.array_equal(data.X, series().X)
    assert same(next(run.repeat([0])), evaluate(RowDistance, data, scale=scale))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"warm_up": 3}, "Did you mean 'warmup'"),
        ({"treshold": 3}, "Did you mean 'threshold'"),
        ({"zzz": 3}, "There are .* warmup, scale"),
        ({"warmup": 400}, "leaves none of the 400 points"),
        ({"warmup": -1}, "warmup must be a whole number"),
        ({"shingle": 0}, "shingle must be a whole number"),
        ({"score_warmup": "no"}, "score_warmup must be True or False"),
        ({"fit": "train"}, "fit must be 'warmup', 'all', 'never' or WalkForward"),
        ({"fit": "all"}, "is for batch detectors.* takes warmup_points and fits on them"),
        ({"seed": None}, "seed must be a whole number"),
        ({"seed": 2**32}, r"seed must be below 2\*\*32"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(Distance, series(), **options)


def test_shingles_of_unordered_points_are_refused():
    with pytest.raises(InputError, match="time order"):
        evaluate(Distance, series(ordered=False), shingle=2)


def test_an_unknown_dataset_gets_near_matches():
    with pytest.raises(DatasetError, match="synthetic/spikes"):
        evaluate(Distance, "synthetic/spike")


def test_every_override_changes_the_identity_and_neither_seed_nor_detector_does():
    overrides = [
        {},
        {"warmup": 7},
        {"scale": True},
        {"missing": "drop"},
        {"max_points": 399},
        {"shingle": 2},
        {"calibrate": False},
        {"score_warmup": False},
    ]
    identities = [evaluate(Distance, series(), **it).identity for it in overrides]
    assert len({identity["protocol"] for identity in identities}) == len(overrides)
    assert evaluate(RowDistance, series(), seed=3, warmup=100).identity == identities[0]
    assert identities[0] == {
        "data": series().fingerprint,
        "protocol": "keep=all, points=400, warmup=100, scale=False, shingle=1, calibrate=True",
        "alerts": "budgets of 10%, 20%, 50%, 100%",
    }
