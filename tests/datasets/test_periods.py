"""Incidents and exclusions."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError, InputError
from tests.datasets.plant import INCIDENTS, LABELS, TIMES, N, pump, rows, save

STARTS, ENDS = TIMES[[10, 40]], TIMES[[12, 40]]
UNIX = (TIMES - pd.Timestamp(0)) // pd.Timedelta("1s")
ROWS = [10, 11, 12, 40]


def labelled(events, frame=None, **options):
    return rows(Dataset.from_frame(pump() if frame is None else frame, events=events, **options).y)


@pytest.mark.parametrize(
    "events",
    [
        INCIDENTS,
        INCIDENTS[::-1],
        tuple(INCIDENTS),
        np.array(INCIDENTS, dtype="datetime64[s]"),
        [(TIMES[10], "2024-01-20T10:12:59"), dt.datetime(2024, 1, 20, 10, 40)],
        [(TIMES[10], TIMES[11]), (TIMES[11], TIMES[12]), TIMES[11], TIMES[40]],
        [*INCIDENTS, ("2023-05-01 00:00", "2023-05-02 00:00"), "2025-01-01 08:00"],
        TIMES[LABELS],
        pd.Series(TIMES[LABELS]),
        pd.Series(INCIDENTS),
        pd.DataFrame(INCIDENTS),
        pd.DataFrame({"End time": ENDS, "id": [7, 8], "startTime": STARTS, "cause": "leak"}),
        pd.DataFrame({"opened": STARTS, "closed": ENDS, "severity": [1, 0]}),
        pd.DataFrame({"reported": ENDS, "from": STARTS, "to": ENDS, "duration": [2, 0]}),
        pd.DataFrame({"repair_end": TIMES[-2:], "start": STARTS, "end": ENDS}),
        pd.DataFrame({"start": STARTS, "end": ENDS, "repair_start": ENDS, "repair_end": ENDS}),
        pd.DataFrame({"first_reply": ENDS, "Start time (UTC)": STARTS, "End time (UTC)": ENDS}),
        pd.DataFrame({"time": STARTS, "end_time": ENDS}),
        pd.DataFrame({"outage_end": ENDS, "outage_start": STARTS}),
        pd.DataFrame({"end": ENDS}, index=STARTS.rename("start")),
        pd.DataFrame({"when": TIMES[LABELS], "label": 1}),
        pd.DataFrame({"date": "2024-01-20", "time": ["10:10", "10:11", "10:12", "10:40"]}),
    ],
)
def test_every_form_of_events_labels_the_same_rows(events):
    assert labelled(events) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n2024-01-20 10:10,2024-01-20 10:12\n2024-01-20 10:40,2024-01-20 10:40\n",
        "Incidents\n\nVon;Bis;Grund\n20.01.2024 10:10;20.01.2024 10:12;Leck, groß\n"
        "20.01.2024 10:40;20.01.2024 10:40;\n",
        "start time\n" + "".join(f"2024-01-20 10:{row}\n" for row in ROWS),
        ",0,1\n0,2024-01-20 10:10,2024-01-20 10:12\n1,2024-01-20 10:40,2024-01-20 10:40\n",
        "from,to\n202401201010,202401201012\n202401201040,202401201040\n",
    ],
)
def test_events_in_a_file(tmp_path, text):
    assert labelled(save(tmp_path / "incidents.csv", text)) == ROWS


def test_a_date_in_either_column_shows_that_days_come_first(tmp_path):
    path = save(tmp_path / "incidents.csv", "start,end\n02/01/2024 10:00,20/01/2024 10:01\n")
    assert labelled(path) == [0, 1]


def test_no_incident(tmp_path):
    assert labelled([]) == labelled(save(tmp_path / "none.csv", "start,end\n")) == []


def test_with_events_a_label_column_is_left_out():
    dataset = Dataset.from_frame(pump(label=~LABELS), events=INCIDENTS)
    assert (rows(dataset.y), dataset.left_out["label"]) == (ROWS, "another label")


@pytest.mark.parametrize(
    "events",
    [
        [(10, 12), 40],
        [40, *range(10, 13)],
        pd.DataFrame({"first_row": [10, 40], "last_row": [12, 40], "id": [1, 2]}),
        pd.DataFrame({"leak_start": [10, 40], "leak_end": [12, 40], "id": [1, 2]}),
        pd.DataFrame({"id": [1, 2, 3, 4], "row": ROWS}),
    ],
)
def test_without_times_events_are_rows(events):
    assert labelled(events, pump().drop(columns="time")) == ROWS


def test_with_times_that_are_numbers_events_are_such_numbers():
    assert labelled([(600, 720), 2400], pump(time=np.arange(N) * 60)) == ROWS


@pytest.mark.parametrize("per_second", [1, 10**3, 10**9])
def test_unix_times_meet_dates_and_unix_times_of_another_unit(per_second):
    frame = pump(time=UNIX * per_second)
    assert labelled(INCIDENTS, frame, timezone="UTC") == ROWS
    assert labelled([(UNIX[10] * 1000, UNIX[12] * 1000), UNIX[40] * 1000], frame) == ROWS
    assert labelled(UNIX[LABELS] * per_second, timezone="UTC") == ROWS
    with pytest.raises(DatasetError, match="Its times have no time zone"):
        labelled(INCIDENTS, frame)


def test_times_in_different_zones_meet_in_utc():
    berlin = pump(time=TIMES.tz_localize("Europe/Berlin"))
    in_utc = [("2024-01-20 09:10Z", "2024-01-20 04:12-05:00"), "2024-01-20 09:40+00:00"]
    assert labelled(in_utc, berlin) == ROWS
    assert labelled(in_utc, timezone="Europe/Berlin") == ROWS
    assert labelled(INCIDENTS, berlin, timezone="Europe/Berlin") == ROWS
    for events, frame in ((INCIDENTS, berlin), (in_utc, pump())):
        with pytest.raises(DatasetError, match=r"have no time zone.*timezone="):
            labelled(events, frame)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([INCIDENTS[0][::-1]], "10:12 to 2024-01-20 10:10 ends before it starts"),
        (["2023-01-20 10:20"], "No incident covers a row.* 2023-01-20 10:20.* 2024-01-20 10:00"),
        ([(10, 12)], "like 10, are of another kind than the data's"),
        ([("2024-01-19", "2024-01-20")], "no time of day at its end"),
        ([dt.date(2024, 1, 20)], "no time of day at its end"),
        ([(TIMES[3], None)], "give a late end"),
        ([(TIMES[3], "ongoing")], "end', row 0 .* 'ongoing' is no date"),
        (LABELS.astype(int), "is 0 or 1.*label="),
        (pd.Series(LABELS), "is 0 or 1"),
        (pd.DataFrame({"time": TIMES, "broken": LABELS * 1}), "'broken' is 0 or 1.*label="),
        (pd.DataFrame({"time": TIMES, "label": np.where(LABELS, "bad", "ok")}), "label="),
        (pd.DataFrame({"time": TIMES, "flow": 0.5, "label": LABELS * 1}), "'label'.*label="),
        (pd.DataFrame({"start": STARTS, "duration": [2, 0]}), "not clear where"),
        (pd.DataFrame({"start": STARTS, "end": None}), "give a late end"),
        (pd.DataFrame({"reported": ENDS, "start": STARTS}), "not clear where"),
        (pd.DataFrame({"opened": STARTS, "repair_start": ENDS, "repair_end": ENDS}), "not clear"),
        (pd.DataFrame({"start": STARTS, "fixed": ENDS, "last_updated": TIMES[-2:]}), "not clear"),
        *(
            (pd.DataFrame({first: STARTS, second: TIMES[-2:]}), "not clear.*'start'.*'end'")
            for first in ("time", "start", "outage_start")
            for second in ("last_updated", "ticket_closed")
        ),
        (pd.DataFrame({"outage_end": ENDS}), "not clear where"),
        (pd.DataFrame({"a": STARTS, "b": ENDS, "c": ENDS}), "not clear where"),
    ],
)
def test_events_that_would_be_misread_are_refused(events, message):
    with pytest.raises(DatasetError, match=f"^events=: .*{message}"):
        labelled(events)


@pytest.mark.parametrize("events", [INCIDENTS[0], 5, [(1, 2, 3)], LABELS, [range(3, 9)]])
def test_events_of_an_unknown_shape_are_refused(events):
    with pytest.raises(InputError, match="events= takes"):
        labelled(events)


@pytest.mark.parametrize(
    ("events", "message"),
    [([(55, 60)], "0 to 59"), ([-1], "0 to 59"), ([2.5], "0 to 59"), (INCIDENTS, "timestamp=")],
)
def test_events_that_are_no_rows_are_refused_without_times(events, message):
    with pytest.raises(DatasetError, match=message):
        labelled(events, pump().drop(columns="time"))


def test_rows_are_not_counted_past_an_empty_line(read):
    with pytest.raises(DatasetError, match=r"Row 3 of .* is empty"):
        read("flow\n0.5\n\n9.5\n", events=[1])
    with pytest.raises(DatasetError, match=r"Row 3 of .* is empty"):
        read("a,b\n0.5,2\n,\n9.5,3\n", events=[1])
    assert read("a,b\n0.5,2\n \n9.5,3\n", events=[1]).y.tolist() == [0, 1]
    assert read('flow\n0.5\n""\n9.5\n\n', events=[2]).y.tolist() == [0, 0, 1]


def test_bare_dates_are_fine_for_daily_data():
    daily = pump(time=pd.date_range("2024-01-01", periods=N))
    assert labelled([("2024-01-11", "2024-01-13"), dt.date(2024, 2, 10)], daily) == ROWS


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 40), min_size=1, max_size=30),
    st.lists(st.tuples(st.integers(-5, 45), st.integers(0, 12)), max_size=6),
)
def test_periods_cover_the_rows_of_a_loop_whatever_their_order(times, periods):
    pairs = [(start + 2, start + 2 + length) for start, length in periods]
    frame = pd.DataFrame({"time": times, "flow": 0.5})
    dataset = Dataset.from_frame(frame, events=[], exclude=pairs, ordered=False)
    covered = [row for row, t in enumerate(times) if any(a <= t <= b for a, b in pairs)]
    assert rows(dataset.excluded) == covered


@pytest.mark.parametrize(
    "exclude",
    [[*INCIDENTS, "2024-01-20 10:20:30"], "down", LABELS, LABELS * 1, pd.Series(LABELS)],
)
def test_exclusions_are_periods_a_column_or_a_mask(exclude):
    frame = pump(down=LABELS * 1) if isinstance(exclude, str) else pump()
    dataset = Dataset.from_frame(frame, events=[TIMES[3]], exclude=exclude)
    assert (rows(dataset.excluded), rows(dataset.y), dataset.X.shape) == (ROWS, [3], (N, 2))
    assert "1 anomalous in 1 incident, 4 excluded" in repr(dataset)


def test_rows_are_not_taken_for_unix_times():
    with pytest.raises(DatasetError, match=r"Give times.* not rows"):
        Dataset.from_frame(pump(time=UNIX), events=[], exclude=[(10, 20)])


def test_a_mask_in_another_order_than_the_frame_is_refused():
    with pytest.raises(DatasetError, match="exclude's index has the rows of `frame` in another"):
        Dataset.from_frame(pump(), events=[], exclude=pd.Series(LABELS)[::-1])


def test_exclusions_that_cover_nothing_change_nothing():
    dataset = Dataset.from_frame(pump(), events=INCIDENTS, exclude=["2020-01-01 00:00"])
    assert dataset.excluded is None
    assert dataset.fingerprint == Dataset.from_frame(pump(), events=INCIDENTS).fingerprint


def test_records_are_periods():
    assert labelled([{"start": start, "end": end, "by": "Ann"} for start, end in INCIDENTS]) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[["2024-01-20 10:10", "2024-01-20 10:12"]]', "only row holds values"),
        ("date,start,end\n2024-01-20,10:10,10:12\n", "10:10 to 10:12 has no date"),
    ],
)
def test_a_log_that_would_lose_its_incidents_is_refused(tmp_path, text, message):
    with pytest.raises(DatasetError, match=message):
        labelled(save(tmp_path / "incidents.txt", text))


@pytest.mark.parametrize(
    "log",
    [
        {"opened": STARTS[::-1], "closed": ["ongoing", "2024-01-20 10:12"]},
        {"start": STARTS[::-1], "fixed": ["open", ENDS[0]]},
        {"opened": STARTS[::-1], "closed": ["open", ENDS[0]], "updated": TIMES[-2:]},
        {"started_at": UNIX[[10, 40]], "resolved_at": UNIX[[12, 40]]},
        {"opened": STARTS, "closed": None},
        {"start": STARTS, "downtime_min": [2, 0]},
    ],
)
def test_a_log_with_ends_is_not_read_as_instants(log):
    with pytest.raises(DatasetError, match="not clear where its periods start and end"):
        labelled(pd.DataFrame(log), timezone="UTC")


def test_instants_may_say_whether_and_by_whom_they_were_resolved():
    log = pd.DataFrame({"time": STARTS, "resolved": ["yes", "no"], "resolved_by": [17, 4]})
    assert labelled(log) == [10, 40]


@pytest.mark.parametrize(("start", "end"), [("Fault start", "End"), ("opened", "ended")])
def test_the_date_of_a_ticket_is_not_taken_for_its_start(start, end):
    with pytest.raises(DatasetError, match=r"not clear.*Call one column 'start'"):
        labelled(pd.DataFrame({"Date": "2024-01-20", start: STARTS, end: ENDS}))


def test_plain_dates_in_a_workbook_are_not_taken_for_midnight(tmp_path):
    pytest.importorskip("openpyxl")
    log = pd.DataFrame({"start": [dt.date(2024, 1, 2)], "end": [dt.date(2024, 1, 3)]})
    log.to_excel(path := tmp_path / "log.xlsx", index=False)
    hourly, daily = (pump(time=pd.date_range("2024", periods=N, freq=step)) for step in "hD")
    assert labelled(path, daily) == [1, 2]
    with pytest.raises(DatasetError, match="no time of day at its end"):
        labelled(path, hourly)
    log.assign(end=dt.datetime(2024, 1, 2, 2)).to_excel(path, index=False)
    assert labelled(path, hourly) == [24, 25, 26]


def test_a_log_in_another_unit_than_the_data_is_refused():
    log, frame = pd.DataFrame({"start_s": [1, 4], "end_s": [1.2, 4]}), pump(time=np.arange(N) * 100)
    with pytest.raises(DatasetError, match=r"'start_s' seems to count.* 0\.001 s.*time_unit="):
        labelled(log, frame.rename(columns={"time": "time_ms"}))
    assert labelled(log * 1000, frame) == ROWS
    assert labelled(pd.DataFrame({"time_ms": UNIX[LABELS] * 1000}), pump(time=UNIX)) == ROWS


@pytest.mark.parametrize("heading", ["time_ms", "time_min"])
def test_a_log_of_durations_fits_only_times_that_count_seconds(tmp_path, heading):
    log = save(tmp_path / "log.csv", "start,end\n00:05:00,00:06:00\n00:20:00,00:20:00\n")
    frame = pump(time=np.arange(N) * 30)
    assert labelled(log, frame.rename(columns={"time": "time_s"})) == ROWS
    with pytest.raises(DatasetError, match=r"'start' seems to count.*time_unit="):
        labelled(log, frame.rename(columns={"time": heading}))


def test_a_log_of_rows_is_not_read_as_times():
    log = pd.DataFrame({"first_row": [10, 40], "last_row": [12, 40]})
    frame = pump(time=np.arange(N) * 10)
    with pytest.raises(DatasetError, match=r"'first_row' seems to count.*ignore=\['time'\]"):
        labelled(log, frame)
    assert labelled(log, frame, ignore=["time"]) == labelled(log, pump(time=np.arange(N))) == ROWS


def test_an_instant_in_the_repeated_hour_needs_its_offset():
    frame = pump(time=pd.date_range("2025-10-26", periods=N, freq="10min", tz="Europe/Berlin"))
    with pytest.raises(DatasetError, match=r"02:30 happens twice.*UTC offset"):
        labelled(["2025-10-26 02:30"], frame, timezone="Europe/Berlin")
    assert labelled(["2025-10-26 02:30+01:00"], frame, timezone="Europe/Berlin") == [21]


@pytest.mark.parametrize("kind", ["polars", "date32", "date64"])
def test_ends_that_a_frame_declares_as_plain_dates_are_asked_about(kind):
    days = {"start": [dt.date(2024, 1, 19)], "end": [dt.date(2024, 1, 20)]}
    if kind == "polars":
        log = pytest.importorskip("polars").DataFrame(days)
    else:
        pytest.importorskip("pyarrow")
        log = pd.DataFrame(days, dtype=f"{kind}[pyarrow]")
    with pytest.raises(DatasetError, match="no time of day at its end"):
        labelled(log)
    daily = pd.DataFrame({"time": pd.date_range("2024-01-17", periods=6), "flow": 0.5})
    assert labelled(log, daily) == [2, 3]
