"""What the user allows a check: the drop that it tolerates and the runs that it may spend."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Self

from pytest_tadeval.baselines.record import MOST_SEEDS, Scale
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import near_matches

Tolerance = float | Mapping[str, float] | None


@dataclass(frozen=True)
class CheckSettings:
    share: float = 0.01
    """The tolerance as a share of each metric's range."""
    by_metric: Mapping[str, float] = field(default_factory=dict)
    """Tolerances in a metric's own units, which go before `share`."""
    seeds: int = 64
    all_seeds: bool = False
    """Run every stored seed, even when the outcome looks clear."""

    def __post_init__(self) -> None:
        if not _between(self.share, Real, 0, 1):
            raise InputError(
                f"The tolerance is a share of the metric's range, from 0 to below 1, not "
                f"{self.share!r}. For a metric's own units, write {{'nab_standard': 2}}."
            )
        if not _between(self.seeds, Integral, 1, MOST_SEEDS + 1):
            raise InputError(f"seeds is a count from 1 to {MOST_SEEDS}, not {self.seeds!r}.")

    def overridden(self, tolerance: Tolerance, seeds: int | None) -> Self:
        named = tolerance if isinstance(tolerance, Mapping) else {}
        share = self.share if tolerance is None or isinstance(tolerance, Mapping) else tolerance
        return type(self)(share, named, self.seeds if seeds is None else seeds, self.all_seeds)

    def validate(self, scales: Mapping[str, Scale]) -> None:
        """Refuse a tolerance that applies to nothing, or that no drop could exceed."""
        for metric, tolerance in self.by_metric.items():
            if metric not in scales:
                hint = near_matches(str(metric), scales) or f" It guards {', '.join(scales)}."
                raise InputError(f"tolerance= names {metric!r}, which is not guarded here.{hint}")
            if not _between(tolerance, Real, 0, scales[metric].span):
                raise InputError(
                    f"The tolerance for {metric} must be from 0 to below its range of "
                    f"{scales[metric].span:g}, not {tolerance!r}."
                )

    def tolerance(self, metric: str, scale: Scale) -> float:
        return float(self.by_metric.get(metric, self.share * scale.span))


def _between(value: float, kind: type, low: float, high: float) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and low <= value < high
