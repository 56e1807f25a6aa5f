"""What a metric of a run is, and the registry that holds the metrics by name."""

import inspect
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import InputError
from pytest_tadeval.registry import Registry
from pytest_tadeval.undefined import Undefined


@dataclass(frozen=True, eq=False)
class Metric:
    """A number that is computed from a run, and that a check can guard.

    Args:
        name: The name under which it is reported and stored.
        compute: A function of a run. It returns `Undefined(reason)` where there is no value.
        corpus: Whether `compute` takes the list of a suite's runs in place of one run.
        higher_is_better: Whether a rise is a gain.
        span: The size of its range. A check's default tolerance is a share of this.
        settings: JSON values, which `compute` gets as keywords and a baseline stores.
        chance: A function of a run that gives the value of random scores.
        floor: For a metric without a range, a function of a run that gives the least tolerance.
            The tolerance is then a share of the baseline's value.
        room: For a metric with a floor, the share of its value by which it may always get worse.
        needs_labels: Whether it is undefined on unlabelled data.
        needs_order: Whether it is undefined where the points have no order in time.
        of_alerts: Whether it is computed from the alerts. At a fixed threshold, such a metric can
            jump for a rare seed of a healthy detector, which a check then allows for.
        implied: Values of settings that a baseline leaves out.
        unchosen: The settings that are still at their defaults, which a protocol may replace.

    >>> Metric("top_score", lambda run: run.scores.max()).higher_is_better
    True
    """

    name: str
    compute: Callable[..., float] = field(repr=False)
    corpus: bool = False
    higher_is_better: bool = True
    span: float = 1.0
    settings: Mapping[str, Any] = field(default_factory=dict)
    chance: Callable[[Any], float] | None = field(default=None, repr=False)
    floor: Callable[[Any], float] | None = field(default=None, repr=False)
    room: float = field(default=0.0, repr=False)
    needs_labels: bool = field(default=False, repr=False)
    needs_order: bool = field(default=False, repr=False)
    of_alerts: bool = field(default=False, repr=False)
    implied: Mapping[str, Any] = field(default_factory=dict, repr=False)
    unchosen: frozenset[str] = field(default=frozenset(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or not callable(self.compute):
            raise InputError("A Metric takes a name and then a function of a run.")
        if not 0 < self.span < math.inf:
            raise InputError(f"The span of {self.name} must be positive, not {self.span!r}.")
        try:
            json.dumps(dict(self.settings), allow_nan=False, sort_keys=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"The settings of {self.name} must be JSON values: {error}") from None

    def value_of(self, subject: object) -> float:
        """Call `compute`. If it takes nothing but the run, the settings only describe it."""
        takes_more = self.settings and len(inspect.signature(self.compute).parameters) > 1
        return self.compute(subject, **(self.settings if takes_more else {}))

    def unsuited(self, points: Points) -> Undefined | None:
        """Return why the metric has no value on such data, if it has none."""
        if self.needs_labels and points.dataset.unlabelled:
            return Undefined("the data is unlabelled")
        is_timeless = self.needs_order and not points.ordered
        return Undefined("the points have no order in time") if is_timeless else None

    def least_tolerance(self, floor: float, value: float) -> float:
        """Return the floor, or the room that this value has if that is more."""
        return floor if math.isnan(value) else max(floor, self.room * value)

    @property
    def stored_settings(self) -> dict[str, Any]:
        implied = self.implied.items()
        return {
            name: value for name, value in self.settings.items() if (name, value) not in implied
        }


METRICS: Registry[Metric] = Registry("metric")
"""Importing `pytest_tadeval.streaming` adds the built-in metrics, and plugins add their own."""


def mean_where_defined(values: Sequence[float]) -> float:
    """Return the mean of the values that are defined, or else why the first is not.

    >>> mean_where_defined([0.2, Undefined("there are no alerts"), 0.8])
    0.5
    """
    defined = [value for value in values if not isinstance(value, Undefined)]
    return math.fsum(defined) / len(defined) if defined else values[0]
