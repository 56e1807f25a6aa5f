"""The Server Machine Dataset: the labelled half of 28 machines, with 38 features each."""

import numpy as np

from pytest_tadeval.datasets.catalog.cache import locate
from pytest_tadeval.datasets.catalog.collection import downloaded, sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import DRIFT

VALUES = sources_in("smd/test/")
LABELS = sources_in("smd/test_label/")


def read(key: str) -> Dataset:
    values = np.loadtxt(locate(VALUES[key]), delimiter=",")
    return Dataset(f"smd/{key}", values, np.loadtxt(locate(LABELS[key])), protocol=DRIFT)


COLLECTION = downloaded("smd", "MIT", read, {key: (VALUES[key], LABELS[key]) for key in VALUES})
