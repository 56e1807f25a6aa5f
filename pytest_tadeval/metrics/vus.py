"""VUS-ROC and VUS-PR (Paparrizos and others, VLDB 2022), as TSB-AD 1.5 computes them.

For each buffer width w up to the window, a normal point within w // 2 of an event gets a soft
label, and events whose buffers overlap form a group. At a threshold with N alerts, I of them
anomalous, soft labels worth B, and a share E of the groups hit:

    P' = P + B / 2        TPR = E · min(1, (I + B) / P')
    precision = (I + B) / N        FPR = (N - I - B) / (n - P')

Here n is the number of points, and P that of the anomalous ones. The code uses these terms:

- The *reach* of a width is w // 2, and a *soft point* is a normal point within reach of an event.
- A *step* is a threshold at which a point in or near an event gets its alert. No other threshold
  changes TPR, so the whole series is needed only once, to count the alerts at each step. Step 0
  is before any alert.
- A width is *saturated* from the step at which I + B reaches P'. From there on, TPR is E.
- A *turn* is a step at which B or E changes, or at which a width saturates. Between two turns,
  TPR grows in proportion to I. So running sums over the steps, which all widths share, give the
  areas there.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.events import Events
from pytest_tadeval.metrics.inputs import (
    Floats,
    Ints,
    as_labels,
    as_numbers,
    as_scores,
    check_whole_or,
)
from pytest_tadeval.metrics.ranking import one_class
from pytest_tadeval.validation import whole_number

# Widths are taken in blocks of about this many (width, soft point) pairs, to limit the memory.
_BLOCK = 1 << 18
# The areas of a block are summed in tiles of this many pairs, which fit in the cache.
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

    events = Events.of(labels)
    points = _surroundings(events, len(labels), window // 2)
    step, alerts, alerts_before = _steps(scores, points, thresholds)
    anomalous = labels[points]
    curves = _Curves(len(labels), alerts, alerts_before, step[anomalous])
    soft_points = _SoftPoints(events, points[~anomalous], step[~anomalous], window // 2)
    groups = _Groups(events, points, step)

    # Once every soft point is in reach of two events, all wider buffers give the same areas.
    widest = min(window, 2 * int(soft_points.second.max(initial=0)))
    rows = 2 * max(_BLOCK // (len(soft_points.second) + len(events)), 1)
    areas, last_step = np.zeros((2, widest + 1)), len(alerts) - 1
    for first in range(0, widest + 1, rows):
        # Each table has a row for each of these widths.
        widths = np.arange(first, min(first + rows, widest + 1))[:, None]
        soft_steps, soft_totals = soft_points.running_totals(widths, last_step)
        group_rows, group_steps = groups.first_alerts(widths[::2] // 2)
        saturated = curves.saturation(soft_steps, soft_totals)
        turns, group_columns = _turns(soft_steps, group_steps, saturated)
        entries = soft_steps.searchsorted(turns, side="right")
        cells = group_rows * len(turns) + group_columns
        hit = np.bincount(cells, minlength=(group_rows[-1] + 1) * len(turns))
        hit = hit.reshape(-1, len(turns)).cumsum(axis=1)

        stride = _TILE // len(widths) + 1
        for start in range(0, len(turns) - 1, stride):
            tile = slice(start, start + stride + 1)
            soft = soft_totals.take(entries[tile] - 1, axis=1)
            found = (hit[:, tile] / hit[:, -1:]).repeat(2, axis=0)[: len(widths)]
            areas[:, widths[:, 0]] += curves.areas(turns[tile], soft, found, saturated)
        # No area is added once TPR is 1, and a wider buffer gets there no later.
        last_step = max(saturated[-1], group_steps[group_rows == group_rows[-1]].max())
    above_roc, pr = np.pad(areas, [(0, 0), (0, window - widest)], mode="edge").mean(axis=1)
    return Vus(max(1 - float(above_roc), 0.0), min(float(pr), 1.0))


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


def _surroundings(events: Events, n: int, reach: int) -> Ints:
    """Return the positions of the points that lie in an event or within reach of one."""
    stops = np.minimum(events.stops + reach, n)
    return Events(np.maximum(events.starts - reach, np.append(0, stops[:-1])), stops).points()


def _steps(
    scores: Floats, points: Ints, thresholds: int | Literal["all"]
) -> tuple[Ints, Floats, Floats]:
    """Return the step at which each of these points gets its alert, and two counts for each step.

    They are N at the step, and N at the next higher threshold, which need not be a step.
    """
    n, ascending = len(scores), np.sort(scores)
    levels, level = np.unique(scores[points], return_inverse=True)
    if thresholds == "all":
        below = ascending.searchsorted(levels)
        up_to, is_tied = below + 1, ascending.take(below + 1, mode="clip") == levels
        up_to[is_tied] = ascending.searchsorted(levels[is_tied], side="right")
    else:
        # The published figures depend on the rounding of exactly this expression.
        sampled = np.unique(ascending[n - 1 - np.linspace(0, n - 1, thresholds).astype(int)])
        level = (sampled.searchsorted(levels, side="right") - 1)[level]
        below = ascending.searchsorted(sampled)
        up_to = np.append(below[1:], n)
    return len(below) - level, np.append(0.0, n - below[::-1]), np.append(0.0, n - up_to[::-1])


def _turns(soft_steps: Ints, group_steps: Ints, saturated: Ints) -> tuple[Ints, Ints]:
    """Return the turns of a block of widths, and the place of each group's step among them."""
    # Once even the narrowest buffer is saturated, B matters only around each change of E.
    last = saturated.max()
    is_turn = np.zeros(max(last, group_steps.max()) + 1, dtype=bool)
    is_turn[soft_steps[: soft_steps.searchsorted(last)]] = is_turn[saturated] = True
    is_turn[group_steps] = is_turn[group_steps[group_steps > last] - 1] = True
    turns, places = np.flatnonzero(is_turn), np.empty(len(is_turn), dtype=np.intp)
    places[turns] = np.arange(len(turns))
    return turns, places[group_steps]


