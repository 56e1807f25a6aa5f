import copy
import datetime as dt
import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.errors import DatasetError, InputError

X, Y = [0.5, 1.5, 9.0], [0, 0, 1]
TIMES = np.array(["2024-01-30T08", "2024-01-31T08", "2024-02-01T08"], dtype="datetime64[s]")


@pytest.mark.parametrize(
    "values",
    [
        X,
        np.float32(X),
        [[x] for x in X],
        pd.Series(X),
        pd.Series(X, dtype="Float64"),
        pd.DataFrame({"flow": X}),
        np.array(X, dtype=object),
    ],
)
@pytest.mark.parametrize(
    "labels", [Y, np.float64(Y), np.bool_(Y), np.c_[Y], pd.Series(Y, dtype="boolean")]
)
def test_any_sensible_container_gives_the_same_arrays(values, labels):
    dataset = Dataset("pump", values, labels)
    assert dataset.X.dtype == np.float64
    assert (dataset.X.tolist(), dataset.y.tolist(), len(dataset)) == ([[0.5], [1.5], [9.0]], Y, 3)


@pytest.mark.parametrize(
    "through", [lambda d: d, copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))]
)
def test_a_dataset_cannot_be_changed(through):
    dataset = through(Dataset("pump", X, Y, timestamps=TIMES))
    for array in (dataset.X, dataset.y, dataset.timestamps):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[1]
    with pytest.raises(FrozenInstanceError):
        dataset.X = None


def test_a_dataset_and_the_callers_arrays_are_independent():
    values, labels, times = np.array(X), np.bool_(Y), np.arange(3)
    dataset = Dataset("pump", values, labels, timestamps=times)
    values[:] = labels[:] = times[:] = 0
    assert (dataset.X.sum(), dataset.y.sum(), dataset.timestamps.sum()) == (11, 1, 3)


@pytest.mark.parametrize(
    ("values", "labels", "message"),
    [
        ([], [], "at least one value"),
        (np.zeros((3, 1, 1)), Y, "one row for each point"),
        ([[1], [1, 2], [3]], Y, "rows of one length"),
        ([[1, 2], [3, np.nan], [np.inf, 4]], Y, "inf in row 2, column 0.* 1 infinite"),
        (["1", "2", "3"], Y, "must hold numbers"),
        ([1j, 2j, 3j], Y, "must hold numbers"),
        (TIMES, Y, "must hold numbers"),
        (iter(X), Y, "an array or a list, .*list_iterator"),
        (np.ma.array(np.c_[X], mask=Y), Y, "masked"),
        (X, [0, 1], "each of the 3 rows"),
        (X, [1, 1, -1], "row 2 .* -1"),
        (X, [0, 0.7, 1], "row 1 .* 0.7"),
        (X, [0, np.nan, 1], "row 1 .* nan"),
        (pd.DataFrame({"flow": X, "Label": Y}), Y, "'Label'.*from_frame"),
        (pd.DataFrame({"timestamp": [1, 2, 3], "flow": X}), Y, "'timestamp'.*from_frame"),
        (pd.DataFrame({"Unnamed: 0": [1, 2, 3], "flow": X}), Y, "'Unnamed: 0'.*from_frame"),
    ],
)
def test_bad_arrays_are_refused_with_the_place(values, labels, message):
    with pytest.raises(DatasetError, match=message):
        Dataset("pump", values, labels)


@pytest.mark.parametrize(
    "option", [{"name": ""}, {"name": X}, {"ordered": "no"}, {"protocol": {}}, {"period": 0}]
)
def test_bad_options_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        Dataset(**{"name": "pump", "X": X, "y": Y, **option})


@pytest.mark.parametrize(
    "times",
    [
        TIMES,
        TIMES.tolist(),
        [str(time) for time in TIMES],
        pd.DatetimeIndex(TIMES),
        pd.Series(TIMES).dt.tz_localize("UTC").dt.tz_convert(dt.timezone(dt.timedelta(hours=2))),
        ["30/01/2024 08:00", "31/01/2024 08:00", "01/02/2024 08:00"],
    ],
)
def test_timestamps_become_datetimes_in_utc(times):
    assert np.array_equal(Dataset("pump", X, Y, timestamps=times).timestamps, TIMES)


def test_numeric_timestamps_keep_every_digit_and_durations_become_seconds():
    nanoseconds = [1_700_000_000_000_000_001 + i for i in range(3)]
    assert Dataset("pump", X, Y, timestamps=nanoseconds).timestamps.tolist() == nanoseconds
    assert Dataset("pump", X, Y, timestamps=TIMES - TIMES[0]).timestamps[1] == 86_400


@pytest.mark.parametrize(
    "times", [[1, np.nan, 3], np.array([0, "NaT", 1], "M8[s]"), ["2024-01-01", None, "x"]]
)
def test_a_missing_timestamp_is_refused(times):
    with pytest.raises(DatasetError, match=r"timestamps.*row 1"):
        Dataset("pump", X, Y, timestamps=times)


