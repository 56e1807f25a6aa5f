"""Chance levels, skill, intervals and comparisons."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_tadeval.metrics import (
    affiliation,
    affiliation_chance,
    affiliation_compare,
    affiliation_each,
    affiliation_interval,
    affiliation_skill,
    random_alerts,
)
from tests.metrics.cases import close, edges_for, flags, labelled, pair

LABELS = flags([(50, 60), (130, 170), (500, 501), (900, 1000)], 1500)


@given(labelled(), st.data())
def test_the_always_on_level_is_what_alerts_everywhere_get(labels, data):
    edges = data.draw(st.none() | edges_for(len(labels)))
    always = affiliation(labels, np.ones(len(labels)), timestamps=edges)
    chance = affiliation_chance(labels, timestamps=edges)
    assert pair(chance.always) == close(pair(always))
    assert pair(chance.random) == close([always.precision, 0.5])


@pytest.mark.parametrize("count", [1, 5, 30, 300, 1500])
def test_the_random_level_for_a_number_of_alerts_is_what_such_alerts_get(count):
    alert_sets = [random_alerts(LABELS, seed=seed, count=count) for seed in range(600)]
    simulated = np.mean([pair(result) for result in affiliation_each(LABELS, alert_sets)], axis=0)
    expected = affiliation_chance(LABELS, alerts=count).random
    assert expected.precision == close(simulated[0], 0.025)
    assert expected.recall == close(simulated[1], 0.01)


@pytest.mark.parametrize("count", [0, 10, 150, 1500])
def test_random_alerts_have_no_skill_however_many_they_are(count):
    alert_sets = [random_alerts(LABELS, seed=seed, count=count) for seed in range(200)]
    assert np.mean([affiliation_skill(LABELS, alerts) for alerts in alert_sets]) == close(0, 0.03)


def test_skill_is_one_for_perfect_alerts_and_negative_for_alerts_far_from_the_events():
    assert affiliation_skill(LABELS, LABELS) == 1
    assert affiliation_skill(LABELS, flags([(0, 5), (330, 340), (1450, 1500)], 1500)) < -0.5


def test_the_interval_is_scipys_percentile_bootstrap_over_the_events():
    labels = flags([(start, start + 5) for start in range(20, 6000, 40)], 6000)
    alerts = random_alerts(labels, count=200)
    columns = affiliation(labels, alerts).columns

    def values(precision, recall, axis):
        precision, recall = np.nanmean(precision, axis), np.mean(recall, axis)
        return np.array([precision, recall, 2 * precision * recall / (precision + recall)])

    expected = stats.bootstrap(
        (columns["precision"], columns["recall"]),
        values,
        paired=True,
        method="percentile",
        confidence_level=0.8,
        random_state=0,
    ).confidence_interval
    interval = affiliation_interval(labels, alerts, level=0.8)
    lows, highs = zip(interval.precision, interval.recall, interval.f1, strict=True)
    assert [*lows, *highs] == close([*expected.low, *expected.high], 0.003)
    assert affiliation_interval(labels, alerts, level=0.8) == interval
    assert affiliation_interval(labels, alerts, level=0.8, seed=1) != interval


def test_an_interval_needs_two_events_and_its_precision_needs_an_alert():
    assert "one event" in affiliation_interval([0, 1, 0], [0, 1, 0]).f1[0].reason
    silent = affiliation_interval(LABELS, np.zeros(1500))
    assert (silent.precision[1].reason, silent.f1) == ("there are no alerts", (0, 0))


def test_a_comparison_names_the_outcome_of_each_event():
    exact, wide, half, beside, none = [(8, 12)], [(4, 16)], [(8, 9)], [(2, 3)], []
    zones = [
        (exact, beside, "better"),
        (exact, wide, "better"),
        (beside, exact, "worse"),
        (half, wide, "mixed"),
        (half, half, "equal"),
        (none, none, "equal"),
        (beside, none, "found"),
        (none, beside, "lost"),
    ]
    *sides, outcomes = zip(*zones, strict=True)
    ours, theirs = (np.concatenate([flags(events, 20) for events in side]) for side in sides)
    result = affiliation_compare(np.tile(flags(exact, 20), len(zones)), ours, theirs)
    assert tuple(result.events["outcome"]) == outcomes
    assert (result.better, result.better_in_both, result.worse, result.worse_in_both) == (
        2,
        1,
        1,
        1,
    )
    assert (result.mixed, result.equal, result.found, result.lost) == (1, 2, 1, 1)


def test_values_that_round_alike_are_equal_in_a_comparison():
    labels, nearly = flags([(400, 600)], 1000), flags([(400, 601)], 1000)
    assert affiliation_compare(labels, labels, nearly).equal == 1
    assert affiliation_compare(labels, labels, nearly, decimals=6).better == 1
