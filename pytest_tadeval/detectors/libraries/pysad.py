"""PySAD's detectors, and other classes with their methods."""

from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import Any

import numpy as np

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import (
    Batch,
    Library,
    Stream,
    comes_from,
    has_methods,
    label,
    package_of,
)
from pytest_tadeval.detectors.inspection import constructor_parameters
from pytest_tadeval.errors import DetectorError
from pytest_tadeval.metrics import nab_probation
from pytest_tadeval.metrics.inputs import Floats


def _range(points: Points) -> tuple[Floats, Floats]:
    """The range of one's own unscaled data is that of the warm-up, so that nothing looks ahead."""
    if points.protocol.scale or points.protocol.pinned:
        return points.bounds
    known = points.block(0, points.training)
    if not len(known):
        raise DetectorError(
            "A PySAD class gets the range of the warm-up, and there is none. Pass a warmup, or an "
            "instance with the limits of your features."
        )
    return np.fmin.reduce(known), np.fmax.reduce(known)


# The arguments that PySAD's own benchmark gives its detectors.
_OFFERS: dict[str, Callable[[Points, int | None], object]] = {
    "feature_mins": lambda points, _: _range(points)[0],
    "feature_maxes": lambda points, _: _range(points)[1],
    "min_val": lambda points, _: float(_range(points)[0].min()),
    "max_val": lambda points, _: float(_range(points)[1].max()),
    "input_shape": lambda points, _: points.width,
    "initial_X": lambda points, _: points.array(0, points.training),
    "probationary_period": lambda points, _: nab_probation(len(points)),
    "window_size": lambda _, period: period and 3 * period + 1,
}

# Where PySAD keeps the arguments that it does not store under their own names.
_READERS: dict[str, dict[str, Callable[[Any], object]]] = {
    "HalfSpaceTrees": {"initial_window_X": lambda model: None},
    "Inqmad": {
        "input_shape": lambda model: model.weights.shape[0],
        "dim_x": lambda model: model.weights.shape[1],
        "sigma": lambda model: (2 * model.gamma) ** -0.5,
    },
    "LODA": {"num_bins": attrgetter("n_bins"), "num_random_cuts": attrgetter("n_random_cuts")},
    "ReferenceWindowModel": {
        "initial_window_X": attrgetter("reference_window_X"),
        "initial_window_y": attrgetter("reference_window_y"),
    },
    "RSHash": {
        "feature_mins": attrgetter("minimum"),
        "feature_maxes": attrgetter("maximum"),
        "num_components": attrgetter("m"),
        "num_hash_fns": attrgetter("num_hash"),
        "sampling_points": attrgetter("s"),
    },
    "xStream": {
        "num_components": attrgetter("streamhash.n_components"),
        "n_chains": attrgetter("hs_chains.nchains"),
        "depth": attrgetter("hs_chains.depth"),
    },
}


def _accepts(detector: object) -> bool:
    return has_methods(detector, "score_partial", "fit_partial")


def _connect(detector: Any) -> Stream:
    if comes_from(detector, "pysad") and label(detector) == "PerfectModel":
        raise DetectorError(
            "PerfectModel repeats the labels, and no detector ever sees them. "
            "For perfect scores, use Run.from_scores(labels, labels)."
        )
    has_many = has_methods(detector, "score", "fit", "fit_score")
    # The methods are looked up in each call, as a user's class may replace them in mid-stream.
    return Stream(
        lambda x: detector.score_partial(x),
        lambda x: detector.fit_partial(x),
        (lambda x: detector.fit_score_partial(x))
        if has_methods(detector, "fit_score_partial")
        else None,
        many=Batch(detector.score, detector.fit, detector.fit_score) if has_many else None,
    )


def _arguments(part: object, found: dict[str, Any]) -> dict[str, Any]:
    for cls in filter(lambda cls: package_of(cls) == "pysad", type(part).__mro__):
        parameters = constructor_parameters(type(part))
        for name, read in _READERS.get(cls.__name__, {}).items():
            # Each release has other arguments and attributes.
            with suppress(AttributeError):
                found = found | ({name: read(part)} if name in parameters else {})
    return found


PYSAD = Library(
    "pysad",
    _accepts,
    _connect,
    offers=lambda cls: _OFFERS if has_methods(cls, "score_partial") else {},
    arguments=_arguments,
    package="pysad",
)