def test_the_fingerprint_follows_the_data_and_nothing_else():
    def fingerprint(values, labels=Y, **options):
        return Dataset("pump", values, labels, **options).fingerprint

    same = [np.nextafter(X, 10), np.asfortranarray(np.c_[X])]
    assert {fingerprint(values, timestamps=TIMES) for values in same} == {fingerprint(X)}
    assert fingerprint([0.0, 1e300, 1]) == fingerprint([-0.0, 1e300, 1])
    others = [fingerprint(X[::-1]), fingerprint(X, Y[::-1]), fingerprint([X], [0])]
    assert len({fingerprint(X), *others}) == 4


def test_the_fingerprint_sees_the_last_value_of_a_long_series():
    values, labels = np.zeros(200_000), np.zeros(200_000)
    before = Dataset("pump", values, labels).fingerprint
    values[-1] = 1
    assert Dataset("pump", values, labels).fingerprint != before


def test_a_period_is_found_once_and_only_on_demand():
    asked = []
    dataset = Dataset("pump", X, Y, period=lambda data: asked.append(data) or 2)
    assert asked == []
    assert (dataset.period, dataset.period, asked) == (2, 2, [dataset])


@pytest.mark.parametrize("given", [None, Protocol(warmup=10)])
def test_unordered_data_is_shuffled_and_guarded_by_ranking_alone(given):
    protocol = Dataset("pump", X, Y, ordered=False, protocol=given).protocol
    assert (protocol.keep, protocol.metrics) == ("shuffled", ("auroc", "aupr"))


def test_unordered_data_keeps_what_its_protocol_says():
    given = Protocol(keep="all", metrics=["f1"])
    assert Dataset("pump", X, Y, ordered=False, protocol=given).protocol == given


@given(st.integers(1, 3000), st.integers(1, 500))
def test_protocols_keep_the_documented_rows(n, limit):
    def rows(keep):
        return np.arange(n)[Protocol(keep=keep, max_points=limit).rows(n)].tolist()

    step = next(step for step in range(1, n + 1) if len(range(0, n, step)) <= limit)
    assert rows("all") == list(range(n))[:limit]
    assert rows("thinned") == list(range(0, n, step))
    assert rows("shuffled") == np.random.RandomState(0).permutation(n)[:limit].tolist()


@pytest.mark.parametrize(
    "field",
    [
        {"keep": "first"},
        {"max_points": 0},
        {"warmup": -1},
        {"warmup": 0.1},
        {"shingle": True},
        {"scale": "no"},
        {"clock": "seconds"},
        {"training": -1},
        {"metric_settings": {"vus_pr": 5}},
        {"metrics": "auroc"},
        {"suite_metrics": (1,)},
    ],
)
def test_a_bad_protocol_names_its_field(field):
    with pytest.raises(InputError, match=f"^{next(iter(field))} must be"):
        replace(Protocol(), **field)


def test_a_protocol_holds_plain_values():
    protocol = Protocol(warmup=np.int64(3), metrics=["auroc"])
    assert repr(protocol) == repr(Protocol(warmup=3, metrics=("auroc",)))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_narrow_integer_timestamps_are_widened(dtype):
    stamps = Dataset("pump", X, Y, timestamps=np.array([7, 5, 2**31 - 1], dtype)).timestamps
    assert np.diff(stamps * 1000).tolist() == [-2000, (2**31 - 6) * 1000]


def test_labels_in_another_order_than_the_frame_are_refused():
    frame, labels = pd.DataFrame({"flow": [1.0, 9.0, 2.0]}), pd.Series([0, 1, 0])
    with pytest.raises(DatasetError, match="y's index has the rows of `X` in another order"):
        Dataset("a", frame.sort_values("flow"), labels)
    names = pd.Index(["b", pd.NA, "a"], dtype="string")
    with pytest.raises(DatasetError, match="another order"):
        Dataset("a", frame.set_axis(names), labels.set_axis(names[::-1]))
    assert Dataset("a", frame, labels).y.tolist() == [False, True, False]


def test_a_mask_of_exclusions_may_hold_floats():
    frame = pd.DataFrame({"flow": [1.0, 9.0, 2.0], "label": [0, 1, 0]})
    excluded = Dataset.from_frame(frame, exclude=np.array([0.0, 0.0, 1.0])).excluded
    assert excluded.tolist() == [False, False, True]


HOURS = pd.date_range("2024-01-13", periods=4, freq="h", tz="UTC")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (pd.MultiIndex.from_product([[0, 1], [0, 1]]), None),
        (pd.MultiIndex.from_arrays([[0, 1, 2, 3]]), None),
        ([0, 1, 0, 1], None),
        (HOURS, HOURS.tz_convert("Europe/Berlin")),
    ],
    ids=["levels", "one level", "concatenated", "zones"],
)
def test_labels_go_by_position_if_their_index_is_no_other_order_of_the_frames(ours, theirs):
    frame = pd.DataFrame({"flow": [1.0, 2.0, 3.0, 9.0]}, index=ours)
    dataset = Dataset("a", frame, pd.Series([0, 0, 0, 1], index=theirs))
    assert dataset.y.tolist() == [False, False, False, True]


@pytest.mark.parametrize("argument", ["timestamps", "excluded"])
def test_times_and_exclusions_in_another_order_than_the_frame_are_refused(argument):
    frame = pd.DataFrame({"flow": [1.0, 9.0, 2.0]})
    with pytest.raises(DatasetError, match="another order"):
        Dataset("a", frame, [0, 1, 0], **{argument: pd.Series([0, 1, 1])[::-1]})
