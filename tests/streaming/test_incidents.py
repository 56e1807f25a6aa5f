"""Delays, repeats and totals, against a loop over the log that uses only pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval import Dataset, Quantile, Run, Suite, evaluate, load_dataset, metrics
from pytest_tadeval.datasets.incidents import IncidentRows
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import Totals


def first_feature(X):
    return X[:, 0]


def by_hand(alerts, log):
    """Return the delay and the repeats of each incident, and the number of false alerts."""
    runs = (alerts != alerts.shift()).cumsum()[alerts]
    rows, touched = [], set()
    for start, end in zip(log["start"], log["end"], strict=True):
        next_row = alerts.index[alerts.index >= start][0]
        inside = runs[(runs.index >= start) & (runs.index <= max(end, next_row))]
        touched |= set(inside)
        delay = (inside.index[0] - start).total_seconds() if len(inside) else np.nan
        rows.append({"delay": delay, "repeats": max(inside.nunique() - 1, 0)})
    return pd.DataFrame(rows), len(set(runs) - touched)


def assert_as_by_hand(run, alerts, log):
    table, false_alerts = by_hand(alerts, log)
    assert run.incidents["delay"].tolist() == pytest.approx(table["delay"].tolist(), nan_ok=True)
    assert run.incidents["repeats"].tolist() == table["repeats"].tolist()
    assert run.metrics["repeat_alerts"] == table["repeats"].sum()
    delays = table["delay"].dropna().tolist()
    assert run.totals == Totals(len(delays), len(log), false_alerts, pytest.approx(tuple(delays)))
    return table


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(["2024-03-30 20:00", "2024-10-26 20:00"]))
def test_irregular_times_across_a_change_of_daylight_saving(seed, evening):
    random = np.random.RandomState(seed)
    steps = pd.to_timedelta(random.randint(1, 600, 200).cumsum(), "s")
    values = pd.Series(random.rand(200), pd.Timestamp(evening, tz="Europe/Berlin") + steps)
    starts = values.index[0] + pd.to_timedelta(np.sort(random.choice(45_000, 8, False)), "s")
    log = pd.DataFrame(
        {"start": starts, "end": starts + pd.to_timedelta(random.randint(0, 6000, 8), "s")}
    )
    data = Dataset("pump", values.to_numpy(), timestamps=values.index, events=log)
    run = evaluate(first_feature, data, threshold=0.7)
    assert_as_by_hand(run, values.iloc[run.points.warmup :] >= 0.7, log)


def test_skab_in_seconds(mirror):
    for name in ("skab/valve1/0", "skab/valve2/1", "skab/other/5"):
        data = load_dataset(name)
        values = data.to_frame().iloc[400:, 0]
        anomalous = values.index[data.y[400:]]
        log = pd.DataFrame({"start": [anomalous[0]], "end": [anomalous[-1]]})
        threshold = values.quantile(0.9)
        run = evaluate(first_feature, data, threshold=threshold, clock="time")
        table = assert_as_by_hand(run, values >= threshold, log)
        assert run.metrics["detection_delay"] == table["delay"].mean()


def logged(*alerts, gaps=(), **options):
    """Rows 5 minutes apart, with two incidents that touch and one that starts between rows."""
    times = pd.date_range("2024-03-01", periods=288, freq="5min")
    log = pd.DataFrame(
        {
            "ticket": ["INC-1", "INC-2", "INC-3"],
            "start": pd.to_datetime([f"2024-03-01 {it}" for it in ("06:00", "08:00", "16:51")]),
            "end": pd.to_datetime([f"2024-03-01 {it}" for it in ("07:55", "09:00", "18:00")]),
            "delay": ["a", "b", "c"],
        }
    )
    clock = times.strftime("%H:%M")
    values = np.where(clock.isin(gaps), np.nan, clock.isin(alerts) * 9.0)
    data = Dataset("pump", values, timestamps=times, events=log, event_id="ticket")
    return evaluate(first_feature, data, threshold=5, **options)


def test_each_incident_is_timed_from_its_logged_start_and_a_missed_one_counts_in_full():
    run = logged("06:00", "17:05")
    assert run.metrics["detection_delay"] == pytest.approx((0 + 65 + 14) * 60 / 3)
    assert logged("06:00", "08:00").metrics["detection_delay"] == pytest.approx(74 * 60 / 3)
    assert logged("17:05", clock="rows").totals.delays == (2,)


def test_dropped_rows_do_not_shorten_a_delay_and_the_warmup_does_not_lengthen_it():
    assert logged("17:05", gaps=["16:55", "17:00"], missing="drop").totals.delays == (14 * 60,)
    assert logged("17:05", warmup=204).totals == Totals(1, 1, 0, (5 * 60,))


def test_the_table_of_incidents_has_the_logs_columns_and_events_have_their_ids():
    run = logged("06:00", "17:05", "17:15", warmup=96)
    assert run.incidents[["ticket", "delay_in_log", "found", "repeats"]].values.tolist() == [
        ["INC-2", "b", False, 0],
        ["INC-3", "c", True, 1],
    ]
    assert logged().event_name(0) == "INC-1, INC-2 (2024-03-01 06:00 to 2024-03-01 09:00)"


def test_incidents_that_the_data_does_not_reach_get_a_note():
    data = Dataset("pump", [1, 9, 2], timestamps=[10, 20, 30], events=[(20, 20), (90, 99)])
    assert evaluate(first_feature, data).notes == (
        "The log has 1 incident before the data's first row or after its last.",
    )


def test_plain_labels_that_only_excluded_rows_part_are_timed_as_one_event():
    data = Dataset("a", [0, 0, 0, 0, 9, 0], [0, 1, 0, 1, 1, 0], excluded=np.arange(6) == 2)
    run = evaluate(first_feature, data, threshold=5, warmup=0)
    assert (run.metrics["detection_delay"], run.totals) == (2, Totals(1, 2, 0, (1,)))


def flapping(every, name="pump"):
    labels = np.arange(2000) % 500 // 52 == 3
    return Run.from_scores(labels, labels & (np.arange(2000) % every > 0), name=name)


def test_alerts_that_flap_are_counted_and_have_room_to_double():
    steady, flaps = flapping(2000), flapping(2)
    assert (steady.metrics["repeat_alerts"], flaps.metrics["repeat_alerts"]) == (0, 100)
    repeats = steady.metric("repeat_alerts")
    assert (steady.floor(repeats), flaps.floor(repeats)) == (3, 100)
    assert Suite.from_runs([steady, flapping(2, "other")]).floor(repeats) == 50
    assert Suite.from_runs([steady, flapping(2000, "other")]).floor(repeats) == 1.5


def test_each_false_alert_on_unordered_data_counts_alone():
    unordered = Run.from_scores([0, 0, 1], [True] * 3, name="unordered", ordered=False)
    assert unordered.totals == Totals(0, 0, 2, ())


TRAFFIC = np.random.RandomState(0).rand(1000)


def unlabelled(detector=first_feature, ordered=True, **options):
    data = Dataset("traffic", TRAFFIC, unlabelled=True, ordered=ordered)
    return evaluate(detector, data, **options)


def beside(run, baseline):
    """Put the baseline's alerts in place of the labels, as a check does."""
    alerts = np.isin(np.arange(1000), baseline.rows[baseline.alerts[0]])
    return run.against(run.points.dataset.as_of(1000, IncidentRows.of(alerts), None))


