"""Turn a run into the plain arrays and names that `plots` draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.plots import Alerting, Timeline
from pytest_tadeval.streaming.alerted_points import AlertedPoints


def timeline_of(run: AlertedPoints, title: str, values: Floats | None) -> Timeline:
    """
    >>> from pytest_tadeval import Run
    >>> timeline_of(Run.from_scores([0, 1, 0], [1, 5, 2], threshold=4), "pump", None).cutoff
    4.0
    """
    return Timeline(
        title=title + (" · times in UTC" if run.points.dataset.zone else ""),
        ordered=run.ordered,
        rows=run.rows,
        labels=run.labels,
        scores=run.scores,
        alerting=Alerting(str(run.rule), run.alerts, _cutoffs(run), run.rule.calibrated(run)),
        features={} if values is None else _features(run, values),
        stamps=run.points.dataset.timestamps,
        events=run.event_columns,
        zone_borders=_zone_borders(run),
    )


def _cutoffs(run: AlertedPoints) -> list[float]:
    """The rule's own line, or else the lowest score that alerts if no higher one fails to."""
    if run.rule.line is not None:
        return [run.rule.line]
    if not all(alerts.any() for alerts in run.alerts):
        return []
    lowest = [float(run.scores[alerts].min()) for alerts in run.alerts]
    return [] if (run.scores[~run.alerts[-1]] > lowest[-1]).any() else lowest


def _features(run: AlertedPoints, values: Floats) -> dict[str, NDArray[Any]]:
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


def _zone_borders(run: AlertedPoints) -> Floats:
    starts, stops = run.event_columns["start"], run.event_columns["stop"]
    return np.asarray((stops[:-1] + starts[1:]) / 2)
