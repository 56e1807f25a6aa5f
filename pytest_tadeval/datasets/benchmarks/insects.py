"""INSECTS: 33 features of an optical sensor, with one mosquito species as the anomaly."""

from functools import partial

import numpy as np

from pytest_tadeval.datasets.cache import locate
from pytest_tadeval.datasets.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import DRIFT
from pytest_tadeval.datasets.sources import sources_in

FILES = sources_in("insects/")


def read(key: str) -> Dataset:
    table = np.loadtxt(locate(FILES[key]), delimiter=",")
    return Dataset(f"insects/{key}", table[:, :-1], table[:, -1], protocol=DRIFT)


COLLECTION = Collection(
    "insects",
    {key: partial(read, key) for key in FILES},
    "CC BY 4.0",
    {key: (source,) for key, source in FILES.items()},
)
