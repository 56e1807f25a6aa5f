"""What other thresholds would give. The page's slider steps through these numbers."""

import numpy as np

from pytest_tadeval.metrics.inputs import Floats, Ints
from pytest_tadeval.metrics.ranking import count_at_least
from pytest_tadeval.metrics.results import harmonic_means
from pytest_tadeval.plots.rounding import heights, short_threshold
from pytest_tadeval.plots.sketch import Sketch
from pytest_tadeval.plots.style import Json
from pytest_tadeval.streaming import Run

STOPS = 300


def slider(run: Run, sketch: Sketch) -> Json:
    """Return exact numbers for thresholds from low to high, and for the run's own alert rule.

    A long series has more distinct scores than the slider has stops. Most stops are then among
    the highest scores, where a threshold would be set.
    """
    curve = run.curve
    total = len(curve.thresholds)
    best = np.flatnonzero(curve.thresholds == curve.best_threshold)
    spaced = np.geomspace(1, total, STOPS).round().astype(int) - 1
    stops = (np.arange(total) if total <= STOPS else np.union1d(spaced, best))[::-1]
    thresholds, precision, recall = (
        column[stops] for column in (curve.thresholds, curve.precision, curve.recall)
    )
    next_lower = np.append(curve.thresholds, -np.inf)[stops + 1]
    peaks = np.maximum.reduceat(
        np.where(run.labels, run.scores, -np.inf), run.event_columns["start"]
    )
    alerts, own = run.alerts[-1], run.affiliations[-1]
    return {
        "stops": {
            "threshold": list(map(short_threshold, thresholds.tolist(), next_lower.tolist())),
            "height": heights(thresholds, run.scores[sketch.kept]),
            "points": count_at_least(run.scores, thresholds).tolist(),
            "found": count_at_least(peaks, thresholds).tolist(),
            "false": _false_alerts(run, thresholds).tolist(),
            "precision": precision.round(6).tolist(),
            "recall": recall.round(6).tolist(),
            "f1": harmonic_means(precision, recall).round(6).tolist(),
        },
        "own": {
            "rule": sketch.run.rule,
            "points": int(alerts.sum()),
            "found": int(np.count_nonzero(run.event_columns["hits"])),
            "false": run.totals.false_alerts,
            **{name: float(getattr(own, name)) for name in ("precision", "recall", "f1")},
        },
        "best": int(np.flatnonzero(stops == best)[0]),
        # For each event, the number of stops at which it is found.
        "reach": thresholds.searchsorted(peaks, "right").tolist(),
    }


def _false_alerts(run: Run, thresholds: Floats) -> Ints:
    """Count the runs of alerts that touch no event, at all thresholds in one pass.

    Each alerting normal point counts once, and each pair of alerting neighbours that holds a
    normal point takes one away. That leaves 1 for a false run and 0 for a run that joins an event.
    A run that fills the whole gap between two events comes to -1, so these are added back.
    """
    normal, events = ~run.labels, run.event_columns
    pairs = np.minimum(run.scores[:-1], run.scores[1:])
    ends = np.column_stack([events["stop"][:-1] - 1, events["start"][1:]]).ravel()
    gaps = np.minimum.reduceat(np.append(pairs, 0), ends)[::2]
    joined = count_at_least(pairs[normal[:-1] | normal[1:]], thresholds)
    return (
        count_at_least(run.scores[normal], thresholds) - joined + count_at_least(gaps, thresholds)
    )
