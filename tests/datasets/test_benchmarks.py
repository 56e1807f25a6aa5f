import gzip
import io
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.io import savemat

from pytest_tadeval.datasets import built_in_names, dataset_names, load_dataset
from pytest_tadeval.datasets.catalog.availability import describe
from pytest_tadeval.datasets.catalog.benchmarks import (
    insects,
    kddcup99,
    nab,
    odds,
    river,
    smd,
    ucr,
)
from pytest_tadeval.errors import DatasetError, DataUnavailableError
from tests.datasets.conftest import put, zipped


def count_events(labels):
    return int((np.diff(labels, prepend=0) == 1).sum())


def test_nab_keeps_file_order_and_both_ends_of_a_window(folder, monkeypatch):
    key, day = "realKnownCause/nyc_taxi", "2014-07-01"
    rows = [f"{day} 00:{minute:02}:00,{minute}.5" for minute in (0, 5, 5, 10, 3, 15)]
    series = put(folder, f"nab/data/{key}.csv", "\r\n".join(["timestamp,value", *rows]).encode())
    windows = {f"{key}.csv": [[f"{day} 00:05:00.000000", f"{day} 00:10:00.000000"]]}
    labels = put(folder, "windows", json.dumps(windows).encode())
    monkeypatch.setitem(nab.COLLECTION.sources, key, (series, labels))
    dataset = load_dataset(f"nab/{key}")
    assert dataset.X[:, 0].tolist() == [0.5, 5.5, 5.5, 10.5, 3.5, 15.5]
    assert dataset.y.tolist() == [0, 1, 1, 1, 0, 0]
    assert dataset.timestamps[4] == np.datetime64(f"{day} 00:03")
    assert (dataset.period, dataset.protocol.suite_metrics) == (None, ("nab_standard",))


def test_the_real_nab_corpus(mirror):
    corpus = [load_dataset(name) for name in dataset_names("nab")]
    assert sum(map(len, corpus)) == 365_558
    assert sum(count_events(dataset.y) for dataset in corpus) == 116
    assert sum(not dataset.y.any() for dataset in corpus) == 6
    assert sum(bool(dataset.period) for dataset in corpus if dataset.y.any()) == 14
    assert load_dataset("nab/artificialNoAnomaly/art_flatline").period is None


def test_every_real_nab_series_equals_what_pandas_reads(mirror):
    for name in dataset_names("nab"):
        path = mirror / f"nab/data/{name.removeprefix('nab/')}.csv"
        frame = pd.read_csv(path, parse_dates=["timestamp"], converters={"value": float})
        assert np.array_equal(load_dataset(name).X[:, 0], frame["value"]), name
        assert np.array_equal(load_dataset(name).timestamps, frame["timestamp"]), name


def test_a_nab_series_keeps_its_period_through_a_pickle(mirror):
    dataset = pickle.loads(pickle.dumps(load_dataset("nab/realKnownCause/nyc_taxi")))
    assert dataset.period == 48


def test_odds_is_cast_from_small_integers(folder, monkeypatch):
    savemat(file := io.BytesIO(), {"X": np.uint8([[255, 1], [2, 3]]), "y": [[0.0], [1.0]]})
    monkeypatch.setitem(
        odds.COLLECTION.sources, "letter", (put(folder, "letter.mat", file.getvalue()),)
    )
    dataset = load_dataset("odds/letter")
    assert ((dataset.X + 1).tolist(), dataset.y.tolist()) == ([[256, 2], [3, 4]], [0, 1])
    assert (dataset.ordered, dataset.protocol.max_points) == (False, 5_000)


def test_the_real_odds_sets(mirror):
    sets = {name: load_dataset(name) for name in dataset_names("odds")}
    assert (sets["odds/cardio"].X.shape, sets["odds/cardio"].y.sum()) == ((1831, 21), 176)
    assert all(0 < dataset.y.mean() < 0.4 for dataset in sets.values())


@pytest.mark.skipif(not river.shuttle_file(), reason="this river ships no shuttle data")
def test_shuttle_equals_what_river_reads():
    from river.datasets import Shuttle

    dataset = load_dataset("river/shuttle")
    rows = list(Shuttle().take(200))
    assert dataset.X[:200].tolist() == [list(x.values()) for x, _ in rows]
    assert dataset.y[:200].tolist() == [y for _, y in rows]
    assert (len(dataset), dataset.y.sum(), dataset.ordered) == (49_097, 3_511, False)
    assert "river/shuttle" in built_in_names()


@pytest.mark.parametrize("installed", [True, False])
def test_shuttle_is_never_downloaded_for_an_old_river(url_mirror, monkeypatch, installed):
    without_data = river.find_spec("json") if installed else None
    monkeypatch.setattr(river, "find_spec", lambda name: without_data)
    with pytest.raises(DataUnavailableError, match=r"river 0\.26\.1 and later"):
        load_dataset("river/shuttle")
    assert "river/shuttle" not in built_in_names()
    assert describe("river")[0].state == "missing"
    assert url_mirror.requests == []


KEY = "135_InternalBleeding16"
UCR_FILE = "135_UCR_Anomaly_InternalBleeding16_1200_4187_4199.txt"
LINES = "".join(f"   {value:.7e}\r\n" for value in range(5000)).encode()


