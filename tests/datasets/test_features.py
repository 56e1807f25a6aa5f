"""Features stay as they are: names, gaps and types, from pandas, polars and river."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from river import datasets

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError, InputError
from tests.datasets.plant import INCIDENTS, LABELS, TIMES, N, pump, rows, save

TYPED = pump(
    time=TIMES.tz_localize("Europe/Berlin").as_unit("us"),
    count=2**60 + np.arange(N) % 3,
    single=np.float32(0.1),
    open=np.arange(N) % 2 == 0,
    spare=pd.array([1, None] * 30, dtype="Int64"),
    mode=["idle", np.nan, "run"] * 20,
    grade=pd.Categorical(["2", "1"] * 30),
    code=["12A", "14B"] * 30,
    answer=["yes", "no"] * 30,
    serviced=TIMES[::-1],
)


def test_named_features_come_back_as_they_were():
    dataset = Dataset.from_frame(TYPED, label=LABELS, features=TYPED.columns[1:])
    dataset = pickle.loads(pickle.dumps(dataset))
    pd.testing.assert_frame_equal(dataset.to_frame(), TYPED.set_index("time"))
    some = np.array([5, 1, 1])
    pd.testing.assert_frame_equal(dataset.to_frame(some), TYPED.set_index("time").iloc[some])
    assert dataset.non_numeric == ("mode", "grade", "code", "serviced")
    assert np.array_equal(np.isnan(dataset.X), TYPED.iloc[:, 1:].isna())


def test_a_dataset_shares_nothing_with_the_frames_that_go_in_and_out():
    given = TYPED.drop(columns="serviced").copy()
    dataset = Dataset.from_frame(given, label=LABELS, features=["flow", "count", "mode"])
    before = dataset.to_frame().copy()
    for frame in (given, dataset.to_frame()):
        frame.loc[:, ["flow", "count"]] = 0
        frame.loc[:, "mode"] = "off"
    pd.testing.assert_frame_equal(dataset.to_frame(), before)


def test_a_file_gives_the_types_that_pandas_reads_even_with_empty_rows(tmp_path):
    frame = TYPED[["time", "count", "open", "mode", "serviced"]]
    lines = frame.to_csv(index=False).splitlines()
    path = save(tmp_path / "pump.csv", "\n".join([*lines[:5], "", ",,,,", *lines[5:]]))
    dataset = Dataset.from_file(path, label=LABELS, timestamp="time", features=frame.columns[1:])
    assert repr(dataset.to_frame().to_numpy().tolist()) == repr(frame.to_numpy()[:, 1:].tolist())
    assert dataset.time_index()[0].hour == 10


def test_spaces_around_text_in_a_file_are_no_part_of_it(read):
    dataset = read("mode , label\n idle , 0\nidle,0\n,1\n", features="mode")
    assert dataset.originals["mode"].fillna("gap").tolist() == ["idle", "idle", "gap"]


def test_the_time_can_be_a_feature_too():
    for frame in (pump(), pump().set_index("time")):
        dataset = Dataset.from_frame(frame, events=INCIDENTS, features=["time", "flow"])
        assert dataset.originals["time"].tolist() == TIMES.tolist()
        assert rows(dataset.y) == rows(LABELS)


@pytest.mark.parametrize("gap", ["", "NaN", "n/a", "NULL", "-", "#DIV/0!"])
def test_a_gap_is_nan(read, gap):
    dataset = read(f"flow,label,notes\n{gap},0,\n0.5,0,{gap}\n{gap},1,\n")
    assert np.array_equal(dataset.X, [[np.nan], [0.5], [np.nan]], equal_nan=True)
    assert dataset.left_out == {"label": "the label", "notes": "empty"}


@pytest.mark.parametrize("cells", [["1.5"] * 59 + ["offline"], ["1,250"] * N])
def test_naming_a_column_does_not_turn_faulty_numbers_into_text(cells):
    with pytest.raises(DatasetError, match=r"Column 'flow', row \d+ .* is no"):
        Dataset.from_frame(pump(flow=cells), events=[], features=["flow"])


def test_the_repr_says_what_was_taken_and_what_was_left_out():
    frame = pump(label=LABELS, mode="run", id=np.arange(N), spare=0.5)
    assert repr(Dataset.from_frame(frame, name="pump", ignore="spare")) == (
        "<Dataset 'pump': 60 points × 2 features, 4 anomalous in 2 incidents, "
        "2024-01-20 10:00 to 2024-01-20 10:59. Its features are 'flow', "
        "'pressure'. Left out: 'time' (the time), 'label' (the label), 'mode' (text), "
        "'id' (the row number), 'spare' (in ignore=).>"
    )


def test_arrays_take_names_and_gaps():
    values = [[0.5, None], [np.nan, 2]]
    assert Dataset("a", values, [0, 1]).columns is None
    assert "columns=" in Dataset("a", values, [0, 1]).column_summary
    dataset = Dataset("a", values, [0, 1], columns=np.array(["flow", "level"]))
    assert repr(dataset.columns) == "('flow', 'level')"
    assert np.isnan(dataset.X).tolist() == [[False, True], [True, False]]


def test_a_frame_as_x_brings_its_names():
    assert Dataset("a", TYPED[["flow", "mode"]], LABELS).columns == ("flow", "mode")
    assert Dataset("a", TYPED["flow"], LABELS).columns == ("flow",)
    assert Dataset("a", pd.DataFrame(np.ones((N, 2))), LABELS).columns is None
    assert Dataset("a", pd.Index(TYPED["flow"]), LABELS).columns is None
    with pytest.raises(InputError, match="names of its own"):
        Dataset("a", TYPED[["flow", "single"]], LABELS, columns=["single", "flow"])


@pytest.mark.parametrize("columns", [["a"], ["a", "a"], "ab", {"a", "b"}, [["a"], ["b"]]])
def test_each_column_needs_one_name(columns):
    with pytest.raises(InputError, match="a different name for each of the 2 columns"):
        Dataset("a", [[1, 2]], [0], columns=columns)


def test_polars_gives_what_pandas_gives():
    pl = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    frame, names = TYPED.assign(label=LABELS), TYPED.columns[1:]
    ours = Dataset.from_frame(frame, features=names)
    for theirs in (pl.from_pandas(frame), pl.from_pandas(frame).lazy()):
        dataset = Dataset.from_frame(theirs, features=names)
        assert dataset.timed_fingerprint == ours.timed_fingerprint
        assert dataset.time_index()[0].hour == 10
        assert dataset.originals["count"].tolist() == frame["count"].tolist()
    events = pl.DataFrame({"start": [TIMES[10]], "end": [TIMES[12]]})
    assert rows(Dataset.from_frame(pump(), events=events).y) == [10, 11, 12]
    assert rows(Dataset.from_frame(pump(), label=pl.Series(LABELS)).y) == rows(LABELS)


def test_polars_needs_no_pyarrow():
    pytest.importorskip("polars")
    code = """
