"""Sentences about what would make a run's values mislead."""

from collections.abc import Iterator

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.metrics.inputs import Bools, Floats
from pytest_tadeval.streaming.counted import Counted
from pytest_tadeval.streaming.thresholds import OwnAlerts, Rule
from pytest_tadeval.wording import count, some


def on_sign(auroc: float) -> str:
    """Point out scores that rank anomalies far below normal points."""
    if np.isnan(auroc) or auroc >= 0.35:
        return ""
    return (
        f"AUROC is {auroc:.3f}, far below the 0.5 of chance. Scores must be high for "
        "anomalies: is their sign flipped?"
    )


def on_constant_scores(run: Counted, *, has_values: bool) -> str:
    """Say that all scores are equal, and name the likely causes."""
    points, score = run.points, run.scores[0]
    fact = f"Every score is {score:g}."
    if run.only_alerts:
        fact = "It alerts on every point." if score else "It raises no alert."
    elif score == 1 and run.scored.in_batch:
        fact += " If 1 is an alert, return booleans."
    if not has_values:
        return fact
    if (points.values == points.values[0]).all():
        return "The data itself is constant."
    if points.gaps.any():
        return f"{fact} If it cannot take the gaps in the data, pass missing='previous' or 'drop'."
    untrained = f"It may need more than {len(points):,} points to train, or may not learn."
    scaling = "" if points.protocol.scale else " If it expects values in [0, 1], pass scale=True."
    return fact if run.only_alerts else f"{fact} {untrained}{scaling}"


def on_endless_alerts(run: Counted, rule: Rule, alerts: Bools) -> str:
    """Point out alerts that never stop, which find every incident and are never false."""
    if not (rule.ships and alerts.all()):
        return ""
    advice = " If it gives 1 for a normal point and -1 for an anomaly, return booleans instead."
    return f"Every point alerts ({rule}).{advice * isinstance(rule, OwnAlerts)}"


def on_silence(rule: Rule, scores: Floats, *, scaled: bool) -> str:
    """Explain a run without any alert."""
    scaling = (
        " The protocol scales each feature to [0, 1] before the detector sees it. If the "
        "threshold is meant for the values as they are, pass scale=False."
    )
    fact = f"Nothing alerts ({rule}). The highest score is {scores.max():g}."
    return fact + scaling if scaled else fact


def on_incidents(points: Points) -> Iterator[str]:
    """Point out incidents that a batch detector is fitted on, or that the data does not reach."""
    dataset = points.dataset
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
