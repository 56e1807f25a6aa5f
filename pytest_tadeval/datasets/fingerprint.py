"""Digests of a dataset, which tell other data from the same data after rounding.

Values count at float32, so that a parser's last bit does not move the digest. That is not enough
near 0: `1 + sin(x)` has an error of 1e-16 even where it is 1e-12. So values far below the size
of their column are first rounded to a fixed number of decimals.
"""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import Stamps

BLOCK = 1 << 16
SAMPLE_ROWS = 512
SMALL_DIGITS, KEPT_DIGITS = 4, 9
"""In a column of size 1, values under 1e-4 are rounded to 9 decimals."""


def digest_values(
    X: NDArray[np.float64], y: NDArray[np.bool_], extras: Iterable[bytes], *, round_small: bool
) -> str:
    """Digest the values, the labels and whatever else decides a result.

    Without `round_small` and `extras`, this is the fingerprint in baselines of format 1.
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
    for extra in extras:
        digest.update(hashlib.sha256(extra).digest())
    return digest.hexdigest()[:12]


def digest_steps(stamps: Stamps) -> str:
    """Digest the time from each row to the next. When a series starts changes no metric."""
    seconds = stamps.seconds(np.diff(stamps.values))
    # A step between two large floats has only a few good digits, but microseconds are among them.
    microseconds = np.rint(seconds.astype(np.float64) * 1e6).astype("<f8") + 0
    return hashlib.sha256(microseconds.data).hexdigest()[:8]


def _column_sizes(X: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a power of ten near each column's upper decile, which outliers do not move."""
    # A large prime scatters the sample, where an even stride could fall in step with a season.
    rows = np.arange(min(len(X), SAMPLE_ROWS), dtype=np.int64) * 2_654_435_761 % len(X)
    sample = np.sort(np.abs(np.nan_to_num(X[rows])), axis=0)
    decile = sample[len(sample) * 9 // 10]
    usable = decile > 1e-30
    # The offset keeps the step from one power to the next away from round numbers.
    power = np.floor(np.log10(np.where(usable, decile, 1)) + 0.0123)
    return np.where(usable, 10.0**power, 0)
