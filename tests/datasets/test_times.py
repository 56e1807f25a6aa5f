"""Dates in any spelling, time zones, and the unit of times that are numbers."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError

TIMES = [dt.datetime(2024, 1, 30, 8, 30), dt.datetime(2024, 1, 31, 13)]


def times(*cells, heading="time"):
    return f"{heading};flow;label\n" + "".join(f"{cell};0.5;0\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["2024-03-31T01:30+01:00", "2024-03-31T03:30+02:00"],
            ["2024-03-31T00:30", "2024-03-31T01:30"],
        ),
        (
            ["31/01/2024 23:00 -0100", "01/02/2024 01:00 +0000"],
            ["2024-02-01T00:00", "2024-02-01T01:00"],
        ),
        (["1/30/2024 23:00", "1/31/2024"], ["2024-01-30T23:00", "2024-01-31T00:00"]),
        (["01.02.2024", "02.02.2024"], ["2024-02-01", "2024-02-02"]),
        (["01/01/2024", "02/02/2024"], ["2024-01-01", "2024-02-02"]),
        (["14/03/21 05", "15/03/21 23"], ["2021-03-14T05", "2021-03-15T23"]),
        (["2024-01-30 08", " 2024-01-30 09:00:00.5"], ["2024-01-30T08", "2024-01-30T09:00:00.5"]),
        (["20240131", "20240201"], ["2024-01-31", "2024-02-01"]),
        (["20240131083000", "20240201000000"], ["2024-01-31T08:30", "2024-02-01"]),
        (["08:30 31/01/2024", "1 March 2024"], ["2024-01-31T08:30", "2024-03-01"]),
        (["30Jan2024 8:30pm"], ["2024-01-30T20:30"]),
        (["2024/01/02", "Jan 2025"], ["2024-01-02", "2025-01-01"]),
    ],
)
def test_dates_that_leave_no_doubt(read, cells, expected):
    assert np.array_equal(read(times(*cells)).timestamps, np.array(expected, dtype="datetime64"))


def test_day_or_month_first_is_asked_for(read):
    text = times("01/01/2024", "01/02/2024")
    with pytest.raises(DatasetError, match=r"'time', row 2: .* the month first.*day_first"):
        read(text)
    assert read(text, day_first=True).timestamps[1] == np.datetime64("2024-02-01")
    assert read(text, day_first=False).timestamps[1] == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    "cell",
    [
        "01/13/2024",
        "30/02/2024",
        "14/01/2024 25:00",
        "Jan 14",
        "24-01-14",
        "14/01/2024 10:00 XYZ",
        "Total",
        "",
    ],
)
@pytest.mark.parametrize("first", ["13/01/2024", "2024-01-13"])
def test_what_is_no_date_is_refused_with_its_row(read, first, cell):
    with pytest.raises(DatasetError, match="'time', row 4"):
        read(times(first, "13/01/2024" if "/" in cell else first, cell))


def test_times_of_day_become_seconds_or_join_their_date(read):
    assert read(times("0:01", "08:30:00.5")).timestamps.tolist() == [60, 30_600.5]
    both = read(times("30.01.2024;08:30", "31.01.2024;13:00", heading="Date;Time"))
    assert both.timestamps.tolist() == TIMES[:2]
    with pytest.raises(DatasetError, match="not a plain date and a time of day"):
        read(times("2024-01-30;2024-01-30 08:30", heading="Date;Time"))


def test_numeric_times_stay_numbers(read):
    assert repr(read(times("0", "60") + "\n\n").timestamps.tolist()) == "[0, 60]"
    assert read(times("0.5", "1.5")).timestamps.tolist() == [0.5, 1.5]


def test_year_first_or_last_is_asked_for(read):
    text = times("24/01/30", "24/01/31", "24/02/01")
    with pytest.raises(
        DatasetError, match=r"row 2: '24/01/30' may have the year first.*year_first"
    ):
        read(text)
    assert read(text, year_first=True).timestamps[-1] == np.datetime64("2024-02-01")
    assert read(text, year_first=False).timestamps[-1] == np.datetime64("2001-02-24")


@settings(max_examples=60)
@given(
    st.datetimes(dt.datetime(2001, 1, 1), dt.datetime(2030, 1, 1)),
    st.sampled_from(["D", "7h", "40D"]),
    st.sampled_from(["%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%y-%m-%d", "%d/%m/%Y", "%m-%d-%Y"]),
)
def test_dates_are_read_rightly_or_asked_about(start, step, spelling):
    expected = pd.date_range(start, periods=9, freq=step).floor("min")
    try:
        found = Dataset(
            "a", np.ones(9), np.zeros(9), timestamps=expected.strftime(f"{spelling} %H:%M")
        )
    except DatasetError as error:
        assert "_first=True or False" in str(error)  # noqa: PT017
    else:
        assert np.array_equal(found.timestamps, expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-30 08:00", "2024-01-30 09:00+01:00"],
        ["2024-01-30 08:00Z", "2024-01-30 09:00"],
        ["30.01.2024 08:00 +0100", "30.01.2024 09:00"],
    ],
)
def test_times_with_and_without_a_zone_are_refused(read, cells):
    with pytest.raises(DatasetError, match=r"row 3: .* with and without a time zone"):
        read(times(*cells))


def test_local_times_are_placed_in_their_zone_across_a_change_of_the_clocks(read):
    expected = pd.date_range("2024-10-27", periods=8, freq="30min", tz="Europe/Berlin")
    expected = expected + pd.Timedelta("1h")
    dataset = read(times(*expected.strftime("%Y-%m-%d %H:%M")), timezone="Europe/Berlin")
    assert dataset.time_index().tolist() == expected.tolist()
    with pytest.raises(DatasetError, match="2024-03-31 02:30 happens twice or not at all"):
        read(times("2024-03-31 01:30", "2024-03-31 02:30"), timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("heading", "first", "options", "tick"),
    [
        ("time", 0, {}, 1),
        ("time", 1_700_000_000, {}, 1),
        ("time", 1_700_000_000_000, {}, 1e-3),
        ("time", 1_700_000_000_000_000_000, {}, 1e-9),
        ("Time (ms)", 0, {}, 1e-3),
        ("time_min", 0, {}, 60),
        ("time", 0, {"time_unit": "h"}, 3600),
        ("date", 45_321, {"time_unit": "D"}, 86_400),
    ],
)
def test_the_unit_of_numbers(read, heading, first, options, tick):
    dataset = read(times(first, first + 5, heading=heading), **options)
    assert (dataset.timestamps.tolist(), dataset.tick) == ([first, first + 5], tick)


def test_serial_dates_are_not_taken_for_seconds(read):
    with pytest.raises(DatasetError, match=r"row 2: '45321.25' may be a date.*time_unit='D'"):
        read(times(45_321.25, 45_321.5))


def test_a_word_that_need_not_be_a_unit_is_asked_about(read):
    text = times(0, 5, heading="min_time")
    with pytest.raises(DatasetError, match="time_unit='min' or time_unit='s'"):
        read(text, timestamp="min_time")
    assert read(text, timestamp="min_time", time_unit="s").tick == 1


def test_a_time_of_day_is_not_added_to_a_date_that_has_one(read):
    text = times("2024-01-30 08:30;08:30", "2024-01-31 13:00;13:00", heading="date;time")
    with pytest.raises(DatasetError, match=r"not a plain date and a time of day.*timestamp="):
        read(text)
    assert read(text, timestamp="date").timestamps.tolist() == TIMES


def test_ten_digits_that_may_be_a_date_and_an_hour_are_asked_about(read):
    text = times(2025030123, 2025030200)
    with pytest.raises(DatasetError, match=r"'2025030123' may be a date.*time_unit='s'"):
        read(text)
    assert read(text, time_unit="s").timestamps.tolist() == [2025030123, 2025030200]
    assert read(times(2025030123, 2025030183)).timestamps.tolist() == [2025030123, 2025030183]


def test_times_of_arrow_and_polars_keep_their_zone():
    arrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    times = pd.Series(pd.date_range("2024-01-13", periods=9, freq="h", tz="Europe/Berlin"))
    backed = times.astype(pd.ArrowDtype(arrow.timestamp("us", "Europe/Berlin")))
    frame = pd.DataFrame({"time": backed, "value": np.ones(9)})
    dataset = Dataset.from_frame(frame, events=["2024-01-13 04:00"], timezone="Europe/Berlin")
    assert np.flatnonzero(dataset.y).tolist() == [4]
    for stamps in (backed, polars.from_pandas(times), arrow.array(times)):
        dataset = Dataset("a", np.ones(9), timestamps=stamps, events=["2024-01-13 04:00+01:00"])
        assert np.flatnonzero(dataset.y).tolist() == [4]
        assert dataset.time_index().tolist() == times.tolist()


def test_an_incident_keeps_its_last_row_if_the_times_have_nanoseconds():
    times = np.datetime64("2024-01-13T00:00:00.000000123") + np.arange(9) * np.timedelta64(1, "s")
    dataset = Dataset("a", np.ones(9), timestamps=times, events=[(times[2], times[4])])
    assert np.flatnonzero(dataset.y).tolist() == [2, 3, 4]
