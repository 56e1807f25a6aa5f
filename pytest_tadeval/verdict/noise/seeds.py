"""Whether one metric's drop is more than seed noise. docs/verdict.md explains the constants.

A seed has *collapsed* if its value is far below that of every stored seed. A few such seeds hardly
move the mean, so they are counted apart.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.verdict.noise import statistics
from pytest_tadeval.verdict.noise.statistics import deviation, mean
from pytest_tadeval.verdict.result import Outcome

Values = Sequence[float | None]

TOUCHED_SEEDS = 12
"""Touched code runs this many seeds, which meet a fault in a quarter of them 97% of the time."""
LEVEL = 1.2e-4
"""A check's significance level, once all seeds are in. Its rows share it."""
EARLY_LOOK = 0.1
"""A test before the last seed must reach this share of the level."""
WEAK_LEVEL = 0.01
"""The highest level for checks with few seeds. It also serves for gains and for further drops."""
PAIRING = 0.6
"""The random numbers count as intact if pairing the seeds cuts the error to this share."""
LUCK = 1.28
"""One time in ten, the remaining seeds add more than this many standard errors to a drop."""
MARGIN = 2
"""A drop that exceeds the provable one by this many standard errors is caught 9 times in 10."""
COLLAPSE_DEVIATIONS = 3
"""A collapsed seed lies at least this many standard deviations below the worst stored one."""
COLLAPSES = 3
"""This many collapsed seeds are a regression. One that lies twice as far down counts twice."""
DEEP = 2
"""On one dataset of a suite, a seed counts as collapsed only if it lies this many times as far."""
DEEP_COLLAPSES = 2
"""This many of those are a regression. A single one may be a healthy detector's rare miss."""


class Criteria(Struct, frozen=True):
    """What one row is judged by."""

    tolerance: float
    step: float
    """The resolution of stored values."""
    most_seeds: int
    collapse: float = math.inf
    """The least distance of a collapsed seed from the worst stored one."""
    share: float = 1.0
    """This row's share of the check's significance level."""
    higher_is_better: bool = True
    one_of_many: bool = False
    """Whether the check has so many rows that some healthy seed will be an outlier in one."""
    counts_deep_collapses: bool = False
    """Whether such a row has stored enough seeds to tell a collapse from an outlier."""
    can_jump: bool = False
    """Whether a healthy seed may be far out or undefined, as when it misses the only incident."""
    lenient: bool = False
    """Whether the check has failed already, so that naming one more drop is no false alarm."""

    def exceeded_by(self, drop: float) -> bool:
        # In floats 0.62 - 0.61 > 0.01, and rounding moves either value by half a step.
        return drop > self.tolerance + 1.5 * self.step

    def level(self, stored: int) -> float:
        """Return the level. For few seeds it rises to half of the rank test's smallest p-value."""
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


class Evidence(Struct, frozen=True):
    outcome: Outcome
    settled: bool
    """More seeds are unlikely to turn this into a regression."""
    baseline: float | None
    now: float | None
    spread: float | None = None
    detectable: float | None = None
    intact: bool = True
    """Whether the seeds drew the random numbers that they drew before, as far as that shows."""
    collapsed: int = 0


def same(stored: Values, now: Values, step: float) -> bool:
    """Whether the seeds that were run gave their stored values."""
    return all(
        was is value if was is None or value is None else abs(was - value) < 1.5 * step
        for was, value in zip(stored, now, strict=False)
    )


def defined(values: Values) -> Floats:
    return np.array([value for value in values if value is not None], dtype=np.float64)


def mean_of(values: Values) -> float | None:
    """Return the mean over the seeds that have a value, if any has."""
    return mean(known) if len(known := defined(values)) else None


