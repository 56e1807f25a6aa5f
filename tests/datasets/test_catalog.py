import subprocess
import sys

import numpy as np
import pytest

from pytest_tadeval.datasets import (
    COLLECTIONS,
    Collection,
    Dataset,
    dataset_names,
    load_dataset,
)
from pytest_tadeval.datasets.catalog import names as catalog
from pytest_tadeval.datasets.catalog.availability import describe, fetch
from pytest_tadeval.datasets.catalog.collection import Source
from pytest_tadeval.errors import DatasetError, DataUnavailableError, InputError
from tests.datasets.conftest import put


@pytest.fixture
def add():
    added = []

    def add(*arguments):
        added.append(Collection(*arguments))
        COLLECTIONS.add(added[-1])

    yield add
    for collection in added:
        COLLECTIONS.pop(collection.name)


def pump():
    return Dataset("any name", np.linspace(0, 1, 100), np.zeros(100))


def test_the_catalog_lists_everything_without_a_download():
    sizes = {
        "synthetic": 8,
        "river": 1,
        "odds": 17,
        "nab": 58,
        "ucr/*": 250,
        "smd": 28,
        "kddcup99": 1,
        "insects": 4,
        "tsb-ad": 1070,
        "skab": 34,
    }
    assert {pattern: len(dataset_names(pattern)) for pattern in sizes} == sizes
    assert dataset_names() == dataset_names(*sizes)


def test_the_drift_suite_spans_three_collections():
    names = dataset_names("drift")
    assert names[:5] == dataset_names("insects", "kddcup99")
    assert names[5:] == ["smd/machine-1-1", "smd/machine-2-1", "smd/machine-3-1"]


def test_names_follow_the_patterns_without_duplicates():
    names = dataset_names("odds/wbc", "odds/v*", "odds/w*")
    assert names == ["odds/wbc", "odds/vertebral", "odds/vowels"]


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("odds/cardoi", "Did you mean 'odds/cardio'"),
        ("nyc_taxi", "'nab/realKnownCause/nyc_taxi'"),
        ("NAB", "Did you mean 'nab'"),
        ("syntetic/*", "'synthetic"),
        ("data/pump.csv", "Dataset.from_file"),
        ("skab/valve1/10.csv", "mean 'skab/valve1/10'"),
        (
            "tsb-ad/001_NAB_id_1_Facility_tr_1007_1st_2014.csv",
            "mean 'tsb-ad/001_NAB_id_1_Facility'",
        ),
        ("zzzz", "Collections and suites: synthetic"),
        ("", "Collections and suites"),
        (["nab"], "named by a string"),
    ],
)
@pytest.mark.parametrize("call", [load_dataset, dataset_names])
def test_an_unknown_name_gets_a_hint(call, name, hint):
    with pytest.raises(DatasetError, match=hint):
        call(name)


@pytest.mark.parametrize("pattern", ["nab", "odds/*"])
def test_a_suite_is_not_one_dataset(pattern):
    with pytest.raises(DatasetError, match="tad_suite"):
        load_dataset(pattern)


def test_a_pattern_imports_only_the_benchmark_that_it_names():
    script = (
        "import sys; from pytest_tadeval import dataset_names; dataset_names('nab/real*');"
        "print(*(name.rpartition('.')[2] for name in sys.modules if '.benchmarks.' in name))"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "nab" in imported
    assert not {"tsb_ad", "ucr"} & {*imported}


def test_an_added_collection_cannot_take_the_name_of_a_benchmark():
    with pytest.raises(InputError, match="'nab' is already taken"):
        COLLECTIONS.add(Collection("nab", {"pump": pump}))


def test_an_added_collection_is_listed_loaded_once_and_named_by_the_catalog(add):
    calls = []
    add("plant", {"pump[1]": lambda: calls.append(1) or pump(), "pump1": pump}, "in-house")
    assert dataset_names("plant/pump[1]") == ["plant/pump[1]"]
    assert [(row.licence, row.state) for row in describe("plant")] == [("in-house", "built in")] * 2
    assert load_dataset("plant/pump[1]") is load_dataset("plant/pump[1]")
    assert (load_dataset("plant/pump[1]").name, calls) == ("plant/pump[1]", [1])


def test_a_loader_must_return_a_dataset(add):
    add("plant", {"pump": lambda: ([1], [0])})
    with pytest.raises(DatasetError, match="plant/pump must return a Dataset, not tuple"):
        load_dataset("plant/pump")


@pytest.mark.parametrize(
    ("name", "loaders"), [("a/b", {}), ("plant", [pump]), ("plant", {"pump": pump()})]
)
def test_a_malformed_collection_is_refused(name, loaders):
    with pytest.raises(InputError, match="collection"):
        Collection(name, loaders)


def test_the_least_recently_used_dataset_is_dropped_first(add):
    add("plant", dict.fromkeys(map(str, range(101)), pump))
    a, b, *_ = (load_dataset(f"plant/{key}") for key in (0, 1, 0, *range(2, 101)))
    assert load_dataset("plant/0") is a
    assert load_dataset("plant/1") is not b


def test_only_the_latest_large_dataset_is_kept(add, monkeypatch):
    add("plant", dict.fromkeys("ab", pump))
    monkeypatch.setattr(catalog, "LARGE_DATASET_BYTES", 100)
    a, b = load_dataset("plant/a"), load_dataset("plant/b")
    assert load_dataset("plant/b") is b
    assert load_dataset("plant/a") is not a


UCR = "ucr/135_InternalBleeding16"
UCR_FILE = "ucr/135_UCR_Anomaly_InternalBleeding16_1200_4187_4199.txt"


def test_an_earlier_load_does_not_hide_that_data_is_missing(folder, monkeypatch):
    put(folder, UCR_FILE, b"1 " * 5000)
    load_dataset(UCR)
    monkeypatch.delenv("TADEVAL_MIRROR")
    with pytest.raises(DataUnavailableError, match="offline"):
        load_dataset(UCR)


def test_describe_follows_a_dataset_into_the_cache(folder, cache):
    assert describe(UCR)[0].state == "missing"
    put(folder, UCR_FILE, b"1 " * 5000)
    assert describe(UCR)[0].state == "mirrored"
    assert fetch(UCR)[0].state == "cached"
    put(cache, UCR_FILE, b"1 " * 4999)
    assert describe(UCR)[0].state == "mirrored"


def test_describe_gives_sizes_and_counts_a_damaged_file_as_missing(folder):
    put(folder, "odds/cardio.mat", b"<html>")
    [cardio] = describe("odds/cardio")
    assert (cardio.state, cardio.licence) == ("missing", "none stated")
    assert 10_000 < cardio.size < 1_000_000


def test_describe_gives_no_size_where_that_of_one_file_is_unknown(add):
    add("plant", {"pump": pump}, "", {"pump": (Source("values"), Source("labels", size=9))})
    assert describe("plant")[0].size is None


def test_fetch_downloads(url_mirror):
    url_mirror.offer(UCR_FILE, b"1 " * 5000)
    assert [row.state for row in fetch(UCR, "synthetic/drift")] == ["cached", "built in"]


def test_loading_at_hand_data_imports_nothing_heavy(mirror):
    script = (
        "import sys; from pytest_tadeval.datasets import *;"
        f"[load_dataset(n) for n in built_in_names() + dataset_names('*taxi', {UCR!r})];"
        "print(*{'pandas', 'pooch', 'scipy', 'river', 'filelock', 'tqdm'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
