"""The Outlier Detection DataSets, as MATLAB files. Their rows are in no time order."""

from pathlib import Path

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import ODDS


def read(key: str, path: Path) -> Dataset:
    from scipy.io import loadmat

    arrays = loadmat(str(path))
    return Dataset(f"odds/{key}", arrays["X"], arrays["y"], ordered=False, protocol=ODDS)


COLLECTION = downloaded("odds", "none stated", read, sources_in("odds/"))
