"""The argument check that datasets, metrics and runs all need."""

from numbers import Integral

from pytest_tadeval.errors import InputError


def whole_number(name: str, value: object, *, least: int) -> int:
    """Return the setting as a plain int, which a baseline file can store.

    >>> whole_number("window", 300, least=1)
    300
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