class _Curves:
    """The counts at each step that all widths share, and the areas that follow from them."""

    def __init__(self, n: int, alerts: Floats, alerts_before: Floats, hit_steps: Ints) -> None:
        self.n, self.alerts, self.alerts_before = n, alerts, alerts_before
        new = np.bincount(hit_steps, minlength=len(alerts))
        self.hits = hits = new.cumsum(dtype=np.float64)
        # Each gain of I is multiplied by I / N, by 1 / N, and by the mean of N - I around it.
        per_alert, false_alerts = new / alerts.clip(1), (alerts + alerts_before + new) / 2 - hits
        self.sums = [it.cumsum(out=it) for it in (per_alert * hits, per_alert, new * false_alerts)]

    def saturation(self, soft_steps: Ints, soft_totals: Floats) -> Ints:
        """Return the step from which each width is saturated."""
        anomalies = self.hits[-1]
        short = (soft_totals < 2 * (anomalies - self.hits.take(soft_steps))).sum(axis=1)
        # Either the next soft point gets there, or anomalous points do before it.
        by_soft_point = np.append(soft_steps, len(self.hits) - 1)[short]
        by_hits = self.hits.searchsorted(anomalies - soft_totals[range(len(short)), short - 1] / 2)
        return np.asarray(np.minimum(by_soft_point, by_hits))

    def areas(self, turns: Ints, soft: Floats, found: Floats, saturated: Ints) -> list[Floats]:
        """Return each width's areas above the ROC curve and under the PR curve.

        Both are sums over the gains of TPR. For the PR curve, a gain is multiplied by the
        precision. Multiplied by its mean FPR, it is a strip of the area above the ROC curve.
        """
        positives = self.hits[-1] + soft / 2
        slope, per_negative = found / positives, 1 / (self.n - positives)
        starts, stops, lasts = turns[:-1], turns[1:], turns[1:] - 1
        before, hits_before, alerts = soft[:, :-1], self.hits.take(lasts), self.alerts.take(stops)

        # From one turn to the step before the next, only I grows.
        precision, per_alert, false_alerts = (it.take(lasts) - it.take(starts) for it in self.sums)
        growth = slope[:, :-1] * (starts < saturated[:, None])
        pr = growth @ precision + (growth * before) @ per_alert
        growth *= per_negative[:, :-1]
        above_roc = growth @ false_alerts - (growth * before) @ (
            hits_before - self.hits.take(starts)
        )

        # At a turn, TPR jumps.
        true_before, true = hits_before + before, self.hits.take(stops) + soft[:, 1:]
        jump = np.minimum(slope[:, 1:] * true, found[:, 1:])
        jump -= np.minimum(slope[:, :-1] * true_before, found[:, :-1])
        pr += (jump * true) @ (1 / alerts)
        fprs = (alerts - true) * per_negative[:, 1:]
        fprs += (self.alerts_before.take(stops) - true_before) * per_negative[:, :-1]
        return [above_roc + np.einsum("ij,ij->i", jump, fprs) / 2, pr]


