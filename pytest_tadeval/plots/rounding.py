"""Round numbers to the digits that a reader or a screen can use."""

import math
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.metrics.inputs import Floats

_MOST_DIGITS = 17


def heights(values: ArrayLike, line: Floats) -> list[float | None]:
    """Return where to draw values in the lane of `line`. A gap is None.

    Infinite values go to the lane's edge. The others keep enough digits to show the line's small
    steps when the reader zooms in.

    >>> line = np.array([1 / 3, 2, np.inf, np.nan])
    >>> heights(line, line), heights([1e9 + 1 / 3], np.array([1e9, 1e9 + 1]))
    ([0.3333, 2.0, 2.0, None], [1000000000.33])
    """
    finite = line[np.isfinite(line)] if np.isfinite(line).any() else np.array([0.0, 1.0])
    # Near the largest floats, rounding up overflows, and so does the range of plotly's axis.
    finite = finite.clip(-1e300, 1e300)
    placed = np.nan_to_num(values, nan=np.nan, posinf=finite.max(), neginf=finite.min())
    # Near the smallest floats, plotly's number of pixels for a unit overflows.
    placed = np.where(np.abs(placed) < 1e-280, 0, placed)
    digits = _digits(finite)
    return [
        float(f"{value:.{digits}g}") if value == value else None
        for value in placed.clip(-1e300, 1e300).tolist()
    ]


def _digits(line: Floats) -> int:
    steps, sizes = np.abs(np.diff(line)), np.maximum(np.abs(line[1:]), np.abs(line[:-1]))
    shares = steps[steps > 0] / sizes[steps > 0]
    small = float(np.quantile(shares, 0.1)) if len(shares) else 1.0
    return min(max(math.ceil(2 - math.log10(small)), 4), _MOST_DIGITS)


def apart(*values: float) -> list[str]:
    """Spell numbers with four digits, or with as many as tell them from each other and from 1.

    >>> apart(2.71828, 123456.7), apart(0.99991, 0.99994), apart(1 - 2e-13)
    (['2.718', '123,457'], ['0.99991', '0.99994'], ['1 − 2e-13'])
    """
    for digits in range(4, _MOST_DIGITS + 1):
        rounded = [
            round(value, 0) if 10**digits <= abs(value) < 1e15 else float(f"{value:.{digits}g}")
            for value in values
        ]
        if len({*rounded, 1}) == len({*values, 1}):
            break
    return [_spelled(value) for value in rounded]


def short_threshold(threshold: float, below: float) -> str:
    """Return the roundest number that gives the same alerts. `below` is the next lower score.

    >>> short_threshold(2.041657817310711, below=2.0368), short_threshold(0.3, below=-np.inf)
    ('2.04', '0.3')
    >>> short_threshold(np.inf, below=2.0), short_threshold(-np.inf, below=-np.inf)
    ('inf', '-inf')
    """
    exact = Decimal(repr(threshold))
    for digits in range(3, _MOST_DIGITS):
        rounded = float(Context(digits, ROUND_FLOOR).plus(exact))
        if rounded > below:
            return _spelled(rounded)
    return _spelled(threshold)


def _spelled(value: float) -> str:
    # A long row of nines is hard to read, so such a value is written as its distance from 1.
    if 0.999999 < value < 1:
        return f"1 − {1 - Decimal(repr(value)):e}"
    return f"{value:z,}".removesuffix(".0")
