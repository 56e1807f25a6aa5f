"""INSECTS: 33 features of an optical sensor, with one mosquito species as the anomaly."""

import numpy as np

from pytest_tadeval.datasets.catalog.cache import locate
from pytest_tadeval.datasets.catalog.collection import downloaded, sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import DRIFT

FILES = sources_in("insects/")


def read(key: str) -> Dataset:
    table = np.loadtxt(locate(FILES[key]), delimiter=",")
    return Dataset(f"insects/{key}", table[:, :-1], table[:, -1], protocol=DRIFT)


COLLECTION = downloaded("insects", "CC BY 4.0", read, {key: (FILES[key],) for key in FILES})
