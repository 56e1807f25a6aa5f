"""VUS-ROC and VUS-PR (Paparrizos and others, VLDB 2022), as TSB-AD 1.5 computes them.

For each buffer width w up to the window, a normal point within w // 2 of an event gets a soft
label, and events whose buffers overlap form a group. At a threshold with N alerts, I of them
anomalous, soft labels worth B, and a share E of the groups hit:

    P' = P + B / 2        TPR = E · min(1, (I + B) / P')
    precision = (I + B) / N        FPR = (N - I - B) / (n - P')

Only points in or near an event move TPR, so the series is sorted once and then left alone. Only B
and E depend on the width, so each width visits just the thresholds at which they change.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.buffers import Buffers, Surroundings
from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import Bools, Floats, Ints, as_labels, as_scores, check_count
from pytest_tadeval.metrics.ranking import Ranking, one_class, tie_edges

# Widths are taken in blocks of about this many (width, threshold) pairs, to bound the memory.
_BLOCK = 1 << 19


@dataclass(frozen=True)
class Vus:
    """The mean areas under the ROC and the precision-recall curve, over all buffer widths."""

    roc: float
    pr: float


@dataclass(frozen=True, eq=False)
class _Steps:
    """What no width changes, for the thresholds from high to low. Step 0 is before any alert.

    `alerts` is N at a step, and `alerts_before` is N at the threshold just above it, which need
    not be a step. `hits` is I. `sums` are running sums over the steps of ΔI times each of:
    I / N, 1 / N, and the mean of N - I before and after.
    """

    n: int
    alerts: Floats
    alerts_before: Floats
    hits: Floats
    sums: Floats


def vus(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    window: int = 100,
    thresholds: int | Literal["all"] = "all",
) -> Vus:
    """Return the volumes under the ROC and precision-recall surfaces, for buffers up to `window`.

    `thresholds=250` gives the published figures, but is too coarse for rare anomalies.

    >>> result = vus([0, 0, 0, 1, 1, 0, 0, 0], [0, 0, 9, 5, 4, 0, 0, 1], window=4)
    >>> round(result.roc, 3), round(result.pr, 3)
    (0.915, 0.758)
    """
    check_count("window", window, least=0)
    if not isinstance(thresholds, str):
        check_count("thresholds", thresholds, least=2)
    elif thresholds != "all":
        raise InputError(f"thresholds must be 'all' or a number of thresholds, not {thresholds!r}.")
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    if (undefined := one_class(labels)) is not None:
        return Vus(undefined, undefined)

    window = int(window)
    near = Surroundings.of(Events.of(labels), len(labels), reach=window // 2)
    steps, step = _steps(Ranking(scores), scores[near.points], labels[near.points], thresholds)
    areas = [_areas(steps, buffers) for buffers in Buffers.blocks(near, step, window, _BLOCK)]
    roc, pr = np.sum(areas, axis=0) / (window + 1)
    return Vus(min(float(roc), 1.0), min(float(pr), 1.0))


def _steps(
    ranking: Ranking, scores: Floats, labels: Bools, thresholds: int | Literal["all"]
) -> tuple[_Steps, Ints]:
    """Return the steps, and the step at which each of these points raises an alert."""
    n = len(ranking.ascending)
    order = scores.argsort()
    ascending = scores[order]
    if thresholds == "all":
        edges = tie_edges(ascending)
        below, up_to = ranking.span(ascending[edges[:-1]])
    else:
        # The published figures depend on the rounding of exactly this expression.
        positions = np.linspace(0, n - 1, thresholds).astype(int)
        levels = np.unique(ranking.ascending[n - 1 - positions])
        edges = np.append(ascending.searchsorted(levels), len(scores))
        below = ranking.below(levels)
        up_to = np.append(below[1:], n)
    step = np.empty(len(scores), dtype=np.int64)
    step[order] = np.arange(len(below), 0, -1).repeat(np.diff(edges))

    alerts, alerts_before = np.append(0.0, n - below[::-1]), np.append(0.0, n - up_to[::-1])
    new_hits = np.bincount(step[labels], minlength=len(alerts)).astype(np.float64)
    hits = new_hits.cumsum()
    per_alert = new_hits / np.maximum(alerts, 1)
    false_alerts = (alerts + alerts_before + new_hits) / 2 - hits
    sums = np.array([per_alert * hits, per_alert, new_hits * false_alerts]).cumsum(axis=1)
    return _Steps(n, alerts, alerts_before, hits, sums), step


def _areas(steps: _Steps, buffers: Buffers) -> tuple[float, float]:
    """Return the ROC and the PR area, each summed over a block of widths.

    Both add up ΔTPR times something: PR times the precision, and 1 - ROC times the mean FPR.
    """
    anomalies = steps.hits[-1]
    at = _turning_points(steps, buffers)
    soft, found = buffers.soft_total(at), buffers.share_found(at)
    positives = anomalies + soft * 0.5
    slope = found / positives
    half_false_rate = 0.5 / (steps.n - positives)

    # From each turning point to just before the next, B and E stand still while I grows.
    last = np.append(at[1:], len(steps.hits)) - 1
    hits, last_hits = steps.hits[at], steps.hits[last]
    true, last_true = hits + soft, last_hits + soft
    growth = np.where(last_true < positives, slope, 0)
    precision_sum, per_alert_sum, false_sum = steps.sums[:, last] - steps.sums[:, at]
    pr = _dot(growth, precision_sum + soft * per_alert_sum)
    above_roc = 2 * _dot(growth * half_false_rate, false_sum - soft * (last_hits - hits))

    # At each turning point, TPR jumps.
    jump = np.minimum(slope * true, found)[:, 1:] - np.minimum(slope * last_true, found)[:, :-1]
    alerts, alerts_before = steps.alerts[at[1:]], steps.alerts_before[at[1:]]
    pr += _dot(jump, true[:, 1:] / alerts)
    above_roc += _dot(jump, (alerts - true[:, 1:]) * half_false_rate[:, 1:])
    above_roc += _dot(jump, (alerts_before - last_true[:, :-1]) * half_false_rate[:, :-1])
    return len(soft) - above_roc, pr


def _turning_points(steps: _Steps, buffers: Buffers) -> Ints:
    """Return step 0, and those at which E changes, B moves TPR, or (I + B) / P' reaches 1."""
    anomalies = steps.hits[-1]
    # Bisect for the first step with I + B / 2 >= P, in all widths at once.
    low = np.zeros(len(buffers), dtype=np.int64)
    full = np.full(len(buffers), len(steps.hits) - 1)
    for _ in range(len(steps.hits).bit_length()):
        middle = (low + full) >> 1
        soft = buffers.soft_total_each(middle)
        reached = steps.hits[middle] + soft >= anomalies + soft * 0.5
        low, full = np.where(reached, low, middle), np.where(reached, middle, full)

    turns = np.zeros(len(steps.hits), dtype=bool)
    turns[buffers.soft_steps[: buffers.soft_steps.searchsorted(full.max())]] = True
    turns[0] = turns[full] = turns[buffers.group_steps] = True
    # Beyond that only E moves TPR, but the FPR just before it does needs B to be up to date.
    turns[buffers.group_steps - 1] = True
    return turns.nonzero()[0]


def _dot(first: Floats, second: Floats) -> float:
    return float(np.einsum("ij,ij->", first, second))
