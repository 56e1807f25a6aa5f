"""Is one metric's drop more than seed noise? docs/verdict.md gives the reasons and the figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import NormalDist

import numpy as np

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.statistics import Estimate, paired, spread_of, unpaired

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
