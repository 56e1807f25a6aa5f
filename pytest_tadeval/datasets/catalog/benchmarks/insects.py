"""INSECTS: 33 features of an optical sensor, with one mosquito species as the anomaly."""

from pathlib import Path

import numpy as np

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import DRIFT


def read(key: str, path: Path) -> Dataset:
    table = np.loadtxt(path, delimiter=",")
    return Dataset(f"insects/{key}", table[:, :-1], table[:, -1], protocol=DRIFT)


COLLECTION = downloaded("insects", "CC BY 4.0", read, sources_in("insects/"))
