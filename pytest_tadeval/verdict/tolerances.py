"""What the user allows a check: the drops that it tolerates and the runs that it may spend."""

import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from pytest_tadeval.baselines.record import (
    MOST_SEEDS,
    WHOLE_SUITE,
    MetricKey,
    Record,
    Scale,
    Tolerances,
    by_row,
)
from pytest_tadeval.cost.record import CostRecord
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import near_matches
from pytest_tadeval.wording import LOST_INCIDENTS, count

Tolerance = float | Mapping[str, float] | None
Cost = bool | Mapping[str, float | None]


class CheckSettings(Struct, frozen=True):
    tolerance: Tolerances = Tolerances()
    dataset_tolerance: Tolerances | None = None
    """For each dataset of a suite, if that differs from the tolerance of its means."""
    seeds: int = 64
    all_seeds: bool = False
    """Run every stored seed, even when the outcome looks clear."""
    exact: bool = False
    """Fail on any outcome but "unchanged"."""
    cost: Cost = False
    allow_constant: bool = False
    same_detector: bool = True
    """False if the baseline is known to be another detector's, as in `assert_not_worse`."""
    jobs: int = 1
    verbose: bool = False
    """Whether a failure lists every event that got worse."""

    @classmethod
    def of(cls, record: Record) -> Self:
        """The settings that a baseline was recorded with, as far as it stores them."""
        return cls(record.tolerance or Tolerances(), record.dataset_tolerance, MOST_SEEDS)

    def overridden(
        self,
        tolerance: Tolerance = None,
        seeds: int | None = None,
        *,
        dataset_tolerance: Tolerance = None,
        exact: bool | None = None,
        cost: Cost | None = None,
    ) -> Self:
        """These settings with a check's arguments, of which None changes nothing.

        >>> CheckSettings().overridden({"aupr": 0.05}, dataset_tolerance=0.1).dataset_tolerance
        Tolerances(share=0.1, by_metric={})
        """
        if seeds is not None and not _between(seeds, Integral, 1, MOST_SEEDS + 1):
            raise InputError(f"seeds is a count from 1 to {MOST_SEEDS}, not {seeds!r}.")
        if not isinstance(exact, bool | None):
            raise InputError(f"exact must be True or False, not {exact!r}.")
        means = _with(self.tolerance, tolerance)
        datasets = None if dataset_tolerance is None else _with(means, dataset_tolerance)
        given = {"seeds": seeds, "exact": exact, "cost": cost, "dataset_tolerance": datasets}
        changes = {name: value for name, value in given.items() if value is not None}
        return replace(self, tolerance=means, **changes)

    def validate(
        self, rows: Collection[MetricKey], scales: Mapping[str, Scale], relative: Collection[str]
    ) -> None:
        """Refuse a tolerance that applies to nothing, or that no drop could exceed."""
        if self.dataset_tolerance and all(dataset != WHOLE_SUITE for dataset, _ in rows):
            raise InputError("dataset_tolerance= is for a suite. For one run, pass tolerance=.")
        of_datasets = self.dataset_tolerance.by_metric if self.dataset_tolerance else {}
        if LOST_INCIDENTS in of_datasets:
            raise InputError(f"{LOST_INCIDENTS} counts the whole check. Pass it in tolerance=.")
        for metric, drop in [*self.tolerance.by_metric.items(), *of_datasets.items()]:
            if metric == LOST_INCIDENTS:
                continue
            if metric not in scales:
                hint = near_matches(str(metric), scales) or f" It guards {', '.join(scales)}."
                raise InputError(f"tolerance= names {metric!r}, which is not guarded here.{hint}")
            if metric not in relative and drop >= scales[metric].span:
                raise InputError(
                    f"The tolerance for {metric} must be from 0 to below its range of "
                    f"{scales[metric].span:g}, not {drop:g}."
                )

    def halves_seeds_of(self, stored: Record) -> bool:
        return 2 * self.seeds <= stored.seeds

    def tolerated(self, row: MetricKey, span: float, floor: float = 0.0) -> float:
        """The drop that always passes, in a row with this range or this size of baseline.

        >>> CheckSettings().tolerated(("pump", "alert_count"), span=200, floor=3)
        3
        """
        dataset, metric = row
        tolerances = (dataset != WHOLE_SUITE and self.dataset_tolerance) or self.tolerance
        return tolerances.by_metric.get(metric, max(tolerances.share * span, floor))


def loosened(stored: Record, settings: CheckSettings) -> tuple[str, ...]:
    """Each way in which the settings ask less than those that the baseline was recorded with."""
    fewer = f"It runs at most {count(settings.seeds, 'seed')}, where it had {stored.seeds}."
    seeds = (fewer,) if settings.halves_seeds_of(stored) else ()
    return wider_tolerances(stored, settings) + seeds if stored.tolerance else seeds


def wider_tolerances(stored: Record, settings: CheckSettings) -> tuple[str, ...]:
    """Each tolerance that is wider than the baseline's. An unknown one counts as the default."""
    recorded, floors = CheckSettings.of(stored), by_row(stored.floors)
    spans = {
        row: span_of(values, stored.scale(row[1]), floors.get(row))
        for row, values in stored.accepted_rows.items()
    }
    lines: dict[tuple[str, bool], str] = {}
    # No share of a range applies to lost incidents.
    for row, span in (spans | {(WHOLE_SUITE, LOST_INCIDENTS): 0}).items():
        was, now = (each.tolerated(row, span, floors.get(row, 0)) for each in (recorded, settings))
        if now > was:
            place = " on each dataset" if row[0] != WHOLE_SUITE and stored.suite else ""
            line = f"The tolerance of {row[1]}{place} was {was:.3g} and is {now:.3g}."
            lines.setdefault((row[1], bool(place and settings.dataset_tolerance)), line)
    return tuple(lines.values())


def wider_limits(stored: CostRecord | None, limits: Mapping[str, float]) -> tuple[str, ...]:
    """Name each limit on the cost that is wider than the baseline's, or that is gone."""
    return tuple(
        f"The limit of {metric} was {was:g} times and is {limits.get(metric, math.inf):g}."
        for metric, was in (stored.limits.items() if stored else ())
        if limits.get(metric, math.inf) > was
    )


def resolution(span: float) -> float:
    """The step in which values are stored. At a millionth of the range, last bits never show."""
    return 10.0 ** (math.floor(math.log10(span)) - 6)


def span_of(values: Iterable[float | None], scale: Scale, floor: float | None) -> float:
    """What a tolerance is a share of: the range, or for a metric with a floor, the baseline."""
    if floor is None:
        return scale.span
    known = [value for value in values if value is not None]
    return max(abs(sum(known)) / max(len(known), 1), floor, resolution(scale.span))


def _with(old: Tolerances, given: Tolerance) -> Tolerances:
    if given is None:
        return old
    if isinstance(given, Mapping):
        for metric, drop in given.items():
            if not _between(drop, Real, 0, 1e100):
                raise InputError(f"The tolerance for {metric} must be 0 or more, not {drop!r}.")
        drops = {metric: float(drop) for metric, drop in given.items()}
        return Tolerances(old.share, old.by_metric | drops)
    if not _between(given, Real, 0, 1):
        raise InputError(
            f"The tolerance is a share of the metric's range, from 0 to below 1, not "
            f"{given!r}. For a metric's own units, write {{'nab_standard': 2}}."
        )
    return Tolerances(float(given))


def _between(value: float, kind: type, low: float, high: float) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and low <= value < high
