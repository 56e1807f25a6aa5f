"""The size of a drop, and how likely it is if the change only shifted the random stream.

Here higher values are always better, and every p is one-sided.
"""

import math
from dataclasses import dataclass

import numpy as np

from pytest_tadeval.metrics.inputs import Floats

# Values are put on a grid of this many steps, so that sums can be counted and not enumerated.
_STEPS = 64
# With more new values than this, Student's t is close to the count, and much cheaper.
_MOST_COUNTED = 20


@dataclass(frozen=True)
class Estimate:
    """A drop with its standard error, either seed by seed or against all stored seeds."""

    before: Floats
    after: Floats
    error: float
    paired: bool

    @property
    def baseline(self) -> float:
        return float(self.before.mean())

    @property
    def now(self) -> float:
        return float(self.after.mean())

    @property
    def drop(self) -> float:
        return self.baseline - self.now

    def p(self, sign: int) -> float:
        """Of a drop if sign is 1, and of a gain if it is -1."""
        if self.paired:
            return p_paired(sign * (self.before - self.after))
        return p_shuffled(sign * self.before, sign * self.after)


def paired(pairs: Floats) -> Estimate:
    before, after = pairs.T
    k = len(pairs)
    # A spread from so few seeds may be low by luck, which the factor allows for.
    error = spread_of(before - after) / math.sqrt(k) * (k + 1) / (k - 1) if k > 1 else math.inf
    return Estimate(before, after, error, paired=True)


def unpaired(before: Floats, after: Floats) -> Estimate:
    variance = spread_of(before) ** 2
    variance_now = max(variance, (variance + spread_of(after) ** 2) / 2)
    error = math.sqrt(variance / len(before) + variance_now / len(after))
    return Estimate(before, after, error, paired=False)


def spread_of(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 and np.ptp(values) else 0.0


def p_shuffled(stored: Floats, now: Floats) -> float:
    """The share of all ways to pick len(now) of the pooled values whose sum is as low as now's.

    This permutation test holds for any distribution, however skewed or lumpy.

    >>> round(1 / p_shuffled(np.array([0.8, 0.9, 0.7, 0.8]), np.array([0.1, 0.2])))
    15
    """
    pooled, k = np.concatenate([now, stored]), len(now)
    if not np.ptp(pooled):
        return 1.0
    if k > _MOST_COUNTED:
        squares = k * now.var() + len(stored) * stored.var()
        variance = squares / (len(pooled) - 2) * (1 / k + 1 / len(stored))
        return _student(stored.mean() - now.mean(), math.sqrt(variance), len(pooled) - 2)
    grid = np.rint((pooled - pooled.min()) / np.ptp(pooled) * _STEPS).astype(int).tolist()
    total = sum(grid[:k])
    # ways[j, s]: how many picks of j among the values so far add up to s.
    ways = np.zeros((k + 1, total + 1))
    ways[0, 0] = 1
    for value in grid:
        if value <= total:
            ways[1:, value:] += ways[:-1, : total + 1 - value].copy()
    return float(ways[k].sum() / math.comb(len(pooled), k))


def p_paired(drops: Floats) -> float:
    """A t-test of the drops seed by seed, which sees far more if the random stream is intact.

    A metric with two values gives k equal drops by luck with a chance of up to 4**-k, where
    Student's t would be certain, so p is never below that.

    >>> p_paired(np.array([0.1, 0.1, 0.1]))
    0.015625
    """
    k = len(drops)
    if k < 2:
        return 1.0
    return max(_student(drops.mean(), drops.std(ddof=1) / math.sqrt(k), k - 1), 4.0**-k)


def _student(mean: float, error: float, freedom: int) -> float:
    from scipy.special import stdtr

    return float(stdtr(freedom, -mean / error)) if error else float(mean <= 0)
