"""Reproduce the findings of "Local Evaluation of Time Series Anomaly Detection Algorithms".

git clone https://github.com/ahstat/affiliation-metrics-py
python examples/paper/reproduce.py affiliation-metrics-py/data
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from pytest_tadeval import metrics

NAB_DETECTORS = ("greenhouse", "lstmad", "luminol")
DETECTORS = {
    "machinetemp": NAB_DETECTORS,
    "nyctaxi": NAB_DETECTORS,
    "twitteraapl": NAB_DETECTORS,
    "swat": ("iforest", "ocsvm", "seq2seq"),
}
FAMILIES: dict[str, Callable[..., Any]] = {
    "point-wise": metrics.pointwise,
    "range-based": metrics.range_based,
    "TaP/TaR": metrics.tapr,
    "affiliation": metrics.affiliation,
}


def read(folder: Path, series: str, name: str) -> NDArray[np.int8]:
    return np.loadtxt(folder / f"{series}_{name}.gz", dtype=np.int8)


def print_scores(folder: Path) -> None:
    rows = []
    for series, detectors in DETECTORS.items():
        labels = read(folder, series, "groundtruth")
        for detector in ("trivial", "adversary", *detectors):
            alerts = read(folder, series, detector)
            results = [family(labels, alerts) for family in FAMILIES.values()]
            cells = [f"{r.precision:.2f}/{r.recall:.2f}/{r.f1:.2f}" for r in results]
            rows.append([series, detector, *cells])
    print("Precision/recall/F1. The adversary alerts almost everywhere.\n")
    print(tabulate(rows, ["series", "detector", *FAMILIES]))


def print_controls(folder: Path) -> None:
    labels = read(folder, "swat", "groundtruth")
    controls = {
        "random, 1% of points": metrics.random_alerts(labels, count=len(labels) // 100),
        "always on": np.ones_like(labels),
        "trivial": metrics.trivial_alerts(labels),
        "adversary": metrics.adversary_alerts(labels),
    }
    families: dict[str, Callable[..., Any]] = {
        "adjusted": metrics.point_adjusted,
        "composite": metrics.event_based,
        **FAMILIES,
    }
    rows = []
    for name, alerts in controls.items():
        scores = [family(labels, alerts).f1 for family in families.values()]
        rows.append([name, *scores, metrics.affiliation_skill(labels, alerts)])
    print("\nF1 of controls that are built from SWaT's labels alone.\n")
    print(tabulate(rows, ["control", *families, "skill"], floatfmt="z.2f"))


def print_events(folder: Path) -> None:
    labels, seq2seq, iforest = (
        read(folder, "swat", name) for name in ("groundtruth", "seq2seq", "iforest")
    )
    result = metrics.affiliation_compare(labels, seq2seq, iforest)
    print("\nSWaT event by event: seq2seq, with iForest as the reference.\n")
    print(tabulate(result.events.to_dict("list"), "keys", floatfmt=".2f"))
    print(
        f"\nOf {len(result.events)} events, seq2seq beats iForest on {result.better}, "
        f"and on {result.better_in_both} in both precision and recall."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the data folder of the authors' repository")
    folder = parser.parse_args().folder
    if not (folder / "swat_groundtruth.gz").is_file():
        parser.error(f"{folder} is not the data folder of ahstat/affiliation-metrics-py")
    print_scores(folder)
    print_controls(folder)
    print_events(folder)
