"""Checks of arguments that several layers need."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np

from pytest_tadeval.errors import InputError


def whole_number(name: str, value: object, *, least: int) -> int:
    """Return the setting as a plain int, which a baseline file can store.

    >>> whole_number("window", 300, least=1)
    300
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def one_or_many(given: Any) -> list[Any]:
    """Return an argument that may be one value or several as a list.

    >>> one_or_many("auroc"), one_or_many(range(2))
    (['auroc'], [0, 1])
    """
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def points_or_duration(name: str, value: Any) -> int | timedelta:
    """Return a length as a number of points or as a duration. Neither may be negative.

    >>> points_or_duration("within", 3), points_or_duration("within", "10min")
    (3, datetime.timedelta(seconds=600))
    """
    # pandas would read a bare number in a string as nanoseconds.
    has_unit = isinstance(value, str) and any(letter.isalpha() for letter in value)
    if has_unit or isinstance(value, timedelta | np.timedelta64):
        import pandas as pd

        with suppress(ValueError):
            duration: pd.Timedelta = pd.Timedelta(value)
            if duration >= timedelta(0):
                return duration.to_pytimedelta()
    elif isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0:
        return int(value)
    raise InputError(
        f"{name} must be a number of points, or a duration such as '2h', not {value!r}."
    )
