"""Metrics in real time and with excluded rows, against loops over the rows."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_tadeval import Conformal, Dataset, Quantile, Run, Suite, evaluate, metrics
from pytest_tadeval.errors import InputError

START = np.datetime64("2024-01-01T00:00:00")
OF_ALERTS = (
    "detection_delay",
    "false_alerts_per_day",
    "false_alert_rate",
    "pointwise_recall",
    "repeat_alerts",
)


def stretches(flags):
    groups = groupby(range(len(flags)), key=lambda row: flags[row])
    return [list(rows) for flag, rows in groups if flag]


def looped_delay(labels, alerts, seconds):
    edges = [*seconds, 2 * seconds[-1] - seconds[-2]]
    delays = []
    for event in stretches(labels):
        end = next((row for row in event if alerts[row]), event[-1] + 1)
        delays.append(edges[end] - edges[event[0]])
    return sum(delays) / len(delays)


def false_stretches(labels, alerts):
    return sum(not any(labels[row] for row in rows) for rows in stretches(alerts))


rows = st.lists(
    st.tuples(st.booleans(), st.booleans(), st.integers(1, 5000)), min_size=2, max_size=40
)


@given(rows)
def test_delay_false_alerts_and_affiliation_follow_the_time_stamps(rows):
    labels, alerts, steps = map(list, zip(*rows, strict=True))
    assume(any(labels))
    seconds = np.cumsum(steps)
    stamps = START + seconds.astype("timedelta64[s]")
    run = Run.from_scores(labels, np.array(alerts, float), timestamps=stamps, threshold=0.5)
    days = (seconds[-1] - seconds[0] + steps[-1]) / 86_400
    assert run.metrics["detection_delay"] == pytest.approx(looped_delay(labels, alerts, seconds))
    assert run.metrics["false_alerts_per_day"] == pytest.approx(
        false_stretches(labels, alerts) / days
    )
    exact = metrics.affiliation(labels, alerts, timestamps=stamps)
    assert run.metrics["affiliation_f1"] == pytest.approx(exact.f1)
    assert run.events["recall"].tolist() == pytest.approx(exact.events["recall"].tolist())
    assert run.events["false_alerts"].sum() == sum(alerts) - run.events["hits"].sum()


@given(rows)
def test_without_time_stamps_the_delay_is_in_rows(rows):
    labels, alerts, _ = map(list, zip(*rows, strict=True))
    assume(any(labels))
    run = Run.from_scores(labels, alerts)
    expected = looped_delay(labels, alerts, range(len(labels)))
    assert run.metrics["detection_delay"] == pytest.approx(expected)
    assert run.metrics["false_alerts_per_day"].reason == "the data has no time stamps"


def test_an_alert_a_few_rows_but_a_month_after_an_event_is_far_from_it():
    minutes = np.arange(200) + 30 * 1440 * (np.arange(200) > 101)
    stamps = START + minutes.astype("timedelta64[m]")
    labels, alerts = np.isin(np.arange(200), [98, 99, 100]), np.arange(200) == 103
    in_time = Run.from_scores(labels, alerts, timestamps=stamps)
    assert Run.from_scores(labels, alerts).metrics["affiliation_f1"] > 0.9
    expected = metrics.affiliation(labels, alerts, timestamps=stamps).f1
    assert in_time.metrics["affiliation_f1"] == pytest.approx(expected)
    assert expected < 0.02
    best = metrics.affiliation_curve(labels, alerts * 1.0, timestamps=stamps).best_f1
    assert in_time.metrics["affiliation_best_f1"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("seconds", "delay", "unit"),
    [
        ([0, 60, 60, 120, 180], 60, "s"),
        ([0, 60, 30, 120, 180], 2, "rows"),
        ([7, 7, 7, 7, 7], 2, "rows"),
    ],
    ids=["repeat", "step back", "stand still"],
)
def test_time_is_the_clock_unless_it_steps_back_or_stands_still(seconds, delay, unit):
    stamps = START + np.array(seconds, "timedelta64[s]")
    run = Run.from_scores([0, 1, 1, 1, 0], np.arange(5) == 3, timestamps=stamps)
    assert run.delay_name(run.metrics["detection_delay"]) == f"{delay} {unit}"
    assert run.events["delay"].tolist() == [delay]
    assert run.metrics["affiliation_precision"] == 1


def test_the_catalog_is_measured_in_rows(mirror):
    run = evaluate(lambda X: X[:, 0], "nab/realTraffic/speed_7578", threshold=0.9)
    [alerts] = run.alerts
    assert run.metrics["affiliation_f1"] == metrics.affiliation(run.labels, alerts).f1
    expected = looped_delay(run.labels, alerts, range(len(alerts)))
    assert run.metrics["detection_delay"] == pytest.approx(expected)


def plant(**options):
    """Ten days by the hour. The value is high in two incidents, in maintenance, and once more."""
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=240, freq="h")})
    frame["value"] = np.random.RandomState(0).rand(240).round(3)
    frame.loc[[52, 53, 54, *range(96, 120), 150, 201], "value"] = 9.0
    frame["label"] = frame.index.isin([50, 51, 52, 53, 54, 200, 201])
    return frame, Dataset.from_frame(frame, name="plant", **options)


def test_excluded_rows_reach_the_detector_and_no_metric():
    frame, data = plant(exclude=[("2024-01-05 00:00", "2024-01-05 23:00")])
    run = evaluate(lambda X: X[:, 0], data, threshold=5, warmup=0)
    rest = frame.drop(range(96, 120))
    assert run.rows.tolist() == rest.index.tolist()
    assert len(run.values) == len(run.timestamps) == 216
    assert run.metrics["auroc"] == metrics.auroc(rest["label"], rest["value"])
    assert run.metrics["false_alerts_per_day"] == pytest.approx(1 / 9)
    assert run.metrics["false_alert_rate"] == pytest.approx(1 / 209)
    assert run.metrics["detection_delay"] == 1.5 * 3600
    by_rows = Run.from_scores(rest["label"], rest["value"], threshold=5, calibrate=False)
    uncalibrated = evaluate(lambda X: X[:, 0], data, warmup=0, calibrate=False)
    assert uncalibrated.metrics["nab_standard"] == by_rows.metrics["nab_standard"]
    assert run.metrics["affiliation_f1"] == pytest.approx(by_rows.metrics["affiliation_f1"])
    assert len(evaluate(lambda X: X[:, 0], data, warmup=0).scored.scores) == 240


def test_a_calibrator_sees_excluded_rows_as_it_would_in_production():
    frame, data = plant(exclude=[("2024-01-05 00:00", "2024-01-05 23:00")])
    run = evaluate(lambda X: X[:, 0], data, threshold=Conformal(0.9, window=50), warmup=0)
    everywhere = metrics.conformal(frame["value"], window=50) >= 0.9
    assert run.alerts[0].tolist() == everywhere[run.rows].tolist()


def test_excluding_everything_is_an_error():
    _, data = plant(exclude=[("2024-01-02", "2024-01-11")])
    with pytest.raises(InputError, match="exclude= covers every row of plant after the warm-up"):
        evaluate(lambda X: X[:, 0], data)


@pytest.mark.parametrize(
    ("threshold", "added"),
    [
        (5, OF_ALERTS),
        (Conformal(0.9), OF_ALERTS),
        (None, ()),
        (Quantile(0.9), ()),
        ("best_f1", ()),
    ],
)
def test_alerts_that_can_ship_add_their_own_default_metrics(threshold, added):
    run = evaluate(lambda X: X[:, 0], plant()[1], threshold=threshold)
    assert run.default_metrics == ("auroc", "affiliation_precision", "affiliation_f1", *added)
    assert Suite.from_runs([run]).default_metrics == run.default_metrics


def test_what_the_alerts_find_is_guarded_on_unordered_data_too():
    silent = Run.from_scores([0, 0, 1, 1], [1, 2, 3, 4], ordered=False, threshold=9)
    assert list(silent.metrics)[-2:] == ["false_alert_rate", "pointwise_recall"]
    assert (silent.metrics["pointwise_recall"], silent.under(4).metrics["pointwise_recall"]) == (
        0,
        0.5,
    )


def test_data_without_anomalies_has_its_false_alerts():
    run = Run.from_scores([0] * 100, np.arange(100), threshold=90)
    assert run.default_metrics[-1] == "false_alert_rate"
    assert run.metrics["false_alert_rate"] == 0.1


def test_the_floors_are_a_few_alerts_and_rows_and_a_suite_shares_them():
    run = evaluate(lambda X: X[:, 0], plant()[1], threshold=5, warmup=0)
    floors = {name: run.floor(run.metric(name)) for name in (*run.default_metrics, "alert_count")}
    assert floors == pytest.approx(
        {
            **dict.fromkeys(("auroc", "affiliation_precision", "affiliation_f1")),
            "detection_delay": 3 * 3600 / 2,
            "false_alerts_per_day": 3 / 10,
            "false_alert_rate": 3 / 233,
            "alert_count": 3,
            "repeat_alerts": 3,
            "pointwise_recall": None,
        }
    )
    suite = Suite.from_runs([run, Run.from_scores([0, 1], [0, 1], threshold=1)])
    assert suite.floor(suite.metric("alert_count")) == 1.5


def test_finding_every_incident_a_row_later_is_beyond_the_floor():
    labels = np.arange(100) % 10 > 6
    prompt, late = (Run.from_scores(labels, labels & np.roll(labels, lag)) for lag in (0, 1))
    assert late.metrics["detection_delay"] == 1
    assert prompt.floor(prompt.metric("detection_delay")) == pytest.approx(3 / 10)


def test_a_normal_series_has_no_delay_and_a_budget_fixes_its_false_alerts():
    run = Run.from_scores([0] * 4, [1, 2, 3, 4], timestamps=range(4))
    assert run.metrics["detection_delay"].reason == "the labels hold no anomaly"
    assert "fixes the number" in run.metrics["false_alerts_per_day"].reason


def test_booleans_are_judged_as_they_are_and_never_by_budgets():
    alerts = np.arange(50) % 7 == 0
    assert Run.from_scores(np.arange(50) == 7, alerts).alerts[0].tolist() == alerts.tolist()
    with pytest.raises(InputError, match="gives alerts and no scores"):
        Run.from_scores(np.arange(50) == 7, alerts, threshold="budgets")


@pytest.mark.parametrize(
    ("zone", "name"), [(None, "2024-01-01 10:00"), ("Asia/Tokyo", "2024-01-01 01:00 UTC")]
)
def test_an_event_says_when_its_time_is_not_the_local_one(zone, name):
    times = pd.date_range("2024-01-01 09:00", periods=3, freq="h", tz=zone)
    assert Run.from_scores([0, 1, 0], [0.1, 0.9, 0.2], timestamps=times).event_name(0) == name
