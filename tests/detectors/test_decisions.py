"""The alerts of a run are those of the detector's real `predict`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pytest_tadeval import (
    Dataset,
    WalkForward,
    assert_at_least,
    assert_at_most,
    assert_contract,
    assert_detects,
    assert_not_worse,
    evaluate,
    evaluate_suite,
)
from pytest_tadeval.errors import DetectorError
from tests.detectors.plant import ZScore, dataset, pump, table
from tests.detectors.test_batch_libraries import make

FRAME = pump()
PUMP = dataset(FRAME)
X = np.array(PUMP.X)
KNN = pytest.importorskip("pyod.models.knn").KNN
LOF = pytest.importorskip("sklearn.neighbors").LocalOutlierFactor
FOREST = partial(make, "sklearn.ensemble.IsolationForest", n_estimators=5, random_state=0)


def alerts(detector, fit):
    return evaluate(detector, PUMP, fit=fit).alerts[0]


def with_scaler(model):
    steps = [("scale", make("sklearn.preprocessing.StandardScaler")), ("model", model)]
    return make("sklearn.pipeline.Pipeline", steps=steps)


@pytest.mark.parametrize("wrap", [lambda it: it, with_scaler])
@pytest.mark.parametrize("new", [KNN, partial(make, "pyod.models.ocsvm.OCSVM")])
def test_pyod_decides_by_predict_and_on_its_training_points_by_labels(new, wrap):
    assert_array_equal(alerts(wrap(new()), "warmup"), wrap(new()).fit(X[:100]).predict(X[100:]))
    wrap(model := new()).fit(X)
    assert_array_equal(alerts(wrap(new()), "all"), model.labels_[100:])


@pytest.mark.parametrize("wrap", [lambda it: it, with_scaler])
@pytest.mark.parametrize("novelty", [False, True])
def test_local_outlier_factor_decides_on_its_training_points_as_fit_predict_does(novelty, wrap):
    on_all, on_warmup = (alerts(wrap(LOF(novelty=novelty)), fit) for fit in ("all", "warmup"))
    assert_array_equal(on_all, wrap(LOF()).fit_predict(X)[100:] == -1)
    assert_array_equal(on_warmup, wrap(LOF(novelty=True)).fit(X[:100]).predict(X[100:]) == -1)


def test_a_forest_alerts_as_its_contamination_says():
    for share in (0.01, 0.5):
        expected = FOREST(contamination=share).fit_predict(X) == -1
        assert_array_equal(alerts(FOREST(contamination=share), "all"), expected[100:])


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("fit", ["warmup", "all"])
@pytest.mark.parametrize(
    ("base", "normal"), [(KNN, 0), (partial(LOF, novelty=True), 1), (FOREST, 1)]
)
def test_a_broken_predict_is_seen(base, normal, fit):
    def with_predict(predict):
        return type("Broken", (type(base()),), {"predict": predict})(**base().get_params())

    assert not alerts(with_predict(lambda self, X: np.full(len(X), normal)), fit).any()
    with pytest.raises(DetectorError, match="ZeroDivisionError"):
        alerts(with_predict(lambda self, X: 1 / 0), fit)
    with pytest.raises(DetectorError, match=r"must be booleans|must give -1 and 1"):
        alerts(with_predict(lambda self, X: np.linspace(0, 1, len(X))), fit)


@pytest.mark.parametrize(
    ("base", "method"), [(KNN, "decision_function"), (partial(LOF, novelty=True), "score_samples")]
)
@pytest.mark.parametrize("factor", [0, -1])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_predict_that_broken_scores_have_silenced_is_judged_on_the_training_points(
    base, method, factor
):
    healthy = getattr(type(base()), method)
    silent = type("Silent", (type(base()),), {method: lambda self, X: factor * healthy(self, X)})
    assert not alerts(silent(**base().get_params()), "all").any()


@pytest.mark.parametrize(
    "new",
    [
        partial(KNN, n_neighbors=1),
        partial(KNN, n_neighbors=2, contamination=0.002),
        partial(LOF, n_neighbors=1, novelty=True),
    ],
)
def test_a_healthy_model_whose_predict_finds_no_training_point_keeps_its_alerts(new):
    model = new().fit(X)
    if isinstance(model, KNN):
        predicted, expected = model.predict(X), model.labels_
    else:
        predicted, expected = model.predict(X) == -1, new(novelty=False).fit_predict(X) == -1
    assert expected.any()
    assert not predicted.any()
    assert_array_equal(evaluate(new(), PUMP, fit="all", warmup=0).alerts[0], expected)


@pytest.mark.parametrize("fit", ["warmup", "all"])
@pytest.mark.parametrize(
    ("predict", "said"),
    [
        (lambda self, X: None, "its predict returned None"),
        (lambda self, X: 1 - 2 * KNN.predict(self, X), "Return 1 or True for an anomaly"),
    ],
)
def test_a_pyod_predict_that_leaves_the_convention_is_an_error(predict, said, fit):
    with pytest.raises(DetectorError, match=said):
        alerts(type("Broken", (KNN,), {"predict": predict}), fit)


def test_the_error_of_a_predict_that_may_be_a_forecast_is_in_the_note():
    class Raises(ZScore):
        def predict(self, X):
            raise ValueError("no threshold")

    [note] = evaluate(Raises, PUMP, fit="warmup").notes
    assert "it raised ValueError: no threshold" in note


def test_no_assertion_judges_budgets_in_place_of_a_predict_that_raised():
    class Raises(ZScore):
        def predict(self, X):
            raise ValueError("no threshold")

    run = evaluate(Raises, PUMP, fit="warmup")
    for check in (assert_detects, partial(assert_at_least, pointwise_precision=0.1)):
        with pytest.raises(AssertionError, match=r"(?s)as threshold=.*ValueError: no threshold"):
            check(run)
        check(run.under(3))
    assert_at_least(run, auroc=0.9)
    with pytest.raises(AssertionError, match=r"entry_points.*ValueError: no threshold"):
        assert_contract(Raises, PUMP, fit="warmup")


def test_a_raised_threshold_is_judged_although_the_labels_are_as_before():
    class Raised(KNN):
        def fit(self, X, y=None):
            self.threshold_ = np.sort(super().fit(X).decision_scores_)[-4]
            return self

    model = Raised().fit(X)
    assert_array_equal(alerts(Raised, "all"), (model.decision_scores_ > model.threshold_)[100:])


def test_a_broken_fit_predict_is_seen():
    class Broken(LOF):
        def fit_predict(self, X, y=None):
            return -super().fit_predict(X)

    assert_array_equal(alerts(Broken, "all"), ~alerts(LOF, "all"))


@pytest.mark.parametrize("change", [{"threshold_": np.inf}, {"labels_": np.zeros(400, dtype=int)}])
def test_a_threshold_or_labels_that_are_changed_after_fitting_are_seen(change):
    class Changed(KNN):
        def fit(self, X, y=None):
            vars(super().fit(X)).update(change)
            return self

    assert not alerts(Changed, "all").any()


def test_a_model_that_scores_only_its_training_points_decides_by_labels():
    class Transductive(KNN):
        def decision_function(self, X):
            raise NotImplementedError

    assert_array_equal(alerts(Transductive, "all"), KNN().fit(X).labels_[100:])


def test_a_pyod_class_without_a_threshold_decides_only_by_a_predict_of_its_own():
    class Bare(KNN):
        def fit(self, X, y=None):
            self.decision_scores_ = self.decision_function(X)

        def decision_function(self, X):
            return np.asarray(X)[:, 0]

    class Decides(Bare):
        def predict(self, X):
            return self.decision_function(X) > 80

    for fit in ("all", "warmup"):
        assert evaluate(Bare, PUMP, fit=fit).scored.decisions is None
        assert_array_equal(alerts(Decides, fit), FRAME["label"][100:])


@pytest.mark.parametrize("fit", ["warmup", "all"])
def test_the_call_that_decides_changes_no_score(fit):
    class Overwrites(KNN):
        def predict(self, X):
            labels = super().predict(X)
            self.decision_scores_ *= 0
            X *= 0
            return labels

    runs = [evaluate(it, PUMP, fit=fit) for it in (Overwrites, KNN)]
    assert_array_equal(runs[0].scores, runs[1].scores)


def test_the_components_of_a_mixture_are_no_alerts():
    run = evaluate(make("sklearn.mixture.GaussianMixture", n_components=2), PUMP, fit="all")
    assert run.scored.decisions is None
    assert not run.scored.note


@pytest.mark.parametrize("signs", [True, False])
def test_a_class_with_score_samples_decides_by_its_own_predict(signs):
    class Density(pytest.importorskip("sklearn.neighbors").KernelDensity):
        def predict(self, X):
            rare = self.score_samples(X) < -9
            return np.where(rare, -1, 1) if signs else rare

    assert_array_equal(alerts(Density, "warmup"), FRAME["label"][100:])


def test_an_outlier_detector_without_scores_gives_only_alerts():
    base = pytest.importorskip("sklearn.base")

    class Limit(base.OutlierMixin, base.BaseEstimator):
        def fit(self, X, y=None): ...

        def predict(self, X):
            return np.where(X["temperature"] > 80, -1, 1)

    assert_array_equal(evaluate(Limit, PUMP, fit="warmup").scores, FRAME["label"][100:])


class Wrapping:
    """A class of no library that passes on the -1 and 1 of the forest that it holds."""

    def __init__(self, contamination=0.04):
        self.contamination = contamination

    def fit(self, X):
        self.forest = FOREST(contamination=self.contamination).fit(X)

    def score(self, X):
        return -self.forest.score_samples(X)

    def predict(self, X):
        return self.forest.predict(X)


def test_the_signs_of_a_wrapper_are_guarded():
    run = evaluate(Wrapping, PUMP, fit="warmup")
    assert_array_equal(run.alerts[0], FOREST(contamination=0.04).fit(X[:100]).predict(X[100:]) < 0)
    with pytest.raises(AssertionError, match="false_alert"):
        assert_not_worse(evaluate(partial(Wrapping, 0.4), PUMP, fit="warmup"), run)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_later_seed_without_any_minus_one_raises_no_alert(jobs):
    class Moody(ZScore):
        def __init__(self, seed):
            self.limit = 1e9 if seed else 3

        def predict(self, X):
            return np.where(self.score(X) > self.limit, -1, 1)

    run = evaluate(Moody, PUMP, fit="warmup")
    assert [it.alerts[0].any() for it in run.repeat([0, 1], jobs=jobs)] == [True, False]


def test_signs_that_look_ahead_break_the_contract():
    class Peeking:
        def score(self, X):
            return np.abs(X[:, 0] - 0.5).clip(max=0.5)

        def predict(self, X):
            scores = self.score(X)
            return np.where(scores > scores.mean() + 3 * scores.std(), -1, 1)

    with pytest.raises(AssertionError, match=r"no_lookahead: .* of its own alerts differ"):
        assert_contract(Peeking)


@pytest.mark.filterwarnings("error")
def test_infinite_scores_confirm_the_signs():
    class Sure(ZScore):
        def score(self, X):
            return np.where(np.arange(len(X)) < 4, np.inf, 0)

        def predict(self, X):
            return np.where(self.score(X) > 0, -1, 1)

    assert alerts(Sure, "warmup").sum() == 4


@pytest.mark.parametrize("limit", [3, 1e9], ids=["the other way round", "only -1"])
def test_signs_that_the_scores_do_not_confirm_are_not_read_as_alerts(limit):
    class Signs(ZScore):
        def predict(self, X):
            return np.where(self.score(X) > limit, 1, -1)

    run, model = evaluate(Signs, PUMP, fit="warmup"), ZScore()
    model.fit(table(FRAME)[:100])
    assert_array_equal(run.scores, model.score(table(FRAME)[100:]))
    assert any("Signs is not guarded" in note for note in run.notes)
    with pytest.raises(AssertionError, match="do not show that -1 is its alert"):
        assert_detects(run)


def test_a_threshold_that_every_score_reaches_is_not_blamed_on_the_decision():
    notes = evaluate(FOREST(), PUMP, fit="warmup", threshold=0).notes
    assert notes == ("Every point alerts (score >= 0.0).",)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("KNN()", "type('KNN', (KNN,), {'predict': lambda self, X: [0] * len(X)})()"),
        ("KNN()", "type('KNN', (KNN,), {'threshold_': property(lambda _: 1e99, print)})()"),
        (
            "IsolationForest(n_estimators=5, contamination=0.04)",
            "IsolationForest(n_estimators=5, contamination=0.5)",
        ),
    ],
    ids=["predict", "threshold", "contamination"],
)
@pytest.mark.untraced
def test_a_worse_decision_fails_a_default_check_although_the_scores_are_the_same(
    pytester, before, after
):
    module = """
        from pyod.models.knn import KNN
        from sklearn.ensemble import IsolationForest
        from tests.detectors.plant import dataset, pump

        def test_model(tad_run, tad_baseline):
            tad_baseline.check(tad_run({}, dataset(pump()), fit="all"))
        """
    pytester.makepyfile(test_model=module.format(before))
    pytester.runpytest("--tad-update").assert_outcomes(passed=1)
    pytester.makepyfile(test_model=module.format(after))
    result = pytester.runpytest("--tad-baseline")
    result.assert_outcomes(failed=1)
    assert "got worse" in result.stdout.str()


def test_a_thresholder_in_place_of_the_contamination_decides_as_in_pyod():
    class AboveMean:
        thresh_ = None

        def fit(self, scores):
            self.limit = scores.mean()
            self.labels_ = self.predict(scores)

        def predict(self, scores):
            return (scores > self.limit).astype(int)

    new = partial(KNN, contamination=AboveMean())
    assert_array_equal(alerts(new(), "all"), new().fit(X).labels_[100:])


def test_the_alerts_of_detect_come_before_those_of_predict():
    class Both:
        def detect(self, X):
            return X["temperature"] > 80

        def predict(self, X):
            return X["temperature"] > 0

    assert_array_equal(alerts(Both, None), FRAME["label"][100:])


def test_a_callable_class_without_fit_is_run_through_score_and_decides_by_predict():
    class Limit:
        def __call__(self, X):
            return np.zeros(len(X))

        def score(self, X):
            return X["temperature"]

        def predict(self, X):
            return X["temperature"] > 71

    run = evaluate(Limit(), PUMP)
    assert_array_equal(run.scores, FRAME["temperature"][100:])
    assert_array_equal(run.alerts, [FRAME["temperature"][100:] > 71])


def test_a_callable_that_decides_beside_a_score_method_is_judged_by_its_call():
    class Limit:
        def score(self, X):
            return np.asarray(X)[:, 0]

        def __call__(self, X):
            return self.score(X) > 71

    run = evaluate(Limit(), PUMP, scale=False)
    assert_array_equal(run.alerts, [FRAME["temperature"][100:] > 71])


def test_a_callable_that_scores_decides_by_predict():
    class Limit:
        def __call__(self, X):
            return X[:, 0]

        def predict(self, X):
            return self(X) > 71

    run = evaluate(Limit(), PUMP, scale=False)
    assert_array_equal(run.scores, FRAME["temperature"][100:])
    assert_array_equal(run.alerts, [FRAME["temperature"][100:] > 71])


def test_a_callable_gets_the_form_that_its_predict_asks_for():
    class Limit:
        def __call__(self, X):
            return X["temperature"]

        def predict(self, X: pd.DataFrame):
            return self(X) > 71

    assert_array_equal(evaluate(Limit(), PUMP).alerts, [FRAME["temperature"][100:] > 71])


def test_a_predict_that_gives_only_ones_is_not_read_as_alerts():
    class Signs(ZScore):
        def predict(self, X):
            return np.where(self.score(X) > 1e9, -1, 1)

    run = evaluate(Signs, PUMP, fit="warmup")
    assert run.scored.decisions is None
    with pytest.raises(AssertionError, match="it gave only 1, which may mean normal"):
        assert_detects(run)
    assert evaluate(lambda X: np.ones(len(X), dtype=int), PUMP).scored.decisions is None


@pytest.mark.parametrize("threshold", [None, "own"])
def test_a_suite_reads_the_ones_of_a_quiet_series_as_its_other_series_show(threshold):
    class Signs:
        def __init__(self, dataset_name, quiet_limit=1e9):
            self.limit = quiet_limit if dataset_name == "quiet" else 71

        def score(self, X):
            return X["temperature"]

        def predict(self, X):
            return np.where(self.score(X) > self.limit, -1, 1)

    def fleet(detector):
        quiet = Dataset.from_frame(FRAME[["temperature"]], name="quiet", events=[])
        return evaluate_suite(detector, quiet, PUMP, threshold=threshold)

    healthy = fleet(Signs)
    assert healthy.runs["quiet"].metrics["alert_count"] == 0
    assert not healthy.runs["quiet"].notes
    with pytest.raises(AssertionError, match=r"false_alert_rate .* quiet"):
        assert_not_worse(fleet(partial(Signs, quiet_limit=71)), healthy)


def test_a_function_that_carries_methods_is_run_by_them():
    def detector(X):
        return np.zeros(len(X))

    detector.score = lambda X: X["temperature"]
    detector.predict = lambda X: X["temperature"] > 71
    assert_array_equal(evaluate(detector, PUMP).scores, FRAME["temperature"][100:])


class RunningMean:
    """Each call goes on from the level at which the last one ended."""

    def fit(self, X):
        self.level = X[-1, 0]

    def score(self, X):
        scores = []
        for value in X[:, 0]:
            scores.append(abs(value - self.level))
            self.level += 0.1 * (value - self.level)
        return np.array(scores)

    def predict(self, X):
        return self.score(X) > 3


def rising():
    labels = np.arange(600) % 100 == 70
    return Dataset("rising", np.arange(600) * 0.05 + 5 * labels, labels)


def by_hand(method, data, training, scored):
    detector = RunningMean()
    detector.fit(data.X[training])
    return getattr(detector, method)(data.X[scored])


@pytest.mark.parametrize("cost", [False, True])
def test_the_state_that_scoring_leaves_does_not_reach_the_decision(cost):
    data, spans = rising(), (slice(100), slice(100, None))
    run = evaluate(RunningMean, data, fit="warmup", warmup=100, cost=cost)
    assert_array_equal(run.scores, by_hand("score", data, *spans))
    assert_array_equal(run.alerts[0], by_hand("predict", data, *spans))


def test_nor_does_it_in_any_window_of_a_walk_forward_run():
    data = rising()
    windows = [(slice(start - 200, start), slice(start, start + 200)) for start in (200, 400)]
    expected = np.concatenate([by_hand("predict", data, *spans) for spans in windows])
    assert_array_equal(evaluate(RunningMean, data, fit=WalkForward(200, 200)).alerts[0], expected)


def test_a_decision_that_is_no_threshold_costs_no_second_fit_without_a_state():
    fits = []

    class Late:
        def fit(self, X):
            fits.append(len(X))

        def score(self, X):
            return np.abs(np.diff(X[:, 0], prepend=X[0, 0]))

        def predict(self, X):
            return np.roll(self.score(X) > 3, 2)

    assert evaluate(Late, rising(), fit="warmup", warmup=100).alerts[0].sum() == 10
    assert fits == [100]


@pytest.mark.parametrize("at_first", [None, np.zeros(500)], ids=["raises", "is silent"])
def test_a_predict_that_needs_the_scores_before_it_still_gets_them(at_first):
    class Remembers(RunningMean):
        last = at_first

        def score(self, X):
            self.last = super().score(X)
            return self.last

        def predict(self, X):
            return self.last > 3

    run = evaluate(Remembers, rising(), fit="warmup", warmup=100)
    assert run.rows[run.alerts[0]].tolist() == [170, 270, 370, 470, 570]


@pytest.mark.parametrize(("settled_after", "expected"), [(300, [470, 570]), (600, [])])
def test_a_state_counts_also_if_the_alerts_that_it_causes_have_the_highest_scores(
    settled_after, expected
):
    class Settles(RunningMean):
        seen = 0

        def score(self, X):
            self.seen += len(X)
            return super().score(X)

        def predict(self, X):
            is_settled = self.seen + np.arange(len(X)) >= settled_after
            return super().predict(X) & is_settled

    run = evaluate(Settles, rising(), fit="warmup", warmup=100)
    assert run.rows[run.alerts[0]].tolist() == expected


def test_the_state_that_scoring_leaves_is_not_taken_for_looking_ahead():
    assert_contract(RunningMean, rising(), fit="warmup", warmup=100, waive="pure_scoring")


class Distance(pytest.importorskip("sklearn.base").BaseEstimator):
    """It has scikit-learn's scores, but does not declare itself an outlier detector."""

    def fit(self, X, y=None):
        self.mean_ = X["temperature"].mean()
        return self

    def score_samples(self, X):
        return -(X["temperature"] - self.mean_).abs().to_numpy()


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: with_scaler(it).set_params(scale=None)])
def test_the_detect_of_an_estimator_is_its_decision(wrap):
    class Detecting(Distance):
        def detect(self, X):
            return self.score_samples(X) < -2

    by_hand = Detecting().fit(FRAME[:100]).detect(FRAME[100:])
    assert_array_equal(alerts(wrap(Detecting()), "warmup"), by_hand)


