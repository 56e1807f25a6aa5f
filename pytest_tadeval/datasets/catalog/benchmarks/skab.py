"""The Skoltech Anomaly Benchmark: eight sensors of a water circuit, in their own units."""

from dataclasses import replace
from pathlib import Path

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED

PROTOCOL = replace(PUBLISHED, scale=False, warmup=400)


def read(key: str, path: Path) -> Dataset:
    """The last column marks change points. It is a second label, and so no feature."""
    return Dataset.from_file(path, name=f"skab/{key}", label="anomaly", protocol=PROTOCOL)


COLLECTION = downloaded("skab", "GPL-3.0", read, sources_in("skab/"))
