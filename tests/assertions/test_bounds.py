import numpy as np
import pytest

from pytest_tadeval import evaluate
from pytest_tadeval.assertions import assert_at_least, assert_at_most, assert_not_worse
from pytest_tadeval.errors import InputError
from pytest_tadeval.streaming import Metric, Run, Suite, metric

RUN = Run.from_scores([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], threshold=0.4, name="pump")


def test_a_limit_that_is_met_exactly_passes_and_one_just_above_fails():
    assert_at_least(RUN, auroc=0.75, pointwise_f1=0.5)
    assert_at_least(RUN, {Metric("sum", lambda run: 0.7 + 0.1): 0.8})
    with pytest.raises(AssertionError, match=r"auroc is 0\.75, below 0\.75001 by 1e-05"):
        assert_at_least(RUN, auroc=0.75001)


def test_all_misses_are_reported_at_once():
    with pytest.raises(AssertionError) as caught:
        assert_at_least(RUN, {metric("vus_pr", window=0): 0.9}, auroc=0.8, aupr=0.1)
    assert str(caught.value).splitlines() == [
        "scores on pump (seed 0) misses 2 limits:",
        "  vus_pr is 0.8333, below 0.9 by 0.067",
        "  auroc is 0.75, below 0.8 by 0.05",
    ]


def test_an_upper_limit():
    assert_at_most(RUN, false_alert_rate=0.5, alert_count=2)
    with pytest.raises(AssertionError, match="alert_count is 2, above 1 by 1"):
        assert_at_most(RUN, alert_count=1)


def test_an_undefined_metric_meets_no_limit():
    with pytest.raises(AssertionError, match="auroc is undefined: the labels hold no anomaly"):
        assert_at_least(Run.from_scores([0, 0], [1, 2]), auroc=0)


def test_a_suite_meets_no_limit_by_falling_silent_on_a_dataset_with_anomalies():
    loud, silent = (
        Run.from_scores([0, 0, 1, 1], [0, 0, 1, 1], threshold=level, name=name)
        for name, level in [("loud", 1), ("silent", 9)]
    )
    assert_at_least(loud, affiliation_precision=0.99)
    with pytest.raises(AssertionError, match="undefined: on silent, there are no alerts"):
        assert_at_least(Suite.from_runs([loud, silent]), affiliation_precision=0.99)


def test_the_metrics_to_compare_may_come_from_a_generator():
    worse = Run.from_scores(RUN.labels, -RUN.scores, name=RUN.name)
    with pytest.raises(AssertionError, match="got worse"):
        assert_not_worse(worse, RUN, metrics=iter(["auroc"]))


def test_a_limit_on_the_delay_that_silence_would_meet_allows_no_miss():
    labels = np.arange(60) % 20 >= 15  # Three incidents of five rows.

    def alerting_at(*rows):
        return Run.from_scores(labels, np.isin(np.arange(60), rows))

    assert_at_most(alerting_at(15, 35, 59), detection_delay=5)
    assert_at_most(alerting_at(15, 35), detection_delay=2)
    for run, missed in [(alerting_at(), "3 incidents"), (alerting_at(15, 35), "1 incident")]:
        for result in (run, Suite.from_runs([run])):
            with pytest.raises(AssertionError, match=rf"misses {missed}, .* never alerts gets 5\."):
                assert_at_most(result, detection_delay=5)


def test_a_limit_on_the_delay_names_its_unit():
    with pytest.raises(InputError, match="number of seconds"):
        assert_at_most(RUN, detection_delay="10min")


@pytest.mark.parametrize(
    ("labels", "name", "said"),
    [([0, 0, 1, 1], "fan", "names differ"), ([0, 1, 1, 0], "pump", "labels of pump differ")],
)
def test_a_reference_on_other_data_says_what_differs(labels, name, said):
    with pytest.raises(AssertionError, match=said):
        assert_not_worse(Run.from_scores(labels, RUN.scores, threshold=0.4, name=name), RUN)


def test_a_failure_carries_the_runs_hint():
    with pytest.raises(AssertionError, match="sign flipped"):
        assert_at_least(Run.from_scores([0, 1], [2, 1]), auroc=0.5)


def test_a_suite_is_judged_by_its_mean_and_names_its_worst_datasets():
    others = [Run.from_scores(y, [1, 2], name=name) for name, y in [("a", [0, 1]), ("b", [0, 0])]]
    suite = Suite.from_runs([*others, RUN])
    assert_at_least(suite, auroc=0.875)
    with pytest.raises(AssertionError, match=r"worst on pump \(0.75\), a \(1\)\n  nab_standard"):
        assert_at_least(suite, auroc=0.9, nab_standard=101)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: assert_at_least(RUN), "nothing to check"),
        (lambda: assert_at_least(RUN, auroc=np.nan), "finite number"),
        (lambda: assert_at_most(RUN, detection_delay=np.timedelta64(5, "m")), "of seconds"),
        (lambda: assert_at_least(RUN, roc=0.5), "Did you mean 'auroc'"),
        (lambda: assert_at_least(RUN, false_alert_rate=0.1), "assert_at_most"),
        (lambda: assert_at_most(RUN, auroc=0.9), "assert_at_least"),
        (lambda: assert_at_least(RUN, 0.8), "as in auroc=0.8"),
        (lambda: assert_not_worse(RUN, RUN, metrics=3), "A metric is a name"),
        (lambda: assert_at_least(0.9, auroc=0.5), "Expected a Run or a Suite"),
    ],
)
def test_a_limit_that_checks_nothing_is_refused(check, message):
    with pytest.raises(InputError, match=message):
        check()


@pytest.mark.parametrize("threshold", [99, -1])
def test_a_threshold_is_not_compared_with_a_reference_that_has_only_budgets(threshold):
    reference, candidate = RUN.under("budgets"), RUN.under(threshold)
    with pytest.raises(AssertionError, match=r"not comparable.*threshold='budgets'"):
        assert_not_worse(candidate, reference)
    assert_not_worse(candidate.under("budgets"), reference)


def test_a_rule_that_gives_1_everywhere_meets_no_limit_on_false_alerts():
    run = evaluate(lambda X: (X[:, 0] > -1).astype(int), "synthetic/spikes")
    with pytest.raises(AssertionError, match=r"(?s)constant scores.*return booleans"):
        assert_at_most(run, false_alert_rate=0.05)
