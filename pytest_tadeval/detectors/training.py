"""Notice it if `fit` replaces what a batch detector had learned before its run."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse

from pytest_tadeval.detectors.adapter import has_methods, is_trained
from pytest_tadeval.detectors.copies import copied, snapshot
from pytest_tadeval.detectors.inspection import compare_with_new
from pytest_tadeval.detectors.libraries.sklearn import has_fitted_step
from pytest_tadeval.detectors.seeding import Origin
from pytest_tadeval.detectors.state import attributes, is_opaque, parts
from pytest_tadeval.errors import DetectorError

Learned = tuple[object, str, object]
"""A part of a detector, with the name and the value of an attribute that it has learned."""


def learned_by(detector: object, origin: Origin) -> Iterator[Learned]:
    """Yield what a library's models have learned, and how the user's own differ from new ones."""
    for part in filterfalse(is_opaque, parts(detector)):
        is_fitted = _is_fitted(part)
        # A class may load weights in its constructor, and its own `fit` may build on them.
        is_own = origin != "class" and has_methods(type(part), "fit") and is_trained(part) is None
        changed = compare_with_new(part).changed if is_own and not is_fitted else []
        for name, value in attributes(part).items():
            if _is_fitted(value) or (is_fitted and name.endswith("_")):
                yield part, name, value
            elif name in changed and (is_opaque(value) or hasattr(type(value), "__array__")):
                # Unlike a library's `fit`, the user's may write into what it had learned.
                with suppress(DetectorError):
                    yield part, name, copied(value)


def was_replaced(learned: Learned) -> bool:
    part, name, was = learned
    now = attributes(part).get(name, was)
    return now is not was and snapshot(now) != snapshot(was)


def _is_fitted(part: object) -> bool:
    """Whether this is a library's trained model, or a fitted step such as a scaler."""
    has_fit = not is_opaque(part) and has_methods(type(part), "fit")
    return has_fit and bool(is_trained(part) or has_fitted_step(part))