def weigh(stored: Values, now: Values, criteria: Criteria) -> Evidence:
    """Judge the values of the first few seeds against all the stored ones.

    >>> criteria = Criteria(tolerance=0.01, step=1e-6, most_seeds=1)
    >>> [str(weigh([0.62], [now], criteria).outcome) for now in (0.62, 0.61, 0.60, 0.70, None)]
    ['unchanged', 'within noise', 'regressed', 'improved', 'regressed']
    """
    before, after = defined(stored), defined(now)
    if not len(before):
        outcome = Outcome.IMPROVED if len(after) else Outcome.UNDEFINED
        return Evidence(outcome, True, None, mean_of(now))
    baseline, spread = mean(before), deviation(before)
    detectable = criteria.detectable(spread, len(before))
    if same(stored, now, criteria.step):
        settled = len(now) >= len(stored) or (
            len(after) > 0 and _RowValues(stored, now, criteria).rule_out_luck()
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
    evidence = _RowValues(stored, now, criteria).evidence()
    is_in_doubt = undefined > 0 and None not in stored and not is_last
    return replace(evidence, settled=False) if is_in_doubt else evidence


class _RowValues:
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
        self.paired_error = statistics.paired_error(self.was, self.is_now)
        self.unpaired_error = statistics.unpaired_error(self.before, self.after, len(self.after))
        closer = self.paired_error < PAIRING * self.unpaired_error
        self.intact = bool(pairs) and (self.some_spared or closer or criteria.most_seeds == 1)
        compared = (self.was, self.is_now) if self.intact else (self.before, self.after)
        self.baseline, self.now = map(mean, compared)
        self.drop = self.baseline - self.now

    def evidence(self) -> Evidence:
        criteria, drop = self.criteria, self.drop
        counts_outliers = self.intact or not criteria.one_of_many
        collapses = self._collapse_depths()
        if criteria.can_jump and criteria.most_seeds > 1:
            chance = statistics.p_count(len(collapses), self.seeds, 0, len(self.before))
            collapsed = chance < criteria.level_so_far(len(self.before), self.seeds)
            in_doubt = len(collapses) > 0 and not self.is_last
        elif counts_outliers:
            # Among seeds that are mostly as they were, one collapse cannot be the luck of the draw.
            enough = 1 if 2 * len(self.changed) < len(self.after) else COLLAPSES
            collapsed, in_doubt = collapses.sum() >= enough, False
        else:
            collapses = collapses[
                collapses > (DEEP if criteria.counts_deep_collapses else math.inf)
            ]
            collapsed, in_doubt = (
                len(collapses) >= DEEP_COLLAPSES,
                len(collapses) > 0 and not self.is_last,
            )
        widest = statistics.widest_deviation(self.before, self.after)
        detectable = criteria.detectable(
            self.spread if counts_outliers else widest, len(self.before)
        )
        # No check passes while its row shows twice the drop that it claims to detect.
        blatant = (self.is_last or criteria.lenient) and drop >= 2 * detectable
        if collapsed or (criteria.exceeded_by(drop) and (blatant or self._proves(1))):
            outcome = Outcome.REGRESSED
        elif criteria.exceeded_by(-drop) and self._proves(-1):
            outcome = Outcome.IMPROVED
        else:
            outcome = Outcome.WITHIN_NOISE
        return Evidence(
            outcome,
            not in_doubt and self._is_futile(by_seed=self.intact),
            self.sign * self.baseline + 0.0,  # never -0.0
            self.sign * self.now + 0.0,
            self.spread or None,
            detectable,
            self.intact,
            len(collapses),
        )

    def rule_out_luck(self) -> bool:
        """Whether equal values can be trusted. A metric with few values repeats them by luck."""
        return self.some_spared or self._is_futile(by_seed=False)

    def _collapse_depths(self) -> Floats:
        """How far each collapsed seed is below the worst stored one, where 1 is just collapsed."""
        if len(self.after) < 2:
            return np.empty(0)
        least = max(
            self.criteria.collapse, COLLAPSE_DEVIATIONS * self.spread, self.criteria.tolerance
        )
        depths: Floats = (self.before.min() - self.changed) / least
        return depths[depths > 1]

    def _proves(self, sign: int) -> bool:
        """Whether a test rules out seed noise for a drop (1) or a gain (-1)."""
        criteria, stored = self.criteria, len(self.before)
        if criteria.most_seeds == 1:
            return True
        error = self.paired_error if self.intact else self.unpaired_error
        if len(self.changed) < 2 or sign * self.drop <= error:
            return False
        level = criteria.level_so_far(stored, self.seeds, for_a_gain=sign < 0)
        if self.intact and len(self.was) > 1:
            pairs = sign * self.was, sign * self.is_now
            if statistics.p_paired(*pairs, all_stored=len(self.was) >= stored) < level:
                return True
        return statistics.p_ranks(sign * self.before, sign * self.changed) < level

    def _is_futile(self, *, by_seed: bool) -> bool:
        """The futility stop: whether the seeds that remain would prove no drop, even with luck."""
        criteria, stored = self.criteria, len(self.before)
        if self.is_last:
            return True
        drop_where_changed = self.drop * len(self.after) / max(len(self.changed), 1)
        if self.some_spared and criteria.exceeded_by(drop_where_changed):
            return False
        if by_seed and self.paired_error < math.inf:
            drop, error = self.drop, self.paired_error
            last = unproved = error * math.sqrt(len(self.after) / criteria.most_seeds)
        else:
            drop, error = mean(self.before) - mean(self.after), self.unpaired_error
            last = statistics.unpaired_error(self.before, self.after, criteria.most_seeds)
            unproved = self.spread * math.sqrt(1 / stored + 1 / criteria.most_seeds)
        with_luck = drop + LUCK * math.sqrt(max(error**2 - last**2, 0))
        return with_luck <= criteria.provable(unproved, stored) + 1.5 * criteria.step
