"""Small generated datasets, whose anomalies range from obvious to faint."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

ROWS, WARMUP = 700, 150


@dataclass(frozen=True)
class Data:
    """A series has a warm-up. A table has no order, and comes with normal rows to train on."""

    X: np.ndarray
    y: np.ndarray
    warmup: int = WARMUP
    ordered: bool = True
    train: np.ndarray = field(default_factory=lambda: np.empty(0))


def _incidents(rng):
    """The labels, and the rows of ten incidents that last 6 to 12 rows each."""
    starts = WARMUP + 20 + 52 * np.arange(10) + rng.randint(0, 20, 10)
    incidents = [np.arange(start, start + rng.randint(6, 13)) for start in starts]
    return np.isin(np.arange(ROWS), np.concatenate(incidents)), incidents


@cache
def level():
    """One noisy reading. Incidents go up or down, and every other one builds up slowly."""
    rng = np.random.RandomState(1)
    y, incidents = _incidents(rng)
    values = 20 + np.sin(np.arange(ROWS) / 9) + 2 * rng.randn(ROWS)
    for i, (rows, size) in enumerate(zip(incidents, np.linspace(7, 16, 10), strict=True)):
        shape = np.linspace(0.3, 1, len(rows)) if i % 2 else 1
        values[rows] += size * shape * (-1 if i % 3 == 0 else 1)
    return Data(values[:, None], y)


@cache
def counts():
    """Errors a minute. These are whole numbers, so many of them lie exactly on a threshold."""
    rng = np.random.RandomState(2)
    y, incidents = _incidents(rng)
    values = rng.poisson(1.2, ROWS)
    for rows, peak in zip(incidents, [5, 5, 6, 5, 9, 5, 5, 7, 5, 14], strict=True):
        values[rows] = np.minimum(rng.poisson(peak, len(rows)), peak)
    return Data(values[:, None].astype(float), y)


@cache
def sensors():
    """Four correlated readings between 0 and 1. An incident moves two or three of them."""
    rng = np.random.RandomState(3)
    y, incidents = _incidents(rng)
    values = 0.5 + 0.03 * rng.randn(ROWS, 1) + 0.03 * rng.randn(ROWS, 4)
    for rows, size in zip(incidents, rng.permutation(np.linspace(0.12, 0.36, 10)), strict=True):
        for column in rng.choice(4, rng.randint(2, 4), replace=False):
            values[rows, column] += size * rng.choice([-1, 1])
    return Data(values.clip(0, 1), y)


@cache
def table():
    """Six skewed, correlated features on different scales, with 50 outliers in 500 rows."""
    rng = np.random.RandomState(4)
    values = rng.randn(750, 2) @ rng.randn(2, 6) * 0.5 + rng.randn(750, 6) * 0.6
    y = np.isin(np.arange(500), rng.choice(500, 50, replace=False))
    moved = rng.rand(50, 6) < 0.6
    values[np.flatnonzero(y)] += moved * rng.choice([-1, 1], (50, 6)) * rng.uniform(1.5, 4, (50, 1))
    values = (values + 0.08 * values**2) * [1, 2, 0.5, 1, 1.5, 1] + [0, 5, 1, -3, 10, 0]
    return Data(values[:500], y, warmup=0, ordered=False, train=values[500:])
