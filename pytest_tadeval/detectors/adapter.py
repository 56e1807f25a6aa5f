"""What a run needs from a detector, whichever library it comes from."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from types import FunctionType
from typing import Any, Literal

from msgspec import Struct
from numpy.typing import ArrayLike

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.registry import Registry

Reader = Callable[[Points, int, int], Any]
"""Returns the points from a start to a stop, in the form that a detector takes."""


class _Reads:
    takes: str | Reader

    def read(self, points: Points, start: int, stop: int) -> Any:
        """Return these points in the form that the detector takes."""
        table = Points.array if points.dataset.columns is None else _frame
        readers = {"array": Points.array, "dict": Points.dicts, "frame": _frame, "table": table}
        return (self.takes if callable(self.takes) else readers[self.takes])(points, start, stop)


@dataclass(frozen=True, eq=False)
class Stream(_Reads):
    """A detector that takes one point at a time. A higher score means more anomalous.

    Args:
        score: Returns the score of a point.
        learn: Learns a point. It is called after `score`.
        step: Scores a point and then learns it, if the detector has one call for both.
        classify: Turns a score into the detector's own alert, which a check then guards.
        takes: The form of a point: an "array", or a "dict" of the features.
        univariate: Whether to refuse data with several numeric features.
        many: Calls for many points, which should do what those for one do in a loop.

    >>> seen = []
    >>> stream = Stream(score=lambda point: len(seen), learn=seen.append)
    """

    score: Callable[[Any], Any]
    learn: Callable[[Any], object]
    step: Callable[[Any], Any] | None = None
    classify: Callable[[float], Any] | None = None
    takes: Literal["array", "dict"] | Reader = "array"
    univariate: bool = False
    many: Batch | None = None


class Unpacking(Struct, frozen=True):
    """Makes a function of two arguments take them as one pair, for a stream's `score` and `learn`.

    A run calls the function itself, because a call in between would slow down a quick detector.
    """

    function: Callable[[Any, Any], Any]

    def __call__(self, pair: tuple[Any, Any]) -> Any:
        return self.function(*pair)


@dataclass(frozen=True, eq=False)
class Batch(_Reads):
    """A detector that takes many points at once. A higher score means more anomalous.

    Args:
        score: Returns scores, booleans or intervals for the points.
        fit: Fits on the points. Without it the detector is a plain function, which needs no fit
            mode.
        fit_score: Fits and scores the same points, if that differs from `fit` followed by `score`.
        classify: Turns scores into the detector's own alerts. A run calls it only if there is no
            `alerts`.
        takes: The form of the points: an "array", a "frame", or a "table", which is a frame if the
            features have names and else an array.
        alerts: The detector's own decision, such as `predict`. It is called after the points are
            scored.
        training_alerts: Its decision on the points that `fit_score` was given, if that differs from
            `alerts`.
        may_not_alert: Whether `alerts` may turn out to be something else, such as a forecast.
        may_give_signs: Whether a -1 from `alerts` is an anomaly even if the scores do not agree.
        binary: Whether the scores 0.0 and 1.0 are alerts.
        learns_nothing: Whether fitting is an empty step, so that it needs no fit mode.
        rankings: Other methods, by name, that should put the points in the order in which `score`
            does.
        note: A sentence that is added to an error of the detector.
        current: Returns the object that holds the state, if fitting may replace the detector with
            another. That object is sized and pickled.

    >>> batch = Batch(score=lambda X: abs(X).max(axis=1))
    """

    score: Callable[[Any], Any]
    fit: Callable[[Any], object] | None = None
    fit_score: Callable[[Any], Any] | None = None
    classify: Callable[[Floats], ArrayLike | None] | None = None
    takes: Literal["array", "frame", "table"] | Reader = "array"
    alerts: Callable[[Any], Any] | None = None
    training_alerts: Callable[[Any], Any] | None = None
    may_not_alert: bool = False
    binary: bool = False
    learns_nothing: bool = False
    rankings: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    note: str = ""
    current: Callable[[], object] | None = None
    may_give_signs: bool = False


def _frame(points: Points, start: int, stop: int) -> Any:
    if not points.folds or points.timestamps is None:
        return points.frame(start, stop)
    return _whole_frame(points).iloc[start:stop].copy()


@lru_cache(maxsize=1)
def _whole_frame(points: Points) -> Any:
    """A walk-forward run reads many spans, and slicing a frame is much faster than making one."""
    return points.frame(0, len(points))


@dataclass(frozen=True, eq=False)
class Adapter:
    """Recognises the detectors of one library, and says how to call them.

    Args:
        name: The adapter's name, which no other adapter may have.
        accepts: Tells whether an object is one of its detectors.
        connect: Gets a fresh, seeded detector, and returns the `Stream` or the `Batch` that calls
            it.

    >>> adapter = Adapter(
    ...     "acme",
    ...     accepts=lambda detector: hasattr(detector, "surprise"),
    ...     connect=lambda detector: Stream(score=detector.surprise, learn=detector.update),
    ... )
    """

    name: str
    accepts: Callable[[Any], bool]
    connect: Callable[[Any], Stream | Batch]


@dataclass(frozen=True, eq=False, kw_only=True)
class Library(Adapter):
    """A built-in adapter. It imports its library only once it has met one of its detectors."""

    package: str | None = None
    """The library's import name. Nobody sets by hand the random numbers that its classes draw."""
    trained: Callable[[Any], bool | None] = lambda detector: None
    """Whether a batch detector that it accepts has been fitted, or None if it cannot tell."""

    # These three are asked about any object, and answer only for those of their library.
    label: Callable[[Any], str | None] = lambda detector: None
    offers: Callable[[Any], Mapping[str, Callable[[Points, int | None], object]]] = lambda it: {}
    """More arguments that a class or a function can ask for, from the points and the period."""
    arguments: Callable[[Any, dict[str, Any]], dict[str, Any]] = lambda part, found: found
    """Completes the arguments of a part, which were looked for in attributes of their names."""


