"""What a run needs from a detector, whichever library it comes from."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.registry import Registry


@dataclass(frozen=True)
class Stream:
    """A detector that takes one point at a time. A higher score means more anomalous.

    >>> seen = []
    >>> stream = Stream(score=lambda point: len(seen), learn=seen.append)
    """

    score: Callable[[Any], Any]
    learn: Callable[[Any], object]
    step: Callable[[Any], Any] | None = None
    """Scores a point and then learns it, if the detector has one call for both."""
    classify: Callable[[float], Any] | None = None
    """The detector's own decision on a score."""
    points: Callable[[Floats], Iterable[Any]] = iter
    """Turns a block of rows into the points that `score` and `learn` take."""
    univariate: bool = False
    """Whether to refuse data with several features."""


@dataclass(frozen=True)
class Batch:
    """A detector that takes many points at once. A higher score means more anomalous.

    >>> batch = Batch(score=lambda X: abs(X).max(axis=1))
    """

    score: Callable[[Floats], ArrayLike]
    fit: Callable[[Floats], object] | None = None
    """Without it the detector is a plain function, which needs no fit mode."""
    fit_score: Callable[[Floats], ArrayLike] | None = None
    """Fits and scores the same points, if that differs from `fit` followed by `score`."""
    classify: Callable[[Floats], ArrayLike] | None = None
    """The detector's own decisions on its scores."""


@dataclass(frozen=True)
class Adapter:
    """Recognises the detectors of one library, and says how to call them.

    >>> adapter = Adapter(
    ...     "acme",
    ...     accepts=lambda detector: hasattr(detector, "surprise"),
    ...     connect=lambda detector: Stream(score=detector.surprise, learn=detector.update),
    ... )
    """

    name: str
    accepts: Callable[[Any], bool]
    connect: Callable[[Any], Stream | Batch]


@dataclass(frozen=True)
class Library(Adapter):
    """A built-in adapter. It never imports its library. Each function may be given any object."""

    label: Callable[[Any], str | None] = lambda detector: None
    untrained: Callable[[Any], Any] = lambda detector: None
    """Returns a clone, if the library has a way to make one."""
    offers: Callable[[Any], Mapping[str, Callable[..., object]]] = lambda cls: {}
    """More arguments that a class can ask for, as functions of the points and the period."""
    readers: Callable[[Any], Mapping[str, Callable[[Any], object]]] = lambda part: {}
    """How to read the arguments that a part does not keep under their own names."""
    wrapped_class: Callable[[Any], type | None] = lambda part: None
    """The class to which a part hands its other keywords."""

    def __reduce__(self) -> tuple[object, ...]:
        return _registered, (self.name,)


ADAPTERS: Registry[Adapter] = Registry("adapter")


def _registered(name: str) -> Adapter:
    return ADAPTERS[name]


def libraries() -> list[Library]:
    return [adapter for adapter in ADAPTERS if isinstance(adapter, Library)]


def has_methods(detector: object, *names: str) -> bool:
    return all(callable(getattr(detector, name, None)) for name in names)


def comes_from(detector: object, package: str) -> bool:
    """Whether the detector's class, or one of its bases, is defined in this package."""
    return any(cls.__module__.partition(".")[0] == package for cls in type(detector).__mro__)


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
    names = (library.label(detector) for library in libraries())
    return next(filter(None, names), type(detector).__name__)
