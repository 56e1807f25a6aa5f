"""TSB-AD (Liu and Paparrizos, NeurIPS 2024): 870 univariate and 200 multivariate series."""

from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.catalog.benchmarks.archives import read_member, vet_zip
from pytest_tadeval.datasets.catalog.cache import downloaded
from pytest_tadeval.datasets.catalog.collection import Source, packaged_text
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED
from pytest_tadeval.metrics import vus_window

ARCHIVES = {
    part: Source(
        f"tsb-ad/TSB-AD-{part}.zip",
        urls=(f"https://www.thedatum.org/datasets/TSB-AD-{part}.zip",),
        vet=vet_zip,
    )
    for part in "UM"
}
_VUS = {"window": "period", "thresholds": 250}
PROTOCOL = replace(
    PUBLISHED,
    scale=False,
    warmup=0,
    metrics=("vus_pr", *PUBLISHED.metrics),
    metric_settings={"vus_pr": _VUS, "vus_roc": _VUS},
)


def read(key: str, path: Path) -> Dataset:
    file = Path(SERIES[key].path).name
    table = read_member(path, file, _complete_rows)
    protocol = replace(PROTOCOL, training=_training_rows(file))
    return Dataset(f"tsb-ad/{key}", table[:, :-1], table[:, -1], protocol=protocol, period=_period)


def _period(dataset: Dataset) -> int:
    """TSB-AD's runners give detectors the same window as VUS, also where it is no true period."""
    return vus_window(dataset.X[:, 0])


def _training_rows(file: str) -> int:
    """A file's name ends like "_tr_1007_1st_2014.csv", where 1007 rows are for training."""
    return int(file.split("_")[-3])


def _complete_rows(file: str, content: Path | IO[bytes]) -> NDArray[np.float64]:
    import pandas as pd

    frame = pd.read_csv(content, dtype=np.float64)
    if len(frame.columns) < 2 or frame.columns[-1] != "Label":
        raise ValueError("its columns are not some values followed by Label")
    if len(frame) <= _training_rows(file):
        raise ValueError(f"it ends after {len(frame)} rows, within its training part")
    # The file's name gives its first anomalous row, but that cannot show whether the file was
    # cut: in series 032 it lies beyond the last row.
    if not frame["Label"].any():
        raise ValueError(f"its {len(frame)} labels hold no anomaly, as those of a cut file may")
    return frame.dropna().to_numpy()


# Each line has a series' zip, its key, its training rows, its first anomalous row, and its role.
_LINES = [line for line in packaged_text("tsb_ad_series.txt").splitlines() if line[0] != "#"]
SERIES = {
    key: Source(
        f"tsb-ad/{key}_tr_{training}_1st_{first_anomaly}.csv",
        archive=ARCHIVES[part],
        vet=_complete_rows,
    )
    for part, key, training, first_anomaly, _ in map(str.split, _LINES)
}
COLLECTION = downloaded(
    "tsb-ad",
    "Apache-2.0; each source keeps its terms",
    read,
    {key: (SERIES[key],) for key in SERIES},
)


def evaluated(part: str) -> list[str]:
    """Return the series of the part "U" or "M" on which the benchmark ranks detectors."""
    lines = map(str.split, _LINES)
    return [f"tsb-ad/{key}" for its, key, *_, role in lines if (its, role) == (part, "evaluated")]
