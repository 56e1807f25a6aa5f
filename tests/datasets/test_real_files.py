"""Files from public projects load in one call, with the counts that their publishers give."""

from pathlib import Path

import numpy as np
import pytest

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.errors import DatasetError


@pytest.mark.parametrize(
    ("file", "options", "shape", "anomalous", "start"),
    [
        ("tsb-ad/001_NAB_id_1_Facility_tr_1007_1st_2014.csv", {}, (4031, 1), 343, "None"),
        ("tsb-ad/107_SMAP_E-9_2075_5550.csv", {}, (8302, 25), 351, "None"),
        ("timeeval/135_UCR_Anomaly_InternalBleeding16_TEST.csv", {}, (7501, 1), 12, "0"),
        ("timeeval/S06R02E0.csv", {}, (7040, 9), 0, "1970-01-01"),
        ("skab/valve1/0.csv", {"label": "anomaly"}, (1147, 8), 401, "2020-03-09"),
        ("users/occupancy.txt", {"label": "Occupancy"}, (2665, 5), 972, "2015-02-02T14:19"),
        ("users/batadal.csv", {"label": "ATT_FLAG"}, (4177, 43), 492, "2016-07-04T00"),
        ("users/merlion.csv", {"label": "kpi_label"}, (86_807, 1), 213, "1583140320000"),
        ("users/cloud_monitoring.csv", {}, (710, 1), 115, "2018-06-19"),
    ],
)
def test_a_file_with_its_labels(mirror, file, options, shape, anomalous, start):
    dataset = Dataset.from_file(mirror / file, **options)
    assert (dataset.name, dataset.X.shape, dataset.y.sum()) == (Path(file).stem, shape, anomalous)
    assert str(dataset.timestamps if start == "None" else dataset.timestamps[0]).startswith(start)
    assert np.isnan(dataset.X).sum() == (26 if "cloud" in file else 0)


def test_their_times_have_the_right_steps(mirror):
    hourly = Dataset.from_file(mirror / "users/batadal.csv", label="ATT_FLAG")
    assert (np.diff(hourly.timestamps) == np.timedelta64(1, "h")).all()
    assert Dataset.from_file(mirror / "users/merlion.csv", label="kpi_label").tick == 0.001


def test_values_and_labels_apart(mirror):
    users = mirror / "users"
    dataset = Dataset.from_file(
        users / "adtk_training.csv", label=users / "adtk_known_anomalies.csv"
    )
    assert (dataset.X.shape, dataset.y.sum()) == ((9000, 1), 919)


def test_three_series_labelled_by_words(mirror):
    path, words = mirror / "users/trainset.csv", ["foo", "bar", "biz"]
    with pytest.raises(DatasetError, match="by='series'"):
        Dataset.from_file(path)
    datasets = Dataset.many(path, by="series", anomalous=words)
    assert [(len(d), d.y.sum()) for d in datasets] == [(1995, 213), (1995, 92), (1995, 3)]


@pytest.mark.parametrize(
    ("file", "options", "fingerprint"),
    [
        ("occupancy.txt", {"label": "Occupancy"}, "d5a4b9703f00-60c750d4"),
        ("batadal.csv", {"label": "ATT_FLAG"}, "807024d6b5ad-524117c2"),
        ("merlion.csv", {"label": "kpi_label"}, "7692ffaffe5f-a0200926"),
        ("cloud_monitoring.csv", {}, "e4b63efc9fb5-edd18290"),
    ],
)
def test_the_fingerprints_in_released_baselines_still_match(mirror, file, options, fingerprint):
    assert Dataset.from_file(mirror / "users" / file, **options).timed_fingerprint == fingerprint
