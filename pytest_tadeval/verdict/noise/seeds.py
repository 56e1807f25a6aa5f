"""Is one metric's drop more than seed noise? docs/verdict.md says what each constant earns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pytest_tadeval.verdict.noise import statistics
from pytest_tadeval.verdict.noise.statistics import Floats, deviation, mean
from pytest_tadeval.verdict.result import Outcome

Values = Sequence[float | None]

LEVEL = 1.2e-4
"""A check's significance level, once all seeds are in. Its rows share it."""
EARLY_LOOK = 0.1
"""The part of the level that each earlier look gets."""
WEAK_LEVEL = 0.01
"""The most that few seeds may raise the level to. It also names a gain, or one more drop."""
PAIRING = 0.6
"""The random numbers count as intact if pairing the seeds cuts the error to this part."""
LUCK = 1.28
"""In standard errors: the remaining seeds add more than this to a drop one time in ten."""
MARGIN = 2
"""In standard errors: how far a drop must be past its proof to be caught nine times in ten."""
WRECK_DEVIATIONS = 3
"""A wrecked seed is this many standard deviations below the worst stored one, at least."""
WRECKS = 3
"""So many wrecked seeds are a regression. One that is twice as deep counts twice."""
DEEP = 2
"""Among a suite's many rows, only a seed that is so many times as deep counts as wrecked."""
DEEP_WRECKS = 2
"""So many of those are a regression, however deep. One may be a healthy detector's rare miss."""


@dataclass(frozen=True)
class Criteria:
    """What one row is judged by."""

    tolerance: float
    step: float
    """The resolution of stored values."""
    most_seeds: int
    wreck: float = math.inf
    """The least distance of a wrecked seed from the worst stored one."""
    share: float = 1.0
    """Of the check's level."""
    higher_is_better: bool = True
    one_of_many: bool = False
    """Among many rows, some healthy seed will be far out, so a mere outlier proves nothing."""
    counts_deep_wrecks: bool = False
    """It is one of many, but has stored enough seeds to tell a collapse from an outlier."""
    can_jump: bool = False
    """A healthy seed may be far out or undefined, as when it misses a series' only incident."""
    lenient: bool = False
    """The check has failed already, so naming one more drop cannot raise a false alarm."""

    def exceeded_by(self, drop: float) -> bool:
        # In floats 0.62 - 0.61 > 0.01, and rounding moves either value by half a step.
        return drop > self.tolerance + 1.5 * self.step

    def level(self, stored: int) -> float:
        """Few seeds cannot reach LEVEL, and get half the chance that all new ones rank last."""
        reachable = 1 / (2 * math.comb(stored + self.most_seeds, stored))
        return self.share * min(max(LEVEL, reachable), WEAK_LEVEL)

    def level_so_far(self, stored: int, seeds: int, *, for_a_gain: bool = False) -> float:
        """Return the level that a test must reach after so many new seeds."""
        level = self.level(stored) * (1 if seeds >= self.most_seeds else EARLY_LOOK)
        if self.lenient or for_a_gain:
            return max(level, WEAK_LEVEL * (1 if self.lenient else self.share) / 2)
        return level

    def provable(self, error: float, stored: int) -> float:
        """The smallest drop that fails the check, if all seeds leave this standard error."""
        if not error or self.most_seeds == 1:
            return self.tolerance
        errors = statistics.errors_to_prove(self.level(stored), stored + self.most_seeds - 2)
        return max(self.tolerance, errors * error)

    def detectable(self, spread: float, stored: int) -> float:
        """The smallest drop that is caught nine times in ten, even if the random numbers shift."""
        pairs = min(stored, self.most_seeds) == 1
        error = spread * math.sqrt(2 if pairs else 1 / stored + 1 / self.most_seeds)
        return self.provable(error, stored) + MARGIN * error


@dataclass(frozen=True)
class Evidence:
    outcome: Outcome
    settled: bool
    """More seeds are unlikely to turn this into a regression."""
    baseline: float | None
    now: float | None
    spread: float | None = None
    detectable: float | None = None
    intact: bool = True
    """Whether the seeds drew the random numbers that they drew before, as far as that shows."""
    wrecked: int = 0