@pytest.mark.parametrize("content", [LINES, LINES.replace(b"\r\n", b"")], ids=["lines", "one line"])
def test_ucr_counts_its_anomaly_from_one_with_both_ends(folder, content):
    put(folder, f"ucr/{UCR_FILE}", content)
    dataset = load_dataset(f"ucr/{KEY}")
    assert dataset.X[dataset.y, 0].tolist() == list(range(4186, 4199))
    assert (dataset.protocol.warmup, dataset.protocol.suite_metrics) == (1200, ("solved",))


def test_ucr_reads_one_member_of_the_zip_and_extracts_none(url_mirror, tmp_path, monkeypatch):
    members = {
        ucr.ARCHIVE_FOLDER + UCR_FILE: LINES,
        f"AnomalyDatasets_2021/introducingMERLIN/{UCR_FILE}": b"7 " * 5000,
        "../../escaped.txt": b"",
        str(tmp_path / "absolute.txt"): b"",
    }
    archive = url_mirror.offer(ucr.ARCHIVE.path, zipped(members))
    [series] = ucr.COLLECTION.sources[KEY]
    monkeypatch.setitem(ucr.COLLECTION.sources, KEY, (replace(series, archive=archive),))
    assert load_dataset(f"ucr/{KEY}").X[:, 0].tolist() == list(range(5000))
    assert list(tmp_path.rglob("*.txt")) == []


def test_a_zip_without_the_series_is_named(folder, monkeypatch):
    archive = put(folder, ucr.ARCHIVE.path, zipped({UCR_FILE: LINES}))
    [series] = ucr.COLLECTION.sources[KEY]
    monkeypatch.setitem(ucr.COLLECTION.sources, KEY, (replace(series, archive=archive),))
    with pytest.raises(DatasetError, match=r"\.zip does not hold the series"):
        load_dataset(f"ucr/{KEY}")


@pytest.mark.parametrize("content", [b"<html>Not found</html>", LINES[:1800], b""], ids=len)
def test_a_mirrors_broken_ucr_file_is_refused(folder, content):
    put(folder, f"ucr/{UCR_FILE}", content)
    with pytest.raises(DatasetError, match="does not hold the series"):
        load_dataset(f"ucr/{KEY}")


def test_a_page_in_place_of_a_file_without_a_known_sum_is_not_cached(url_mirror, cache):
    url_mirror.offer(f"ucr/{UCR_FILE}", LINES, "html", "html", "html")
    with pytest.raises(DataUnavailableError, match="HTML page"):
        load_dataset(f"ucr/{KEY}")
    assert list(cache.rglob("*.txt")) == []
    assert len(load_dataset(f"ucr/{KEY}")) == 5000


def test_the_real_ucr_suite_is_the_short_series(mirror):
    assert all(len(load_dataset(name)) <= 20_000 for name in dataset_names("ucr"))
    assert "ucr/207_CHARISten" not in dataset_names("ucr")
    assert len(load_dataset("ucr/207_CHARISten")) > 20_000


def test_smd_joins_values_and_labels(folder, monkeypatch):
    files = put(folder, "values", b"0.1,0.2\n0.3,0.4\n"), put(folder, "labels", b"0\n1\n")
    monkeypatch.setitem(smd.COLLECTION.sources, "machine-1-1", files)
    dataset = load_dataset("smd/machine-1-1")
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[0.1, 0.2], [0.3, 0.4]], [0, 1])


def test_insects_has_its_label_last_written_as_a_float(folder, monkeypatch):
    table = np.c_[np.arange(66).reshape(2, 33) / 4, [0, 1]]
    text = "\n".join(",".join(map(str, row)) for row in table.tolist())
    monkeypatch.setitem(
        insects.COLLECTION.sources, "abrupt", (put(folder, "abrupt.csv", text.encode()),)
    )
    dataset = load_dataset("insects/abrupt")
    assert np.array_equal(np.c_[dataset.X, dataset.y], table)
    assert (dataset.protocol.keep, dataset.protocol.max_points) == ("thinned", 10_000)


def test_kdd_keeps_logged_in_http_connections(folder, monkeypatch):
    rows = [
        ("http", 1, "normal."),
        ("smtp", 1, "back."),
        ("http", 0, "back."),
        ("http", 1, "back."),
    ]
    text = "".join(
        f"0,tcp,{service},SF,181,5450,0,0,0,0,0,{logged_in},{'0,' * 29}{label}\n"
        for service, logged_in, label in rows
    )
    monkeypatch.setitem(
        kddcup99.COLLECTION.sources, "http", (put(folder, "kdd.gz", gzip.compress(text.encode())),)
    )
    dataset = load_dataset("kddcup99/http")
    assert dataset.y.tolist() == [0, 1]
    assert dataset.X[0] == pytest.approx([math.log(0.1), math.log(181.1), math.log(5450.1)])


def test_the_real_drift_streams(mirror):
    http = load_dataset("kddcup99/http")
    assert (http.X.shape, http.y.sum()) == ((58_725, 3), 2_209)
    assert load_dataset("smd/machine-2-1").X.shape == (23_694, 38)
