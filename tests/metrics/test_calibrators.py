import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pysad.transform.probability_calibration import (
    ConformalProbabilityCalibrator,
    GaussianTailProbabilityCalibrator,
)

from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics import conformal, gaussian_tail
from tests.metrics import literal
from tests.metrics.cases import close, scores_for


@pytest.mark.parametrize("detector", ["knncad", "numenta", "windowedGaussian"])
@pytest.mark.untraced
def test_both_calibrators_agree_with_pysad_on_real_scores(detector, mirror):
    with np.load(mirror / "nab-scores" / f"{detector}.npz") as stored:
        scores = stored["realKnownCause/nyc_taxi"]
    for window in (300, 1200, None):
        pysad = ConformalProbabilityCalibrator(window or 3000).fit_transform(scores[:3000])
        np.testing.assert_array_equal(conformal(scores[:3000], window=window), pysad)
    pysad = GaussianTailProbabilityCalibrator().fit_transform(scores)
    np.testing.assert_allclose(gaussian_tail(scores), pysad, atol=1e-9)


@given(st.integers(0, 70).flatmap(scores_for), st.none() | st.integers(1, 80))
def test_conformal_follows_its_definition(scores, window):
    assert conformal(scores, window=window).tolist() == literal.conformal(scores, window)


@pytest.mark.parametrize("window", [300, 1000, 1001, 4999, None])
def test_conformal_follows_its_definition_on_a_long_series_with_ties(window):
    scores = np.random.RandomState(0).normal(size=5000).round(2)
    assert conformal(scores, window=window).tolist() == literal.conformal(scores, window)


def test_the_default_conformal_window_never_reaches_0_999():
    assert conformal(np.arange(2000)).max() == 299 / 300


@given(
    st.lists(st.sampled_from([0.0, 0.125, 1.0, -3.5, 1e10]), max_size=25),
    st.integers(1, 12),
    st.integers(1, 6),
)
def test_the_gaussian_tail_follows_its_definition(scores, window, recent):
    expected = literal.gaussian_tail(scores, window, recent)
    assert gaussian_tail(scores, window=window, recent=recent) == close(expected, 1e-7)


def test_a_huge_warm_up_score_leaves_no_trace_once_it_has_left_the_window():
    scores = np.random.RandomState(0).normal(scale=1e-3, size=500)
    after_huge = gaussian_tail([1e10, *scores], window=64)
    assert after_huge[64:] == close(gaussian_tail(scores, window=64)[63:], 1e-12)


def test_equal_scores_get_one_half_although_their_sum_rounds():
    assert set(gaussian_tail(np.full(20_000, 0.1))) == {0.5}


@pytest.mark.parametrize("score", [np.inf, -1e200])
def test_the_gaussian_tail_refuses_a_score_without_a_square(score):
    with pytest.raises(InputError, match="at index 1 is too large"):
        gaussian_tail([0, score])
