"""Changes that make a detector worse, each of which must fail its check."""

from functools import partial

import numpy as np
import pandas as pd
import pysad.models
import pytest
from river import anomaly, preprocessing
from sklearn.decomposition import PCA
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler, StandardScaler
from sklearn.svm import OneClassSVM

from pytest_tadeval import Dataset, Metric, Run, Suite, TadError, evaluate, evaluate_suite
from pytest_tadeval.verdict.result import Outcome
from tests.verdict.helpers import Baseline, run, surprise, trees


@pytest.fixture(scope="module")
def steady():
    baseline = Baseline(run(surprise), "auroc")
    assert (baseline.stored.seeding, baseline.stored.seeds) == ("seeded", 20)
    assert baseline.recorded.scores[0].spread < 0.005
    return baseline


def test_untouched_code_costs_one_run_and_touched_code_a_wide_look(steady):
    untouched = steady.check(run(surprise))
    touched = steady.check(run(partial(surprise, wrecks=lambda seed: seed < 0)))
    assert (untouched.outcome, untouched.runs) == (Outcome.UNCHANGED, 1)
    assert (touched.outcome, touched.runs) == (Outcome.UNCHANGED, 12 + 1)
    assert steady.check(run(surprise), all_seeds=True).runs == 20 + 10


@pytest.mark.parametrize(("every", "shift"), [(4, 0), (4, 1000), (4, 2000), (12, 0)])
def test_wrecked_seeds_are_a_drop_though_the_first_is_spared(steady, every, shift):
    def wrecks(seed):
        return seed % every == every - 1

    message = steady.message(run(partial(surprise, wrecks=wrecks, shift=shift)))
    assert "got worse" in message
    assert "seeds went far beyond the baseline's spread: the worst auroc is 0." in message


def test_a_wider_spread_is_a_drop_whatever_the_mean():
    def valued(X, seed, values=(0.80, 0.81, 0.79, 0.82)):
        return values[seed % 4] + seed / 1e4 + np.arange(len(X))

    at = partial(run, warmup=0, scale=False)
    baseline = Baseline(at(valued), Metric("first", lambda run: run.scores[0]), seeds=20)
    [score] = baseline.check(at(partial(valued, values=(0.95, 0.93, 0.52, 0.9)))).scores
    assert (score.outcome, score.wrecked_seeds) == (Outcome.REGRESSED, 2)
    assert score.change > 0


def test_a_deterministic_detector_that_becomes_random_is_looked_at_again():
    def detector(X, seed, is_random=False):
        return surprise(X, 0) if seed % 6 == 0 or not is_random else surprise(X, seed, wrecks=bool)

    baseline = Baseline(run(detector))
    assert baseline.stored.seeding == "deterministic"
    for all_seeds in (False, True):
        result = baseline.check(run(partial(detector, is_random=True)), all_seeds=all_seeds)
        assert result.outcome is Outcome.REGRESSED
        assert result.notes[-1].startswith("It was deterministic, and its scores now differ")


def test_a_deterministic_detector_is_not_told_that_its_drop_may_be_noise():
    def detector(X, lag=0):
        # The fixed seed makes its code look random, although its scores never vary.
        return np.roll(surprise(X, 0), lag) + np.random.RandomState(0).rand(len(X)) / 100

    baseline = Baseline(run(detector))
    assert baseline.stored.seeding == "deterministic"
    message = baseline.message(run(partial(detector, lag=50)))
    assert "got worse" in message
    assert "noise" not in message


def test_the_run_that_the_test_made_is_not_outvoted_by_later_seeds(tmp_path):
    def from_file(X, seed):
        return surprise(X, seed, blur=float((tmp_path / "blur").read_text()))

    (tmp_path / "blur").write_text("0.03")
    baseline = Baseline(run(from_file), "auroc")
    (tmp_path / "blur").write_text("1.5")
    blurred = run(from_file)
    (tmp_path / "blur").write_text("0.03")
    assert 0.02 < baseline.recorded.scores[0].now - blurred.metrics["auroc"] < 0.1
    with pytest.raises(TadError, match="its further seeds would be of another detector"):
        baseline.check(blurred)
    with pytest.raises(TadError, match="its further seeds would be of another detector"):
        Baseline(blurred)


