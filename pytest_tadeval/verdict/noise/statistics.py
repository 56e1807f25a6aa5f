"""The size of a drop, and how likely it is if a change only shifted the random numbers.

Here higher values are always better, and every p is one-sided.
"""

import math
from functools import cache
from itertools import accumulate

from pytest_tadeval.metrics.inputs import Floats

# With more values than this, counting the orders takes too long, and the normal curve fits.
_MOST_COUNTED = 128


def paired_error(before: Floats, after: Floats) -> float:
    """The standard error of the drop if each seed is compared with itself."""
    return deviation(before - after) / math.sqrt(len(after)) if len(after) > 1 else math.inf


def unpaired_error(before: Floats, after: Floats, seeds: int) -> float:
    """The standard error of the drop if all values are compared with those of so many new seeds."""
    variances = deviation(before) ** 2, widest_deviation(before, after) ** 2
    return math.sqrt(variances[0] / len(before) + variances[1] / seeds)


def mean(values: Floats) -> float:
    return float(values.sum()) / len(values)


def deviation(values: Floats) -> float:
    """The standard deviation, which is exactly 0 if all values are the same.

    >>> import numpy as np
    >>> deviation(np.array([1.0, 2.0, 3.0])), deviation(np.array([0.1] * 3))
    (1.0, 0.0)
    """
    if len(values) == 1:
        return 0.0
    moved = values - values[0]
    moved -= mean(moved)
    return math.sqrt(moved @ moved / (len(values) - 1))


def widest_deviation(before: Floats, after: Floats) -> float:
    """That of the stored values, or that of both sets together if the new ones vary more."""
    return math.sqrt((deviation(before) ** 2 + max(deviation(before), deviation(after)) ** 2) / 2)


def p_ranks(before: Floats, after: Floats) -> float:
    """The Mann-Whitney test, which holds for any distribution, however skewed or lumpy.

    A few seeds can never make its p small. So where every new value is below every stored one,
    Student's t may say by how much.

    >>> import numpy as np
    >>> round(1 / p_ranks(np.array([0.8, 0.9, 0.7, 0.6]), np.array([0.1, 0.65])), 1)
    7.5
    """
    if len(before) + len(after) <= _MOST_COUNTED:
        wins = int((before[:, None] > after).sum() + (before[:, None] == after).sum() // 2)
        p = _chance_of_wins(*sorted((len(before), len(after))))[wins]
    else:
        from scipy.stats import mannwhitneyu

        p = float(mannwhitneyu(before, after, alternative="greater").pvalue)
    if after.max() >= before.min():
        return p
    freedom = len(before) + len(after) - 2
    variance = (len(before) * before.var() + len(after) * after.var()) / freedom
    error = math.sqrt(variance * (1 / len(before) + 1 / len(after)))
    return min(p, _student(mean(before) - mean(after), error, freedom))


@cache
def _chance_of_wins(few: int, many: int) -> list[float]:
    """For each u, the share of the orders of two samples in which one wins u pairs or more.

    This is scipy's exact method, which takes half a second to import and counts anew at each call.
    The counts are the coefficients of the product of (1 - q**(many + i)) / (1 - q**i) over i.
    """
    orders = [1] + [0] * (few * many)
    for i in range(1, few + 1):
        for wins in range(few * many, many + i - 1, -1):
            orders[wins] -= orders[wins - many - i]
        for wins in range(i, few * many + 1):
            orders[wins] += orders[wins - i]
    total = math.comb(few + many, few)
    return [tail / total for tail in accumulate(reversed(orders))][::-1]


def p_paired(before: Floats, after: Floats, *, all_stored: bool) -> float:
    """A t-test seed by seed, which sees far more while the random numbers are intact.

    The first k seeds of a metric with two values drop alike by luck with a chance of up to
    4**-k, where Student's t would be certain. So p is not below that until all seeds are in.

    >>> import numpy as np
    >>> p_paired(np.ones(3), np.zeros(3), all_stored=False)
    0.015625
    """
    p = _student(mean(before) - mean(after), paired_error(before, after), len(after) - 1)
    return p if all_stored else max(p, 4.0 ** -len(after))


def p_count(now: int, seeds: int, before: int, stored: int) -> float:
    """Fisher's exact test of whether something happens to more of the new seeds than of the stored.

    >>> p_count(2, 2, 0, 3)
    0.1
    """
    total = now + before
    ways = (math.comb(seeds, k) * math.comb(stored, total - k) for k in range(now, total + 1))
    return sum(ways) / math.comb(seeds + stored, total)


@cache
def errors_to_prove(level: float, freedom: int) -> float:
    """How many standard errors a drop needs to reach a level: a quantile of Student's t.

    >>> round(errors_to_prove(0.025, 10), 3)
    2.228
    """
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, level))


def _student(drop: float, error: float, freedom: int) -> float:
    from scipy.special import stdtr

    return float(stdtr(freedom, -drop / error)) if error else float(drop <= 0)
