from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval import Dataset, evaluate
from pytest_tadeval.assertions import assert_detects
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import Run, Suite

HOURS = np.datetime64("2024-03-01T00:00", "ns") + np.arange(96) * np.timedelta64(1, "h")
LABELS = np.isin(np.arange(96), [*range(10, 15), 30, 35, *range(60, 65)])


def run_with(*alerts, labels=LABELS, timestamps=HOURS, **options):
    scores = np.isin(np.arange(96), alerts)
    return Run.from_scores(labels, scores, threshold=1, timestamps=timestamps, warmup=5, **options)


@pytest.mark.parametrize(
    "event",
    [
        3,
        -1,
        np.int64(3),
        [3],
        "2024-03-03",
        "2024-03-03 16:00",
        "2024-03-03T07:00-05:00",
        date(2024, 3, 3),
        datetime(2024, 3, 3, 12),
        np.datetime64("2024-03-03"),
        np.datetime64("2024-03-03T13:30"),
        pd.Timestamp("2024-03-03 14:00"),
    ],
)
def test_an_event_is_named_by_its_index_or_a_time_in_it(event):
    assert_detects(run_with(64), event)
    with pytest.raises(AssertionError) as caught:
        assert_detects(run_with(12, 59, 65), event)
    assert str(caught.value).splitlines()[:2] == [
        "scores on scores (seed 0) misses 1 of 1 incident (alerts: score >= 1.0):",
        "  2024-03-03 12:00 to 2024-03-03 16:00: no alert",
    ]


def test_an_event_is_named_by_a_row_or_a_numeric_time_stamp():
    run = run_with(30, timestamps=np.arange(96) * 10)
    assert_detects(run, 300.0, rows=[30])
    with pytest.raises(AssertionError, match=r"1 of 2 .*\n  time 100 to 140: no alert"):
        assert_detects(run, 300.0, rows=[14])


def test_naming_no_event_means_all():
    assert_detects(run_with(10, 30, 35, 62))
    with pytest.raises(AssertionError, match="misses 3 of 4 incidents"):
        assert_detects(run_with(10))


@pytest.mark.parametrize(
    ("enough", "too_little", "message"),
    [
        (3, 2, "after 3 points, not within 2 points"),
        ("3h", "179min", "after 3 h, not within 2.98 h"),
        (timedelta(hours=3), np.timedelta64(2, "h"), "after 3 h, not within 2 h"),
    ],
)
def test_a_delay_is_in_points_or_a_duration(enough, too_little, message):
    assert_detects(run_with(13), 0, within=enough)
    with pytest.raises(AssertionError, match=message):
        assert_detects(run_with(13), 0, within=too_little)


def test_a_delay_may_outlast_an_event_but_not_reach_the_next():
    assert_detects(run_with(34), 1, within=10)
    with pytest.raises(AssertionError, match="no alert"):
        assert_detects(run_with(35), 1, within=10)


def test_the_largest_budget_gives_the_alerts():
    scores = np.where(LABELS, np.arange(96), 0)
    assert_detects(Run.from_scores(LABELS, scores), within=0)


@pytest.mark.parametrize(
    ("scores", "threshold", "reason"),
    [(np.ones(96), None, "the scores are constant"), (np.arange(96), 0, "every point has an")],
)
def test_alerts_that_know_nothing_detect_nothing(scores, threshold, reason):
    with pytest.raises(AssertionError, match=reason):
        assert_detects(Run.from_scores(LABELS, scores, threshold=threshold), 0)


@pytest.mark.parametrize("options", [{"labels": np.arange(96) < 5}, {"ordered": False}])
def test_having_no_events_is_no_pass(options):
    with pytest.raises(AssertionError, match="no incident to detect"):
        assert_detects(run_with(10, **options))


def test_a_suite_checks_every_event_and_fits_one_screen():
    quiet = run_with(50, labels=np.zeros(96), name="quiet")
    assert_detects(Suite.from_runs([quiet, run_with(10, 30, 35, 62)]))
    with pytest.raises(AssertionError) as caught:
        assert_detects(Suite.from_runs(run_with(50, name=f"pump{i}") for i in range(5)))
    lines = str(caught.value).splitlines()
    assert (len(lines), lines[-1]) == (12, "  and 10 more")
    assert lines[5].startswith("  pump1, 2024-03-01 10:00")


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: assert_detects(run_with(1), 60), r"no event 60. For a row, pass rows=\[60\]"),
        (lambda: assert_detects(run_with(1), rows=[9]), "no event at row 9.* event 3"),
        (lambda: assert_detects(run_with(1), "2024-03-04"), "no events at 2024-03-04"),
        (lambda: assert_detects(run_with(1), "2024-03-02"), "2 events at 2024-03-02"),
        (lambda: assert_detects(run_with(1), "03/02/2024"), "is no time stamp"),
        (lambda: assert_detects(run_with(1), 1.5), "no numeric time stamps"),
        (lambda: assert_detects(run_with(1), []), "list of events is empty"),
        (lambda: assert_detects(run_with(1, timestamps=None), "2024-03-01"), "has no dates"),
        (lambda: assert_detects(run_with(1, timestamps=None), within="1h"), "has no dates"),
        (lambda: assert_detects(Suite.from_runs([run_with(1)]), 0), "within one run"),
    ],
)
def test_an_event_that_is_not_there_is_refused(check, message):
    with pytest.raises(InputError, match=message):
        check()