def test_runs_of_a_closure_are_judged_as_they_were_made():
    def made_in_a_loop(signs):
        runs = []
        for sign in signs:
            runs.append(run(lambda X, seed: sign * surprise(X, seed)))  # noqa: B023
        return runs[0]

    assert Baseline(made_in_a_loop([1, 1])).check(made_in_a_loop([-1, 1])).failed


def test_a_fixed_seed_is_named_and_is_no_gain(steady):
    message = steady.message(run(lambda X, seed: surprise(X, 3)))
    assert "Its seed has stopped having an effect" in message
    seedless = steady.check(run(lambda X: surprise(X, 3)))
    assert (seedless.notes[0] in message, seedless.runs) == (True, 12 + 1)
    baseline = Baseline(stored=steady.stored, metrics="auroc")
    result = baseline.update(run(partial(lambda X, seed: surprise(X, 3))))
    assert result.outcome is baseline.diff.outcome is Outcome.NOT_COMPARABLE


def test_another_detector_cannot_take_over_a_baseline_but_a_new_name_is_free():
    def legacy(X):
        return X[:, 0]

    def flagship(X):
        return surprise(X, 0)

    def renamed(X):
        return X[:, 0]

    baseline = Baseline(run(legacy), "auroc")
    assert baseline.check(run(renamed)).outcome is Outcome.UNCHANGED
    assert "The baseline is of legacy, and this is flagship." in baseline.message(run(flagship))
    baseline.update(run(flagship))
    assert baseline.diff.outcome is Outcome.NOT_COMPARABLE


def pipeline(*steps):
    return run(make_pipeline(*steps), "synthetic/broken_correlation", fit="warmup")


def test_a_pipeline_with_another_first_step_is_judged_as_the_same_detector():
    baseline = Baseline(pipeline(PCA(1), LocalOutlierFactor()), "auroc")
    better = pipeline(StandardScaler(), LocalOutlierFactor())
    assert baseline.check(better).outcome is Outcome.IMPROVED
    assert baseline.refresh(better).accepted
    assert baseline.diff.outcome is Outcome.IMPROVED
    assert not baseline.check(pipeline(RobustScaler(), LocalOutlierFactor())).failed
    assert baseline.check(pipeline(PCA(1), LocalOutlierFactor())).outcome is Outcome.REGRESSED


def test_a_pipeline_with_another_last_step_cannot_take_over_a_baseline():
    baseline = Baseline(pipeline(PCA(1), OneClassSVM()), "auroc")
    message = baseline.message(pipeline(PCA(4), LocalOutlierFactor()))
    assert "The baseline is of PCA|OneClassSVM, and this is PCA|LocalOutlierFactor." in message


def test_a_metric_that_is_left_out_is_not_comparable_and_leaves_with_the_update():
    baseline = Baseline(run(anomaly.GaussianScorer), ["auroc", "aupr"])
    baseline.metrics = "auroc"
    assert "guards aupr, which the check leaves out" in baseline.message(
        run(anomaly.GaussianScorer)
    )
    baseline.update(run(anomaly.GaussianScorer))
    assert list(baseline.stored.means) == ["auroc"]


def logarithmic(X, normalise=True):
    """It needs values in [0, 1], and brings them there itself."""
    values = (X[:, 0] - X.min()) / np.ptp(X) if normalise else X[:, 0]
    return np.abs(np.diff(values.clip(0, 1), prepend=values[0]))


def test_a_lost_normalisation_shows_on_unscaled_values():
    baseline = Baseline(run(logarithmic))
    message = baseline.message(run(partial(logarithmic, normalise=False)))
    assert "auroc (unscaled)" in message
    assert "Has it lost a scaler" in message
    baseline.update(run(partial(logarithmic, normalise=False)))
    assert baseline.diff.outcome is Outcome.REGRESSED


