"""Long multivariate streams whose normal behaviour drifts: KDD Cup 1999, INSECTS and SMD."""

import gzip

import numpy as np

from pytest_tadeval.datasets.cache import locate
from pytest_tadeval.datasets.collection import SOURCES, Collection, downloaded, sources_in
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import DRIFT

KDD_FILE = SOURCES["kddcup99/kddcup.data_10_percent.gz"]
DURATION, SERVICE, SOURCE_BYTES, DESTINATION_BYTES, LOGGED_IN = 0, 2, 4, 5, 11


def read_http() -> Dataset:
    """The http stream of KDD Cup 1999, taken from the cup's 10% file."""
    counts, labels = [], []
    with gzip.open(locate(KDD_FILE), "rt", encoding="ascii") as file:
        for fields in (line.rstrip().split(",") for line in file if ",http," in line):
            if fields[SERVICE] == "http" and fields[LOGGED_IN] == "1":
                counts.append((fields[DURATION], fields[SOURCE_BYTES], fields[DESTINATION_BYTES]))
                labels.append(fields[-1] != "normal.")
    values = np.log(np.array(counts, dtype=np.float64) + 0.1)
    return Dataset("kddcup99/http", values, labels, protocol=DRIFT)


KDDCUP99 = Collection("kddcup99", {"http": read_http}, "none stated", {"http": (KDD_FILE,)})


INSECTS_FILES = sources_in("insects/")


def read_insects(key: str) -> Dataset:
    """INSECTS: 33 features of an optical sensor, with one mosquito species as the anomaly."""
    table = np.loadtxt(locate(INSECTS_FILES[key]), delimiter=",")
    return Dataset(f"insects/{key}", table[:, :-1], table[:, -1], protocol=DRIFT)


INSECTS = downloaded(
    "insects", "CC BY 4.0", read_insects, {key: (INSECTS_FILES[key],) for key in INSECTS_FILES}
)


SMD_VALUES = sources_in("smd/test/")
SMD_LABELS = sources_in("smd/test_label/")


def read_smd(key: str) -> Dataset:
    """The Server Machine Dataset: the labelled half of a machine's 38 features."""
    values = np.loadtxt(locate(SMD_VALUES[key]), delimiter=",")
    return Dataset(f"smd/{key}", values, np.loadtxt(locate(SMD_LABELS[key])), protocol=DRIFT)


SMD = downloaded(
    "smd", "MIT", read_smd, {key: (SMD_VALUES[key], SMD_LABELS[key]) for key in SMD_VALUES}
)

SUITE = (*KDDCUP99.names, *INSECTS.names, *(f"smd/machine-{group}-1" for group in (1, 2, 3)))
