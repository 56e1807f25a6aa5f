"""Training rows go before the data as its warm-up."""

import numpy as np
import pandas as pd
import pytest

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.errors import DatasetError, InputError
from tests.datasets.plant import INCIDENTS, TIMES, N, pump, rows, save

CLEAN = pump(1, time=TIMES - pd.Timedelta("1D"))[:20]
FEATURES = ["flow", "pressure"]


def trained(train, frame=None, **options):
    frame = pump() if frame is None else frame
    return Dataset.from_frame(frame, train=train, **{"events": INCIDENTS, **options})


@pytest.mark.parametrize(
    "train",
    [
        CLEAN,
        CLEAN.iloc[:, ::-1],
        CLEAN.set_index("time"),
        CLEAN.rename(columns=str.upper).assign(label=1, speed=3.5, site="rig"),
        Dataset.from_frame(CLEAN.iloc[:, ::-1], events=[]),
        Dataset("clean", CLEAN[FEATURES].to_numpy(), np.zeros(20), timestamps=CLEAN["time"]),
        "file",
    ],
)
def test_training_rows_come_first_with_their_columns_matched_by_name(tmp_path, train):
    train = save(tmp_path / "clean.csv", CLEAN) if isinstance(train, str) else train
    dataset, both = trained(train, exclude=[TIMES[0]]), pd.concat([CLEAN, pump()])
    assert np.array_equal(dataset.X, both[FEATURES])
    assert np.array_equal(dataset.timestamps, both["time"])
    assert (rows(dataset.y), rows(dataset.excluded)) == ([30, 31, 32, 60], [20])
    earlier = dataset.renamed("earlier").as_of(40, dataset.incident_rows, None)
    assert dataset.protocol.warmup == dataset.training_rows == earlier.training_rows == 20
    assert trained(None).training_rows == 0


def test_events_are_about_the_data_and_never_the_training_rows():
    assert rows(trained(pump(1)).y) == [70, 71, 72, 100]
    timeless = trained(CLEAN, pump().drop(columns="time"), events=[(0, 1)])
    assert (rows(timeless.y), timeless.timestamps) == ([20, 21], None)


def test_training_rows_without_times_lead_up_to_the_data():
    expected = pd.date_range(end=TIMES[-1], periods=N + 20, freq="min")
    assert np.array_equal(trained(CLEAN[FEATURES]).timestamps, expected)


def test_an_array_gives_its_columns_in_the_order_of_the_features():
    values = CLEAN[FEATURES].to_numpy()
    assert trained(values).timed_fingerprint == trained(CLEAN[FEATURES]).timed_fingerprint
    assert trained(values[:, 0].tolist(), features=["flow"]).X[:20, 0].tolist() == [*values[:, 0]]
    with pytest.raises(InputError, match=r"Dataset\.from_frame\(.*train=\.\.\.\)"):
        Dataset("pump", values, np.zeros(20), train=values)


def test_a_shuffle_leaves_the_training_rows_in_front():
    order = trained(CLEAN, ordered=False).protocol.rows(N + 20).tolist()
    assert order[:20] == list(range(20))
    assert sorted(order) == list(range(N + 20)) != order


def test_features_keep_their_types_across_both_tables():
    data = pump(mode=pd.Categorical(["run"] * N), open=np.arange(N) % 2 == 0, count=3)
    train = CLEAN.assign(mode="idle", open=1, count=4)
    frame = trained(train, data, features=["mode", "open", "count"]).to_frame()
    assert frame.iloc[19:21].to_numpy().tolist() == [["idle", True, 4], ["run", True, 3]]
    assert [str(kind) for kind in frame.dtypes] == ["category", "bool", "int64"]


def test_each_series_of_a_long_table_gets_its_own_training_rows():
    long = pd.concat([pump(host="a"), pump(host="b")])
    train = pd.concat([CLEAN.assign(host="b"), CLEAN[:5].assign(host="a")])
    for given in (train, {"a": CLEAN[:5], "b": Dataset.from_frame(CLEAN, events=[])}):
        datasets = Dataset.many(long, by="host", events=[], train=given)
        assert [dataset.protocol.warmup for dataset in datasets] == [5, 20]
    with pytest.raises(DatasetError, match="no rows for 'a'"):
        Dataset.many(long, by="host", events=[], train=train[:20])


@pytest.mark.parametrize(
    ("train", "message"),
    [
        (CLEAN.drop(columns="flow"), "'flow' names none of the columns"),
        (Dataset("wide", np.ones((5, 3)), np.zeros(5)), "names none of the columns 0, 1, 2"),
        (CLEAN.assign(flow="offline"), "'flow', row 0 .* no finite number"),
        (CLEAN[::-1], "goes back in time"),
        (CLEAN.assign(time=CLEAN["time"].dt.tz_localize("UTC")), "no time zone"),
        (CLEAN[:0], "no rows"),
    ],
)
def test_training_rows_that_do_not_fit_are_refused(train, message):
    with pytest.raises(DatasetError, match=f"^train=: .*{message}"):
        trained(train)


@pytest.mark.parametrize("cells", [1.5, TIMES[:20]])
def test_a_feature_of_another_kind_is_refused(cells):
    with pytest.raises(DatasetError, match=r"'mode' holds \w+, and the data's holds text"):
        trained(CLEAN.assign(mode=cells), pump(mode="run"), features=["mode"])


def test_the_warm_up_is_given_once():
    assert trained(CLEAN, protocol=Protocol(shingle=3)).protocol.shingle == 3
    with pytest.raises(InputError, match="train= are the warm-up"):
        trained(CLEAN, protocol=Protocol(warmup=5))
    with pytest.raises(InputError, match="train= takes"):
        trained(0.5)
