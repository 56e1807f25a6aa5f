"""The user's own frames and files. What is in doubt is refused, never guessed.

Importing any module of this package imports pandas.
"""

from collections.abc import Hashable, Iterable, Sequence
from datetime import tzinfo
from typing import Literal, TypedDict

from pytest_tadeval.datasets.protocol import Protocol


class TableOptions(TypedDict, total=False):
    """The arguments of `Dataset.from_frame`, `from_file` and `many`."""

    label: object
    """A column's name; or a Series, an array or a file with one label for each row."""
    anomalous: object
    """The label value, or list of values, that means an anomaly. All others are normal."""
    events: object
    """Labels as (start, end) pairs, both ends included, or instants: a list, a frame or a file."""
    exclude: object
    """Periods like `events`, or a 0/1 column, that the detector sees and no metric counts."""
    train: object
    """A frame, file or Dataset that goes before the data as its warm-up."""
    timestamp: Hashable | None
    features: Iterable[Hashable] | None
    ignore: Iterable[Hashable]
    timezone: str | tzinfo | None
    """The zone of all times that are written without one."""
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "D"] | None
    """The unit of time stamps that are numbers."""
    day_first: bool | None
    year_first: bool | None
    decimal: str | None
    ordered: bool
    protocol: Protocol | None
    period: int | None


def listed(names: Sequence[object]) -> str:
    """Join names for a message, without the middle of a long list.

    >>> listed(range(50))
    '0, 1, 2, 3, 4, 5, 6, 7, 8, 9, (38 more), 48, 49'
    """
    if len(names) > 13:
        names = [*names[:10], f"({len(names) - 12} more)", *names[-2:]]
    return ", ".join(map(str, names))
