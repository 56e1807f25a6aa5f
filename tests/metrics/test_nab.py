import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval.datasets import load_dataset
from pytest_tadeval.errors import InputError
from pytest_tadeval.metrics import nab_score
from tests.metrics import literal
from tests.metrics.cases import binary, close, flags, reference

PROFILES = {"standard": (0.11, 1), "low_false_alerts": (0.22, 1), "low_misses": (0.11, 2)}


@st.composite
def series(draw):
    """Few windows and many normal points, so that false alerts can outweigh every detection."""
    labels = np.pad(draw(st.integers(1, 12).flatmap(binary)), draw(st.sampled_from([0, 3, 70])))
    noise = np.random.RandomState(draw(st.integers(0, 99))).normal(size=len(labels))
    return labels, (2 * noise).round() + draw(st.integers(0, 3)) * labels


@pytest.mark.parametrize("detector", ["knncad", "numenta", "windowedGaussian", "relativeEntropy"])
def test_nabs_stored_scores_give_its_scoreboard(detector, mirror):
    with np.load(mirror / "nab-scores" / f"{detector}.npz") as stored:
        corpus = [(load_dataset(f"nab/{name}").y, stored[name]) for name in stored]
    expected = reference("published")["nab_from_stored_scores"][detector]
    scores = [nab_score(corpus, profile=profile).score for profile in PROFILES]
    assert scores == pytest.approx(expected, abs=1e-6)


@given(st.lists(series(), max_size=3), st.sampled_from(list(PROFILES)))
def test_the_score_is_the_best_of_its_definition_over_all_thresholds(corpus, profile):
    thresholds = [math.inf, *sorted({s for _, scores in corpus for s in scores}, reverse=True)]
    scores = [literal.nab_at(corpus, threshold, *PROFILES[profile]) for threshold in thresholds]
    result = nab_score(iter(corpus), profile=profile)
    assert result.score == close(max(scores))
    if not math.isnan(result.score):
        assert result.threshold == thresholds[np.argmax(scores)]


def test_discounted_false_alerts_after_a_long_window_do_not_end_the_search_early():
    labels = flags([(1000, 2000)], 3000)
    scores = flags([(1000, 1001)], 3000) + 2 * flags([(2000, 2080)], 3000)
    result = nab_score([(labels, scores)])
    assert result.score == close(literal.nab_at([(labels, scores)], 1, 0.11, 1))
    assert result.score > 50


def test_a_series_without_anomalies_counts_its_false_alerts():
    found, quiet = ([0, 0, 1, 1], [0, 0, 1, 0]), ([0, 0, 0], [1, 0, 0])
    assert nab_score([found, quiet]).score == close(100 * (2 - 0.11) / 2)


def test_a_window_inside_the_probation_is_not_scored():
    labels = flags([(2, 15)], 100)
    assert "after the probation" in nab_score([(labels, labels)]).score.reason


def test_a_bad_series_is_named_by_its_place_in_the_corpus():
    with pytest.raises(InputError, match=r"Series 1 .* 2 labels but 1 scores"):
        nab_score([([0, 1], [0, 1]), ([0, 1], [0])])
    with pytest.raises(InputError, match=r"Series 0 is no valid \(labels, scores\) pair"):
        nab_score(([0, 1, 0], [0.1, 0.9, 0.1]))
