"""Turn scores that were made elsewhere into the parts of a run."""

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import as_labels
from pytest_tadeval.streaming.scoring import Scored, missing_scores


def as_dataset(
    name: str, labels: ArrayLike, timestamps: ArrayLike | None, *, ordered: bool
) -> Dataset:
    """Return a dataset that has labels, and zeros in place of values."""
    if not len(labels := as_labels(labels)):
        raise InputError("There are no labels. Give one label and one score for each point.")
    # Nothing is scaled here, but baselines store these settings.
    protocol = Protocol(keep="all", scale=True)
    values = np.zeros(len(labels))
    return Dataset(name, values, labels, timestamps=timestamps, ordered=ordered, protocol=protocol)


def as_scored(detector: str, given: ArrayLike, points: Points) -> Scored:
    """Check and copy the scores. Booleans are also the detector's own alerts."""
    n = len(points)
    try:
        scores = np.ma.filled(np.ma.array(given, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores must be one number for each point: {error}") from None
    if scores.shape not in ((n,), (n, 1)):
        raise InputError(f"There are {n} labels, but the scores have the shape {scores.shape}.")
    scores, are_alerts = np.array(scores).reshape(n), np.asarray(given).dtype == bool
    if missing := missing_scores(scores, points):
        raise InputError(f"There are {missing}. Give them a score, or a longer warm-up.")
    return Scored(detector, scores, scores == 1 if are_alerts else None)
