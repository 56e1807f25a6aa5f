"""aeon's detectors of anomalies in a series."""

from functools import partial
from typing import Any

from pytest_tadeval.detectors.adapter import Batch, Library, comes_from, has_methods


def _accepts(detector: Any) -> bool:
    has_tags = comes_from(detector, "aeon") and has_methods(detector, "get_tags")
    return has_tags and "anomaly_output_type" in detector.get_tags()


def _connect(detector: Any) -> Batch:
    tags = detector.get_tags()
    return Batch(
        partial(detector.predict, axis=0),
        partial(detector.fit, axis=0),
        partial(detector.fit_predict, axis=0),
        binary=tags["anomaly_output_type"] == "binary",
        learns_nothing=tags["fit_is_empty"],
    )


AEON = Library(
    "aeon",
    _accepts,
    _connect,
    package="aeon",
    trained=lambda detector: detector.is_fitted and not detector.get_tag("fit_is_empty"),
)
