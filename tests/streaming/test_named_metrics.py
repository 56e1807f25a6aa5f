from functools import partial

import numpy as np
import pytest

from pytest_tadeval import Dataset, Protocol, Suite, evaluate, metrics
from pytest_tadeval.errors import InputError, UndefinedMetricError
from pytest_tadeval.streaming import METRICS, Metric, Run, metric
from pytest_tadeval.streaming import run as run_module
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.wording import COST_METRICS

LABELS = np.arange(2000) % 400 // 30 == 8
SCORES = np.random.RandomState(0).normal(size=2000) + 1.5 * LABELS
ALERTS = SCORES >= 2
ELSEWHERE = {
    "detection_delay",
    "false_alerts_per_day",
    "repeat_alerts",
    "alert_agreement",
    "alert_overlap",
    *COST_METRICS,
}
NAMES = [it.name for it in METRICS.values() if it.name not in ELSEWHERE]
TIMELESS = {"auroc", "aupr", "false_alert_rate", "alert_count"}

FAMILIES = {
    "affiliation": metrics.affiliation,
    "pointwise": metrics.pointwise,
    "point_adjusted": metrics.point_adjusted,
    "event": metrics.event_based,
    "range": metrics.range_based,
    "tapr": metrics.tapr,
}


def test_every_name_is_the_metric_that_it_says():
    calibrated = [(LABELS, metrics.conformal(SCORES, window=None))]
    expected = {
        "auroc": metrics.auroc(LABELS, SCORES),
        "aupr": metrics.aupr(LABELS, SCORES),
        "affiliation_ap": metrics.affiliation_curve(LABELS, SCORES).average_precision,
        "affiliation_best_f1": metrics.affiliation_curve(LABELS, SCORES).best_f1,
        "affiliation_skill": metrics.affiliation_skill(LABELS, ALERTS),
        "vus_pr": metrics.vus(LABELS, SCORES).pr,
        "vus_roc": metrics.vus(LABELS, SCORES).roc,
        "solved": metrics.ucr_solved(LABELS, SCORES),
        "false_alert_rate": ALERTS[~LABELS].mean(),
        "alert_count": ALERTS.sum(),
    }
    for profile in ("standard", "low_false_alerts", "low_misses"):
        expected[f"nab_{profile}"] = metrics.nab_score(calibrated, profile=profile).score
    for prefix, family in FAMILIES.items():
        for part in ("precision", "recall", "f1"):
            expected[f"{prefix}_{part}"] = getattr(family(LABELS, ALERTS), part)
    run = Run.from_scores(LABELS, SCORES, threshold=2)
    assert {name: run.metrics[name] for name in NAMES} == pytest.approx(expected)


@pytest.mark.parametrize("prefix", FAMILIES)
def test_a_metric_of_alerts_is_the_mean_over_the_budgets(prefix):
    budgets = metrics.top_k_alerts(SCORES, [15, 30, 75, 150])
    expected = np.mean([FAMILIES[prefix](LABELS, alerts).f1 for alerts in budgets])
    assert Run.from_scores(LABELS, SCORES).metrics[f"{prefix}_f1"] == pytest.approx(expected)


@pytest.mark.parametrize("name", NAMES)
def test_only_timeless_metrics_exist_on_unordered_data(name):
    value = Run.from_scores(LABELS, SCORES, ordered=False, threshold=2).metrics[name]
    assert isinstance(value, Undefined) != (name in TIMELESS or name.startswith("pointwise"))


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_defined_without_anomalies_under_the_default_rule(name):
    with pytest.raises(UndefinedMetricError):
        assert Run.from_scores(np.zeros(2000), SCORES).metrics[name] > 0


def test_false_alerts_are_counted_without_anomalies_under_a_threshold():
    run = Run.from_scores([0, 0, 0, 0], [1, 2, 3, 4], threshold=4)
    assert (run.metrics["false_alert_rate"], run.metrics["alert_count"]) == (0.25, 1)


def test_a_count_that_the_rule_fixes_cannot_be_guarded():
    assert "fixes the number" in Run.from_scores(LABELS, SCORES).metrics["alert_count"].reason


@pytest.mark.parametrize("name", ["auroc", "aupr", "affiliation_f1", "vus_pr"])
def test_the_reason_says_when_the_warmup_removed_the_anomalies(name):
    run = Run.from_scores([0, 1, 0, 0, 0, 0], range(6), warmup=3)
    assert run.metrics[name].reason == "the warm-up of 3 points removed all the anomalies"


def test_without_alerts_precision_is_undefined_and_the_rest_is_zero():
    run = Run.from_scores(LABELS, SCORES, threshold=99)
    assert isinstance(run.metrics["affiliation_precision"], Undefined)
    assert run.metrics["affiliation_recall"] == run.metrics["affiliation_f1"] == 0


@pytest.mark.parametrize("calibrate", [True, False])
def test_nab_has_its_own_probation_and_passes_over_unscored_points(calibrate):
    labels = np.arange(100) // 5 == 6
    scores = np.where(np.arange(100) < 20, np.nan, labels)
    run = Run.from_scores(labels, scores, warmup=50, calibrate=calibrate)
    assert run.metrics["nab_standard"] == 100


def test_only_an_operators_metrics_and_costs_are_better_when_lower():
    lower = {it.name for it in METRICS.values() if not it.higher_is_better}
    assert lower - ELSEWHERE == {"false_alert_rate", "alert_count"}
    assert {"detection_delay", "false_alerts_per_day", "repeat_alerts"} < lower


