"""The UCR Time Series Anomaly Archive: 250 series with one anomaly each."""

import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.cache import locate
from pytest_tadeval.datasets.collection import (
    SOURCES,
    Source,
    downloaded,
    packaged_text,
)
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import Protocol
from pytest_tadeval.errors import DatasetError

ARCHIVE = SOURCES["ucr/UCR_TimeSeriesAnomalyDatasets2021.zip"]
# Members go by their whole path: a folder beside this one holds another series 170.
ARCHIVE_FOLDER = (
    "AnomalyDatasets_2021/UCR_TimeSeriesAnomalyDatasets2021/FilesAreInHere/UCR_Anomaly_FullData/"
)


def read(key: str) -> Dataset:
    file = FILES[key]
    path = locate(SERIES[key])
    try:
        values = _values(file, path.read_bytes() if path.name == file else _member(path, file))
    except (KeyError, ValueError) as error:
        raise DatasetError(f"{path} does not hold the series ucr/{key}: {error}") from None
    training, first, last = _positions(file)
    labels = np.zeros(len(values), dtype=bool)
    labels[first - 1 : last] = True
    protocol = Protocol(warmup=training, suite_metrics=("solved",))
    return Dataset(f"ucr/{key}", values, labels, protocol=protocol)


def _member(path: Path, file: str) -> bytes:
    with zipfile.ZipFile(path) as archive:
        return archive.read(ARCHIVE_FOLDER + file)


def _values(file: str, content: bytes) -> NDArray[np.float64]:
    # Most files have one value on a line, but some have them all on one.
    values = np.array(content.split(), dtype=np.float64)
    if len(values) < _positions(file)[2]:
        raise ValueError(f"it ends after {len(values)} values, before its anomaly does")
    return values


def _positions(file: str) -> list[int]:
    """Return the training length, and the anomaly's first and last point counted from 1."""
    return [int(number) for number in file.removesuffix(".txt").split("_")[-3:]]


def _key(file: str) -> str:
    return file.replace("_UCR_Anomaly", "").rsplit("_", 3)[0]


# Each line is a file name, followed by "short" if the series has at most 20,000 points.
_LINES = [line.split() for line in packaged_text("ucr_series.txt").splitlines()]
FILES = {_key(line[0]): line[0] for line in _LINES}
SHORT = tuple(f"ucr/{_key(line[0])}" for line in _LINES if "short" in line)
SERIES = {
    key: Source(f"ucr/{file}", archive=ARCHIVE, parse=partial(_values, file))
    for key, file in FILES.items()
}
COLLECTION = downloaded("ucr", "none stated", read, {key: (SERIES[key],) for key in SERIES})