def test_unlabelled_data_alerts_at_its_top_percent_and_is_measured_against_earlier_alerts():
    run = unlabelled()
    assert (run.rule, run.alerts[0].sum()) == (Quantile(0.99), 8)
    assert dict(beside(run, run).metrics) == {"alert_agreement": 1, "alert_overlap": 1}
    assert beside(run, run).metrics["auroc"].reason == "the data is unlabelled"
    assert logged().metrics["alert_agreement"].reason == "the data has labels"
    assert repr(run) == "<Run of first_feature on traffic, seed 0: unlabelled>"
    with pytest.raises(InputError, match="needs labels, and traffic has none"):
        unlabelled(threshold="budgets")


@pytest.mark.parametrize(
    ("ordered", "family"), [(True, metrics.affiliation), (False, metrics.pointwise)]
)
def test_the_agreement_is_the_f1_against_the_baselines_alerts(ordered, family):
    before = unlabelled(ordered=ordered, threshold=0.99)
    moved = unlabelled(lambda X: np.roll(X[:, 0], 12), ordered, threshold=0.99)
    for run in (moved, before.under(0.9), before.under(2)):
        expected = family(before.alerts[0], run.alerts[0]).f1
        assert beside(run, before).metrics["alert_agreement"] == pytest.approx(expected)
        assert expected < 0.9


def test_only_silence_agrees_with_silence():
    silent = unlabelled(threshold=2)
    assert beside(silent, silent).metrics["alert_agreement"] == 1
    assert beside(silent.under(0.99), silent).metrics["alert_agreement"] == 0


def test_a_mixed_suite_measures_each_metric_on_the_runs_that_have_it():
    labelled, run = flapping(2), unlabelled()
    suite = Suite.from_runs([beside(run, run), labelled])
    assert suite.metrics["alert_agreement"] == 1
    for name in ("auroc", "false_alert_rate", "nab_standard"):
        assert suite.metrics[name] == labelled.metrics[name]
    assert Suite.from_runs([run]).metrics["nab_standard"].reason == "the data is unlabelled"
