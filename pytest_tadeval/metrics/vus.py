"""VUS-ROC and VUS-PR (Paparrizos and others, VLDB 2022), as TSB-AD 1.5 computes them.

For each buffer width w up to the window, a normal point within w // 2 of an event gets a soft
label, and events whose buffers overlap form a group. At a threshold with N alerts, I of them
anomalous, soft labels worth B, and a share E of the groups hit:

    P' = P + B / 2        TPR = E · min(1, (I + B) / P')
    precision = (I + B) / N        FPR = (N - I - B) / (n - P')

Here n is the number of points, and P that of the anomalous ones. The code uses these terms:

- The *reach* of a width is w // 2, and a *soft point* is a normal point within reach of an event.
- A *step* is a threshold at which a point in or near an event gets its alert. No other threshold
  changes TPR, so the whole series is needed only once, to count the alerts at each step.
- A width is *saturated* from the step at which I + B reaches P'. From there on, TPR equals E.
- A *turning point* is a step at which B or E changes, or a width becomes saturated. Only B and E
  depend on the width, so the area between two turning points comes from sums that all widths share.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import (
    Bools,
    Floats,
    Ints,
    as_labels,
    as_numbers,
    as_scores,
    check_whole_or,
)
from pytest_tadeval.metrics.ranking import Ranking, one_class, tie_edges
from pytest_tadeval.metrics.vus_buffers import Groups, SoftPoints, Surroundings
from pytest_tadeval.validation import whole_number

# Both sizes count (width, threshold) pairs. A block of widths limits the memory in use, and it is
# worked through in tiles that fit in the processor's cache.
_BLOCK = 1 << 18
_TILE = 1 << 15
_WINDOW_WITHOUT_PERIOD = 125


@dataclass(frozen=True)
class Vus:
    """The mean areas over all buffer widths.

    Attributes:
        roc: VUS-ROC, from the ROC curves.
        pr: VUS-PR, from the precision-recall curves.
    """

    roc: float
    pr: float


@dataclass(frozen=True, eq=False)
class _Steps:
    """The counts that all widths share, for each step from the highest threshold down.

    Step 0 is before any alert. `alerts` is N at a step, and `hits` is I. `alerts_before` is N at
    the next higher threshold, which need not be a step. `sums` has three running sums over the
    steps, in which ΔI is multiplied by I / N, by 1 / N, and by the mean of N - I before and after
    the step.
    """

    n: int
    alerts: Floats
    alerts_before: Floats
    hits: Floats
    sums: Floats


@dataclass(frozen=True, eq=False)
class _Tile:
    """B (`soft`) and E (`found`), with a row for each width and a column for each step in `at`.

    Those steps are consecutive turning points. `saturated` has the step from which each width is
    saturated.
    """

    at: Ints
    soft: Floats
    found: Floats
    saturated: Ints


def vus(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    window: int = 100,
    thresholds: int | Literal["all"] = "all",
) -> Vus:
    """Return the volumes under the ROC and precision-recall surfaces.

    They are like AUROC and average precision, but give partial credit to alerts just outside an
    event. The result is the mean over all widths of that buffer, from 0 to `window`.

    Args:
        labels: 1 or True for each anomalous point, and 0 or False for each normal one.
        scores: A number for each point. A higher score means more anomalous.
        window: The widest buffer in points, of which half lies on each side of an event.
            `vus_window` gives the one that TSB-AD uses.
        thresholds: "all" uses every distinct score. A number uses so many evenly spaced ranks: 250
            gives the published figures, but is too coarse for rare anomalies.

    >>> result = vus([0, 0, 0, 1, 1, 0, 0, 0], [0, 0, 9, 5, 4, 0, 0, 1], window=4)
    >>> round(result.roc, 3), round(result.pr, 3)
    (0.915, 0.758)
    """
    window = whole_number("window", window, least=0)
    check_whole_or("all", "thresholds", thresholds, least=2)
    labels = as_labels(labels)
    scores = as_scores(scores, len(labels))
    if (undefined := one_class(labels)) is not None:
        return Vus(undefined, undefined)

    near = Surroundings.of(Events.of(labels), len(labels), reach=window // 2)
    steps, step = _steps(labels, scores, near.points, thresholds)
    soft_points, groups = SoftPoints.of(near, step), Groups(near, step)
    del near  # It is the largest of these, and the tiles can reuse its memory.
    areas = [_areas(steps, tile) for tile in _tiles(steps, soft_points, groups, window)]
    above_roc, pr = np.sum(areas, axis=0) / (window + 1)
    return Vus(float(np.clip(1 - above_roc, 0, 1)), min(float(pr), 1.0))


def vus_window(values: ArrayLike) -> int:
    """Return the window that TSB-AD takes from a series: its period, or else 125.

    The period is the lag of the highest peak in the autocorrelation of the first 20,000 values,
    among lags 3 to 400. It is used only if it lies between 6 and 303.

    Args:
        values: One feature of the series. NaN and infinite values are left out.

    >>> vus_window(np.arange(1000) % 24), vus_window(np.arange(1000))
    (24, 125)
    """
    series = as_numbers(values, "values", None).astype(np.float64, copy=False)
    series = series[np.isfinite(series)][:20_000]
    if len(series) == 0:
        return _WINDOW_WITHOUT_PERIOD
    centred = series - series.mean()
    sums = np.correlate(np.append(centred, np.zeros(min(400, len(series) - 1))), centred)
    peaks = 4 + ((sums[4:-1] > sums[3:-2]) & (sums[4:-1] > sums[5:])).nonzero()[0]
    lag = int(peaks[sums[peaks].argmax()]) if len(peaks) else 0
    return lag if 6 <= lag <= 303 else _WINDOW_WITHOUT_PERIOD


def _steps(
    labels: Bools, scores: Floats, points: Ints, thresholds: int | Literal["all"]
) -> tuple[_Steps, Ints]:
    """Return the steps, and the step at which each of these points raises an alert."""
    n = len(scores)
    own = scores.take(points)
    order = own.argsort()
    own = own.take(order)
    if thresholds != "all":
        ranking = Ranking(scores)
        # The published figures depend on the rounding of exactly this expression.
        positions = np.linspace(0, n - 1, thresholds).astype(int)
        levels = np.unique(ranking.ascending[n - 1 - positions])
        edges = np.append(own.searchsorted(levels), len(own))
        below = ranking.below(levels)
        up_to = np.append(below[1:], n)
    elif len(points) == n:
        edges = tie_edges(own)
        below, up_to = edges[:-1], edges[1:]
    else:
        edges = tie_edges(own)
        below, up_to = Ranking(scores).span(own.take(edges[:-1]))
    step = np.empty(len(points), dtype=np.int64)
    step[order] = np.arange(len(below), 0, -1).repeat(np.diff(edges))

    alerts, alerts_before, hits = np.zeros((3, len(edges)))
    np.subtract(n, below[::-1], out=alerts[1:])
    np.subtract(n, up_to[::-1], out=alerts_before[1:])
    new_hits = np.bincount(step.compress(labels.take(points)), minlength=len(edges))[1:]
    hits[1:] = new_hits.cumsum()
    sums = np.zeros((3, len(edges)))
    precision, per_alert, false_alerts = sums[:, 1:]
    np.multiply(np.divide(new_hits, alerts[1:], out=per_alert), hits[1:], out=precision)
    np.add(alerts[1:], alerts_before[1:], out=false_alerts)
    false_alerts -= hits[1:]
    false_alerts -= hits[:-1]
    false_alerts *= new_hits
    false_alerts *= 0.5
    return _Steps(n, alerts, alerts_before, hits, sums.cumsum(axis=1, out=sums)), step


def _tiles(steps: _Steps, soft_points: SoftPoints, groups: Groups, window: int) -> Iterator[_Tile]:
    """Yield tiles that together hold every width at each of its turning points.

    The *horizon* is the step from which TPR is 1, so later steps add no area. A wider buffer
    reaches it no later than a narrower one, so each block of widths can stop at the horizon of the
    last.
    """
    # Once every soft point is in reach of two events, all wider buffers give the same areas.
    widest = min(window, 2 * int(soft_points.second.max(initial=0)))
    horizon, first = len(steps.hits) - 1, 0
    while first <= widest:
        rows = max(_BLOCK // (soft_points.up_to(horizon) + len(groups)) // 2, 1) * 2
        widths = np.arange(first, min(first + rows, widest + 1))
        first += rows
        reaches = widths[::2] // 2
        soft_steps, soft_totals = soft_points.running_totals(widths, horizon)
        group_rows, group_steps = groups.widen(reaches)
        saturated = _saturation(steps, soft_steps, soft_totals, horizon)
        at, column, soft_alerts = _turning_points(soft_steps, group_steps, saturated, horizon)

        cells = group_rows * len(at) + column.take(group_steps)
        found = np.bincount(cells, minlength=len(reaches) * len(at)).reshape(len(reaches), -1)
        found = found.cumsum(axis=1, out=found)
        row_of_reach = widths // 2 - reaches[0]
        repeats = np.where(widths == widest, window - widest + 1, 1)
        per_group = (repeats / found[row_of_reach, -1])[:, None]

        stride = max(_TILE // len(widths), 1)
        for start in range(0, len(at) - 1, stride):
            tile = slice(start, start + stride + 1)
            soft = soft_totals.take(soft_alerts[tile], axis=1)
            yield _Tile(at[tile], soft, found[row_of_reach, tile] * per_group, saturated)
        horizon = max(saturated[-1], group_steps[-len(groups) :].max())


def _turning_points(
    soft_steps: Ints, group_steps: Ints, saturated: Ints, horizon: int
) -> tuple[Ints, Ints, Ints]:
    """Return the turning points, the column of each of them by step, and their soft alerts.

    The last array counts the entries of `soft_steps` at or before each turning point.
    """
    # Once even the narrowest buffer is saturated, TPR is E alone. Then B matters only just before
    # each change of E, and at it.
    last = saturated[0]
    unsaturated = soft_steps[: soft_steps.searchsorted(last)]
    turns = np.zeros(horizon + 1, dtype=bool)
    turns[0] = turns[unsaturated] = turns[group_steps] = turns[saturated] = True
    turns[group_steps[group_steps > last] - 1] = True
    at = turns.nonzero()[0]
    column = np.empty(horizon + 1, dtype=np.int64)
    column[at] = np.arange(len(at))
    soft_alerts = np.bincount(column.take(unsaturated), minlength=len(at)).cumsum()
    soft_alerts[column[last] :] = soft_steps.searchsorted(at[column[last] :], side="right")
    return at, column, soft_alerts


def _saturation(steps: _Steps, soft_steps: Ints, soft_totals: Floats, horizon: int) -> Ints:
    """Return the step from which each width is saturated.

    This is a search that tries seven steps at once, and so finds three bits of the result in each
    round.
    """
    rows = np.arange(len(soft_totals), dtype=np.int64)[:, None]
    short = np.zeros_like(rows)  # The last step that is known to fall short.
    for shift in reversed(range(0, int(horizon).bit_length(), 3)):
        tried = np.minimum(short + (np.arange(1, 8, dtype=np.int64) << shift), horizon)
        soft = soft_totals[rows, soft_steps.searchsorted(tried, side="right")]
        falls_short = steps.hits[tried] + soft * 0.5 < steps.hits[-1]
        short += falls_short.sum(axis=1, keepdims=True) << shift
    return np.minimum(short[:, 0] + 1, horizon)


def _areas(steps: _Steps, tile: _Tile) -> tuple[float, float]:
    """Return the area above the ROC curve, and that under the PR curve, summed over the widths.

    Both are sums over the changes of TPR. For the ROC curve, each change is multiplied by the mean
    of the FPR before and after it. For the PR curve, it is multiplied by the precision.
    """
    soft, found = tile.soft, tile.found
    positives = soft * 0.5
    positives += steps.hits[-1]
    slope = found / positives
    per_negative = 1 / (steps.n - positives)
    hits, alerts = steps.hits.take(tile.at), steps.alerts.take(tile.at[1:])

    # Between two turning points B and E are constant, so TPR grows in proportion to I.
    start, last = tile.at[:-1], tile.at[1:] - 1
    soft_before, hits_before = soft[:, :-1], steps.hits.take(last)
    precision_sum, per_alert_sum, false_sum = (s.take(last) - s.take(start) for s in steps.sums)
    growth = slope[:, :-1]
    if saturates := tile.at[-1] >= tile.saturated.min():
        growth = growth * (start < tile.saturated[:, None])
    pr = growth.sum(axis=0) * precision_sum + _column_dots(growth, soft_before) * per_alert_sum
    growth = growth * per_negative[:, :-1]
    above_roc = growth.sum(axis=0) * false_sum
    above_roc -= _column_dots(growth, soft_before) * (hits_before - hits[:-1])

    # At a turning point, TPR jumps.
    true_before, true = hits_before + soft_before, hits[1:] + soft[:, 1:]
    jump, tpr_before = slope[:, 1:] * true, slope[:, :-1] * true_before
    if saturates:
        jump, tpr_before = np.minimum(jump, found[:, 1:]), np.minimum(tpr_before, found[:, :-1])
    jump -= tpr_before
    pr += _column_dots(jump, true) / alerts
    false_rates = (alerts - true) * per_negative[:, 1:]
    false_rates += (steps.alerts_before.take(tile.at[1:]) - true_before) * per_negative[:, :-1]
    above_roc += _column_dots(jump, false_rates) * 0.5
    return above_roc.sum(), pr.sum()


def _column_dots(first: Floats, second: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", first, second)
    return dots
