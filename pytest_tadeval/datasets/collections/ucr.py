"""The UCR Time Series Anomaly Archive: 250 series with one anomaly each."""

from functools import partial

import numpy as np

from pytest_tadeval.datasets.cache import locate
from pytest_tadeval.datasets.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.datasets.sources import Source, packaged_text


def _key(file: str) -> str:
    return file.replace("_UCR_Anomaly", "").rsplit("_", 3)[0]


_LINES = [line.split() for line in packaged_text("ucr_series.txt").splitlines()]
FILES = {_key(line[0]): line[0] for line in _LINES}
SHORT = tuple(f"ucr/{_key(line[0])}" for line in _LINES if "short" in line)


def read(key: str) -> Dataset:
    training, first, last = map(int, FILES[key].removesuffix(".txt").split("_")[-3:])
    values = np.array(locate(Source(f"ucr/{FILES[key]}")).read_bytes().split(), dtype=np.float64)
    labels = np.zeros(len(values), dtype=bool)
    labels[first - 1 : last] = True
    protocol = Protocol(warmup=training, suite_metrics=("solved",))
    return Dataset(f"ucr/{key}", values, labels, protocol=protocol)


COLLECTION = Collection("ucr", {key: partial(read, key) for key in FILES}, "none stated")
