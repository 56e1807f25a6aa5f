"""Whether two runs gave the same scores, but for rounding.

Where scores tie, the last bit decides their order, and that can move a metric by far more than
its tolerance. So sameness is asked of the scores, through a checksum that rounding hardly moves.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.baselines.record import WHOLE_SUITE, DatasetRecord, MetricKey, Record
from pytest_tadeval.verdict.noise.seeds import Values, same
from pytest_tadeval.verdict.noise.statistics import Floats
from pytest_tadeval.verdict.tolerances import resolution

DOUBLE_ROUNDING = 1e-10
"""Checksums this close are of the same scores, whatever the metrics did."""
SINGLE_ROUNDING = 1e-6
"""So are checksums this close, as in float32, if the metrics stayed too."""
FAR_TAIL = 1e-40
"""No rounding error is this small beside the scores, nor is its square."""
NARROW = 1e-6
"""Scores within this share of their size, but further apart than by rounding, sit on an offset."""
SEEDS_TO_MISS_A_SEED = 4
"""So many seeds with the same scores show that a detector has stopped using its seed."""


def checksum(scores: Floats, own_alerts: NDArray[np.bool_] | None = None) -> float:
    """A random projection of the scores, which moves by about their typical relative change.

    >>> scores = np.linspace(0, 1, 1000)
    >>> noisy, squared = scores * (1 + 1e-13 * np.cos(1e3 * scores)), scores**2
    >>> [abs(checksum(it) - checksum(scores)) < DOUBLE_ROUNDING for it in (noisy, squared)]
    [True, False]
    """
    scores, offset = scores.clip(-1e100, 1e100), 0.0
    low, width = float(scores.min()), float(np.ptp(scores))
    if DOUBLE_ROUNDING * abs(low) < width < NARROW * abs(low):
        scores, offset = scores - low, math.sin(low / width)  # Small, and moves with a shift.
    sizes = np.abs(scores)
    # The unit is the mean size, unless a few huge scores would make all others vanish beside it.
    unit = float(sizes.mean()) or 1e-100
    if unit > 1:
        unit = min(unit, max(float(np.quantile(sizes, 0.9)), 1.0))
    terms = np.arcsinh(scores / unit) + (0 if own_alerts is None else own_alerts)
    # Negated densities and p-values rank highest where they vanish, and a floor would tie them.
    terms += (scores < 0) & (sizes < FAR_TAIL * unit)
    return round(float(terms @ _weights(len(terms))) + math.log(unit) + offset, 11)


@lru_cache(maxsize=1)
def _weights(count: int) -> Floats:
    return np.random.RandomState(0).uniform(-1, 1, count) * math.sqrt(3 / count)


def ranks(scores: Floats, alerts: Sequence[NDArray[np.bool_]]) -> str:
    """A digest of the scores' order and of the alerts: all that a built-in metric depends on."""
    _, order = np.unique(scores, return_inverse=True)
    return _digest(order.astype("<u4").tobytes() + np.packbits(alerts).tobytes())


def rough_ranks(scores: Floats) -> str:
    """A digest of the scores' order, in which scores that differ only by rounding are ties.

    >>> rough_ranks(np.array([0.1 + 0.2, 0.3, 0.1])) == rough_ranks(np.array([3.0, 3.0, 1.0]))
    True
    """
    distinct, order = np.unique(scores.clip(-1e100, 1e100), return_inverse=True)
    sizes = np.maximum(np.abs(distinct[1:]), np.median(np.abs(distinct)))
    merged = np.append(0, np.cumsum(np.diff(distinct) > DOUBLE_ROUNDING * sizes))
    return _digest(merged[order].astype("<u4").tobytes())


