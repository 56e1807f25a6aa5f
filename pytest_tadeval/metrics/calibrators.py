"""Calibrators map each score to [0, 1], using that score and earlier ones only."""

import numpy as np
from numpy.typing import ArrayLike

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics.inputs import Floats, Ints, as_scores
from pytest_tadeval.metrics.ranking import tie_edges
from pytest_tadeval.validation import whole_number

# Sums of squares of larger scores could overflow.
_LARGEST_GAUSSIAN_SCORE = 1e145


def conformal(scores: ArrayLike, *, window: int | None = 300) -> Floats:
    """Return the share of the last `window` scores, this one included, that are lower than it.

    The highest possible value is therefore `1 - 1 / window`.

    Args:
        scores: The scores in the order in which the detector gave them.
        window: How many of the latest scores each one is compared with. `None` takes all so far.

    >>> conformal([1, 5, 3, 9], window=None).round(2).tolist()
    [0.0, 0.5, 0.33, 0.75]
    """
    scores = as_scores(scores)
    n = len(scores)
    window = n if window is None else min(whole_number("window", window, least=1), n)
    lower = _lower_before(scores)
    if window < n:
        # Subtract the lower scores that have left the window. To count these, interleave each score
        # with the one that has just left its window. The scores before it are then all that have
        # left, and the earlier ones of `moved`.
        moved = scores[window:]
        interleaved = np.column_stack([scores[:-window], moved]).ravel()
        lower[window:] -= _lower_before(interleaved)[1::2] - _lower_before(moved)
    return lower / np.minimum(np.arange(1, n + 1), window)


def gaussian_tail(scores: ArrayLike, *, window: int = 8000, recent: int = 10) -> Floats:
    """Return how high the recent scores lie in a normal distribution fitted to a longer window.

    The value is Φ((s - μ) / σ), where s is the mean of the last `recent` scores, and μ and σ are
    the mean and the standard deviation of the last `window`. Both ranges include the current score.

    Args:
        scores: The scores in the order in which the detector gave them.
        window: How many of the latest scores the distribution is fitted to.
        recent: How many of the latest scores are averaged. A larger number ignores short spikes.

    >>> gaussian_tail([1, 1, 1, 5], recent=1).round(2).tolist()
    [0.5, 0.5, 0.5, 0.96]
    """
    from scipy.special import ndtr

    scores = as_scores(scores)
    window = whole_number("window", window, least=1)
    recent = whole_number("recent", recent, least=1)
    if len(scores) == 0:
        return np.empty(0)
    largest = np.abs(scores).argmax()
    if abs(scores[largest]) > _LARGEST_GAUSSIAN_SCORE:
        raise InputError(
            f"The score {scores[largest]} at index {largest} is too large for a mean and a "
            "deviation. Clip the scores, or use the conformal calibrator."
        )
    origin, mean, mean_square = _rolling_moments(scores, window)
    recent_origin, recent_mean, _ = _rolling_moments(scores, recent)
    excess = (recent_origin - origin) + (recent_mean - mean)
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    with np.errstate(divide="ignore", over="ignore"):  # Without spread, any excess is infinite.
        z = np.divide(excess, deviation, out=np.zeros_like(excess), where=excess != 0)
    return np.asarray(ndtr(z), dtype=np.float64)


def _lower_before(scores: Floats) -> Ints:
    """Count the earlier scores that are lower than each score, in O(n log n).

    The method is that of a wavelet matrix. Each round takes one bit of the ranks, starting with the
    highest, and moves the ranks that have this bit behind those that lack it. Ranks with equal
    higher bits thus form a group that is still in order of time. Within a group, a rank that has
    the bit is above all that lack it, so it adds those that came earlier to its count.
    """
    n = len(scores)
    bits = (n - 1).bit_length()
    positions = np.arange(1 << bits, dtype=np.int64)
    by_rank = _ascending_with_latest_tie_first(scores)
    # Each 64-bit word holds a rank in its high half and that rank's count in its low half. The
    # array is padded to a power of two, so that all groups of a round have the same size. The
    # padding comes last and ranks highest, so it adds to no real count.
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


def _rolling_moments(scores: Floats, window: int) -> tuple[Floats, Floats, Floats]:
    """Return an origin for each trailing window, and the mean and mean square of score - origin.

    The scores are cut into blocks of `window`, so each window consists of the end of one block and
    the start of the next. Summing those two parts uses only the window's own scores, unlike a
    running sum. A huge score therefore leaves no rounding error behind once it has left. The origin
    is one of the window's scores, so equal scores have a variance of exactly zero.
    """
    n = len(scores)
    window = min(window, n)
    blocks = np.concatenate([scores, np.zeros(-n % window)]).reshape(-1, window)
    origins = blocks[:, :1]
    heads, tails = blocks - origins, blocks[:-1, :0:-1] - origins[1:]
    sums = np.cumsum([heads, heads**2], axis=2)
    sums[:, 1:, :-1] += np.cumsum([tails, tails**2], axis=2)[..., ::-1]
    mean, mean_square = sums.reshape(2, -1)[:, :n] / np.minimum(np.arange(1, n + 1), window)
    return origins.repeat(window)[:n], mean, mean_square
