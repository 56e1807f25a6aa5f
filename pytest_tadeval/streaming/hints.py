"""Advice on scores that are constant or upside down. A remedy is tried before it is named."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import TadError
from pytest_tadeval.streaming.scored_points import ScoredPoints
from pytest_tadeval.undefined import Undefined

Rerun = Callable[[Points], ScoredPoints]

_SUSPICIOUS_AUROC = 0.35


def on_sign(auroc: float) -> str:
    """
    >>> on_sign(0.07)
    'AUROC is 0.070, far below the 0.5 of chance. ...'
    """
    if isinstance(auroc, Undefined) or auroc >= _SUSPICIOUS_AUROC:
        return ""
    return (
        f"AUROC is {auroc:.3f}, far below the 0.5 of chance. Scores must be high for "
        "anomalies: is their sign flipped?"
    )


def on_constant_scores(run: ScoredPoints, rerun: Rerun | None) -> str:
    fact = f"Every score is {run.scores[0]:g}."
    if run.only_alerts:
        fact = "It alerts on every point." if run.scores[0] else "It raises no alert."
    if rerun is None:
        return fact
    values = run.points.values[run.counted]
    if (values == values[0]).all():
        return "The data itself is constant."
    for advice, points in _remedies(run):
        try:
            if not rerun(points).constant:
                return f"{fact} {advice}"
        except TadError:
            continue
    if run.only_alerts:
        return fact
    return f"{fact} It may need more than {len(run.points):,} points to train, or may not learn."


def _remedies(run: ScoredPoints) -> Iterator[tuple[str, Points]]:
    points = run.points
    if not points.protocol.scale and not run.only_alerts:
        advice = "On values in [0, 1] its scores vary: pass scale=True, or give it a scaler."
        yield advice, replace(points, protocol=replace(points.protocol, scale=True))
    if points.gaps.any() and points.ordered:
        advice = "Without the gaps in the data its scores vary: pass missing='previous' or 'drop'."
        yield advice, points.with_gaps("previous")