def ups_and_downs(scores: Floats) -> str:
    """Format 1's digest of where the scores rise."""
    return _digest(np.packbits(scores[1:] > scores[:-1]).tobytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def without_rounding(stored: Record, now: Record) -> dict[MetricKey, Values]:
    """The new values of the rows that both hold. A seed with the same scores has its old value."""
    before = stored.rows
    rows = {row: values for row, values in now.rows.items() if row in before}
    alike = {name: _only_rounded(stored, now, name) for name in now.datasets}
    # If the order is the same too, rounding moved nothing: the metric itself has changed.
    redefined = {
        metric
        for (name, metric), values in rows.items()
        if _has_same_ranks(stored, now, name)
        and not same(before[name, metric], values[:1], resolution(stored.scale(metric).span))
    }
    alike[WHOLE_SUITE] = set.intersection(*alike.values())
    return {
        (name, metric): tuple(
            before[name, metric][seed] if seed in alike[name] and metric not in redefined else value
            for seed, value in enumerate(values)
        )
        for (name, metric), values in rows.items()
    }


def reproduces(stored: Record, now: Record) -> bool:
    """Whether each seed gave its stored scores and values, but for rounding."""
    before, seeds = stored.rows, min(stored.seeds, now.seeds)
    for name in now.datasets.keys() & stored.datasets.keys():
        was, part = stored.datasets[name], now.datasets[name]
        if was.checksums and part.checksums:
            if len(_alike(stored, now, name, SINGLE_ROUNDING)) < seeds:
                return False
        elif was.scores and part.scores and was.scores != part.scores:
            return False
    return not (stored.seeding == "deterministic" and varies(now)) and all(
        same(before[row], values, resolution(stored.scale(row[1]).span))
        for row, values in without_rounding(stored, now).items()
    )


def has_same_scores(was: DatasetRecord, now: DatasetRecord) -> bool:
    """Whether both hold the same seeds' scores on a dataset, given that the values agree."""
    pairs = zip(was.checksums, now.checksums, strict=False)
    same_seeds = len(was.checksums) == len(now.checksums)
    return same_seeds and all(abs(old - new) <= SINGLE_ROUNDING for old, new in pairs)


def varies(record: Record) -> bool:
    """Whether the seeds gave different scores."""
    differ = any(len(set(values)) > 1 for values in record.rows.values())
    sums = [part.checksums for part in record.datasets.values() if part.checksums]
    within = DOUBLE_ROUNDING if differ else SINGLE_ROUNDING
    return any(max(each) - min(each) > within for each in sums) if sums else differ


def lost_its_seed(stored: Record, now: Record) -> bool:
    """Whether every seed gives the same scores, where no two of the stored ones did."""
    enough = now.seeds >= min(SEEDS_TO_MISS_A_SEED, stored.seeds) > 1
    if stored.seeding != "seeded" or varies(now) or not (enough or now.seeding == "deterministic"):
        return False
    by_seed = [part.checksums for part in stored.datasets.values() if part.checksums]
    return len(set(zip(*(by_seed or stored.rows.values()), strict=True))) == stored.seeds


def _only_rounded(stored: Record, now: Record, name: str) -> set[int]:
    """The seeds whose scores on a dataset differ by rounding alone, whatever the metrics did."""
    seeds = _alike(stored, now, name, DOUBLE_ROUNDING)
    # Single precision counts where it only joins scores that nothing but rounding kept apart.
    close = 0 in _alike(stored, now, name, SINGLE_ROUNDING)
    if close and stored.datasets[name].rough_ranks == now.datasets[name].rough_ranks != "":
        seeds.add(0)
    return seeds


def _alike(stored: Record, now: Record, name: str, within: float) -> set[int]:
    """The seeds whose scores on a dataset are as they were."""
    was = stored.datasets[name].checksums if name in stored.datasets else ()
    pairs = zip(was, now.datasets[name].checksums, strict=False)
    return {seed for seed, (old, new) in enumerate(pairs) if abs(old - new) <= within}


def _has_same_ranks(stored: Record, now: Record, name: str) -> bool:
    names = now.datasets.keys() & stored.datasets.keys() if name == WHOLE_SUITE else [name]
    return all(stored.datasets[each].ranks == now.datasets[each].ranks for each in names)
