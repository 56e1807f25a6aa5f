"""Each metric as its definition reads, with no thought for speed and no code of the package."""

import math
import statistics
from itertools import groupby, pairwise

import numpy as np
from scipy.integrate import trapezoid


def runs(flags):
    found, position = [], 0
    for value, group in groupby(flags):
        length = len(list(group))
        if value:
            found.append(range(position, position + length))
        position += length
    return found


def mean(values, empty=0.0):
    values = list(values)
    return sum(values) / len(values) if values else empty


def auroc(labels, scores):
    pairs = [(a, b) for a in scores[labels == 1] for b in scores[labels == 0]]
    return mean(0.5 if a == b else float(a > b) for a, b in pairs)


def aupr(labels, scores):
    return mean(labels[scores >= score].mean() for score in scores[labels == 1])


def point_adjusted(labels, alerts):
    adjusted = alerts.copy()
    for event in runs(labels):
        adjusted[event] = alerts[event].max()
    return mean(labels[adjusted == 1]), mean(adjusted[labels == 1])


def event_based(labels, alerts):
    return mean(labels[alerts == 1]), mean(alerts[event].max() for event in runs(labels))


def affiliation(labels, alerts, edges=None):
    """Rows of precision, recall and the two distances, by sampling each zone.

    With whole edges every integrand is linear between multiples of 1/4, so the mean over the
    midpoints of those cells is exact.
    """
    edges = np.arange(len(labels) + 1) if edges is None else edges
    events = [(edges[run.start], edges[run.stop]) for run in runs(labels)]
    borders = [edges[0], *((b + a) / 2 for (_, b), (a, _) in pairwise(events)), edges[-1]]
    rows = []
    for (a, b), (low, high) in zip(events, pairwise(borders), strict=True):
        zone = np.arange(low, high, 0.25) + 0.125
        alerted = zone[alerts[np.searchsorted(edges, zone) - 1] == 1]
        if len(alerted) == 0:
            rows.append([math.nan, 0, math.nan, math.inf])
            continue

        def share_outside(start, stop, low=low, high=high):
            return 1 - (np.minimum(stop, high) - np.maximum(start, low)) / (high - low)

        to_event = np.maximum(np.maximum(a - alerted, alerted - b), 0)
        precision = np.where(to_event > 0, share_outside(a - to_event, b + to_event), 1)
        event = zone[(a < zone) & (zone < b)]
        to_alert = np.maximum(np.abs(event[:, None] - alerted).min(axis=1) - 0.125, 0)
        recall = share_outside(event - to_alert, event + to_alert)
        rows.append([precision.mean(), recall.mean(), to_event.mean(), to_alert.mean()])
    return np.array(rows)


def range_based(labels, alerts, alpha, cardinality, precision_bias, recall_bias):
    def value(event, other, bias, alpha):
        size = len(event)
        weights = [
            {"flat": 1, "front": size - i + 1, "back": i, "middle": min(i, size - i + 1)}[bias]
            for i in range(1, size + 1)
        ]
        count = len(runs(other[event]))
        factor = 1 / count if cardinality == "reciprocal" and count else 1
        cover = np.average(other[event], weights=weights)
        return alpha * (count > 0) + (1 - alpha) * factor * cover

    return (
        mean(value(event, labels, precision_bias, 0) for event in runs(alerts)),
        mean(value(event, alerts, recall_bias, alpha) for event in runs(labels)),
    )


def tapr(labels, alerts, alpha, theta, delta):
    """TaP, TaR, and whether a share is so near theta that rounding decides."""
    truth, predicted = runs(labels), runs(alerts)
    overlap = np.zeros((len(truth), len(predicted)))
    for i, event in enumerate(truth):
        size = delta if event is truth[-1] else min(delta, truth[i + 1].start - event.stop + 1)
        weights = dict.fromkeys(event, 1.0)
        for k in range(size):
            weights[event.stop + k] = 1 / (1 + math.exp(-6 + 12 * k / max(size - 1, 1)))
        overlap[i] = [sum(weights.get(point, 0) for point in run) for run in predicted]
    correct = overlap.sum(axis=0) / [len(run) for run in predicted]
    found = np.minimum(overlap.sum(axis=1) / [len(run) for run in truth], 1)
    tap, tar = (alpha * mean(s > theta) + (1 - alpha) * mean(s) for s in (correct, found))
    return min(tap, 1), tar, delta > 0 and np.isclose([*correct, *found], theta).any()


def vus(labels, scores, window, thresholds):
    n, events = len(labels), runs(labels)
    levels = np.sort(scores)[::-1]
    if thresholds != "all":
        levels = levels[np.linspace(0, n - 1, thresholds).astype(int)]
    alerts = scores >= levels[:, None]
    areas = []
    for width in range(window + 1):
        soft, groups = np.zeros(n), []
        for event in events:
            buffer = range(max(event.start - width // 2, 0), min(event.stop + width // 2, n))
            for point in set(buffer) - set(event):
                distance = max(event.start - point, point - event[-1])
                soft[point] += math.sqrt(1 - distance / width)
            merges = groups and buffer.start < groups[-1].stop
            groups.append(range(groups.pop().start, buffer.stop) if merges else buffer)
        gained = alerts @ (np.minimum(soft, 1) * (1 - labels))
        true, positives = alerts @ labels + gained, labels.sum() + gained / 2
        found = np.mean([alerts[:, group].any(axis=1) for group in groups], axis=0)
        tpr = np.minimum(true / positives, 1) * found
        fpr = (alerts.sum(axis=1) - true) / (n - positives)
        roc = trapezoid([0, *tpr, 1], [0, *fpr, 1])
        areas.append([roc, np.diff(tpr, prepend=0) @ (true / alerts.sum(axis=1))])
    return np.mean(areas, axis=0)


def nab_at(pairs, threshold, false_alert, miss):
    def sigmoid(x):
        return -math.tanh(2.5 * x) if x <= 3 else -1

    raw = count = 0
    for labels, scores in pairs:
        probation, windows = min(int(0.15 * len(labels)), 750), runs(labels)
        alerts = [i for i in range(probation, len(labels)) if scores[i] >= threshold]
        for window in windows:
            if window.stop > probation:
                count += 1
                inside = [i for i in alerts if i in window]
                worth = [sigmoid((i - window.stop) / len(window)) / sigmoid(-1) for i in inside]
                raw += worth[0] if inside else -miss
        for i in alerts:
            if not labels[i]:
                earlier = [window for window in windows if window.stop <= i]
                width = len(earlier[-1]) - 1 if earlier else 0
                raw += false_alert * (sigmoid((i - earlier[-1][-1]) / width) if width else -1)
    return 100 * (raw + miss * count) / ((1 + miss) * count) if count else math.nan


def conformal(scores, window):
    window = window or len(scores)
    return [np.mean(scores[max(i + 1 - window, 0) : i + 1] < s) for i, s in enumerate(scores)]


def gaussian_tail(scores, window, recent):
    """In exact arithmetic, so that it stays right after a huge score."""
    values = []
    for stop in range(1, len(scores) + 1):
        seen = [float(score) for score in scores[:stop]]
        excess = statistics.mean(seen[-recent:]) - statistics.mean(seen[-window:])
        deviation = statistics.pstdev(seen[-window:])
        tail = statistics.NormalDist().cdf(excess / deviation) if deviation else None
        values.append((1 + np.sign(excess)) / 2 if tail is None else tail)
    return values