@pytest.mark.parametrize("within", [-1, 1.5, True, "10", "soon", "-1h", "NaT"])
def test_a_senseless_delay_is_refused(within):
    with pytest.raises(InputError, match="within must be"):
        assert_detects(run_with(10), within=within)


def test_excluded_rows_count_towards_a_delay():
    frame = pd.DataFrame({"x": np.arange(100) == 60, "label": np.arange(100) == 40}).astype(float)
    data = Dataset.from_frame(frame, label="label", features=["x"], exclude=[(42, 58)])
    run = evaluate(lambda X: X[:, 0] > 0, data)
    assert_detects(run, within=20)
    with pytest.raises(AssertionError, match="first alert after 20 points, not within 5"):
        assert_detects(run, within=5)


def logged(*alerts, name="pump", **options):
    """Rows 5 minutes apart from midnight, with alerts at these times of day."""
    times = pd.date_range("2024-03-01", periods=288, freq="5min")
    log = pd.DataFrame(
        [
            ("INC-1", "06:00", "07:55", 2),
            ("INC-2", "08:00", "09:00", 1),
            ("INC-3", "16:51", "18:00", 3),
            ("INC-4", "17:30", "17:40", 3),
        ],
        columns=["ticket", "start", "end", "severity"],
    )
    log[["start", "end"]] = "2024-03-01 " + log[["start", "end"]]
    frame = pd.DataFrame({"time": times, "x": times.strftime("%H:%M").isin(alerts) * 9.0})
    data = Dataset.from_frame(frame, name=name, events=log, event_id="ticket")
    return evaluate(lambda X: X[:, 0], data, threshold=5, **options)


@pytest.mark.parametrize("second", ["INC-2", "2024-03-01 08:00", "2024-03-01 08:30"])
def test_an_alert_in_one_incident_does_not_find_the_one_that_touches_it(second):
    run = logged("06:00")
    assert_detects(run, "INC-1", "2024-03-01 07:00")
    with pytest.raises(AssertionError, match=r"1 of 1 .*\n  INC-2 \(severity: 1\): no alert"):
        assert_detects(run, second)
    with pytest.raises(AssertionError, match=r"1 of 2 .*\n  INC-2"):
        assert_detects(run, 0)


def test_a_late_alert_in_the_next_incident_is_not_within_any_time():
    with pytest.raises(AssertionError, match=r"INC-1 .*: no alert"):
        assert_detects(logged("08:00"), "INC-1", within="1D")


@pytest.mark.parametrize("third", ["INC-3", "2024-03-01 16:51", "2024-03-01 16:52"])
def test_a_delay_counts_from_the_logged_start(third):
    assert_detects(logged("17:05"), third, within="14min")
    with pytest.raises(AssertionError, match="first alert after 14 min, not within 10 min"):
        assert_detects(logged("17:05"), third, within="10min")


def test_a_logged_start_names_only_its_own_of_two_incidents_that_overlap():
    with pytest.raises(AssertionError, match="misses 1 of 1 incident"):
        assert_detects(logged("17:05"), "2024-03-01 17:30")
    with pytest.raises(AssertionError, match="misses 1 of 2 incidents"):
        assert_detects(logged("17:05"), "2024-03-01 17:35")


def test_an_id_is_checked_on_every_series_of_a_suite_that_has_it():
    plain = run_with(50, name="plain")
    suite = Suite.from_runs([logged("08:05", name="a"), logged("06:00", name="b"), plain])
    with pytest.raises(AssertionError, match=r"misses 1 of 2 incidents:\n  b, INC-2"):
        assert_detects(suite, "INC-2", within="10min")
    with pytest.raises(InputError, match=r"has the id 'INC-22'\. Did you mean 'INC-2'"):
        assert_detects(suite, "INC-22")


def test_an_id_that_cannot_be_checked_is_refused():
    with pytest.raises(InputError, match=r"no id of an incident of pump\. Did you mean 'INC-2'"):
        assert_detects(logged("08:00"), "INC-22")
    with pytest.raises(InputError, match="'INC-1' cannot be detected, as all its rows are in the"):
        assert_detects(logged("08:00", warmup=96), "INC-1", "INC-2")
    with pytest.raises(InputError, match="Ids need event_id="):
        assert_detects(run_with(10), "INC-1")


def test_a_duration_works_on_unix_times():
    run = run_with(13, timestamps=1_700_000_000_000 + 60_000 * np.arange(96))
    assert_detects(run, 0, within="3min")
    with pytest.raises(AssertionError, match="after 3 min"):
        assert_detects(run, 0, within="2min")


def test_a_silent_source_of_alerts_has_no_alert():
    with pytest.raises(AssertionError, match=r"row 1: no alert"):
        assert_detects(Run.from_scores([0, 1, 0], [False] * 3))


def test_an_alert_that_only_fills_a_budget_from_the_lowest_scores_detects_nothing():
    labels = np.isin(np.arange(400), [*range(50, 110), *range(250, 310)])
    run = Run.from_scores(labels, 2.5 * (np.arange(400) == 55))
    assert run.alerts[-1][250:310].any()
    assert_detects(run, 0)
    with pytest.raises(AssertionError, match="rows 250 to 309: no alert"):
        assert_detects(run, 1)
