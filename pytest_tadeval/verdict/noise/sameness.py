"""Whether the seeds gave the scores that the baseline holds, apart from rounding.

Where scores tie, their last bits decide the order, and that can move a metric by far more than its
tolerance. Such a move is no drop, as long as the order is otherwise the same.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Self

from msgspec import Struct

from pytest_tadeval.baselines.record import (
    WHOLE_SUITE,
    DatasetRecord,
    MetricKey,
    Numbers,
    Record,
    by_row,
)
from pytest_tadeval.verdict.noise.scores import DOUBLE_ROUNDING, SINGLE_ROUNDING, Order
from pytest_tadeval.verdict.noise.seeds import Values, same
from pytest_tadeval.verdict.tolerances import resolution

SEEDS_TO_MISS_A_SEED = 4
"""If so many seeds give the same scores, the detector has stopped using its seed."""


class SeedValues(Struct, frozen=True):
    """What a verdict weighs against a baseline: a check's measurement, or a later baseline."""

    seeds: int
    rows: dict[MetricKey, Numbers]
    checksums: dict[str, tuple[float, ...]]
    floors: dict[MetricKey, float]
    of_alerts: Collection[str]
    """The metrics that are computed from the user's own alerts."""
    misses: dict[str, Mapping[int, int]]
    """For each series with such alerts, how many seeds miss each of its incidents."""
    # These two digests take a sort each, and are asked for only when a value has moved.
    order: Callable[[str, int], Order]
    ranks: Callable[[str], str]
    deterministic: bool = False
    """Whether the one seed is known to stand for all."""

    @classmethod
    def of(cls, record: Record) -> Self:
        parts = record.datasets
        return cls(
            seeds=record.seeds,
            rows=record.rows,
            checksums={name: part.checksums for name, part in parts.items() if part.checksums},
            floors=by_row(record.floors),
            of_alerts=record.of_alerts,
            # A baseline lets every seed miss the incidents that it lists.
            misses={
                name: dict.fromkeys(it.missed or (), record.seeds) for name, it in parts.items()
            },
            order=lambda dataset, seed: _stored_order(parts[dataset], seed),
            ranks=lambda dataset: parts[dataset].ranks,
            deterministic=record.seeding == "deterministic",
        )

    @property
    def varies(self) -> bool:
        """Whether the seeds gave different scores."""
        differ = any(len(set(values)) > 1 for values in self.rows.values())
        within = DOUBLE_ROUNDING if differ else SINGLE_ROUNDING
        sums = self.checksums.values()
        return any(max(each) - min(each) > within for each in sums) if sums else differ


def without_rounding(stored: Record, now: SeedValues) -> dict[MetricKey, Numbers]:
    """Return the new values of the rows that both hold, but the stored one where rounding moved it.

    These are for the verdict to weigh. A report shows the values that were measured.
    """
    before = stored.rows
    return {
        row: values
        if values == before[row][: len(values)]
        else tuple(
            before[row][seed] if _is_rounding(stored, now, row, before[row], seed) else value
            for seed, value in enumerate(values)
        )
        for row, values in now.rows.items()
        if row in before
    }


def reproduces(stored: Record, now: SeedValues) -> bool:
    """Tell whether each seed gave its stored scores and values, apart from rounding."""
    if not all(_close_seeds(stored, now)) or (stored.seeding == "deterministic" and now.varies):
        return False
    return all(
        same(stored.rows[row], values, resolution(stored.scale(row[1]).span))
        for row, values in without_rounding(stored, now).items()
    )


def has_shifted(stored: Record, now: SeedValues) -> bool:
    """Tell whether the seeds draw other random numbers, so that none gave its stored scores."""
    return stored.seeding != "deterministic" and not any(_close_seeds(stored, now))


def lost_its_seed(stored: Record, now: SeedValues) -> bool:
    """Tell whether every seed gives the same scores, where no two of the stored ones did."""
    enough = now.seeds >= min(SEEDS_TO_MISS_A_SEED, stored.seeds) > 1
    if stored.seeding != "seeded" or now.varies or not (enough or now.deterministic):
        return False
    by_seed = [part.checksums for part in stored.datasets.values() if part.checksums]
    return len(set(zip(*(by_seed or stored.rows.values()), strict=True))) == stored.seeds


def _close_seeds(stored: Record, now: SeedValues) -> Iterator[bool]:
    """Tell for each seed whether it gave its stored scores. Without checksums, yield nothing."""
    known = [it for it in now.checksums if it in stored.datasets and stored.datasets[it].checksums]
    seeds = range(min(stored.seeds, now.seeds) if known else 0)
    return (all(is_close(stored, now, name, seed) for name in known) for seed in seeds)


def _is_rounding(
    stored: Record, now: SeedValues, row: MetricKey, before: Values, seed: int
) -> bool:
    """Tell whether a seed's value has moved, and only ties that rounding made or broke moved it."""
    dataset, metric = row
    step = resolution(stored.scale(metric).span)
    if seed >= len(before) or same([before[seed]], [now.rows[row][seed]], step):
        return False
    parts = stored.datasets if dataset == WHOLE_SUITE else {dataset: stored.datasets[dataset]}
    if not all(
        part.orders
        and name in now.checksums
        and is_close(stored, now, name, seed)
        and now.order(name, seed).keeps(_stored_order(part, seed))
        for name, part in parts.items()
    ):
        return False
    # If the order is exactly the stored one and the value has still moved, the metric's own code
    # has changed. That is not rounding.
    same_order = all(part.ranks == now.ranks(name) for name, part in parts.items())
    return not same_order or same(before, now.rows[row][:1], step)


def _stored_order(part: DatasetRecord, seed: int) -> Order:
    near, distinct = part.tails[seed] if part.tails else ("", 0)
    return Order(part.orders[seed] if part.orders else "", near, distinct, near)


def is_close(stored: Record, now: SeedValues, name: str, seed: int) -> bool:
    """Tell whether a seed's scores on a dataset are within rounding of the stored ones."""
    checksums = stored.datasets[name].checksums
    return not checksums or abs(checksums[seed] - now.checksums[name][seed]) <= SINGLE_ROUNDING
