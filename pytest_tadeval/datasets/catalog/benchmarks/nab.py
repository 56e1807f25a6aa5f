"""The Numenta Anomaly Benchmark."""

import json
import struct
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import SOURCES, sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED
from pytest_tadeval.metrics.inputs import Floats

WINDOWS = SOURCES["nab/labels/combined_windows.json"]
PROTOCOL = replace(PUBLISHED, suite_metrics=("nab_standard",))
_TIME_WIDTH = len("2014-07-01 00:00:00")


def read(key: str, path: Path, windows: Path) -> Dataset:
    """Keep every row in file order, although some times repeat and one steps back."""
    times, values = _columns(path)
    labels, seconds = np.zeros(len(times), dtype=bool), times.view(np.int64)
    for first, last in np.array(_windows(windows)[f"{key}.csv"], times.dtype).view(np.int64):
        labels |= (first <= seconds) & (seconds <= last)
    return Dataset(
        f"nab/{key}",
        values,
        labels,
        timestamps=times,
        protocol=PROTOCOL,
        period=daily_period,
    )


def _columns(path: Path) -> tuple[NDArray[np.datetime64], Floats]:
    """Read a file whose checksum is known, so each row is a time of fixed width and a number.

    With the times blanked out, the rows are a JSON list, which parses twice as fast as a CSV.
    """
    text = np.fromfile(path, np.uint8)
    commas = np.flatnonzero(text == ord(","))[1:]  # The first one is the header's.
    # This view has a string as wide as a time at each byte of the text.
    windows = np.ndarray(len(text) - _TIME_WIDTH, f"S{_TIME_WIDTH}", text, strides=(1,))
    times = windows[commas - _TIME_WIDTH].astype("datetime64[s]")
    windows[commas - _TIME_WIDTH] = b" " * _TIME_WIDTH
    rows = text[commas[0] + 1 :].data
    values = msgspec.json.decode(b"".join([b"[", rows, b"]"]), type=list[float])
    # numpy itself takes twice as long to make an array of a list.
    return times, np.frombuffer(struct.pack(f"{len(values)}d", *values))


@lru_cache(maxsize=1)
def _windows(path: Path) -> dict[str, list[list[str]]]:
    """Parse the labels of all series once."""
    return dict(json.loads(path.read_bytes()))


def daily_period(dataset: Dataset) -> int | None:
    """Return the points in a day, if the autocorrelation at that lag is at least 0.5."""
    assert dataset.timestamps is not None
    lag = round(np.timedelta64(1, "D") / np.median(np.diff(dataset.timestamps)))
    centred = dataset.X[:, 0] - dataset.X.mean()
    varies = np.ptp(centred) > 0
    return lag if varies and centred[lag:] @ centred[:-lag] >= 0.5 * (centred @ centred) else None


COLLECTION = downloaded("nab", "MIT", read, sources_in("nab/data/", WINDOWS))