@pytest.mark.parametrize("name", [it.name for it in METRICS.values() if it.chance])
def test_the_chance_level_is_what_random_scores_get(name):
    noise = np.random.RandomState(1).normal(size=(40, 2000))
    runs = [Run.from_scores(LABELS, scores) for scores in noise]
    mean = np.mean([run.metrics[name] for run in runs])
    assert metric(name).chance(runs[0]) == pytest.approx(mean, abs=0.025)


def test_settings_change_the_value_and_are_kept_apart():
    run, narrow = Run.from_scores(LABELS, SCORES), metric("vus_pr", window=np.int64(4))
    assert run.metrics["vus_pr"] == metrics.vus(LABELS, SCORES).pr
    assert run.metrics[narrow] == metrics.vus(LABELS, SCORES, window=4).pr
    assert metric(narrow, thresholds=250).settings == {"window": 4, "thresholds": 250}
    assert metric("vus_pr").settings == {"window": 100, "thresholds": "all"}


def test_metrics_of_one_family_share_their_work(monkeypatch):
    calls, real = [], metrics.affiliation_each
    monkeypatch.setattr(run_module, "affiliation_each", lambda *it: calls.append(1) or real(*it))
    run = Run.from_scores(LABELS, SCORES)
    assert run.metrics["affiliation_f1"] > run.metrics["affiliation_recall"] / 2
    assert len(run.events) == 5
    assert calls == [1]


def test_an_unknown_metric_has_a_default_and_one_of_scikit_learn_gets_its_name_here():
    values = Run.from_scores([0, 1], [1, 2]).metrics
    assert (values.get("nope", 0), values.get("nope"), values.get("aupr", 0)) == (0, None, 1)
    with pytest.raises(InputError, match="Here it is called 'aupr'"):
        values["average_precision"]


def test_a_users_metric_is_computed_once_and_takes_its_settings():
    calls = []

    def kth(run, k=1):
        calls.append(k)
        return np.sort(run.scores)[-k]

    run, top = Run.from_scores([0, 0, 1], [1, 2, 3]), Metric("kth", kth, settings={"k": 1})
    assert [run.metrics[it] for it in (top, top, metric(top, k=2), metric(top, k=2))] == [
        3,
        3,
        2,
        2,
    ]
    assert calls == [1, 2]
    assert run.metrics[Metric("kth", lambda run: 9, settings={"k": 1})] == 9


def test_a_metric_gets_its_settings_and_is_not_mistaken_for_its_namesake():
    def score_at(run, k=0):
        return run.scores[k]

    run = Run.from_scores([0, 0, 1], [1, 2, 3])
    assert run.metrics[Metric("at", score_at, settings={"k": 2})] == 3
    assert [run.metrics[Metric("at", partial(score_at, k=k))] for k in (0, 1)] == [1, 2]
    last = Metric("at", lambda runs, k: runs[0].scores[k], corpus=True, settings={"k": -1})
    assert Suite.from_runs([run]).metrics[last] == 3


def test_the_protocol_gives_the_settings_that_the_user_does_not():
    def run_with(name, **settings):
        protocol = Protocol(warmup=0, metric_settings={"vus_pr": settings})
        return evaluate(lambda X: X[:, 0], Dataset(name, SCORES, LABELS, protocol=protocol))

    run, expected = run_with("a", window=3), metrics.vus(LABELS, SCORES, window=3).pr
    assert run.metrics["vus_pr"] == Suite.from_runs([run]).metrics["vus_pr"] == expected
    assert run.metrics[metric("vus_pr")] == expected
    coarse = metrics.vus(LABELS, SCORES, window=3, thresholds=2).pr
    assert run.metrics[metric("vus_pr", thresholds=2)] == coarse != expected
    assert run.metrics[Metric("vus_pr", lambda run: 7)] == 7
    mixed, wide = Suite.from_runs([run, run_with("b", window=4)]), metrics.vus(LABELS, SCORES).pr
    assert mixed.metrics[metric("vus_pr", window=100)] == wide != expected
    with pytest.raises(InputError, match="protocols give vus_pr different settings"):
        mixed.metrics["vus_pr"]
    with pytest.raises(InputError, match="window='period' needs the data"):
        Run.from_scores(LABELS, SCORES).metrics[metric("vus_pr", window="period")]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_users_metric_that_is_not_finite_is_undefined(value):
    run = Run.from_scores(LABELS, SCORES)
    assert isinstance(run.metrics[Metric("odd", lambda run: value)], Undefined)


def test_metrics_iterate_over_the_defaults_and_hold_the_rest():
    found = Run.from_scores([0, 1], [0, 2], ordered=False).metrics
    assert (dict(found), len(found)) == ({"auroc": 1, "aupr": 1}, 2)
    assert repr(found) == "{'auroc': 1.0, 'aupr': 1.0}"
    assert "vus_pr" in found
    assert "roc" not in found


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (lambda: "AUROC", "Did you mean 'auroc'"),
        (lambda: len, "A metric is a name"),
        (lambda: metric("vus_pr", windw=3), "Did you mean 'window'"),
        (lambda: metric("auroc", window=3), "There are none"),
        (lambda: metric("vus_pr", window=-1), "window must be"),
        (lambda: metric("vus_pr", window=object()), "must be JSON"),
        (lambda: Metric(len, "name"), "a name and then a function"),
        (lambda: Metric("flat", len, span=0), "must be positive"),
        (lambda: Metric("text", lambda run: "high"), "must return a number"),
    ],
)
def test_bad_metrics_are_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        Run.from_scores(LABELS, SCORES).metrics[wanted()]