class _SoftPoints:
    """The soft points of the widest buffer, in the order in which they get their alerts.

    `nearest` and `second` are the distances to the two nearest events, and at most reach + 1.
    Points with the same step and distances share one entry, and `counts` says how many they are.
    The first entry is at step 0, and stands for no point.
    """

    def __init__(self, events: Events, points: Ints, step: Ints, reach: int) -> None:
        # Two events out of reach on each side give every point four neighbours.
        lasts = np.pad(events.stops - 1, (2, 0), constant_values=-reach - 1)
        firsts = np.pad(events.starts, (0, 2), constant_values=points.max(initial=0) + reach + 1)
        in_gap = np.diff(points.searchsorted(events.starts), prepend=0, append=len(points))
        left, right = points - lasts[1:].repeat(in_gap), firsts[:-1].repeat(in_gap) - points
        behind = np.minimum(points - lasts[:-1].repeat(in_gap), firsts[1:].repeat(in_gap) - points)
        second = np.minimum(np.maximum(left, right), behind).clip(max=reach + 1)

        # Packed into one number, the step and the distances are sorted and counted at once.
        bits = int(second.max(initial=0)).bit_length()
        keys = (step.astype(np.int64) << bits | np.minimum(left, right)) << bits | second
        keys, counts = np.unique(np.append(0, keys), return_counts=True)
        self.counts, self.steps = np.where(keys > 0, counts, 0.0), keys >> 2 * bits
        mask, small = (1 << bits) - 1, np.min_scalar_type(-1 << bits)
        self.nearest, self.second = (keys >> bits & mask).astype(small), (keys & mask).astype(small)

    def running_totals(self, widths: Ints, last_step: int) -> tuple[Ints, Floats]:
        """Return the steps of the entries in reach, and B after each for each width.

        A soft label is sqrt(1 - distance / width), or 1 for a point within reach of two events.
        """
        reaches = (widths // 2).astype(self.second.dtype)
        alerted = self.steps.searchsorted(last_step, side="right")
        kept = np.flatnonzero(self.nearest[:alerted] <= reaches.max())
        distances = np.arange(int(reaches.max()) + 1)
        weights = np.sqrt(np.where(distances > reaches, 0, 1 - distances / widths.clip(1)))
        labels = weights.take(self.nearest.take(kept), axis=1)
        np.maximum(labels, self.second.take(kept) <= reaches, out=labels)
        labels *= self.counts.take(kept)
        return self.steps.take(kept), labels.cumsum(axis=1, out=labels)


class _Groups:
    """The events, which merge into groups where their buffers share a point."""

    def __init__(self, events: Events, points: Ints, step: Ints) -> None:
        self.starts = points.searchsorted(events.starts)
        self.stops = self.starts + events.lengths
        self.gaps = np.append(np.inf, events.starts[1:] - events.stops[:-1])
        self.step = np.append(step, 0).astype(np.int32)  # reduceat needs a place after the end.

    def first_alerts(self, reaches: Ints) -> tuple[Ints, Ints]:
        """For each group at each of a column of reaches, return that row and its first step."""
        opens = self.gaps >= 2 * reaches
        closes = np.roll(opens, -1, axis=1)
        edges = np.column_stack([(self.starts - reaches)[opens], (self.stops + reaches)[closes]])
        first_steps = np.minimum.reduceat(self.step, edges.clip(0, len(self.step) - 1).ravel())
        return opens.nonzero()[0], first_steps[::2]
