"""Sentences about what would make a run's values mislead."""

from collections.abc import Iterator

import numpy as np

from pytest_tadeval.streaming.alerted import Alerted
from pytest_tadeval.wording import count, some


def hint(run: Alerted, auroc: float, *, has_values: bool) -> str:
    """Point out scores that are constant, or that rank anomalies far below normal points."""
    if run.constant:
        return _on_constant_scores(run, has_values=has_values)
    if np.isnan(auroc) or auroc >= 0.35:
        return ""
    return (
        f"AUROC is {auroc:.3f}, far below the 0.5 of chance. Scores must be high for "
        "anomalies: is their sign flipped?"
    )


def _on_constant_scores(run: Alerted, *, has_values: bool) -> str:
    points, score = run.points, run.scores[0]
    fact = f"Every score is {score:g}."
    if run.only_alerts:
        fact = "It alerts on every point." if score else "It raises no alert."
    if not has_values:
        return fact
    if (points.values == points.values[0]).all():
        return "The data itself is constant."
    if points.gaps.any():
        return f"{fact} If it cannot take the gaps in the data, pass missing='previous' or 'drop'."
    untrained = f"It may need more than {len(points):,} points to train, or may not learn."
    scaling = "" if points.protocol.scale else " If it expects values in [0, 1], pass scale=True."
    return fact if run.only_alerts else f"{fact} {untrained}{scaling}"


def on_alerts(run: Alerted, *, scaled: bool) -> Iterator[str]:
    """Point out a run that alerts at every point, or at none."""
    decisions = run.scored.decisions
    if run.scored.in_batch and decisions is not None and decisions[run.counted].all():
        yield (
            "Its own decision is an alert at every point. If it gives 1 for a normal point and -1 "
            "for an anomaly, return booleans instead."
        )
    should_alert = scaled or (run.labels.any() and not run.constant)
    if run.rule.ships and should_alert and not run.alerts[0].any():
        scaling = (
            " The protocol scales each feature to [0, 1] before the detector sees it. If the "
            "threshold is meant for the values as they are, pass scale=False."
        )
        fact = f"Nothing alerts ({run.rule}). The highest score is {run.scores.max():g}."
        yield fact + scaling if scaled else fact


def on_incidents(run: Alerted) -> Iterator[str]:
    """Point out incidents that a batch detector is fitted on, or that the data does not reach."""
    points, dataset = run.points, run.points.dataset
    if points.has_own_incidents and (points.fit == "warmup" or points.folds):
        last_row = points.rows[: points.warmup].max(initial=-1)
        inside = np.flatnonzero(dataset.incident_rows.starts <= last_row).tolist()
        if names := [dataset.incident_name(incident) for incident in inside]:
            yield (
                f"The training rows hold {count(len(names), 'incident')} ({some(names)}). "
                "The detector is fitted on these rows, and no metric counts them."
            )
    if outside := dataset.incidents_outside:
        yield (
            f"The log has {count(outside, 'incident')} before the data's first row or after its "
            "last."
        )
