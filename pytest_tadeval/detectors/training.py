"""Notice a detector that has learned before its run, where the run needs a fresh one."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse, islice
from weakref import WeakValueDictionary

from pytest_tadeval.detectors.adapter import has_methods, is_trained, label
from pytest_tadeval.detectors.copies import snapshot
from pytest_tadeval.detectors.inspection import compare_with_new
from pytest_tadeval.detectors.libraries.river import step_learns
from pytest_tadeval.detectors.libraries.sklearn import has_fitted_step
from pytest_tadeval.detectors.seeding import Origin
from pytest_tadeval.detectors.state import NEAREST_PARTS, attributes, is_opaque, parts
from pytest_tadeval.errors import DetectorError

Learned = tuple[object, str, object]
"""A part of a detector, with the name and the value of an attribute that it has learned."""

# What classes and factories have returned, by id.
_PRODUCTS: WeakValueDictionary[int, object] = WeakValueDictionary()


def check_first_use(detector: object) -> None:
    """Refuse what a factory has made, if it or a part that learns was in an earlier run."""
    for part in filterfalse(is_opaque, islice(parts(detector), NEAREST_PARTS)):
        if part is detector or step_learns(part) or has_methods(type(part), "fit_partial"):
            if _PRODUCTS.get(id(part)) is part:
                raise DetectorError(
                    f"The factory returned a {label(part)} that has already run. Make a new one "
                    "in each call, or pass the detector's instance, which is then copied."
                )
            with suppress(TypeError):  # Not everything can be referred to weakly.
                _PRODUCTS[id(part)] = part


def learned_by(detector: object, origin: Origin) -> Iterator[Learned]:
    """Yield what a batch detector has already learned, to notice it if `fit` replaces that."""
    for part in filterfalse(is_opaque, parts(detector)):
        is_fitted = _is_fitted(part)
        # A class may load weights in its constructor, and its own `fit` may build on them.
        is_own = origin != "class" and has_methods(type(part), "fit") and is_trained(part) is None
        changed = compare_with_new(part).changed if is_own and not is_fitted else []
        for name, value in attributes(part).items():
            is_weight = name.endswith("_") if is_fitted else name in changed and is_opaque(value)
            if is_weight or _is_fitted(value):
                yield part, name, value


def was_replaced(learned: Learned) -> bool:
    part, name, was = learned
    now = attributes(part).get(name)
    return now is not was and snapshot(now) != snapshot(was)


def _is_fitted(part: object) -> bool:
    """Whether this is a library's trained model, or a fitted step such as a scaler."""
    has_fit = not is_opaque(part) and has_methods(type(part), "fit")
    return has_fit and bool(is_trained(part) or has_fitted_step(part))
