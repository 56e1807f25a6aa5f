"""Real data that river ships, read without importing river."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pytest_tadeval.datasets.catalog.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import ODDS
from pytest_tadeval.errors import DataUnavailableError


def shuttle_file() -> Path | None:
    """Return river's copy. Older releases have none, and their own loader would download it."""
    spec = find_spec("river")
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin).parent / "datasets" / "shuttle.csv.gz"
    return path if path.is_file() else None


def read_shuttle() -> Dataset:
    if (path := shuttle_file()) is None:
        raise DataUnavailableError(
            "river/shuttle comes with river 0.26.1 and later, and the installed river has no "
            "copy. Upgrade river, or use odds/shuttle."
        )
    table = np.loadtxt(path, dtype=np.int64, delimiter=",", skiprows=1)
    return Dataset("river/shuttle", table[:, :-1], table[:, -1], ordered=False, protocol=ODDS)


COLLECTION = Collection("river", {"shuttle": read_shuttle}, "shipped with river (BSD-3-Clause)")
