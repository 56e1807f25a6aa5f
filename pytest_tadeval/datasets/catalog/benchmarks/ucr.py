"""The UCR Time Series Anomaly Archive: 250 series with one anomaly each."""

from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.catalog.benchmarks.archives import read_member
from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import SOURCES, Source, packaged_text
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED

ARCHIVE = SOURCES["ucr/UCR_TimeSeriesAnomalyDatasets2021.zip"]
# Members go by their whole path: a folder beside this one holds another series 170.
ARCHIVE_FOLDER = (
    "AnomalyDatasets_2021/UCR_TimeSeriesAnomalyDatasets2021/FilesAreInHere/UCR_Anomaly_FullData/"
)


def read(key: str, path: Path) -> Dataset:
    file = FILES[key]
    values = read_member(path, ARCHIVE_FOLDER + file, _values)
    training, first, last = _positions(file)
    labels = np.zeros(len(values), dtype=bool)
    labels[first - 1 : last] = True
    protocol = replace(PUBLISHED, warmup=training, suite_metrics=("solved",))
    return Dataset(f"ucr/{key}", values, labels, protocol=protocol)


def _values(file: str, content: Path | IO[bytes]) -> NDArray[np.float64]:
    # Most files have one value on a line, but some have them all on one.
    text = content.read_bytes() if isinstance(content, Path) else content.read()
    values = np.array(text.split(), dtype=np.float64)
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
_SOURCES = {
    key: (Source(f"ucr/{file}", archive=ARCHIVE, vet=_values),) for key, file in FILES.items()
}
COLLECTION = downloaded("ucr", "none stated", read, _SOURCES)
