"""What every metric does with its arguments."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval import metrics
from pytest_tadeval.errors import InputError
from pytest_tadeval.undefined import Undefined

TAKE_SCORES = {
    "auroc": metrics.auroc,
    "aupr": metrics.aupr,
    "curve": lambda *series: metrics.affiliation_curve(*series).best_f1,
    "vus": lambda *series: metrics.vus(*series).pr,
    "nab": lambda *series: metrics.nab_score([series]).score,
    "ucr": metrics.ucr_solved,
}
TAKE_ALERTS = {
    "affiliation": lambda *series: metrics.affiliation(*series).f1,
    "each": lambda labels, alerts: metrics.affiliation_each(labels, [alerts])[0].f1,
    "skill": metrics.affiliation_skill,
    "interval": lambda *series: metrics.affiliation_interval(*series, resamples=9).f1[0],
    "pointwise": lambda *series: metrics.pointwise(*series).f1,
    "adjusted": lambda *series: metrics.point_adjusted(*series).f1,
    "event": lambda *series: metrics.event_based(*series).f1,
    "range": lambda *series: metrics.range_based(*series).f1,
    "tapr": lambda *series: metrics.tapr(*series).f1,
}
LABELS, ALERTS = [0, 1, 1, 0, 0, 1], [0, 1, 0, 0, 1, 1]


def each(table):
    return pytest.mark.parametrize("metric", table.values(), ids=table)


def read_only(values):
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array


@each(TAKE_SCORES | TAKE_ALERTS)
def test_any_sensible_container_and_dtype_gives_the_same_plain_float(metric):
    dtypes = (bool, np.uint8, np.int32, ">i4", np.float16, np.float32, object)
    spellings = [
        tuple,
        read_only,
        np.ma.array,
        pd.DataFrame,
        lambda values: np.repeat(values, 2)[::2],
        lambda values: pd.Series(values, index=range(6, 0, -1)),
        *(partial(np.array, dtype=dtype) for dtype in dtypes),
        *(partial(pd.Series, dtype=dtype) for dtype in ("Int64", "boolean", "category")),
    ]
    expected = metric(LABELS, ALERTS)
    assert type(expected) is float
    assert {metric(spell(LABELS), spell(ALERTS)) for spell in spellings} == {expected}


@each(TAKE_SCORES | TAKE_ALERTS)
@pytest.mark.parametrize("n", [0, 1, 3])
def test_without_anomalies_a_metric_is_undefined(metric, n):
    value = metric([0] * n, [1] * n)
    assert isinstance(value, Undefined)
    assert "no anomaly" in value.reason


@each({name: (TAKE_SCORES | TAKE_ALERTS)[name] for name in ("auroc", "aupr", "vus", "skill")})
def test_without_normal_points_there_is_nothing_to_tell_apart(metric):
    assert metric([1, 1], [0, 1]).reason == "the labels hold no normal point"


def test_the_chance_level_is_undefined_without_anomalies():
    assert isinstance(metrics.affiliation_chance([0, 0]).always.f1, Undefined)


@each(TAKE_SCORES | TAKE_ALERTS)
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "There are 2 labels but 6"),
        ([0, 1, 2, 0, 0, 0], "labels must be 0 or 1, but index 2 holds 2"),
        ([0, 1, None, 0, 0, 0], "index 2 holds nan"),
        (list("011001"), "labels must be real numbers or booleans"),
        ([LABELS, LABELS], r"not shape \(2, 6\)"),
        ([0, [1, 1]], "one number for each point"),
        (None, "not a NoneType"),
    ],
)
def test_unusable_labels_are_named(metric, labels, message):
    with pytest.raises(InputError, match=message):
        metric(labels, ALERTS)


@each(TAKE_SCORES)
@pytest.mark.parametrize(
    "scores",
    [
        [0, np.nan, 1, np.nan, 0, 0],
        [0, None, 1, None, 0, 0],
        pd.Series([0, None, 1, None, 0, 0], dtype="Float64"),
        np.ma.array(ALERTS, mask=[0, 1, 0, 1, 0, 0]),
    ],
    ids=["nan", "none", "pandas", "masked"],
)
def test_missing_scores_are_counted_and_located(metric, scores):
    with pytest.raises(InputError, match="2 NaN or missing values, the first at index 1"):
        metric(LABELS, scores)


@each(TAKE_ALERTS)
@pytest.mark.parametrize("other", [0.3, -1, np.nan, np.int8(-1)])
def test_scores_or_scikit_learns_signs_are_no_alerts(metric, other):
    alerts = np.array([1, other, 1, 1, 1, 1], dtype=type(other))
    with pytest.raises(InputError, match=r"alerts must be 0 or 1, but index 1 .* threshold"):
        metric(LABELS, alerts)


@pytest.mark.parametrize(
    ("function", "setting", "value"),
    [
        (metrics.vus, "window", -1),
        (metrics.vus, "window", 2.5),
        (metrics.vus, "thresholds", 1),
        (metrics.vus, "thresholds", "every"),
        (metrics.tapr, "alpha", 1.5),
        (metrics.tapr, "theta", float("nan")),
        (metrics.tapr, "delta", True),
        (metrics.range_based, "alpha", "0.5"),
        (metrics.range_based, "cardinality", "two"),
        (metrics.range_based, "recall_bias", None),
        (metrics.affiliation_interval, "level", 95),
        (lambda *series, **settings: metrics.nab_score([series], **settings), "profile", "strict"),
        (lambda _, scores, **settings: metrics.conformal(scores, **settings), "window", 0),
        (lambda _, scores, **settings: metrics.gaussian_tail(scores, **settings), "recent", 0),
    ],
)
def test_a_bad_setting_is_named(function, setting, value):
    with pytest.raises(InputError, match=f"{setting} must be .*, not {value!r}"):
        function(LABELS, ALERTS, **{setting: value})


def test_a_budget_cannot_exceed_the_series():
    with pytest.raises(InputError, match="Cannot raise 7 alerts on 6 points"):
        metrics.top_k_alerts(ALERTS, [1, 7])


def test_results_survive_the_trip_to_a_worker_process():
    result = pickle.loads(pickle.dumps(metrics.affiliation(LABELS, [0] * 6)))
    assert result.precision.reason == "there are no alerts"
    assert result.events["start"].tolist() == [1, 5]
