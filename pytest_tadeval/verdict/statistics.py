"""Is one metric's drop more than seed noise? docs/verdict.md gives the reasons and the figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import NormalDist

import numpy as np

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.verdict.result import Outcome

Values = Sequence[float | None]

LEVEL = 7e-5
"""A check's significance level at its last look. An earlier one gets its share of the seeds."""

_LOOKS = (3, 4, 5, 7, 10, 14, 20, 28, 40)
_FEWEST_STORED = 20
# The rule sets out to catch drops of this many tolerances.
_AIM = 2
# Standard errors between a drop that is reliably caught and no drop, for sizing a baseline.
_CLEARANCE = 4.5
# The rest were set on the benchmark's tuning cases. A check stops once the drop plus _DOUBT errors
# is below the aim, or below _REACH errors of its last look.
_DOUBT = 1.6
_REACH = 3.5
# A drop of _FAR errors of the stored seeds is tested at _FAR_ALLOWANCE times the level.
_FAR = 14
_FAR_ALLOWANCE = 50
_RELIABLY = NormalDist().inv_cdf(0.9)
# Values are put on a grid of this many steps, so that sums can be counted and not enumerated.
_STEPS = 64
# With more new values than this, Student's t is close to the count, and much cheaper.
_MOST_COUNTED = 20


@dataclass(frozen=True)
class Criteria:
    """What one row is judged by."""

    tolerance: float
    level: float
    step: float
    """The resolution of stored values."""
    most_seeds: int
    higher_is_better: bool = True
    lenient: bool = False
    """The check has failed already, so naming one more drop cannot raise a false alarm."""

    def exceeded_by(self, drop: float) -> bool:
        # In floats 0.62 - 0.61 > 0.01, and rounding moves either value by half a step.
        return drop > self.tolerance + 1.5 * self.step


@dataclass(frozen=True)
class Evidence:
    outcome: Outcome
    settled: bool
    """More seeds are unlikely to turn this into a regression."""
    baseline: float | None
    now: float | None
    spread: float | None = None
    detectable: float | None = None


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


def looks(most: int) -> list[int]:
    """After how many seeds a check looks at its evidence.

    >>> looks(8)
    [3, 4, 5, 7, 8]
    """
    return [seeds for seeds in _LOOKS if seeds < most] + [most]


def seeds_to_store(values: Values, tolerance: float) -> int:
    """Enough for a drop of the aim to stand clear of the noise when the random stream shifts.

    >>> seeds_to_store([0.80, 0.801] * 10, 0.01), seeds_to_store([0.80, 0.84] * 10, 0.01)
    (20, 43)
    """
    spread = spread_of(_defined(values))
    ratio = min(spread / max(_AIM * tolerance, 1e-12), 100)
    return max(_FEWEST_STORED, math.ceil(2 * (_CLEARANCE * ratio) ** 2))


def same(stored: Values, now: Values, step: float) -> bool:
    """Whether the seeds that were run gave their stored values."""
    return all(
        was is value if was is None or value is None else abs(was - value) < 1.5 * step
        for was, value in zip(stored, now, strict=False)
    )


