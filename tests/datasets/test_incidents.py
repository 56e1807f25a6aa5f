"""Incidents stay records, and a dataset can be rebuilt as an older baseline saw it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.incidents import IncidentRows
from pytest_tadeval.errors import DatasetError
from tests.datasets.plant import LABELS, N, pump, rows, save

TIMES = pd.date_range("2024-03-01 05:00", periods=N, freq="5min")
FRAME = pump(time=TIMES)


def at(*clocks):
    return [pd.Timestamp(f"2024-03-01 {clock}") for clock in clocks]


LOG = pd.DataFrame(
    {
        "ticket": ["INC-2", "INC-1", "INC-3", "INC-4"],
        "opened": at("08:00", "06:00", "06:51", "09:21"),
        "closed": at("09:00", "07:55", "07:10", "09:22"),
        "severity": [2, 1, 3, 1],
        "cause": ["leak", "<b>heat</b>", None, "two\nlines"],
    }
)


def logged(log=LOG, frame=FRAME, **options):
    return Dataset.from_frame(frame, events=log, event_id="ticket", **options)


def spans(dataset):
    incidents = dataset.incident_rows
    return list(zip(incidents.starts.tolist(), incidents.stops.tolist(), strict=True))


def names(dataset):
    return [dataset.incident_name(number) for number in range(len(dataset.incident_rows))]


def test_incidents_that_touch_or_overlap_stay_apart_with_their_logged_starts():
    dataset = pickle.loads(pickle.dumps(logged()))
    assert names(dataset) == list(dataset.incident_ids) == ["INC-1", "INC-3", "INC-2", "INC-4"]
    assert spans(dataset) == [(12, 36), (23, 27), (36, 49), (53, 54)]
    assert dataset.incident_rows.leads.tolist() == [0, 240, 0, 240]
    assert rows(dataset.y) == [*range(12, 49), 53]


@pytest.mark.parametrize("as_file", [False, True])
def test_the_frame_of_incidents_is_the_log_in_order(tmp_path, as_file):
    dataset = logged(save(tmp_path / "log.csv", LOG) if as_file else LOG)
    expected = LOG.rename(columns={"opened": "start", "closed": "end"}).sort_values("start")
    changed = dataset.incidents
    changed.loc[:, "severity"] = 0
    for name in ("start", "end", "ticket", "severity"):
        assert dataset.incidents[name].tolist() == expected[name].tolist()
    assert list(dataset.incidents) == ["start", "end", "ticket", "severity", "cause"]
    assert [dataset.incident_details(number) for number in (0, 1, 3)] == [
        "severity: 1, cause: <b>heat</b>",
        "severity: 3",
        "severity: 1, cause: two lines",
    ]


def test_a_log_cannot_steer_a_terminal():
    dataset = logged(LOG.assign(ticket="\x1b[2J", cause="\x1b[31m"))
    assert dataset.incident_name(0) == r"\x1b[2J"
    assert dataset.incident_details(0) == r"severity: 1, cause: \x1b[31m"


def test_a_log_without_rows_keeps_its_columns():
    assert list(logged(LOG[["ticket", "cause"]][:0]).incidents) == [
        "start",
        "end",
        "ticket",
        "cause",
    ]


def test_long_details_are_cut():
    details = logged(LOG.assign(cause="x" * 500)).incident_details(0)
    assert (len(details), details[-4:]) == (120, "x...")


def test_an_incident_without_an_id_is_named_by_its_logged_times():
    assert names(Dataset.from_frame(FRAME, events=LOG))[1] == "2024-03-01 06:51 to 2024-03-01 07:10"
    assert Dataset.from_frame(FRAME, events=LOG).incident_ids is None
    blank = logged(LOG.assign(ticket=[7, 8, None, 9]))
    assert names(blank) == ["8", "2024-03-01 06:51 to 2024-03-01 07:10", "7", "9"]


def test_ids_in_a_file_stay_as_they_are_written(tmp_path):
    path = save(tmp_path / "log.csv", LOG.assign(ticket=["007", "7", "1.10", "NA"]))
    assert names(logged(path)) == logged(path).incidents["ticket"].tolist()
    assert names(logged(path)) == ["7", "1.10", "007", "NA"]


def test_a_missing_id_column_is_refused():
    with pytest.raises(DatasetError, match=r"event_id='tiket' names none.*Did you mean 'ticket'"):
        Dataset.from_frame(FRAME, events=LOG, event_id="tiket")


def test_without_a_log_each_run_of_labels_is_an_incident():
    dataset = Dataset.from_frame(FRAME, label=LABELS)
    assert spans(dataset) == [(10, 13), (40, 41)]
    assert dataset.incidents.to_dict("list") == {
        "start": [*TIMES[[10, 40]]],
        "end": [*TIMES[[12, 40]]],
    }
    assert names(dataset) == ["2024-03-01 05:50 to 2024-03-01 06:00", "2024-03-01 08:20"]
    assert (dataset.incident_details(0), dataset.incidents_outside) == ("", 0)
    assert names(Dataset("pump", FRAME["flow"], LABELS)) == ["rows 10 to 12", "row 40"]
    assert names(Dataset("pump", [1, 2], [1, 1], timestamps=[0, 60])) == ["time 0 to 60"]


def test_an_alarm_log_between_the_rows_loads_and_a_mistyped_year_is_counted():
    times = pd.date_range("2024-01-01", periods=4000, freq="5min")
    alarms = times[:3820:2] + pd.Timedelta("73s")
    frame = pd.DataFrame({"time": times, "flow": np.sin(np.arange(4000))})
    dataset = Dataset.from_frame(frame, events=[*alarms, "2042-01-03 08:00"])
    assert rows(dataset.y) == list(range(1, 3820, 2))
    assert set(dataset.incident_rows.leads) == {227}
    assert dataset.incidents_outside == 1
    assert "in 1,910 incidents, 1 incident outside the data" in repr(dataset)
    assert "1 incident outside the data" in dataset._repr_html_()


@settings(max_examples=80)
@given(
    st.lists(st.integers(0, 40), min_size=3, max_size=20),
    st.lists(st.tuples(st.integers(-9, 45), st.integers(0, 8)), max_size=4),
    st.booleans(),
)
def test_incidents_have_the_rows_and_leads_of_a_loop(times, periods, in_order):
    times = [*(sorted(times) if in_order else times), 50, 51, 52]
    pairs = [(51, 51)] + [(start, start + length) for start, length in periods]
    log = pd.DataFrame(pairs, columns=["start", "end"]).assign(ticket=range(len(pairs)))
    dataset = Dataset("a", times, events=log, event_id="ticket", timestamps=times)
    expected = {}
    for ticket, (start, end) in enumerate(pairs):
        covered = [row for row, time in enumerate(times) if start <= time <= end]
        if not covered and start > min(times):
            covered = [times.index(min(time for time in times if time > end))]
        expected |= {str(ticket): covered} if covered else {}
    found = {}
    leads = dataset.incident_rows.leads
    for name, (start, stop), lead in zip(names(dataset), spans(dataset), leads, strict=True):
        found.setdefault(name, []).extend(range(start, stop))
        assert lead == times[start] - pairs[int(name)][0]
    assert found == expected
    assert dataset.incidents_outside == len(pairs) - len(expected)
    assert rows(dataset.y) == sorted({row for covered in expected.values() for row in covered})


def test_leads_are_real_seconds_across_a_change_of_the_clocks_and_in_any_unit():
    times = pd.to_datetime(["2024-03-31 01:00", "2024-03-31 03:10", "2024-03-31 04:00"])
    log = [("2024-03-31 01:50", "2024-03-31 03:30")]
    local = Dataset.from_frame(
        pd.DataFrame({"time": times, "flow": 0.5}), events=log, timezone="Europe/Berlin"
    )
    assert local.incident_rows.leads.tolist() == [20 * 60]
    assert local.incidents["start"][0] == pd.Timestamp(log[0][0], tz="Europe/Berlin")
    assert names(local) == ["2024-03-31 00:50 to 2024-03-31 01:30 UTC"]
    unix = 1_700_000_000_000 + 60_000 * np.arange(3)
    assert (
        Dataset("a", [1, 2, 3], events=[1_700_000_015], timestamps=unix).incident_rows.leads == 45
    )


def test_training_rows_move_the_incidents_and_each_series_keeps_its_own():
    long = pd.concat([FRAME.assign(host=host) for host in "ab"])
    log = LOG.assign(host=["a", "b", "b", "a"])
    a, b = Dataset.many(long, by="host", events=log, event_id="ticket", train=FRAME[:10])
    assert (names(a), spans(a)) == (["INC-2", "INC-4"], [(46, 59), (63, 64)])
    assert (b.incidents["host"].tolist(), b.incident_details(1)) == (["b", "b"], "severity: 3")


def test_arrays_take_a_log_of_rows():
    dataset = Dataset("pump", np.arange(9.0), events=[(5, 6), 2, (3, 5)])
    assert (spans(dataset), rows(dataset.y)) == ([(2, 3), (3, 6), (5, 7)], [2, 3, 4, 5, 6])
    assert names(dataset)[:2] == ["row 2", "rows 3 to 5"]


@pytest.mark.parametrize("length", [30, 40, N])
def test_a_dataset_as_of_fewer_rows_has_the_fingerprint_that_it_had_then(length):
    frame = FRAME.assign(mode=["idle"] * 20 + ["run"] * 25 + ["off"] * 15, serviced=TIMES[::-1])
    frame["flow"] *= np.where(np.arange(N) > 45, 1e7, 1)
    options = {"timestamp": "time", "features": ["flow", "mode", "serviced"], "period": len}
    then = logged(LOG[1:], frame[:length], exclude=[TIMES[3]], **options)
    today = logged(LOG, frame, **options)
    assert (today.timed_fingerprint != then.timed_fingerprint, today.period) == (True, N)
    rebuilt = today.as_of(length, then.incident_rows, then.excluded)
    assert (rebuilt.timed_fingerprint, rebuilt.period) == (then.timed_fingerprint, length)
    assert names(rebuilt) == names(then)
    pd.testing.assert_frame_equal(rebuilt.to_frame(), then.to_frame())


def test_an_older_incident_keeps_its_name_if_the_log_still_has_it_near_there():
    then = logged()
    corrected = LOG.assign(opened=LOG["opened"] - pd.Timedelta("5min"))[[True, True, False, True]]
    rebuilt = logged(corrected).as_of(N, then.incident_rows, None)
    assert names(rebuilt) == ["INC-1", "2024-03-01 06:55 to 2024-03-01 07:10", "INC-2", "INC-4"]
    assert rebuilt.incident_ids[1] == rebuilt.incident_details(1) == ""
    assert rebuilt.incidents["severity"].fillna(0).tolist() == [1, 0, 2, 1]


def test_a_deleted_incident_does_not_take_the_name_of_its_neighbour():
    rebuilt = logged(LOG[:1]).as_of(N, logged().incident_rows, None)
    assert rebuilt.incident_ids == ("", "", "INC-2", "")


def test_unlabelled_data_takes_the_alerts_of_a_baseline_as_its_labels():
    rebuilt = Dataset("a", np.arange(N), unlabelled=True).as_of(12, IncidentRows.of(LABELS), None)
    assert (rebuilt.unlabelled, rows(rebuilt.y), len(rebuilt)) == (True, [10, 11], 12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_in_float_times_costs_an_incident_no_row(dtype):
    frame = pd.DataFrame({"time": (np.arange(600) * 0.1).astype(dtype), "flow": 1.0})
    dataset = Dataset.from_frame(frame, events=[(0.3, 0.7), (1.4, 1.6), (50.01, 50.29)])
    assert np.flatnonzero(dataset.y).tolist() == [3, 4, 5, 6, 7, 14, 15, 16, 501, 502]


def test_rounding_late_in_a_long_series_of_single_precision_costs_no_row():
    frame = pd.DataFrame({"time": (np.arange(60_000) * 0.1).astype(np.float32), "flow": 1.0})
    dataset = Dataset.from_frame(frame, events=[(5900.3, 5900.6)])
    assert np.flatnonzero(dataset.y).tolist() == [59_003, 59_004, 59_005, 59_006]


def test_rounding_in_computed_times_costs_no_row_and_gives_no_negative_delay():
    unix = 1.7e9 + np.arange(1000) * 0.1
    dataset = Dataset("a", np.ones(1000), timestamps=unix - unix[0], events=[(60.1, 60.4)])
    assert np.flatnonzero(dataset.y).tolist() == [601, 602, 603, 604]
    assert dataset.incident_rows.leads.tolist() == [0]


@pytest.mark.parametrize(
    ("times", "period", "rows"),
    [
        (np.arange(100.0) * 3600, (36_001, 43_199), [11]),
        ((1e7 + np.arange(100)).astype(np.float32), (1e7 + 10, 1e7 + 12), [10, 11, 12]),
    ],
)
def test_times_that_are_whole_numbers_have_no_rounding(times, period, rows):
    dataset = Dataset("a", np.ones(100), timestamps=times, events=[period])
    assert np.flatnonzero(dataset.y).tolist() == rows
