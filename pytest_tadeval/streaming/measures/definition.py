"""What a metric of a run is."""

import inspect
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_tadeval.errors import InputError
from pytest_tadeval.undefined import Undefined

UNORDERED = Undefined("the points have no order in time")


@dataclass(frozen=True, eq=False)
class Metric:
    """A number that is computed from a run, or from a list of runs if `corpus` is true.

    >>> Metric("top_score", lambda run: run.scores.max()).higher_is_better
    True
    """

    name: str
    compute: Callable[..., float] = field(repr=False)
    corpus: bool = False
    higher_is_better: bool = True
    span: float = 1.0
    """Its range, of which a check's default tolerance is a share."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """JSON values, which `compute` gets as keywords and a baseline stores."""
    chance: Callable[[Any], float] | None = field(default=None, repr=False)
    """What random scores get on a run."""
    floor: Callable[[Any], float] | None = field(default=None, repr=False)
    """Makes the tolerance a share of the baseline, and gives the least tolerance for a run."""
    implied: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Values of settings that go without saying, and which a baseline therefore leaves out."""
    unchosen: frozenset[str] = field(default=frozenset(), repr=False)
    """The settings that `metric` left at their defaults, and that a dataset's protocol may set."""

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

    @property
    def stored_settings(self) -> dict[str, Any]:
        implied = self.implied.items()
        return {
            name: value for name, value in self.settings.items() if (name, value) not in implied
        }


def mean_where_defined(values: Sequence[float]) -> float:
    """Return the mean of the values that are defined, or else why the first is not.

    >>> mean_where_defined([0.2, UNORDERED, 0.8])
    0.5
    """
    defined = [value for value in values if not isinstance(value, Undefined)]
    return math.fsum(defined) / len(defined) if defined else values[0]