def test_unscaled_values_guard_only_what_the_detector_could_do_on_them():
    def strict(X, checks=True):
        if checks and X.max() > 1:
            raise ValueError("out of range")
        return logarithmic(X)

    assert Baseline(run(strict)).stored.unscaled is None
    assert Baseline(run(lambda X: logarithmic(X) * (X.max() <= 1))).stored.unscaled is None
    assert "ValueError: out of range" in Baseline(run(partial(strict, checks=False))).message(
        run(strict)
    )


@pytest.mark.parametrize(("found", "guarded"), [(11, True), (9, False)])
def test_coping_is_keeping_half_of_the_lead_over_chance(found, guarded):
    labels = np.arange(200) % 10 == 0
    data = Dataset("data", 5.0 * labels, labels)

    def detector(X):
        return 2 * X[:, 0] * (X.max() <= 1 or np.arange(200) < 10 * found)

    assert bool(Baseline(evaluate(detector, data, scale=True, warmup=0)).stored.unscaled) is guarded


def test_alerts_that_are_scores_on_unscaled_values_are_recorded_without_them():
    labels = np.arange(200) % 10 == 0
    data = Dataset("data", np.column_stack([5.0 * labels, np.arange(200)]), labels)
    alerts = evaluate(lambda X: X[:, 0], data, scale=True)
    assert Baseline(alerts).stored.unscaled is None


def test_a_suite_guards_unscaled_values_on_each_dataset_where_it_copes():
    def suite(**options):
        return evaluate_suite(partial(logarithmic, **options), "synthetic/[sl]*", max_points=1000)

    result = Baseline(suite(), "auroc").check(suite(normalise=False))
    drops = {score.row for score in result.scores if score.outcome is Outcome.REGRESSED}
    assert {("", "auroc (unscaled)"), ("synthetic/spikes", "auroc (unscaled)")} <= drops


@pytest.mark.untraced
def test_real_detectors_that_lose_their_scaling_fail(mirror):
    class Scaled:
        def __init__(self, seed, scaler=True):
            self.model = preprocessing.MinMaxScaler() | trees(seed) if scaler else trees(seed)

        def score_one(self, x):
            return self.model.score_one(x)

        def learn_one(self, x):
            self.model.learn_one(x)

    traffic = partial(evaluate, dataset="nab/realTraffic/speed_7578")
    baseline = Baseline(traffic(Scaled), seeds=10)
    assert "auroc (unscaled)" in baseline.message(traffic(partial(Scaled, scaler=False)))

    class Unnormalised(pysad.models.RSHash):
        def __init__(self, feature_mins, feature_maxes, random_state):
            super().__init__(np.zeros(8), np.ones(8), num_components=10, random_state=random_state)

    Unnormalised.__name__ = "RSHash"
    baseline = Baseline(
        evaluate(partial(pysad.models.RSHash, num_components=10), "odds/pima"), seeds=10
    )
    assert "auroc (unscaled)" in baseline.message(evaluate(Unnormalised, "odds/pima"))


def test_more_false_alerts_on_quiet_data_are_a_drop():
    def alerting(count):
        scores = np.zeros(100_000)
        scores[np.arange(count) * 100] = 1
        return Run.from_scores(np.zeros(100_000), scores, threshold=0.5)

    baseline = Baseline(alerting(10))
    assert "chance" not in baseline.recorded.scores[-1].note
    assert baseline.check(alerting(12)).outcome is Outcome.WITHIN_NOISE
    assert baseline.check(alerting(726)).outcome is Outcome.REGRESSED
    assert baseline.check(alerting(15)).outcome is Outcome.REGRESSED


def test_only_a_metric_that_should_be_high_is_said_to_be_at_chance():
    silent = Run.from_scores(np.arange(100) >= 90, -np.arange(100), threshold=5)
    auroc, rate = Baseline(silent, ["auroc", "false_alert_rate"]).recorded.scores
    assert (auroc.now, auroc.at_chance) == (0, True)
    assert (rate.now, rate.at_chance, rate.note) == (0, False, "")


