"""How a run's alerts meet each labelled event."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.streaming.named_metrics import affiliations

if TYPE_CHECKING:
    from pytest_tadeval.streaming.run import Run

_TYPES = {
    "start": np.int64,
    "stop": np.int64,
    "precision": np.float64,
    "recall": np.float64,
    "hits": np.int64,
    "delay": np.float64,
    "false_alerts": np.int64,
}


def event_columns(run: Run) -> dict[str, NDArray[Any]]:
    """Return affiliation as the mean over the budgets, and the counts at the largest of them."""
    if not run.ordered or not run.labels.any():
        return {name: np.empty(0, dtype) for name, dtype in _TYPES.items()}
    tables = [result.columns for result in affiliations(run)]
    starts, stops = tables[0]["start"], tables[0]["stop"]
    precisions = np.array([table["precision"] for table in tables])
    with np.errstate(invalid="ignore"):  # 0/0 is the NaN of a zone that never has an alert.
        precision = np.nansum(precisions, axis=0) / np.isfinite(precisions).sum(axis=0)
    alerts = np.flatnonzero(run.alerts[-1])
    first = alerts.searchsorted(starts)
    hits = alerts.searchsorted(stops) - first
    # A point that a border cuts in two counts for the zone in which it starts.
    in_zone = np.diff(alerts.searchsorted(tables[0]["zone_stop"]), prepend=0)
    return {
        "start": starts,
        "stop": stops,
        "precision": precision,
        "recall": np.mean([table["recall"] for table in tables], axis=0),
        "hits": hits,
        "delay": np.where(hits > 0, np.append(alerts, 0)[first] - starts, np.nan),
        "false_alerts": in_zone - hits,
    }
