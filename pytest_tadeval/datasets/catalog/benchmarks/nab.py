"""The Numenta Anomaly Benchmark."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import SOURCES, sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED

WINDOWS = SOURCES["nab/labels/combined_windows.json"]
PROTOCOL = replace(PUBLISHED, suite_metrics=("nab_standard",))


def read(key: str, path: Path, windows: Path) -> Dataset:
    """Keep every row in file order, although some times repeat and one steps back."""
    columns = np.dtype([("time", "S19"), ("value", np.float64)])
    table = np.loadtxt(path, columns, delimiter=",", skiprows=1)
    times = table["time"].astype("datetime64[s]")  # Quicker than loadtxt's own conversion.
    labels = np.zeros(len(table), dtype=bool)
    for window in _windows(windows)[f"{key}.csv"]:
        first, last = np.array(window, dtype="datetime64[s]")
        labels |= (first <= times) & (times <= last)
    return Dataset(
        f"nab/{key}",
        table["value"],
        labels,
        timestamps=times,
        protocol=PROTOCOL,
        period=daily_period,
    )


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
