"""The methods by which a class of the user's gives scores and alerts."""

from pytest_tadeval.detectors.adapter import has_methods, package_of
from pytest_tadeval.detectors.arguments import named_parameters

SCORING = ("score", "decision_function")
ALERTING = ("detect", "predict")


def own_methods(detector: object, names: tuple[str, ...] = (*SCORING, *ALERTING)) -> list[str]:
    """Return the methods of its own that map the points alone to scores or alerts, best first."""
    methods = []
    for name in names:
        # What scikit-learn's classes and mixins call score or predict is no anomaly score.
        if (
            has_methods(detector, name)
            and package_of(method := getattr(detector, name)) != "sklearn"
        ):
            parameters = named_parameters(method)
            if parameters and all(it.default is not it.empty for it in parameters[1:]):
                methods.append(name)
    return methods
