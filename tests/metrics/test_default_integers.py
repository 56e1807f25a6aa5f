"""On Windows, the default integer of numpy 1 has 32 bits. These tests imitate that anywhere."""

import numpy as np
import pytest

from pytest_tadeval import metrics

RANDOM = np.random.RandomState(0)
LABELS = np.arange(3000) % 100 >= 90
SCORES = RANDOM.randn(3000) + 2 * LABELS


@pytest.mark.parametrize(
    "compute",
    [
        lambda: metrics.affiliation_curve(LABELS, SCORES).recall,
        lambda: metrics.affiliation_curve(LABELS, SCORES).precision,
        lambda: [it.f1 for it in metrics.affiliation_each(LABELS, [SCORES > 1, SCORES > 2])],
        lambda: metrics.conformal(SCORES, window=None),
        lambda: metrics.conformal(SCORES, window=1500),
        lambda: metrics.nab_score([(LABELS, SCORES)] * 2).score,
        lambda: metrics.vus(LABELS, SCORES).pr,
    ],
    ids=["recall", "precision", "each", "conformal", "long window", "nab", "vus"],
)
def test_values_do_not_depend_on_the_width_of_arange(compute, monkeypatch):
    expected, arange = compute(), np.arange

    def narrow_arange(*bounds, dtype=None):
        values = arange(*bounds, dtype=dtype)
        return values.astype(np.int32) if dtype is None and values.dtype.kind == "i" else values

    monkeypatch.setattr(np, "arange", narrow_arange)
    assert np.array_equal(compute(), expected)
