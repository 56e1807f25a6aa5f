"""Digests of a dataset. They change with the data, but not with rounding errors.

Values are digested as float32, so a parser's last bit does not change them. That is not enough
near 0: `1 + sin(x)` has an error of 1e-16 even where it is 1e-12. So values far below the size
of their column are first rounded to a fixed number of decimals.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import Stamps, as_seconds

BLOCK = 1 << 16
SAMPLE_ROWS = 512
SMALL_DIGITS, KEPT_DIGITS = 4, 9
"""In a column of size 1, values under 1e-4 are rounded to 9 decimals."""

DATA_FILES: set[Path] = set()
"""The files that datasets were read from. The digest of a detector leaves them out."""


def digest_values(
    X: NDArray[np.float64],
    y: NDArray[np.bool_],
    excluded: NDArray[np.bool_] | None,
    non_numeric: Iterable[Any],
    *,
    round_small: bool,
) -> str:
    """Digest the values, the labels, the exclusions and the pandas columns of text or times.

    Baselines of format 1 hold this digest without `round_small`.
    """
    digest = hashlib.sha256(repr(X.shape).encode())
    step = max(1, BLOCK // X.shape[1])
    with np.errstate(over="ignore", under="ignore"):
        sizes = _column_sizes(X) if round_small else np.zeros(X.shape[1])
        for start in range(0, len(X), step):
            block = X[start : start + step]
            single = block.astype("<f4")
            if (small := np.abs(block) < sizes / 10**SMALL_DIGITS).any():
                scale = 10**KEPT_DIGITS / np.broadcast_to(sizes, block.shape)[small]
                single[small] = np.rint(block[small] * scale) / scale
            single += 0  # -0.0 becomes 0.0
            single[np.isnan(single)] = np.nan  # NaN has many bit patterns.
            digest.update(single.data)
    digest.update(np.packbits(y).data)
    if excluded is not None:
        digest.update(hashlib.sha256(np.packbits(excluded).data).digest())
    for cells in non_numeric:
        digest.update(hashlib.sha256(_contents(cells.dropna())).digest())
    return digest.hexdigest()[:12]


def digest_steps(stamps: Stamps) -> str:
    """Digest the time from each row to the next. When a series starts changes no metric."""
    seconds = as_seconds(np.diff(stamps.values), stamps.tick)
    # A step between two large floats has only a few good digits, but microseconds are among them.
    microseconds = np.rint(seconds.astype(np.float64) * 1e6).astype("<f8") + 0
    return hashlib.sha256(microseconds.data).hexdigest()[:8]


def _contents(cells: Any) -> bytes:
    if cells.dtype.kind in "mM":
        return bytes(cells.to_numpy(dtype=f"<{cells.dtype.kind}8[us]").tobytes())
    # X holds a code for each text, so the distinct texts in their order give the whole column.
    return ascii([str(cell) for cell in cells.unique()]).encode()


def _column_sizes(X: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a power of ten near each column's upper decile, which outliers do not move."""
    # A large prime scatters the sample. Evenly spaced rows could all be at one phase of a season.
    rows = np.arange(min(len(X), SAMPLE_ROWS), dtype=np.int64) * 2_654_435_761 % len(X)
    sample = np.sort(np.abs(np.nan_to_num(X[rows])), axis=0)
    decile = sample[len(sample) * 9 // 10]
    usable = decile > 1e-30
    # Without the offset, rounding could move a column of size 1 or 100 to another power.
    power = np.floor(np.log10(np.where(usable, decile, 1)) + 0.0123)
    return np.where(usable, 10.0**power, 0)
