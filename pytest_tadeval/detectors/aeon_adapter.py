"""aeon's detectors."""

from functools import partial
from typing import Any

from pytest_tadeval.detectors.adapters import Batch, Library, has_methods


def _is_aeon(detector: Any) -> bool:
    return has_methods(detector, "get_tags") and "anomaly_output_type" in detector.get_tags()


def _connect_aeon(detector: Any) -> Batch:
    return Batch(
        partial(detector.predict, axis=0),
        partial(detector.fit, axis=0),
        partial(detector.fit_predict, axis=0),
    )


AEON = Library("aeon", _is_aeon, _connect_aeon)
