"""Sentences about what would make a run's values mislead. Each is "" where it does not apply."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import TadError
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.streaming.thresholds import Rule, RuleInput
from pytest_tadeval.wording import count, some


def on_sign(auroc: float) -> str:
    """Point out scores that rank anomalies far below normal points.

    >>> on_sign(0.07)
    'AUROC is 0.070, far below the 0.5 of chance. ...'
    """
    if np.isnan(auroc) or auroc >= 0.35:
        return ""
    return (
        f"AUROC is {auroc:.3f}, far below the 0.5 of chance. Scores must be high for "
        "anomalies: is their sign flipped?"
    )


def on_constant_scores(
    run: RuleInput, rerun: Callable[[Points], RuleInput] | None, *, only_alerts: bool
) -> str:
    """Say that all scores are equal. A setting is recommended only if a rerun shows it to help."""
    points, fact = run.points, f"Every score is {run.scores[0]:g}."
    if only_alerts:
        fact = "It alerts on every point." if run.scores[0] else "It raises no alert."
    if rerun is None:
        return fact
    if (points.values[run.counted] == points.values[run.counted][0]).all():
        return "The data itself is constant."
    trials = {}
    if not points.protocol.scale and not only_alerts:
        note = "On values in [0, 1] its scores vary: pass scale=True, or give it a scaler."
        trials[note] = replace(points, protocol=replace(points.protocol, scale=True))
    if points.gaps.any() and points.ordered:
        note = "Without the gaps in the data its scores vary: pass missing='previous' or 'drop'."
        trials[note] = points.with_gaps("previous")
    for note, other_points in trials.items():
        with suppress(TadError):
            if (scores := rerun(other_points).scores).min() < scores.max():
                return f"{fact} {note}"
    untrained = f" It may need more than {len(points):,} points to train, or may not learn."
    return fact if only_alerts else fact + untrained


def on_training_rows(points: Points) -> str:
    """Name the incidents that a batch detector is fitted on, and that no metric counts in full."""
    if not points.has_own_incidents or not (points.fit == "warmup" or points.folds):
        return ""
    dataset = points.dataset
    inside = np.flatnonzero(
        dataset.incident_rows.starts <= points.rows[: points.warmup].max(initial=-1)
    )
    names = [dataset.incident_name(incident) for incident in inside.tolist()]
    note = (
        f"The training rows hold {count(len(names), 'incident')} "
        f"({some(names)}). The detector is fitted on these rows, and no metric counts them."
    )
    return note if names else ""


def on_incidents_outside(points: Points) -> str:
    """Count the logged incidents that the data does not reach, as a mistyped date would be."""
    outside = points.dataset.incidents_outside
    where = "before the data's first row or after its last"
    return f"The log has {count(outside, 'incident')} {where}." if outside else ""


def on_endless_alerts(run: RuleInput) -> str:
    """Point out a batch detector whose own decision is 1 throughout, which may mean normal."""
    scored = run.scored
    if not scored.in_batch or scored.decisions is None or not scored.decisions[run.counted].all():
        return ""
    return (
        "Its own decision is an alert at every point. If it gives 1 for a normal point and -1 "
        "for an anomaly, return booleans instead."
    )


def on_silence(rule: Rule, scores: Floats, *, scaled: bool) -> str:
    """Explain a run without any alert."""
    scaling = (
        " The protocol scales each feature to [0, 1] before the detector sees it. If the "
        "threshold is meant for the values as they are, pass scale=False."
    )
    fact = f"Nothing alerts ({rule}). The highest score is {scores.max():g}."
    return fact + scaling if scaled else fact
