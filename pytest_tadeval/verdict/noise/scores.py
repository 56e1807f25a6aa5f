"""Short digests of a run's scores, by which a check knows whether they are the stored ones."""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pytest_tadeval.metrics.inputs import Bools, Floats, Ints

DOUBLE_ROUNDING = 1e-10
"""Rounding in double precision moves a score by less than this share of its size."""
SINGLE_ROUNDING = 1e-6
"""The same for single precision."""

_FAR_TAIL, _NARROW = 1e-40, 1e-6
_ISOLATED = 1000
_WIDEST_NOISE = 1e8


def checksum(scores: Floats, own_alerts: Bools | None = None) -> float:
    """Return a random projection of the scores, which moves by about their relative change.

    Baselines store it, so any change to this function needs a new format.

    >>> scores = np.linspace(0, 1, 1000)
    >>> noisy, squared = scores * (1 + 1e-13 * np.cos(1e3 * scores)), scores**2
    >>> [abs(checksum(it) - checksum(scores)) < DOUBLE_ROUNDING for it in (noisy, squared)]
    [True, False]
    """
    scores, offset = scores.clip(-1e100, 1e100), 0.0
    low, width = float(scores.min()), float(np.ptp(scores))
    # Scores that sit on a large offset are measured from their lowest, or no change would show.
    if DOUBLE_ROUNDING * abs(low) < width < _NARROW * abs(low):
        scores, offset = scores - low, math.sin(low / width)
    sizes = np.abs(scores)
    unit = _unit(sizes)
    terms = np.arcsinh(scores / unit) + (0 if own_alerts is None else own_alerts)
    # Negated densities and p-values rank highest where they vanish, so their far tail counts.
    terms += (scores < 0) & (sizes < _FAR_TAIL * unit)
    return round(float(terms @ _weights(len(terms))) + math.log(unit) + offset, 11)


def ranks(scores: Floats, alerts: Sequence[Bools]) -> str:
    """Digest the exact order of the scores and the alerts, which decide every built-in metric."""
    return _digest(np.unique(scores, return_inverse=True)[1], alerts)


def orders(scores: Floats, alerts: Sequence[Bools]) -> tuple[str, str]:
    """Digest the alerts and the order of the scores, with ties that rounding broke mended.

    The first digest, which a baseline stores, joins only scores that can be nothing but a broken
    tie. The second joins all that lie within rounding of each other. If today's second digest is
    the stored one, today's scores have only split the baseline's ties, and so have lost no order.

    >>> orders(np.array([0.1 + 0.2, 0.3, 0.1]), [])[0] == orders(np.array([3.0, 3, 1]), [])[0]
    True
    """
    distinct, order = np.unique(scores.clip(-1e100, 1e100), return_inverse=True)
    gaps, sizes = np.diff(distinct), np.abs(distinct)
    loosely = gaps <= DOUBLE_ROUNDING * np.maximum(sizes[1:], _unit(np.abs(scores).clip(max=1e100)))
    strict, loose = (np.append(0, np.cumsum(~it)) for it in (_broken_ties(distinct), loosely))
    return _digest(strict[order], alerts), _digest(loose[order], alerts)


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
def _weights(count: int) -> Floats:
    return np.random.RandomState(0).uniform(-1, 1, count) * math.sqrt(3 / count)


def _digest(order: Ints, alerts: Sequence[Bools]) -> str:
    packed = np.packbits(np.array(alerts, dtype=bool)).tobytes()
    return hashlib.sha256(order.astype("<u4").tobytes() + packed).hexdigest()[:8]
