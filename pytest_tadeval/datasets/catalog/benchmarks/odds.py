"""The Outlier Detection DataSets, as MATLAB files. Their rows are in no time order."""

from pytest_tadeval.datasets.catalog.cache import locate
from pytest_tadeval.datasets.catalog.collection import downloaded, sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import ODDS

FILES = sources_in("odds/")


def read(key: str) -> Dataset:
    from scipy.io import loadmat

    arrays = loadmat(str(locate(FILES[key])))
    return Dataset(f"odds/{key}", arrays["X"], arrays["y"], ordered=False, protocol=ODDS)


COLLECTION = downloaded("odds", "none stated", read, {key: (FILES[key],) for key in FILES})
