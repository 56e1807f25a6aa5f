"""Turn a run into the plain arrays and names that `plots` draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.plots import Alerting, Timeline
from pytest_tadeval.streaming.alerted_points import AlertedPoints


def timeline_of(run: AlertedPoints) -> Timeline:
    """
    >>> from pytest_tadeval import Run
    >>> timeline_of(Run.from_scores([0, 1, 0], [1, 5, 2], threshold=4)).cutoff
    4.0
    """
    title = [f"{run.detector} on {run.name}"]
    title += [f"seed {run.seed}"] if run.repeatable else []
    title += ["times in UTC"] if run.points.dataset.zone else []
    has_zones = run.ordered and run.labels.any()
    return Timeline(
        title=" · ".join(title),
        ordered=run.ordered,
        rows=run.rows,
        labels=run.labels,
        scores=run.scores,
        only_alerts=run.only_alerts,
        alerting=Alerting(str(run.rule), run.alerts, _cutoffs(run), run.rule.calibrated(run)),
        features=_features(run),
        stamps=run.points.dataset.timestamps,
        events=run.event_columns,
        zone_borders=run.zone_stops[:-1] if has_zones else np.empty(0),
    )


def _cutoffs(run: AlertedPoints) -> list[float]:
    """The rule's own line, or else the lowest score that alerts if no higher one fails to."""
    if run.rule.line is not None:
        return [run.rule.line]
    if not all(alerts.any() for alerts in run.alerts):
        return []
    lowest = [float(run.scores[alerts].min()) for alerts in run.alerts]
    return [] if (run.scores[~run.alerts[-1]] > lowest[-1]).any() else lowest


def _features(run: AlertedPoints) -> dict[str, NDArray[Any]]:
    if (values := run.values) is None:
        return {}
    dataset, width = run.points.dataset, values.shape[1]
    unnamed = ["value"] if width == 1 else [f"feature {column}" for column in range(width)]
    features = dict(zip(dataset.columns or unnamed, values.T, strict=True))
    for name in dataset.non_numeric:
        # A time says nothing that the axis does not.
        if (original := dataset.originals[name]).dtype.kind == "M":
            del features[name]
        else:
            features[name] = original.to_numpy(object)[run.rows]
    return {str(name): column for name, column in features.items()}
