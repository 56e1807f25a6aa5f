"""The http stream of KDD Cup 1999, taken from the cup's 10% file."""

import gzip
from pathlib import Path

import numpy as np

from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import SOURCES
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import DRIFT

FILE = SOURCES["kddcup99/kddcup.data_10_percent.gz"]
DURATION, SERVICE, SOURCE_BYTES, DESTINATION_BYTES, LOGGED_IN = 0, 2, 4, 5, 11


def read(key: str, path: Path) -> Dataset:
    counts, labels = [], []
    with gzip.open(path, "rt", encoding="ascii") as file:
        for fields in (line.rstrip().split(",") for line in file if ",http," in line):
            if fields[SERVICE] == "http" and fields[LOGGED_IN] == "1":
                counts.append((fields[DURATION], fields[SOURCE_BYTES], fields[DESTINATION_BYTES]))
                labels.append(fields[-1] != "normal.")
    values = np.log(np.array(counts, dtype=np.float64) + 0.1)
    return Dataset(f"kddcup99/{key}", values, labels, protocol=DRIFT)


COLLECTION = downloaded("kddcup99", "none stated", read, {"http": (FILE,)})