def test_a_longer_delay_at_a_fixed_threshold_is_a_drop():
    ramps = np.tile(np.concatenate([np.zeros(1000), np.arange(200.0)]), 5)
    minutes = pd.date_range("2024-01-01", periods=len(ramps), freq="min")
    plant = Dataset("plant", ramps, ramps > 0, timestamps=minutes)

    def alarm(X, gain=1.0):
        return gain * X[:, 0]

    baseline = Baseline(evaluate(alarm, plant, threshold=27))
    message = baseline.message(evaluate(partial(alarm, gain=0.8), plant, threshold=27))
    assert "detection_delay 26 min 33 min" in message


def test_an_incident_that_starts_in_a_hole_of_the_data_hides_no_longer_delay():
    ramps = np.tile(np.concatenate([np.arange(100.0), np.zeros(400)]), 3)[100:]
    minutes = pd.date_range("2024-01-01", periods=len(ramps), freq="min")
    times = minutes.where(np.arange(len(ramps)) < 900, minutes + pd.Timedelta(days=7))
    log = [(times[400], times[499]), (times[900] - pd.Timedelta(days=6), times[999])]
    plant = Dataset("plant", ramps, timestamps=times, events=log)
    early, late = (evaluate(lambda X: X[:, 0], plant, threshold=it) for it in (10, 40))
    # Of the six days without data, one step of a minute counts.
    assert early.metrics["detection_delay"] == (10 + 11) * 60 / 2
    assert "detection_delay 10.5 min 40.5 min" in Baseline(early).message(late)


def suite_of(**blurs):
    labels = np.tile(np.repeat([0, 1], [90, 10]), 5)
    noise = np.random.RandomState(0).normal(size=len(labels))
    runs = [Run.from_scores(labels, labels + noise * it, name=name) for name, it in blurs.items()]
    return Suite.from_runs(runs)


def test_a_suite_that_is_better_on_average_says_so_first():
    baseline = Baseline(suite_of(a=0.5, b=2, c=2), "auroc")
    assert baseline.message(suite_of(a=0.7, b=0.5, c=2)).startswith(
        "Better on average, worse on 1 of 3 datasets, better on 1: scores on suite"
    )


def test_the_events_that_explain_a_failure_are_of_datasets_that_dropped():
    baseline = Baseline(suite_of(a=0.5, b=0.5), "auroc", dataset_tolerance=0.2)
    message = baseline.message(suite_of(a=0.8, b=4))
    assert "events of b got worse" in message
    assert "events of a" not in message


def test_a_dataset_tolerance_frees_the_datasets_and_not_the_mean():
    baseline = Baseline(suite_of(a=0.5, b=2, c=2), "auroc", dataset_tolerance=0.2)
    assert baseline.check(suite_of(a=0.7, b=0.5, c=2)).outcome is Outcome.IMPROVED
    drops = baseline.check(suite_of(a=0.7, b=2, c=2)).scores
    assert [score.dataset for score in drops if score.outcome is Outcome.REGRESSED] == [""]


def test_a_new_baseline_with_flipped_scores_gets_the_hint():
    assert "is their sign flipped?" in Baseline(run(lambda X: -surprise(X, 0))).recorded.notes[0]


def test_a_suite_starts_to_guard_unscaled_values_on_a_dataset_once_it_copes_there():
    def suite(on_all):
        def detector(dataset_name):
            return partial(logarithmic, normalise=on_all or dataset_name == "a")

        labels = np.arange(400) % 20 == 10
        values = 5 + 3.0 * labels + np.random.RandomState(0).normal(0, 0.1, 400)
        return evaluate_suite(detector, [Dataset(it, values, labels) for it in "ab"], scale=True)

    baseline = Baseline(suite(on_all=False), "auroc")
    assert list(baseline.stored.unscaled.datasets) == ["a"]
    assert not baseline.refresh(suite(on_all=True)).failed
    assert not baseline.diff.failed
    assert baseline.check(suite(on_all=False)).outcome is Outcome.REGRESSED
