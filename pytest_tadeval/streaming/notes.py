"""Sentences about what would make a run's values mislead. Each is "" where it does not apply."""

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming.thresholds import Rule
from pytest_tadeval.wording import count, some


def on_training_rows(points: Points) -> str:
    """Name the incidents that a batch detector is fitted on, and that no metric counts in full."""
    if not points.has_own_incidents or not (points.fit == "warmup" or points.folds):
        return ""
    dataset = points.dataset
    inside = np.flatnonzero(dataset.incident_rows.starts <= points.rows[points.warmup - 1])
    names = [dataset.incident_name(incident) for incident in inside.tolist()]
    return (
        f"The training rows of {dataset.name} hold {count(len(names), 'incident')} "
        f"({some(names)}). The detector is fitted on these rows, and no metric counts them."
    ) * bool(names)


def on_incidents_outside(points: Points) -> str:
    """Count the logged incidents that the data does not reach, as a mistyped date would be."""
    outside = points.dataset.incidents_outside
    where = f"before the first row of {points.dataset.name} or after its last"
    return f"The log has {count(outside, 'incident')} {where}." if outside else ""


def on_silence(rule: Rule, scores: Floats, *, scaled: bool) -> str:
    """Explain a run without any alert."""
    scaling = (
        " The protocol scales each feature to [0, 1] before the detector sees it. If the "
        "threshold is meant for the values as they are, pass scale=False."
    )
    return f"Nothing alerts ({rule}). The highest score is {scores.max():g}.{scaling * scaled}"