def same(stored: Values, now: Values, step: float) -> bool:
    """Whether the seeds that were run gave their stored values."""
    return all(
        was is value if was is None or value is None else abs(was - value) < 1.5 * step
        for was, value in zip(stored, now, strict=False)
    )


def defined(values: Values) -> Floats:
    return np.array([value for value in values if value is not None], dtype=np.float64)


def weigh(stored: Values, now: Values, criteria: Criteria) -> Evidence:
    """Judge the values of the first few seeds against all the stored ones.

    >>> criteria = Criteria(tolerance=0.01, step=1e-6, most_seeds=1)
    >>> [str(weigh([0.62], [now], criteria).outcome) for now in (0.62, 0.61, 0.60, 0.70, None)]
    ['unchanged', 'within noise', 'regressed', 'improved', 'regressed']
    """
    before, after = defined(stored), defined(now)
    if not len(before):
        outcome = Outcome.IMPROVED if len(after) else Outcome.UNDEFINED
        return Evidence(outcome, True, None, mean(after) if len(after) else None)
    baseline, spread = mean(before), deviation(before)
    detectable = criteria.detectable(spread, len(before))
    if same(stored, now, criteria.step):
        settled = len(now) >= len(stored) or (
            len(after) > 0 and _Seeds(stored, now, criteria).rule_out_luck()
        )
        return Evidence(Outcome.UNCHANGED, settled, baseline, baseline, spread or None, detectable)
    is_last, undefined = len(now) >= criteria.most_seeds, now.count(None)
    if criteria.can_jump and criteria.most_seeds > 1:
        chance = statistics.p_count(undefined, len(now), stored.count(None), len(stored))
        is_lost = chance < criteria.level_so_far(len(stored), len(now))
        is_lost |= is_last and not len(after) and None not in stored
    else:
        is_lost = (undefined > 0 and None not in stored) or (is_last and not len(after))
    if is_lost or not len(after):
        outcome = Outcome.REGRESSED if is_lost else Outcome.UNDEFINED
        return Evidence(outcome, is_lost or is_last, baseline, None, spread or None, detectable)
    evidence = _Seeds(stored, now, criteria).evidence()
    is_in_doubt = undefined > 0 and None not in stored and not is_last
    return replace(evidence, settled=False) if is_in_doubt else evidence