import sys; sys.modules["pyarrow"] = None
import polars as pl
from pytest_tadeval.datasets import Dataset
frame = pl.DataFrame({"time": ["2024-01-30", "2024-01-31"], "flow": [None, 2], "mode": ["a", "b"]})
frame = frame.with_columns(pl.col("mode").cast(pl.Categorical))
dataset = Dataset.from_frame(frame, events=["2024-01-31"], features=["flow", "mode"])
print(dataset.to_frame().to_numpy().tolist(), dataset.y.tolist())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "[[nan, 'a'], [2.0, 'b']] [False, True]", done.stderr


def test_a_dataset_of_river_gives_its_own_points():
    points, labels = zip(*datasets.Phishing(), strict=True)
    dataset = Dataset.from_frame(datasets.Phishing(), name="phishing")
    assert dataset.to_frame().to_dict("records") == list(points)
    assert dataset.y.tolist() == list(labels)


def test_every_key_of_a_stream_is_a_feature():
    frame = pump(id=np.arange(N), mode="run")
    points = frame.to_dict("records")
    dataset = Dataset.from_frame(zip(points, LABELS, strict=True))
    assert dataset.columns == tuple(frame.columns)
    assert np.array_equal(dataset.timestamps, TIMES)
    some = Dataset.from_frame(zip(points, LABELS, strict=True), features=["flow"])
    assert np.array_equal(some.timestamps, TIMES)
    unlabelled = Dataset.from_frame([(x, None) for x in points], events=INCIDENTS, timestamp="time")
    assert (rows(unlabelled.y), unlabelled.columns) == (rows(LABELS), tuple(frame.columns[1:]))


def test_an_endless_stream_is_refused():
    with pytest.raises(InputError, match=r"\.take\("):
        Dataset.from_frame(datasets.synth.Agrawal())
