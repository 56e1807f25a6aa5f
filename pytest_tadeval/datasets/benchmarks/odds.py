"""The Outlier Detection DataSets, as MATLAB files. Their rows are in no time order."""

from functools import partial

from pytest_tadeval.datasets.cache import locate
from pytest_tadeval.datasets.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import ODDS
from pytest_tadeval.datasets.sources import sources_in

FILES = sources_in("odds/")


def read(key: str) -> Dataset:
    from scipy.io import loadmat

    arrays = loadmat(str(locate(FILES[key])))
    return Dataset(f"odds/{key}", arrays["X"], arrays["y"], ordered=False, protocol=ODDS)


COLLECTION = Collection(
    "odds",
    {key: partial(read, key) for key in FILES},
    "none stated",
    {key: (source,) for key, source in FILES.items()},
)
