"""An error names a setting only where it may help."""

import math

import numpy as np
import pandas as pd
import pytest
from river import anomaly, compose

from pytest_tadeval import Dataset, evaluate
from pytest_tadeval.errors import DetectorError
from tests.detectors.plant import ZScore, dataset, pump
from tests.streaming.helpers import Distance, Replay

FRAME = pump()
PUMP = Dataset.from_frame(FRAME, name="pump", features=["temperature", "pressure"])
GAPPED = FRAME.assign(temperature=FRAME["temperature"].mask(FRAME.index == 150))
SETTINGS = ("score_warmup=", "missing=", "scale=", "align=", "longer warmup", "annotate", "fit=")


def stream(score):
    members = {"score_one": lambda self, x: score(x), "learn_one": lambda self, x: None}
    return type("InHouse", (), members)


def failure(detector, data, *named, **protocol):
    """Return the error's text, which must name just these settings."""
    with pytest.raises(DetectorError) as caught:
        evaluate(detector, data, **protocol)
    assert tuple(it for it in SETTINGS if it in str(caught.value)) == named
    return str(caught.value)


def test_a_missing_key_is_told_which_columns_there_are():
    text = failure(stream(lambda x: x["mode"] == "run"), PUMP)
    assert "KeyError: 'mode'" in text
    assert PUMP.column_summary in text


def test_a_frames_missing_attribute_is_told_so_too():
    def vibration(X: pd.DataFrame):
        return X.vibration

    assert PUMP.column_summary in failure(vibration, PUMP)


def test_a_missing_time_column_is_told_that_the_time_is_the_index():
    def hour(X: pd.DataFrame):
        return X["time"]

    assert "The time is a frame's index" in failure(hour, PUMP)


def test_a_stream_that_reads_the_time_is_told_how_to_get_it():
    hourly = compose.FuncTransformer(lambda x: {"hour": x["time"].hour}) | anomaly.HalfSpaceTrees()
    assert failure(hourly, PUMP).endswith("only if the reader's features= names it.")


def test_a_score_for_each_feature_is_told_to_combine_them():
    assert "as with .max(axis=1)" in failure(lambda X: abs(X), PUMP)


def test_a_key_by_position_is_told_the_names():
    assert f"{PUMP.column_summary} They are read by name" in failure(Distance, PUMP)


def test_a_failure_at_the_first_point_is_told_that_nothing_was_learned_yet():
    class Mean(Distance):
        seen = 0

        def score_one(self, x):
            return x["temperature"] / self.seen

        def learn_one(self, x):
            self.seen = 1

    assert "ZeroDivisionError" in failure(Mean, PUMP, "score_warmup=")
    assert evaluate(Mean, PUMP, score_warmup=False).metrics["auroc"] == 1


def test_a_gap_does_not_hide_that_a_function_got_an_array():
    assert "annotate its parameter as pd.DataFrame" in failure(
        lambda X: X["temperature"], dataset(GAPPED), "missing=", "annotate"
    )


def test_a_detector_that_fails_is_not_run_again():
    calls = []
    failure(lambda X: calls.append(X) + 1, dataset(GAPPED), "missing=", "annotate")
    assert len(calls) == 1


def test_an_error_is_not_blamed_on_a_setting_that_only_avoids_it():
    class Broken(pytest.importorskip("pyod.models.knn").KNN):
        def decision_function(self, X):
            raise AttributeError("no __sklearn_tags__")

    assert failure(Broken, PUMP, fit="warmup").endswith("in decision_function)")
    assert "OverflowError" in failure(stream(lambda x: math.exp(10 * x["temperature"])), PUMP)


def refusing_gaps(X: np.ndarray):
    return np.asarray_chkfinite(X)[:, 0]


@pytest.mark.parametrize(
    "detector",
    [
        stream(lambda x: int(x["temperature"])),
        anomaly.GaussianScorer(),
        refusing_gaps,
        lambda X: X[:, 0] - X.mean(),
    ],
)
def test_a_failure_on_a_gap_is_told_the_rules_for_gaps(detector):
    data = dataset(GAPPED, ["temperature"])
    assert "missing='previous' or missing='drop'" in failure(detector, data, "missing=")
    for missing in ("previous", "drop"):
        assert evaluate(detector, data, missing=missing).metrics["auroc"] > 0.9


def test_unordered_data_is_told_only_to_drop():
    data = Dataset("a", GAPPED["temperature"].to_numpy(), GAPPED["label"], ordered=False)
    for detector in (stream(lambda x: int(x[0])), lambda X: X[:, 0]):
        assert "previous" not in failure(detector, data, "missing=")


def test_a_failure_before_the_gap_is_not_blamed_on_it():
    failure(Replay([0.5] * 140), dataset(GAPPED))
    failure(Replay([0.5] * 120 + [np.nan] + [0.5] * 279), dataset(GAPPED))


def test_a_late_start_is_told_the_warmup_that_it_needs():
    assert "at least 130" in failure(Replay([None] * 130 + [0.5] * 270), PUMP, "longer warmup")


def test_a_late_start_after_fitting_is_told_to_align():
    class Rolling(ZScore):
        def score(self, X):
            return super().score(X).rolling(5).mean()

    failure(Rolling, PUMP, "align=", fit="warmup")
    assert evaluate(Rolling, PUMP, fit="warmup", align="end").metrics["auroc"] > 0.9


def test_code_that_wants_the_other_form_is_told_the_annotation():
    class OnArrays:
        def fit(self, X): ...

        def score(self, X):
            return X[:, 0]

    class Annotated(OnArrays):
        def fit(self, X: np.ndarray): ...

    assert "pd.DataFrame" in failure(lambda X: X["pressure"], PUMP, "annotate")
    assert "np.ndarray" in failure(OnArrays, PUMP, "annotate", fit="all")
    assert evaluate(Annotated, PUMP, fit="all").metrics["auroc"] == 1


def test_arithmetic_on_text_names_the_column():
    data = dataset(FRAME, ["temperature", "mode"])
    assert "no numbers: 'mode'" in failure(lambda X: np.sqrt(X.astype(float)).sum(axis=1), data)


def test_a_function_that_just_fails_gets_no_note():
    def broken(X: pd.DataFrame):
        raise ValueError("no licence")

    assert failure(broken, PUMP).endswith("in broken)")
