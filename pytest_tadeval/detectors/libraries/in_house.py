"""Plain functions, and classes of no library with a method that scores many points."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.adapter import Batch, Library, has_any_method, has_methods, label
from pytest_tadeval.detectors.arguments import annotation, unbound
from pytest_tadeval.detectors.libraries.sklearn import has_fitted_step, last_step, through_pipeline
from pytest_tadeval.detectors.methods import ALERTING, SCORING, own_methods
from pytest_tadeval.detectors.outputs import OutputError
from pytest_tadeval.detectors.state import is_a

_FORMS_NOTE = (
    "If it needs the points in another form, annotate its parameter as pd.DataFrame, np.ndarray "
    "or torch.Tensor. Any other annotation, such as pd.Series, gets an array."
)


def connect_function(function: Callable[..., object]) -> Batch:
    """Connect a function, or a callable object, which may also have a method that decides."""
    owner = unbound(function)
    alerting = own_methods(owner, ALERTING)
    forms = map(_annotated_form, [function, *(getattr(owner, name) for name in alerting)])
    form = next(filter(None, forms), None)
    return Batch(
        function,
        takes=form or "array",
        alerts=partial(_alerts, owner, alerting[0]) if alerting else None,
        may_not_alert=bool(alerting),
        note="" if form else _FORMS_NOTE,
    )


def _alerts(detector: object, method: str, X: Any) -> Any:
    # Beside a method that scores, `predict` may mean something else, such as a forecast.
    excused = (TypeError, ValueError) if method == "predict" else ()
    try:
        return through_pipeline(detector, method, X)
    except excused as error:
        raise OutputError(f"it raised {type(error).__name__}: {error}") from error


def _annotated_form(function: Callable[..., object]) -> Any:
    """Return the form of the points that the first parameter's annotation names, if any."""
    text = annotation(function)
    if "DataFrame" in text:
        return _polars_frame if "polars" in text or text.startswith("pl.") else "frame"
    if "ndarray" in text.lower():
        return "array"
    return tensor if "Tensor" in text else None


def tensor(points: Points, start: int, stop: int) -> Any:
    import torch

    return torch.as_tensor(points.array(start, stop), dtype=torch.get_default_dtype())


def _polars_frame(points: Points, start: int, stop: int) -> Any:
    import polars

    return polars.from_pandas(points.frame(start, stop), nan_to_null=False)


def _accepts(detector: object) -> bool:
    model = last_step(detector)
    # Without `fit`, a callable is called, unless other methods give both its scores and its alerts.
    has_both = has_any_method(model, *SCORING) and has_any_method(model, *ALERTING)
    # What can learn may take single points.
    is_other = (callable(model) and not has_both) or has_any_method(model, "update", "learn")
    is_batch = has_methods(model, "fit") or not is_other
    return is_batch and not isinstance(model, type) and bool(own_methods(model))


def connect_class(detector: Any) -> Batch:
    model = last_step(detector)
    first, *others = own_methods(model)
    alerting = [name for name in others if name in ALERTING]

    def fit(X: Any) -> None:
        nonlocal detector
        # An immutable class leaves itself as it is, and returns the fitted one.
        if type(fitted := detector.fit(X)) is type(detector):
            detector = fitted
        elif is_a(fitted, type(detector)) or is_a(detector, type(fitted)):
            raise OutputError(
                f"its fit returned a {label(fitted)}, which may be the fitted detector or a part "
                "of it. Return self, or a new instance of type(self)."
            )

    own_fit = detector.fit if has_methods(detector, "fit") else None
    forms = map(_annotated_form, filter(None, (getattr(model, first), own_fit)))
    form: Any = next(filter(None, forms), None) if model is detector else "table"
    return Batch(
        lambda X: through_pipeline(detector, first, X),
        fit if own_fit else None,
        takes=form or "table",
        alerts=(lambda X: _alerts(detector, alerting[0], X)) if alerting else None,
        may_not_alert=bool(alerting),
        note="" if form else _FORMS_NOTE,
        binary=first in ALERTING,
        current=lambda: detector,
    )


IN_HOUSE = Library("in-house", _accepts, connect_class, trained=has_fitted_step)
