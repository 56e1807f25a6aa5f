"""Notice it if a run would replace what a detector has learned, or start from an earlier run's."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse, islice
from weakref import WeakValueDictionary

from pytest_tadeval.detectors.adapter import has_any_method, has_methods, is_trained, label
from pytest_tadeval.detectors.copies import copied, snapshot
from pytest_tadeval.detectors.inspection import compare_with_new
from pytest_tadeval.detectors.libraries.sklearn import has_fitted_step
from pytest_tadeval.detectors.seeding import Origin
from pytest_tadeval.detectors.state import attributes, is_opaque, parts
from pytest_tadeval.errors import DetectorError

Learned = tuple[object, str, object]
"""A part of a detector, with the name and the value of an attribute that it has learned."""

# What factories have returned, by id.
_USED: WeakValueDictionary[int, object] = WeakValueDictionary()


def check_first_use(detector: object) -> None:
    """Refuse a factory's detector if it, or a part that learns, has been in an earlier run."""
    for part in filterfalse(is_opaque, islice(parts(detector), 200)):
        # river's pipelines and its steps that learn nothing have a `learn_one` too.
        module = str(getattr(getattr(type(part), "learn_one", None), "__module__", ""))
        is_idle = module.startswith(("river.base", "river.compose"))
        learns = has_any_method(type(part), "learn_one", "fit_partial") and not is_idle
        if _USED.get(id(part)) is part:
            raise DetectorError(
                f"The factory returned a {label(part)} that has already run. Make a new one "
                "in each call, or pass the detector's instance, which is then copied."
            )
        if part is detector or learns:
            with suppress(TypeError):  # Not everything can be referred to weakly.
                _USED[id(part)] = part


def learned_by(detector: object, origin: Origin) -> Iterator[Learned]:
    """Yield what a library's models have learned, and how the user's own differ from new ones."""
    for part in filterfalse(is_opaque, parts(detector)):
        is_fitted = _is_fitted(part)
        # A class may load weights in its constructor, and its own `fit` may build on them.
        is_own = origin != "class" and has_methods(type(part), "fit") and is_trained(part) is None
        changed = compare_with_new(part).changed if is_own and not is_fitted else []
        for name, value in attributes(part).items():
            holds_fitted = _is_fitted(value)
            if holds_fitted or (is_fitted and name.endswith("_")):
                yield part, name, value
            elif name in changed and holds_fitted is None:
                # Unlike a library's `fit`, the user's may write into the values that it had
                # learned. A model that it holds may be trained further, but not replaced.
                is_value = is_opaque(value) or hasattr(type(value), "__array__")
                with suppress(DetectorError):
                    yield part, name, copied(value) if is_value else value


def was_replaced(learned: Learned) -> bool:
    part, name, was = learned
    now = attributes(part).get(name, was)
    return now is not was and snapshot(now) != snapshot(was)


def _is_fitted(part: object) -> bool | None:
    """Whether a library's model or step, such as a scaler, is fitted, or None for anything else."""
    # A frozen estimator has no attributes of its own to show that it is fitted.
    is_frozen = type(part).__name__ == "FrozenEstimator"
    if is_opaque(part) or is_frozen or not has_methods(type(part), "fit"):
        return None
    answers = is_trained(part), has_fitted_step(part)
    return None if answers == (None, None) else any(answers)