def weigh(stored: Values, now: Values, criteria: Criteria) -> Evidence:
    """Judge the values of the first few seeds against all the stored ones.

    >>> criteria = Criteria(tolerance=0.01, level=LEVEL, step=1e-6, most_seeds=1)
    >>> [str(weigh([0.62], [now], criteria).outcome) for now in (0.62, 0.61, 0.60, 0.70, None)]
    ['unchanged', 'within noise', 'regressed', 'improved', 'regressed']
    """
    before, after = _defined(stored), _defined(now)
    if not len(before):
        outcome = Outcome.IMPROVED if len(after) else Outcome.UNDEFINED
        return Evidence(outcome, True, None, float(after.mean()) if len(after) else None)
    baseline, spread = float(before.mean()), spread_of(before)
    sight = (spread or None, _detectable(spread, len(before), criteria))
    sign = 1 if criteria.higher_is_better else -1
    changed = _changed(stored, now, criteria.step)
    if same(stored, now, criteria.step):
        # A metric with few possible values can repeat them by luck.
        settled = len(changed) < len(after) or (
            len(after) > 0
            and _is_hopeless(unpaired(sign * before, sign * after), spread, len(before), criteria)
        )
        return Evidence(Outcome.UNCHANGED, settled, baseline, baseline, *sight)
    last = len(now) >= criteria.most_seeds
    if not len(after) or (None in now and None not in stored):
        lost = last or None not in stored
        return Evidence(
            Outcome.REGRESSED if lost else Outcome.UNDEFINED, lost, baseline, None, *sight
        )

    pairs = np.array([pair for pair in zip(stored, now, strict=False) if None not in pair])
    estimates = [paired(sign * pairs)] if len(pairs) else []
    estimates.append(unpaired(sign * before, sign * after))
    if _too_few(len(before), criteria):
        best, settled = estimates[0], last
        outcome = _by_tolerance(best.drop, criteria) if last else Outcome.WITHIN_NOISE
    else:
        best = min(estimates, key=lambda estimate: estimate.error)
        if 0 < len(changed) < len(after):
            estimates.append(unpaired(sign * before, sign * changed))
        far = best.drop > _FAR * spread * math.sqrt(1 / len(before) + 1 / len(after))
        level = criteria.level * (_FAR_ALLOWANCE if far else len(now) / criteria.most_seeds)
        outcome = _by_tolerance(best.drop, criteria)
        if not any(_proves(outcome, estimate, level, criteria) for estimate in estimates):
            outcome = Outcome.WITHIN_NOISE
        settled = _is_hopeless(best, spread, len(before), criteria)
    return Evidence(outcome, settled, sign * best.baseline, sign * best.now, *sight)


def _changed(stored: Values, now: Values, step: float) -> Floats:
    """The new values, less those that show an intact stream and so say nothing about noise.

    That is a value that its seed gave before and no other seed did.
    """
    return _defined(
        [
            value
            for was, value in zip_longest(stored[: len(now)], now)
            if not same([was], [value], step) or stored.count(was) > 1
        ]
    )


def _proves(outcome: Outcome, estimate: Estimate, level: float, criteria: Criteria) -> bool:
    sign = -1 if outcome is Outcome.IMPROVED else 1
    change = sign * estimate.drop
    if outcome is Outcome.WITHIN_NOISE or change <= estimate.error:
        return False
    if (criteria.lenient or outcome is Outcome.IMPROVED) and change > 3 * estimate.error:
        level = max(level, min(0.02, 1000 * criteria.level))
    return estimate.p(sign) < level


def _by_tolerance(drop: float, criteria: Criteria) -> Outcome:
    if criteria.exceeded_by(drop):
        return Outcome.REGRESSED
    return Outcome.IMPROVED if criteria.exceeded_by(-drop) else Outcome.WITHIN_NOISE


def _is_hopeless(estimate: Estimate, spread: float, stored: int, criteria: Criteria) -> bool:
    """Whether the seeds that remain are unlikely to prove a drop."""
    if criteria.exceeded_by(estimate.drop) and estimate.drop > 2 * estimate.error:
        return False
    progress = len(estimate.after) / criteria.most_seeds
    last_error = spread * math.sqrt(1 / stored + 1 / criteria.most_seeds)
    if estimate.paired:
        last_error = min(last_error, estimate.error * math.sqrt(progress))
    could_be = estimate.drop + _DOUBT * estimate.error * math.sqrt(1 - 0.7 * progress)
    return could_be <= max(_AIM * criteria.tolerance, _REACH * last_error)


def _too_few(stored: int, criteria: Criteria) -> bool:
    """Whether even the worst possible values could not reach the level."""
    return (
        criteria.most_seeds < 3
        or math.comb(stored + criteria.most_seeds, stored) <= 1 / criteria.level
    )


def _detectable(spread: float, stored: int, criteria: Criteria) -> float:
    """The smallest drop that is caught about 9 times in 10, even if the random stream shifts."""
    seeds, tolerance = criteria.most_seeds, criteria.tolerance
    if _too_few(stored, criteria):
        return tolerance + _RELIABLY * spread * math.sqrt(2 / seeds)
    z = -NormalDist().inv_cdf(criteria.level)
    t = z * (1 + (z * z + 1) / (4 * (stored + seeds - 2)))  # Student's quantile, to first order
    error = spread * math.sqrt(1 / stored + 1 / seeds)
    # A smaller drop than this is too often given up on at an early look.
    pursued = min(tolerance + 2 * spread, max(_AIM * tolerance, _REACH * error) + spread / 3)
    return max((t + _RELIABLY) * error, pursued)


def _defined(values: Values) -> Floats:
    return np.array([value for value in values if value is not None], dtype=np.float64)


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
