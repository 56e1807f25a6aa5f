"""The families that take alerts, other than affiliation."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_tadeval.metrics import event_based, point_adjusted, pointwise, range_based, tapr
from tests.metrics import literal
from tests.metrics.cases import close, each_case, labels_and_alerts, pair, with_alerts

BIASES = st.sampled_from(["flat", "front", "middle", "back"])
SHARES = st.sampled_from([0, 0.2, 0.5, 1])


@each_case("point_adjust_event_f1")
def test_the_counting_metrics_agree_with_the_reference(case):
    series, expected = labels_and_alerts(case), case["expected"]
    for prefix, result in (("", pointwise(*series)), ("pa_", point_adjusted(*series))):
        for name in ("precision", "recall", "f1"):
            assert getattr(result, name) == close(expected[prefix + name])
    assert event_based(*series).recall == close(expected["event_recall"])
    assert event_based(*series).f1 == close(expected["composite_f1"])


@given(with_alerts())
def test_the_counting_metrics_follow_their_definitions(series):
    labels, alerts = series
    assert pair(point_adjusted(*series)) == close(literal.point_adjusted(*series))
    assert pair(event_based(*series)) == close(literal.event_based(*series))
    result = pointwise(*series)
    assert pair(result) == close([literal.mean(labels[alerts == 1]), alerts[labels == 1].mean()])
    assert result.false_alert_rate == close(alerts[labels == 0].mean())
    assert result.alerts == alerts.sum()


def test_false_alerts_are_still_counted_without_anomalies():
    result = pointwise([0, 0, 0, 0], [0, 1, 0, 0])
    assert (result.false_alert_rate, result.alerts) == (0.25, 1)


@each_case("range_based")
def test_range_based_agrees_with_the_authors_tool(case):
    for stored in case["results"]:
        result, expected = (
            range_based(*labels_and_alerts(case), **stored["params"]),
            stored["expected"],
        )
        assert pair(result) == close([expected["precision"], expected["recall"]])


@given(with_alerts(), SHARES, st.sampled_from(["one", "reciprocal"]), BIASES, BIASES)
def test_range_based_follows_its_definition(
    series, alpha, cardinality, precision_bias, recall_bias
):
    settings = {
        "alpha": alpha,
        "cardinality": cardinality,
        "precision_bias": precision_bias,
        "recall_bias": recall_bias,
    }
    assert pair(range_based(*series, **settings)) == close(literal.range_based(*series, **settings))


@each_case("tapr")
def test_tapr_agrees_with_the_authors_code_and_caps_tap_at_one(case):
    for stored in case["results"]:
        result, expected = tapr(*labels_and_alerts(case), **stored["params"]), stored["expected"]
        assert pair(result) == close([min(expected["tap"], 1), expected["tar"]])


@given(with_alerts(), SHARES, SHARES, st.integers(0, 8) | st.just(60))
def test_tapr_follows_its_definition(series, alpha, theta, delta):
    *expected, rounding_decides = literal.tapr(*series, alpha, theta, delta)
    assume(not rounding_decides)
    assert pair(tapr(*series, alpha=alpha, theta=theta, delta=delta)) == close(expected)


def test_a_tail_far_beyond_the_series_costs_nothing():
    result = tapr([1, 0, 0], [0, 1, 1], alpha=0, delta=10**12)
    assert result.precision == close(1 / (1 + np.exp(-6)))
