"""Rank tests of detectors over datasets (Demšar, JMLR 2006; Benavoli et al., JMLR 2016)."""

import numpy as np

from pytest_tadeval.metrics.inputs import Floats

# Up to this many datasets, scipy's Wilcoxon test handles ties by trying every choice of signs.
_MOST_TO_ENUMERATE = 13


def ranks(values: Floats) -> Floats:
    """From 1 for the lowest, with ties sharing their ranks.

    This is scipy's `rankdata`, whose import would add half a second to a run with a small table.

    >>> ranks(np.array([0.3, 0.1, 0.3])).tolist()
    [2.5, 1.0, 2.5]
    """
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") + 1) / 2


def signed_ranks(differences: Floats) -> Floats:
    """The ranks of the differences by size, each with its sign. Zeros are left out.

    >>> signed_ranks(np.array([-0.3, 0.0, 0.1])).tolist()
    [-2.0, 1.0]
    """
    differences = differences[differences != 0]
    return np.where(differences > 0, 1, -1) * ranks(np.abs(differences))


def friedman(values: Floats) -> float | None:
    """The p-value that all columns rank alike over the rows, or None for only two columns."""
    if values.shape[1] < 3:
        return None
    if (values == values[:, :1]).all():
        return 1.0
    from scipy.stats import friedmanchisquare

    return float(friedmanchisquare(*values.T).pvalue)


def wilcoxon(differences: Floats) -> Floats:
    """For each row, the two-sided p-value that `scipy.stats.wilcoxon` gives for that row alone."""
    if (datasets := differences.shape[1]) <= _MOST_TO_ENUMERATE:
        # With ties, scipy loops over the signs in Python, which takes seconds for each row.
        signs = 1.0 - 2 * (np.arange(2**datasets)[:, None] >> np.arange(datasets) & 1)
        rows = map(signed_ranks, differences)
        return np.array([np.mean(abs(signs[:, : len(it)] @ it) >= abs(it.sum())) for it in rows])
    from scipy import stats

    sizes = np.sort(np.abs(differences))
    tied = (sizes[:, 0] == 0) | (np.diff(sizes) == 0).any(axis=1)
    p_values = np.ones(len(differences))
    # scipy picks one method for a whole batch, so the rows with ties go apart from the others.
    for batch in filter(np.any, (~tied, tied & differences.any(axis=1))):
        p_values[batch] = stats.wilcoxon(differences[batch], axis=1).pvalue
    return p_values


def holm(p_values: Floats, tests: int) -> Floats:
    """Holm's adjusted p-values in a family of `tests`. Those that are not given count as 1.

    >>> holm(np.array([0.04, 0.01, 0.03]), tests=3).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * (tests - np.arange(len(order))))
    return np.minimum(adjusted, 1)