def test_only_ones_from_an_undeclared_estimator_are_not_taken_for_silence():
    class AlwaysAlerting(Distance):
        def predict(self, X):
            return np.ones(len(X), dtype=int)

    run = evaluate(AlwaysAlerting(), PUMP, fit="warmup")
    assert "only 1" in " ".join(run.notes)
    with pytest.raises(AssertionError, match="no alerts to judge"):
        assert_at_most(run, false_alert_rate=0.5)


@pytest.mark.parametrize("dtype", [int, object])
@pytest.mark.parametrize(("alert", "normal"), [(-1, 1), (1, 0)])
def test_a_window_of_only_ones_is_read_as_the_other_windows_show(alert, normal, dtype):
    class Limited(Distance):
        def predict(self, X):
            labels = np.where(X["temperature"] > 70, alert, normal)
            return pd.Series(labels, X.index).sort_values().astype(dtype)

    run = evaluate(Limited(), PUMP, fit=WalkForward(100, 3))
    assert_array_equal(run.alerts[0], FRAME["temperature"][100:] > 70)


def test_an_estimators_predict_goes_before_its_detect_even_behind_a_decorator():
    class Both(Distance):
        def predict(self, *args):
            return self.score_samples(*args) < -2

        def detect(self, path):
            raise NotImplementedError

    assert_array_equal(alerts(Both(), "warmup"), Both().fit(FRAME[:100]).predict(FRAME[100:]))