class _Seeds:
    """One row's stored and new values, with their signs turned so that higher is better."""

    def __init__(self, stored: Values, now: Values, criteria: Criteria) -> None:
        self.criteria = criteria
        self.sign = sign = 1 if criteria.higher_is_better else -1
        self.seeds = len(now)
        self.is_last = len(now) >= criteria.most_seeds
        self.before, self.after = sign * defined(stored), sign * defined(now)
        self.spread = deviation(self.before)
        pairs = [pair for pair in zip(stored, now, strict=False) if None not in pair]
        self.was, self.is_now = sign * np.array(pairs, dtype=np.float64).reshape(-1, 2).T
        # A seed that gives its own value again, and one that no other seed gave, was spared by
        # the change. It says nothing about the others.
        spared = {
            seed
            for seed, (was, value) in enumerate(zip(stored, now, strict=False))
            if was is not None and same([was], [value], criteria.step) and stored.count(was) == 1
        }
        self.changed = sign * defined([it for seed, it in enumerate(now) if seed not in spared])
        self.some_spared = bool(spared)
        self.estimate = statistics.unpaired(self.before, self.after)
        self.intact = False
        if pairs:
            by_seed = statistics.paired(self.was, self.is_now)
            closer = by_seed.error < PAIRING * self.estimate.error
            self.intact = self.some_spared or closer or criteria.most_seeds == 1
            self.estimate = by_seed if self.intact else self.estimate

    def evidence(self) -> Evidence:
        criteria, drop = self.criteria, self.estimate.drop
        counts_outliers = self.intact or not criteria.one_of_many
        wrecks = self._wreck_depths()
        if criteria.can_jump and criteria.most_seeds > 1:
            chance = statistics.p_count(len(wrecks), self.seeds, 0, len(self.before))
            wrecked = chance < criteria.level_so_far(len(self.before), self.seeds)
            in_doubt = len(wrecks) > 0 and not self.is_last
        elif counts_outliers:
            # Among seeds that are mostly as they were, one wreck cannot be the luck of the draw.
            enough = 1 if 2 * len(self.changed) < len(self.after) else WRECKS
            wrecked, in_doubt = wrecks.sum() >= enough, False
        else:
            wrecks = wrecks[wrecks > (DEEP if criteria.counts_deep_wrecks else math.inf)]
            wrecked, in_doubt = len(wrecks) >= DEEP_WRECKS, len(wrecks) > 0 and not self.is_last
        widest = statistics.widest_deviation(self.before, self.after)
        detectable = criteria.detectable(
            self.spread if counts_outliers else widest, len(self.before)
        )
        # No check passes while its row shows twice the drop that it claims to detect.
        blatant = (self.is_last or criteria.lenient) and drop >= 2 * detectable
        if wrecked or (criteria.exceeded_by(drop) and (blatant or self._proves(1))):
            outcome = Outcome.REGRESSED
        elif criteria.exceeded_by(-drop) and self._proves(-1):
            outcome = Outcome.IMPROVED
        else:
            outcome = Outcome.WITHIN_NOISE
        return Evidence(
            outcome,
            not in_doubt and self._is_futile(by_seed=self.intact),
            self.sign * self.estimate.baseline + 0.0,  # never -0.0
            self.sign * self.estimate.now + 0.0,
            self.spread or None,
            detectable,
            self.intact,
            len(wrecks),
        )

    def rule_out_luck(self) -> bool:
        """Whether equal values can be trusted. A metric with few values repeats them by luck."""
        return self.some_spared or self._is_futile(by_seed=False)

    def _wreck_depths(self) -> Floats:
        """How far each wrecked seed is below the worst stored one, where 1 is just wrecked."""
        if len(self.after) < 2:
            return np.empty(0)
        least = max(self.criteria.wreck, WRECK_DEVIATIONS * self.spread, self.criteria.tolerance)
        depths: Floats = (self.before.min() - self.changed) / least
        return depths[depths > 1]

    def _proves(self, sign: int) -> bool:
        """Whether a test rules out seed noise for a drop (1) or a gain (-1)."""
        criteria, stored = self.criteria, len(self.before)
        if criteria.most_seeds == 1:
            return True
        if len(self.changed) < 2 or sign * self.estimate.drop <= self.estimate.error:
            return False
        level = criteria.level_so_far(stored, self.seeds, for_a_gain=sign < 0)
        if self.intact and len(self.was) > 1:
            pairs = sign * self.was, sign * self.is_now
            if statistics.p_paired(*pairs, all_stored=len(self.was) >= stored) < level:
                return True
        return statistics.p_ranks(sign * self.before, sign * self.changed) < level

    def _is_futile(self, *, by_seed: bool) -> bool:
        """The futility stop: whether the seeds that remain would prove no drop, even with luck."""
        criteria, estimate, stored = self.criteria, self.estimate, len(self.before)
        if self.is_last:
            return True
        if self.some_spared and criteria.exceeded_by(self._drop_where_changed):
            return False
        if by_seed and estimate.error < math.inf:
            last = unproved = estimate.error * math.sqrt(len(self.after) / criteria.most_seeds)
        else:
            estimate = statistics.unpaired(self.before, self.after)
            last = statistics.unpaired(self.before, self.after, criteria.most_seeds).error
            unproved = self.spread * math.sqrt(1 / stored + 1 / criteria.most_seeds)
        with_luck = estimate.drop + LUCK * math.sqrt(max(estimate.error**2 - last**2, 0))
        return with_luck <= criteria.provable(unproved, stored) + 1.5 * criteria.step

    @cached_property
    def _drop_where_changed(self) -> float:
        return self.estimate.drop * len(self.after) / max(len(self.changed), 1)
