"""The Server Machine Dataset: the labelled half of 28 machines, with 38 features each."""

from pathlib import Path

import numpy as np

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import DRIFT


def read(key: str, values: Path, labels: Path) -> Dataset:
    X = np.loadtxt(values, delimiter=",")
    return Dataset(f"smd/{key}", X, np.loadtxt(labels), protocol=DRIFT)


_LABELS = sources_in("smd/test_label/")
_FILES = {key: values + _LABELS[key] for key, values in sources_in("smd/test/").items()}
COLLECTION = downloaded("smd", "MIT", read, _FILES)
