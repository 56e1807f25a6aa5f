"""Calibrators map each score to [0, 1], using that score and earlier ones only."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Floats, Ints, as_scores
from pytest_tadeval.metrics.ranking import tie_edges
from pytest_tadeval.validation import whole_number

# Up to this window, comparing every pair is faster than counting in O(n log n).
_SHORT_WINDOW = 1000
_PAIRS_AT_ONCE = 1 << 20
# Sums of squares of larger scores could overflow.
_LARGEST_GAUSSIAN_SCORE = 1e145


def conformal(scores: ArrayLike, *, window: int | None = 300) -> Floats:
    """Return the share of the last `window` scores, this one included, that are lower than it.

    The highest value is `1 - 1 / window`. With `window=None` every earlier score counts.

    >>> conformal([1, 5, 3, 9], window=None).round(2).tolist()
    [0.0, 0.5, 0.33, 0.75]
    """
    scores = as_scores(scores)
    n = len(scores)
    if window is not None:
        whole_number("window", window, least=1)
    window = n if window is None else min(int(window), n)
    if window == n:
        lower = _lower_before(scores)
    elif window <= _SHORT_WINDOW:
        lower = _lower_in_short_window(scores, window)
    else:
        lower = _lower_in_long_window(scores, window)
    return lower / np.minimum(np.arange(1, n + 1), window)


def gaussian_tail(scores: ArrayLike, *, window: int = 8000, recent: int = 10) -> Floats:
    """Return Φ((s - μ) / σ): s is the mean of the `recent` scores, μ and σ are of the `window`.

    >>> gaussian_tail([1, 1, 1, 5], recent=1).round(2).tolist()
    [0.5, 0.5, 0.5, 0.96]
    """
    from scipy.special import ndtr

    scores = as_scores(scores)
    whole_number("window", window, least=1)
    whole_number("recent", recent, least=1)
    if len(scores) == 0:
        return np.empty(0)
    largest = np.abs(scores).argmax()
    if abs(scores[largest]) > _LARGEST_GAUSSIAN_SCORE:
        raise InputError(
            f"The score {scores[largest]} at index {largest} is too large for a mean and a "
            "deviation. Clip the scores, or use the conformal calibrator."
        )
    origin, (mean, mean_square) = _rolling_moments(scores, int(window), powers=(1, 2))
    recent_origin, (recent_mean,) = _rolling_moments(scores, int(recent), powers=(1,))
    excess = (recent_origin - origin) + (recent_mean - mean)
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    with np.errstate(divide="ignore", over="ignore"):  # Without spread, any excess is infinite.
        z = np.divide(excess, deviation, out=np.zeros_like(excess), where=excess != 0)
    return np.asarray(ndtr(z), dtype=np.float64)


def _lower_in_short_window(scores: Floats, window: int) -> Ints:
    lagged = sliding_window_view(np.concatenate([np.full(window - 1, np.inf), scores]), len(scores))
    lower = np.empty(len(scores), dtype=np.int64)
    step = _PAIRS_AT_ONCE // window
    for start in range(0, len(scores), step):
        block = slice(start, start + step)
        is_lower = lagged[:, block] < scores[block]
        lower[block] = is_lower.view(np.uint8).sum(axis=0, dtype=np.uint16)
    return lower


def _lower_in_long_window(scores: Floats, window: int) -> Ints:
    # Put each score right after the one that has just left its window. What precedes it there is
    # every score that has left, and the earlier of the scores that were moved.
    moved = scores[window:]
    interleaved = np.column_stack([scores[:-window], moved]).ravel()
    lower = _lower_before(scores)
    lower[window:] -= _lower_before(interleaved)[1::2] - _lower_before(moved)
    return lower


def _lower_before(scores: Floats) -> Ints:
    """Count the earlier scores that are lower than each score, in O(n log n).

    This is a wavelet matrix. Ranks are split by one bit after another, from the highest, keeping
    their order in time. At each split, a rank with the bit set is above the ranks without it that
    share its higher bits, so it counts those that precede it.
    """
    n = len(scores)
    bits = (n - 1).bit_length()
    positions = np.arange(1 << bits, dtype=np.int64)
    by_rank = _ascending_with_latest_tie_first(scores)
    # A rank in the high half of each word carries its count along in the low half. Padding to a
    # power of two, with late high ranks, makes all groups of a split the same size.
    words = positions << 32
    words[by_rank] = positions[:n] << 32
    nth = positions[: len(words) // 2]
    for bit in reversed(range(bits)):
        is_set = (words & (1 << (32 + bit))) != 0
        high = is_set.nonzero()[0]
        in_earlier_groups = nth & (-1 << bit)
        counted = words.take(high) + (high - nth - in_earlier_groups)
        words = np.concatenate([words.compress(~is_set), counted])
    counts = np.empty_like(words)
    counts[words >> 32] = words & 0xFFFFFFFF
    lower = np.empty(n, dtype=np.int64)
    lower[by_rank] = counts[:n]
    return lower


def _ascending_with_latest_tie_first(scores: Floats) -> Ints:
    # Two vectorised sorts are faster than one stable sort.
    order = scores.argsort()
    edges = tie_edges(scores[order])
    run: Ints = (edges[:-1] << 32).repeat(np.diff(edges))
    return run - np.sort(run - order)


def _rolling_moments(
    scores: Floats, window: int, powers: tuple[int, ...]
) -> tuple[Floats, list[Floats]]:
    """Return an origin for each trailing window, and the means of (score - origin) ** power.

    A window is the head of one block of `window` scores and the tail of the block before. Its sums
    hold only its own scores, measured from one of them. So a huge score leaves no rounding error
    behind once it has left, and equal scores have no spread at all.
    """
    n = len(scores)
    window = min(window, n)
    blocks = np.concatenate([scores, np.zeros(-n % window)]).reshape(-1, window)
    origins = blocks[:, :1]
    heads, tails = blocks - origins, blocks[:-1, :0:-1] - origins[1:]
    sizes = np.minimum(np.arange(1, n + 1), window)
    means = []
    for power in powers:
        sums = (heads**power).cumsum(axis=1)
        sums[1:, :-1] += (tails**power).cumsum(axis=1)[:, ::-1]
        means.append(sums.ravel()[:n] / sizes)
    return origins.repeat(window)[:n], means
