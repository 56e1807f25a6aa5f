"""The Skoltech Anomaly Benchmark: eight sensors of a water circuit, in their own units."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED

PROTOCOL = replace(PUBLISHED, scale=False, warmup=400)


def read(key: str, path: Path) -> Dataset:
    """The last column marks change points. It is a second label, and so no feature."""
    header, *lines = path.read_text(encoding="ascii").splitlines()
    _, *sensors, _, _ = header.split(";")
    row = [("time", "S19"), ("values", np.float64, (len(sensors),)), ("labels", np.float64, (2,))]
    table = np.loadtxt(lines, np.dtype(row), delimiter=";")
    return Dataset(
        f"skab/{key}",
        table["values"],
        table["labels"][:, 0],
        columns=sensors,
        timestamps=table["time"].astype("datetime64[s]"),
        protocol=PROTOCOL,
    )


COLLECTION = downloaded("skab", "GPL-3.0", read, sources_in("skab/"))
