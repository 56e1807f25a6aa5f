"""The one validation that every metric applies to its arguments."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_tadeval.errors import InputError
from pytest_tadeval.validation import whole_number

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Scores = NDArray[np.floating[Any]]

_HOW_TO_FIX = {
    "labels": "Write 1 for an anomaly and 0 for a normal point.",
    "alerts": "Turn scores into alerts with `scores >= threshold`, "
    "and scikit-learn's ±1 with `predictions == -1`.",
}


def as_labels(labels: ArrayLike) -> Bools:
    """Return labels as booleans. The result may share memory with the argument.

    >>> as_labels([0, 1.0])
    array([False,  True])
    """
    return _as_binary(as_numbers(labels, "labels", None), "labels")


def as_alerts(alerts: ArrayLike, n: int) -> Bools:
    """Return the alerts for `n` labels as booleans.

    >>> as_alerts([1, 0], 2)
    array([ True, False])
    """
    return _as_binary(as_numbers(alerts, "alerts", n), "alerts")


def labels_and_alerts(labels: ArrayLike, alerts: ArrayLike) -> tuple[Bools, Bools]:
    """Return both as booleans of the same length.

    >>> labels_and_alerts([0, 1], [1.0, 1.0])
    (array([False,  True]), array([ True,  True]))
    """
    labels = as_labels(labels)
    return labels, as_alerts(alerts, len(labels))


def as_scores(scores: ArrayLike, n: int | None = None) -> Floats:
    """Return scores as float64. Infinities can be ranked and are kept, but NaN is an error.

    >>> as_scores([1, 2])
    array([1., 2.])
    """
    return as_float_scores(scores, n).astype(np.float64, copy=False)


def as_float_scores(scores: ArrayLike, n: int | None = None) -> Scores:
    """Like `as_scores`, but keep float32, which has the same order and sorts twice as fast."""
    values = as_numbers(scores, "scores", n)
    if values.dtype != np.float32:
        values = values.astype(np.float64, copy=False)
    missing = np.isnan(values)
    if count := np.count_nonzero(missing):
        raise InputError(
            f"The scores hold {count} NaN or missing value{'s' * int(count > 1)}, the first at "
            f"index {missing.argmax()}. Leave those points out or give them a score."
        )
    return values


def check_budget(alerts: int, n: int) -> None:
    whole_number("The number of alerts", alerts, least=0)
    if alerts > n:
        raise InputError(f"Cannot raise {alerts} alerts on {n} points.")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_whole_or(word: str, name: str, value: object, *, least: int) -> None:
    """Accept either the text `word` or a whole number of at least `least`."""
    if not isinstance(value, str):
        whole_number(name, value, least=least)
    elif value != word:
        raise InputError(f"{name} must be {word!r} or a whole number, not {value!r}.")


def as_numbers(values: ArrayLike, name: str, n: int | None) -> NDArray[Any]:
    """Return one real number for each point, in the type that it came in."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.getmaskarray(values).any():
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and array.ndim:
            if hasattr(values, "isna"):  # pandas' NA has no float value.
                array = np.where(values.isna(), np.nan, array)
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {name} must be one number for each point: {error}") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = f"shape {array.shape}" if array.ndim else f"a {type(values).__name__}"
        raise InputError(f"The {name} must be a sequence with one number a point, not {found}.")
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {name} must be real numbers or booleans, not {array.dtype}.")
    if n is not None and len(array) != n:
        raise InputError(f"There are {n} labels but {len(array)} {name}. Give one for each point.")
    return array


def _as_binary(array: NDArray[Any], name: str) -> Bools:
    if array.dtype.kind == "b":
        return array
    ones: Bools = array == 1
    if np.count_nonzero(array != 0) != np.count_nonzero(ones):
        index = np.argmax(~ones & (array != 0))
        raise InputError(
            f"The {name} must be 0 or 1, but index {index} holds {array[index]}. "
            f"{_HOW_TO_FIX[name]}"
        )
    return ones
