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

# Widths are taken in blocks of about this many (width, step) pairs, which fit in the cache.
_BLOCK = 1 << 16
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
    hits = np.bincount(step[anomalous], minlength=len(alerts)).cumsum(dtype=np.float64)
    soft_points = _SoftPoints(events, points[~anomalous], step[~anomalous], window // 2)
    groups = _Groups(events, points, step)

    # Once every soft point is in reach of two events, all wider buffers give the same areas.
    widest = min(window, 2 * int(soft_points.second.max(initial=0)))
    rows = max(_BLOCK // max(len(alerts), len(soft_points.second), len(events)), 1)
    areas, steps = [], len(alerts)
    for first in range(0, widest + 1, rows):
        # Each array has a row for each width, and a column for each step.
        widths = np.arange(first, min(first + rows, widest + 1))[:, None]
        soft = soft_points.worth(widths, steps)
        true, positives = hits[:steps] + soft, hits[-1] + soft * 0.5
        tpr = groups.found(widths // 2, steps) * np.minimum(true / positives, 1)
        precision = true[:, 1:] / alerts[1:steps]
        negatives = len(labels) - positives
        fpr = (alerts[1:steps] - true[:, 1:]) / negatives[:, 1:]
        fpr_before = (alerts_before[1:steps] - true[:, :-1]) / negatives[:, :-1]

        # Each gain of TPR, times its mean FPR, is a strip of the area above the ROC curve.
        gains = np.diff(tpr)
        above_roc = np.einsum("ij,ij->i", gains, fpr + fpr_before) / 2
        areas.append([1 - above_roc, np.einsum("ij,ij->i", gains, precision)])
        # No area is added once TPR is 1, and a wider buffer gets there no later.
        steps = min(int(np.count_nonzero(tpr[-1] < 1)) + 1, steps)
    all_widths = np.pad(np.hstack(areas), [(0, 0), (0, window - widest)], mode="edge")
    return Vus(*all_widths.mean(axis=1).clip(0, 1).tolist())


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
        below, up_to = ascending.searchsorted(levels), ascending.searchsorted(levels, side="right")
    else:
        # The published figures depend on the rounding of exactly this expression.
        sampled = np.unique(ascending[n - 1 - np.linspace(0, n - 1, thresholds).astype(int)])
        level = (sampled.searchsorted(levels, side="right") - 1)[level]
        below = ascending.searchsorted(sampled)
        up_to = np.append(below[1:], n)
    return len(below) - level, np.append(0.0, n - below[::-1]), np.append(0.0, n - up_to[::-1])


class _SoftPoints:
    """The soft points of the widest buffer, in the order in which they get their alerts.

    `nearest` and `second` are the distances to the two nearest events, and at most reach + 1.
    Points with the same step and distances share one entry, and `counts` says how many they are.
    """

    def __init__(self, events: Events, points: Ints, step: Ints, reach: int) -> None:
        # Two events out of reach on each side give every point four neighbours.
        lasts = np.pad(events.stops - 1, (2, 0), constant_values=-reach - 1)
        firsts = np.pad(events.starts, (0, 2), constant_values=points.max(initial=0) + reach + 1)
        following = events.starts.searchsorted(points)
        left, right = points - lasts[following + 1], firsts[following] - points
        behind = np.minimum(points - lasts[following], firsts[following + 1] - points)
        second = np.minimum(np.maximum(left, right), behind).clip(max=reach + 1)

        shape = step.max(initial=0) + 1, reach + 1, reach + 2
        keys = np.ravel_multi_index((step, np.minimum(left, right), second), shape)
        keys, self.counts = np.unique(keys, return_counts=True)
        steps, self.nearest, self.second = np.unravel_index(keys, shape)
        self.alerted = np.bincount(steps, minlength=1).cumsum()

    def worth(self, widths: Ints, steps: int) -> Floats:
        """Return B at each of the first steps, with a row for each of a column of widths.

        A soft label is sqrt(1 - distance / width), or 1 for a point within reach of two events.
        """
        alerted = self.alerted.take(np.arange(steps), mode="clip")
        entries, distances = slice(alerted[-1]), np.arange(widths[-1, 0] // 2 + 2)
        weights = np.sqrt(np.where(distances > widths // 2, 0, 1 - distances / widths.clip(1)))
        labels = weights.take(self.nearest[entries], axis=1, mode="clip")
        labels[self.second[entries] <= widths // 2] = 1
        totals = np.zeros((len(widths), alerted[-1] + 1))
        np.cumsum(labels * self.counts[entries], axis=1, out=totals[:, 1:])
        return totals.take(alerted, axis=1)


class _Groups:
    """The events, which merge into groups where their buffers share a point."""

    def __init__(self, events: Events, points: Ints, step: Ints) -> None:
        self.starts = points.searchsorted(events.starts)
        self.stops = self.starts + events.lengths
        self.gaps = np.append(np.inf, events.starts[1:] - events.stops[:-1])
        self.step = np.append(step, 0).astype(np.int32)  # reduceat needs a place after the end.

    def found(self, reaches: Ints, steps: int) -> Floats:
        """Return E at each of the first steps, with a row for each of a column of reaches."""
        opens = self.gaps >= 2 * reaches
        closes = np.roll(opens, -1, axis=1)
        edges = np.column_stack([(self.starts - reaches)[opens], (self.stops + reaches)[closes]])
        first_alerts = np.minimum.reduceat(self.step, edges.clip(0, len(self.step) - 1).ravel())
        cells = opens.nonzero()[0] * steps + first_alerts[::2]
        hit = np.bincount(cells, minlength=len(reaches) * steps).reshape(-1, steps).cumsum(axis=1)
        return np.asarray(hit / hit[:, -1:])
