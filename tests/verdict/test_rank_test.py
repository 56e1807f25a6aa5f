"""The verdict's Mann-Whitney test is scipy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from pytest_tadeval.verdict.noise.statistics import p_ranks


@settings(max_examples=40)
@given(
    sizes=st.sampled_from([(2, 2), (20, 4), (5, 12), (64, 64), (100, 40)]),
    drop=st.sampled_from([-1, 0, 1, 3]),
    decimals=st.sampled_from([0, 6]),
    seed=st.integers(0, 1000),
)
def test_overlapping_samples_get_scipys_p(sizes, drop, decimals, seed):
    draw = np.random.RandomState(seed)
    before, after = (draw.normal(size=size).round(decimals) for size in sizes)
    after = np.append(after[1:] - drop, before.min())
    method = "exact" if sum(sizes) <= 128 else "auto"
    expected = mannwhitneyu(before, after, alternative="greater", method=method).pvalue
    assert p_ranks(before, after) == pytest.approx(expected, rel=1e-6, abs=0)
