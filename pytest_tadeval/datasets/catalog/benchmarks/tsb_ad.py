"""TSB-AD (Liu and Paparrizos, NeurIPS 2024): 870 univariate and 200 multivariate series."""

from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.catalog.benchmarks.archives import (
    read_member,
    unpinned_zip,
    zip_member,
)
from pytest_tadeval.datasets.catalog.collection import Source, downloaded, packaged_text
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED
from pytest_tadeval.metrics import vus_window

ARCHIVES = {
    part: unpinned_zip(
        f"tsb-ad/TSB-AD-{part}.zip", f"https://www.thedatum.org/datasets/TSB-AD-{part}.zip"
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


class Listed(NamedTuple):
    """What the list of names says of a series."""

    source: Source
    training: int
    suite: str | None


def read(key: str) -> Dataset:
    source, training, _ = SERIES[key]
    table = read_member(source, partial(_complete_rows, training))
    protocol = replace(PROTOCOL, training=training)
    return Dataset(f"tsb-ad/{key}", table[:, :-1], table[:, -1], protocol=protocol, period=_period)


def _period(dataset: Dataset) -> int:
    """TSB-AD's runners give detectors the same window as VUS, also where it is no true period."""
    return vus_window(dataset.X[:, 0])


def _complete_rows(training: int, file: IO[bytes]) -> NDArray[np.float64]:
    import pandas as pd

    frame = pd.read_csv(file, dtype=np.float64)
    if len(frame.columns) < 2 or frame.columns[-1] != "Label":
        raise ValueError("its columns are not some values followed by Label")
    if len(frame) <= training:
        raise ValueError(f"it ends after {len(frame)} rows, within its training part")
    # The file's name gives its first anomalous row, but that cannot show whether the file was
    # cut: in series 032 it lies beyond the last row.
    if not frame["Label"].any():
        raise ValueError(f"its {len(frame)} labels hold no anomaly, as those of a cut file may")
    return frame.dropna().to_numpy()


def _listed(line: str) -> tuple[str, Listed]:
    part, key, training, first_anomaly, role = line.split()
    path = f"tsb-ad/{key}_tr_{training}_1st_{first_anomaly}.csv"
    source = zip_member(path, ARCHIVES[part], partial(_complete_rows, int(training)))
    suite = f"tsb-ad-{part.lower()}" if role == "evaluated" else None
    return key, Listed(source, int(training), suite)


SERIES = dict(
    _listed(line) for line in packaged_text("tsb_ad_series.txt").splitlines() if line[0] != "#"
)
SUITES = {
    suite: tuple(f"tsb-ad/{key}" for key, series in SERIES.items() if series.suite == suite)
    for suite in ("tsb-ad-u", "tsb-ad-m")
}
COLLECTION = downloaded(
    "tsb-ad",
    "Apache-2.0; each source keeps its terms",
    read,
    {key: (series.source,) for key, series in SERIES.items()},
)
