"""Short digests of a run's scores, by which a check knows whether they are the stored ones."""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_tadeval.metrics.inputs import Bools, Floats, Ints

DOUBLE_ROUNDING = 1e-10
"""Rounding in double precision moves a score by less than this share of its size."""
SINGLE_ROUNDING = 1e-6
"""The same for single precision."""

_FAR_TAIL, _NARROW = 1e-40, 1e-6
_ISOLATED = 1000
_WIDEST_NOISE = 1e8
_USUAL_LENGTH = 1 << 16


def checksum(scores: Floats, own_alerts: Bools | None = None) -> float:
    """Return a random projection of the scores, which moves by about their relative change.

    Baselines store it, so any change to this function needs a new format.

    >>> scores = np.linspace(0, 1, 1000)
    >>> noisy, squared = scores * (1 + 1e-13 * np.cos(1e3 * scores)), scores**2
    >>> [abs(checksum(it) - checksum(scores)) < DOUBLE_ROUNDING for it in (noisy, squared)]
    [True, False]
    """
    scores, offset = scores.clip(-1e100, 1e100), 0.0
    low = float(scores.min())
    width = float(scores.max()) - low
    # Scores that sit on a large offset are measured from their lowest, or no change would show.
    if DOUBLE_ROUNDING * abs(low) < width < _NARROW * abs(low):
        scores, offset = scores - low, math.sin(low / width)
    sizes = np.abs(scores)
    unit = _unit(sizes)
    terms = np.arcsinh(scores / unit)
    if own_alerts is not None:
        terms += own_alerts
    # Negated densities and p-values rank highest where they vanish, so their far tail counts.
    if low < 0:
        terms += (scores < 0) & (sizes < _FAR_TAIL * unit)
    # Fewer draws are the start of more, so all series of a usual length share one array.
    weights = _draws(max(len(terms), _USUAL_LENGTH))[: len(terms)]
    projection = float(terms @ weights) * math.sqrt(3 / len(terms))
    return round(projection + math.log(unit) + offset, 11)


def ranks(scores: Floats, alerts: Sequence[Bools]) -> str:
    """Digest the exact order of the scores and the alerts, which decide every built-in metric."""
    return _digest(np.unique(scores, return_inverse=True)[1], alerts)


class Order(NamedTuple):
    """Digests of the alerts and of the scores' order, which differ in what counts as a tie."""

    strict: str
    """Only scores that can be nothing but a tie that rounding broke."""
    near: str = ""
    """Also all that differ by less than rounding, as probabilities do when they approach 1."""
    distinct: int = 0
    """The number of different scores."""
    loose: str = ""
    """Also all that are within rounding of 0, beside the size of the other scores."""

    def keeps(self, stored: "Order") -> bool:
        """Tell whether this is the stored order, apart from ties that rounding made or broke.

        Noise may shuffle scores that differ by less than rounding. A clip joins them instead, which
        leaves fewer different scores and loses their order for good.
        """
        is_shuffled = self.loose == stored.near != "" and self.distinct >= stored.distinct
        return stored.strict in (self.strict, self.loose) or is_shuffled


def order(scores: Floats, alerts: Sequence[Bools], rule: str = "") -> Order:
    """Digest the order of the scores, together with the user's alerts and the alert rule.

    >>> order(np.array([0.1 + 0.2, 0.3, 0.1]), []).keeps(order(np.array([3.0, 3, 1]), []))
    True
    """
    scores = scores.clip(-1e100, 1e100)
    distinct, places = np.unique(scores, return_inverse=True)
    gaps, sizes = np.diff(distinct), np.abs(distinct[1:])
    near = gaps <= DOUBLE_ROUNDING * sizes
    loose = gaps <= DOUBLE_ROUNDING * np.maximum(sizes, _unit(np.abs(scores)))

    def joining(ties: Bools) -> str:
        return _digest(np.append(0, np.cumsum(~ties))[places], alerts, rule)

    if not loose.any():
        return Order(exact := _digest(places, alerts, rule), exact, len(distinct), exact)
    # If most scores are that near each other, as on a large offset, their order is all there is.
    is_tail = 2 * np.count_nonzero(near) < len(distinct)
    strict = joining(_broken_ties(distinct))
    return Order(strict, joining(near) if is_tail else strict, len(distinct), joining(loose))


def _broken_ties(distinct: Floats) -> Bools:
    """Tell for each two neighbouring scores whether only rounding keeps them apart.

    Rounding spreads a tie into a tight group that is far from every other score. The tail of a
    probability is different: it thins out gradually, and spans many orders of magnitude.
    """
    gaps, sizes = np.diff(distinct), np.abs(distinct)
    close = gaps <= DOUBLE_ROUNDING * np.maximum(sizes[1:], np.median(sizes))
    firsts = np.flatnonzero(np.append(True, ~close))
    widths = np.maximum.reduceat(distinct, firsts) - distinct[firsts]
    borders = np.concatenate([[np.inf], gaps[~close], [np.inf]])
    room = np.minimum(borders[:-1], borders[1:])
    if len(firsts) == 1:
        room = DOUBLE_ROUNDING * sizes[:1]
    smallest = np.minimum.reduceat(np.where(sizes > 0, sizes, np.inf), firsts)
    is_tie = (_ISOLATED * widths <= room) & (widths <= _WIDEST_NOISE * smallest)
    return np.asarray(close & is_tie[np.cumsum(~close)])


def _unit(sizes: Floats) -> float:
    """Return the mean size, unless a few huge scores would make all others vanish beside it."""
    unit = float(sizes.mean()) or 1e-100
    return min(unit, max(float(np.quantile(sizes, 0.9)), 1.0)) if unit > 1 else unit


@lru_cache(maxsize=1)
def _draws(count: int) -> Floats:
    return np.random.RandomState(0).uniform(-1, 1, count)


def _digest(places: Ints, alerts: Sequence[Bools], rule: str = "") -> str:
    packed = np.packbits(np.array(alerts, dtype=bool)).tobytes() + rule.encode()
    return hashlib.sha256(places.astype("<u4").tobytes() + packed).hexdigest()[:8]
