"""Generated series, one for each kind of anomaly. They need no network.

Baselines depend on every value, so the series draw from `RandomState`, whose streams numpy has
frozen, and are rounded, which hides the last bits in which platforms' sines differ.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.catalog.collection import Collection
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.datasets.protocol import PUBLISHED
from pytest_tadeval.metrics.inputs import Bools, Floats

POINTS = 2_000
CLEAN_POINTS = 400
"""No event starts earlier, so the warm-up hides none."""
PERIOD = 50


def spikes(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """Noise with bursts of one to three points far above or below it."""
    labels, sizes = _events(random, count=12, shortest=1, longest=3)
    return random.normal(size=POINTS) + 2.8 * sizes, labels


def level_shift(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """Noise whose mean moves for a while."""
    labels, sizes = _events(random, count=6, shortest=15, longest=35)
    return random.normal(size=POINTS) + 2.2 * sizes, labels


def variance_change(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """Noise that is four times as strong for a while."""
    labels, _ = _events(random, count=6, shortest=15, longest=35)
    return random.normal(size=POINTS) * np.where(labels, 4, 1), labels


def frequency_change(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """A wave that runs three times as fast for a while, within its usual range."""
    labels, _ = _events(random, count=5, shortest=25, longest=25)
    # In 25 points it gains one whole period, and so goes on in step with the season.
    return _wave(np.cumsum(np.where(labels, 3, 1))) + random.normal(0, 0.05, POINTS), labels


def flat_line(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """A wave whose sensor sticks for a while, each time at another reading in mid-range."""
    labels, sizes = _events(random, count=6, shortest=15, longest=25)
    readings = _wave(np.arange(POINTS)) + random.normal(0, 0.05, POINTS)
    return np.where(labels, sizes - np.sign(sizes), readings), labels


def contextual(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """A wave with stretches from half a period later: usual values at the wrong time."""
    labels, _ = _events(random, count=8, shortest=5, longest=10)
    return _wave(np.arange(POINTS) + labels * PERIOD // 2) + random.normal(0, 0.1, POINTS), labels


def drift(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """Short shifts on a mean that rises, which is normal and has to be followed."""
    labels, sizes = _events(random, count=8, shortest=6, longest=14)
    return random.normal(size=POINTS) + np.linspace(0, 4, POINTS) + 3 * sizes, labels


def broken_correlation(random: np.random.RandomState) -> tuple[Floats, Bools]:
    """Four features that follow a low or high load. The last two go the other way for a while."""
    labels, _ = _events(random, count=6, shortest=15, longest=35)
    load = random.choice([-1, 1], (POINTS, 1)) + random.normal(0, 0.3, (POINTS, 1))
    values = load + random.normal(0, 0.3, (POINTS, 4))
    values[labels, 2:] *= -1
    return values, labels


def _wave(time: NDArray[np.int_]) -> Floats:
    return np.sin(2 * np.pi * time / PERIOD)


def _events(
    random: np.random.RandomState, *, count: int, shortest: int, longest: int
) -> tuple[Bools, Floats]:
    """Put one event in each of `count` equal slots, with a size near 1 and -1 by turns."""
    sizes = np.zeros(POINTS)
    slot = (POINTS - CLEAN_POINTS) // count
    for event in range(count):
        length = random.randint(shortest, longest + 1)
        start = CLEAN_POINTS + event * slot + random.randint(slot - length - PERIOD)
        sizes[start : start + length] = (-1) ** event * random.uniform(0.8, 1.2)
    return sizes != 0, sizes


def _generate(
    kind: Callable[[np.random.RandomState], tuple[Floats, Bools]], period: int | None
) -> Dataset:
    values, labels = kind(np.random.RandomState(zlib.crc32(kind.__name__.encode())))
    name = f"synthetic/{kind.__name__}"
    return Dataset(name, values.round(4), labels, protocol=PUBLISHED, period=period)


PERIODS = {
    spikes: None,
    level_shift: None,
    variance_change: None,
    frequency_change: PERIOD,
    flat_line: PERIOD,
    contextual: PERIOD,
    drift: None,
    broken_correlation: None,
}
COLLECTION = Collection(
    "synthetic",
    {kind.__name__: partial(_generate, kind, period) for kind, period in PERIODS.items()},
    "MIT",
)