ADAPTERS: Registry[Adapter] = Registry("adapter")
"""The adapters that users have added. They are asked before the built-in ones."""
LIBRARIES: list[Library] = []
"""The built-in adapters, in the order in which they are asked."""


def adapter_for(detector: object, added: Sequence[Adapter] = ()) -> Adapter | None:
    """Return the first adapter that accepts it. Added ones can overrule the built-in ones."""
    # A function without attributes has no method for a library to know it by.
    built_in = () if type(detector) is FunctionType and not vars(detector) else LIBRARIES
    adapters = () if issubclass(type(detector), type) else (*added, *built_in)
    return next((adapter for adapter in adapters if adapter.accepts(detector)), None)


def is_trained(detector: object) -> bool | None:
    """Whether this batch detector has been fitted, or None if no library can tell."""
    return next((it.trained(detector) for it in LIBRARIES if it.accepts(detector)), None)


def has_methods(detector: object, *names: str) -> bool:
    """Whether it has all of these methods. A property of such a name is not read."""
    return all(
        not isinstance(getattr(type(detector), name, None), (property, cached_property))
        and callable(getattr(detector, name, None))
        for name in names
    )


def has_any_method(detector: object, *names: str) -> bool:
    return any(has_methods(detector, name) for name in names)


def comes_from(detector: object, package: str) -> bool:
    """Whether the detector's class, or one of its bases, is defined in this package."""
    return package in _packages(type(detector))  # type: ignore[arg-type]


@lru_cache(maxsize=512)
def _packages(cls: type) -> set[str]:
    return set(map(package_of, cls.__mro__))


def package_of(code: object) -> str:
    """Return the package in which a class or a function is defined."""
    return str(getattr(code, "__module__", "")).partition(".")[0]


def label(detector: Any) -> str:
    """Return a short name that is the same in every process.

    >>> from river import anomaly, preprocessing
    >>> label(preprocessing.MinMaxScaler() | anomaly.QuantileFilter(anomaly.HalfSpaceTrees(), 0.9))
    'MinMaxScaler|QuantileFilter(HalfSpaceTrees)'
    """
    if isinstance(detector, partial):
        return label(detector.func)
    if inspect.isclass(detector) or inspect.isroutine(detector):
        return str(detector.__name__).strip("<>")
    names = (library.label(detector) for library in LIBRARIES)
    return next(filter(None, names), type(detector).__name__)
