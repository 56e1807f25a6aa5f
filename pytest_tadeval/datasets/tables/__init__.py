"""Read the user's own frames and files. What is in doubt is asked about, never guessed.

A file or a frame becomes a `Table` of `Column`s (sources, reader, header). `Roles` says which is
the label and which the time, and `parts` splits a table into series. Each series then gets its
labels or periods, its features and its training rows, and `assembly` puts these together.

Importing any module of this package imports pandas.
"""

from collections.abc import Sequence


def listed(names: Sequence[object]) -> str:
    """Join names for a message, without the middle of a long list.

    >>> listed(range(50))
    '0, 1, 2, 3, 4, 5, 6, 7, 8, 9, (38 more), 48, 49'
    """
    if len(names) > 13:
        names = [*names[:10], f"({len(names) - 12} more)", *names[-2:]]
    return ", ".join(map(str, names))
