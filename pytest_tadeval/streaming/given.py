"""Turn scores that were made elsewhere into the parts of a run."""

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.outputs import are_signs
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import as_labels, as_numbers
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


def as_scored(detector: str, given: ArrayLike, points: Points, *, has_rule: bool) -> Scored:
    """Check and copy the scores. Booleans are also alerts, and so are 0 and 1 without a rule."""
    scores = as_numbers(given, "scores", len(points)).astype(np.float64)
    # Booleans become objects if the warm-up has gaps.
    entries = np.asarray(given, dtype=None if hasattr(given, "dtype") else object)
    counted = entries.ravel()[points.warmup :]
    are_alerts = counted.dtype == bool or all(isinstance(it, bool | np.bool_) for it in counted)
    values = scores[points.warmup :]
    # Alert budgets would make up alerts among the zeros. Ones alone may be normal points.
    are_alerts |= bool(not has_rule and ((values == 0) | (values == 1)).all() and not values.all())
    if are_signs(values):
        raise InputError(
            "The scores are all -1 or 1, and either may mean an anomaly. Give booleans, such as "
            "`predictions == -1` for scikit-learn."
        )
    if missing := missing_scores(scores, points):
        raise InputError(f"There are {missing}. Give them a score, or a longer warm-up.")
    return Scored(detector, scores, scores == 1 if are_alerts else None)
