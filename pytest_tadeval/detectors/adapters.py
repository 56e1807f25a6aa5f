"""What a run needs from a detector, whichever library it comes from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from pytest_tadeval.metrics.inputs import Floats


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
