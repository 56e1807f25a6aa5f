import itertools
import random
import re
from functools import partial

import numpy as np
import pytest
from river import anomaly, preprocessing

from pytest_tadeval import Dataset
from pytest_tadeval.assertions import CONTRACT_CHECKS, assert_contract
from pytest_tadeval.errors import InputError
from tests.streaming.helpers import SCALED, Distance, RowDistance, series

DATA = series(120, protocol=SCALED)


def broken(detector, data=DATA, **options):
    """The names of the checks that fail."""
    try:
        assert_contract(detector, data, **options)
    except AssertionError as error:
        return re.findall(r"^  (\w+): (?!it cannot be checked)", str(error), re.MULTILINE)
    return []


class IgnoresSeed(Distance):
    def __init__(self, seed=None):
        super().__init__()
        self.mean = self.offset = random.Random().random()

    def score_one(self, x):
        return super().score_one(x) + self.offset


class HiddenGenerator(Distance):
    def __init__(self):
        super().__init__()
        self.generator = np.random.default_rng()

    def learn_one(self, x):
        super().learn_one({0: x[0] + self.generator.normal()})


class LearnsFirst(RowDistance):
    def fit_score_partial(self, X, y=None):
        self.fit_partial(X)
        return self.score_partial(X)


class LearnsFirstAndMust(LearnsFirst):
    def score_partial(self, X):
        return super().score_partial(X) + 1 / self.count


class LearnsWhileScoring(Distance):
    def score_one(self, x):
        super().learn_one(x)
        return super().score_one(x)

    def learn_one(self, x):
        pass


class CentresRow(RowDistance):
    def fit_partial(self, X, y=None):
        super().fit_partial(X)
        X -= self.mean


class PopsFeature(Distance):
    def learn_one(self, x):
        super().learn_one({0: x.pop(0)})


class ChangesKeptRow(RowDistance):
    last = None

    def fit_partial(self, X, y=None):
        if self.last is not None:
            self.last *= 0.5
        self.last = X
        super().fit_partial(X)


class Gives(Distance):
    def __init__(self, value, at=range(1000)):
        super().__init__()
        self.value, self.at = value, at

    def score_one(self, x):
        return self.value if self.count in self.at else super().score_one(x)


class ForgetsInPickle(Distance):
    def __getstate__(self):
        return {**vars(self), "count": 0}


class HoldsLambda(Distance):
    def __init__(self):
        super().__init__()
        self.transform = lambda value: value


class Part:
    def __init__(self, random_state=None):
        self.random_state = random_state
        self.generator = np.random if random_state is None else np.random.RandomState(random_state)


class KeepsNumpysModule(Distance):
    def __init__(self):
        super().__init__()
        self.part = Part()

    def learn_one(self, x):
        super().learn_one({0: x[0] + self.part.generator.normal()})


class AlsoDrawsGlobally(Distance):
    def __init__(self, seed=None):
        super().__init__()
        self.seed, self.offset = seed, random.Random(seed).random() + random.random()

    def score_one(self, x):
        return super().score_one(x) + self.offset


def centres(X):
    X -= X[0].copy()
    return np.abs(X[:, 0])


@pytest.mark.parametrize(
    ("detector", "check"),
    [
        (IgnoresSeed, "reproducible"),
        (HiddenGenerator, "reproducible"),
        (HiddenGenerator(), "reproducible"),
        (LearnsFirst, "no_lookahead"),
        (LearnsFirstAndMust, "no_lookahead"),
        (lambda X: np.abs(X[:, 0] - X.mean()), "no_lookahead"),
        (lambda X: np.append(X[1:, 0], 0), "no_lookahead"),
        (CentresRow, "keeps_input"),
        (PopsFeature, "keeps_input"),
        (ChangesKeptRow, "keeps_input"),
        (centres, "keeps_input"),
        (Gives(0.5), "usable_scores"),
        (Gives(np.nan, at=[90]), "usable_scores"),
        (Gives(np.inf, at=[90]), "usable_scores"),
        (LearnsWhileScoring, "pure_scoring"),
        (anomaly.PredictiveAnomalyDetection, "pure_scoring"),
        (ForgetsInPickle, "pickles"),
        (HoldsLambda, "pickles"),
        (KeepsNumpysModule, "pickles"),
        (KeepsNumpysModule(), "pickles"),
        (AlsoDrawsGlobally, "reproducible"),
    ],
)
def test_each_seeded_bug_breaks_its_check_and_no_other(detector, check):
    assert broken(detector) == [check]


@pytest.mark.parametrize(
    "detector",
    [
        anomaly.GaussianScorer(grace_period=10),
        anomaly.StandardAbsoluteDeviation,
        anomaly.OneClassSVM(),
        preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=2, window_size=20),
        anomaly.QuantileFilter(anomaly.HalfSpaceTrees(n_trees=2, window_size=20), q=0.9),
        lambda X: np.abs(np.diff(X[:, 0], prepend=0)),
        Gives(np.nan, at=[3]),
    ],
)
@pytest.mark.parametrize("score_warmup", [True, False])
def test_healthy_detectors_pass(detector, score_warmup):
    assert broken(detector, score_warmup=score_warmup) == []


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ExactStorm", {"calibration_size": 20}),
        ("HalfSpaceTrees", {"num_trees": 2, "max_depth": 4, "window_size": 20}),
        ("KNNCAD", {"probationary_period": 50}),
        ("LODA", {"num_random_cuts": 5}),
        ("RSHash", {"num_components": 5}),
        ("StandardAbsoluteDeviation", {}),
        ("xStream", {"num_components": 5, "n_chains": 3, "window_size": 20}),
    ],
)
def test_healthy_pysad_detectors_pass(name, arguments):
    pytest.importorskip("pysad", minversion="0.7")
    assert broken(partial(getattr(pytest.importorskip("pysad.models"), name), **arguments)) == []


def test_the_default_dataset_needs_no_network_and_a_local_class_may_be_pickled():
    class Local(Distance):
        pass

    assert assert_contract(Local()) is None


def test_a_batch_detector_looks_ahead_if_its_scores_depend_on_the_batch():
    knn = pytest.importorskip("pyod.models.knn").KNN
    assert broken(knn, fit="warmup") == []
    assert broken(knn, fit="all") == ["no_lookahead"]
    assert broken(pytest.importorskip("pyod.models.ecod").ECOD, fit="warmup") == ["no_lookahead"]


class Hopeless(LearnsFirst, CentresRow):
    def __getstate__(self):
        return {**vars(self), "count": 0}


def test_all_failures_are_reported_at_once_and_each_can_be_waived():
    with pytest.raises(AssertionError) as caught:
        assert_contract(Hopeless, DATA, waive="reproducible")
    heading, *_, advice = str(caught.value).splitlines()
    assert heading == "Hopeless on series (seed 0) breaks 3 of 7 checks:"
    assert "waive=['reproducible', 'no_lookahead', 'keeps_input', 'pickles']" in advice
    assert broken(Hopeless, waive=["no_lookahead", "pickles"]) == ["keeps_input"]
    assert broken(Hopeless, waive=["no_lookahead", "keeps_input", "pickles"]) == []


def test_what_cannot_be_checked_does_not_pass():
    calls = itertools.count()
    with pytest.raises(AssertionError, match="pickles: it cannot be checked, as even two plain"):
        assert_contract(lambda X: X[:, 0] + next(calls), DATA, waive="reproducible")


@pytest.mark.parametrize(
    ("waive", "message"),
    [("pickle", "Did you mean 'pickles'"), (["zzz"], "There are "), (CONTRACT_CHECKS, "nothing")],
)
def test_bad_waivers_are_refused(waive, message):
    with pytest.raises(InputError, match=message):
        assert_contract(Distance, waive=waive)


class Decides:
    """Its scores are sound, and its decision is any function of them."""

    def __init__(self, decide):
        self.decide = decide

    def score(self, X):
        return np.abs(X[:, 0] - 0.5)

    def predict(self, X):
        return self.decide(self.score(X))


@pytest.mark.parametrize(
    ("check", "decide"),
    [
        ("reproducible", lambda scores: np.random.default_rng().random(len(scores)) < scores),
        ("no_lookahead", lambda scores: scores > scores.mean() + 2 * scores.std()),
    ],
)
def test_a_detectors_own_alerts_are_checked_beside_its_scores(check, decide):
    others = [name for name in CONTRACT_CHECKS if name != check]
    assert_contract(partial(Decides, lambda scores: scores > 0.3), waive=others)
    with pytest.raises(AssertionError, match=rf"{check}: .* \d+ of its own alerts differ"):
        assert_contract(partial(Decides, decide), waive=others)


class ForgetsItsThreshold:
    cut = np.inf

    def fit(self, X):
        self.cut = np.quantile(self.score(X), 0.9)

    def score(self, X):
        return np.abs(X[:, 0] - 0.5)

    def predict(self, X):
        return self.score(X) > self.cut

    def __getstate__(self):
        return {}


class FilterThatForgets(anomaly.ThresholdFilter):
    def learn_one(self, *args):
        self.anomaly_detector.learn_one(*args)

    def __setstate__(self, state):
        vars(self).update(state, threshold=np.inf)


class FilterThatLearnsWhenItScores(anomaly.QuantileFilter):
    def score_one(self, *args):
        self.quantile.update(score := super().score_one(*args))
        return score


@pytest.mark.parametrize(
    ("check", "detector", "fit"),
    [
        ("pickles", ForgetsItsThreshold, "warmup"),
        ("pickles", ForgetsItsThreshold, "all"),
        ("pickles", lambda: FilterThatForgets(anomaly.GaussianScorer(), 0.95), None),
        (
            "pure_scoring",
            lambda: FilterThatLearnsWhenItScores(anomaly.GaussianScorer(), 0.95, False),
            None,
        ),
    ],
)
def test_alerts_that_change_while_the_scores_stay_break_the_contract(check, detector, fit):
    others = [name for name in CONTRACT_CHECKS if name != check]
    with pytest.raises(AssertionError, match=rf"{check}: .* \d+ of its own alerts differ"):
        assert_contract(detector, waive=others, fit=fit)


def test_the_mean_of_each_day_looks_ahead_also_if_half_way_is_midnight():
    def off_the_daily_mean(X):
        return np.abs(X[:, 0] - X.reshape(-1, 24).mean(axis=1).repeat(24))

    week = Dataset("week", np.random.RandomState(0).normal(size=7 * 24), events=[])
    with pytest.raises(AssertionError, match="no_lookahead: when only the points from"):
        assert_contract(off_the_daily_mean, week, warmup=24)


def test_a_predict_that_raises_after_pickling_breaks_the_contract():
    class LosesItsThreshold(ForgetsItsThreshold):
        cut = None

    with pytest.raises(AssertionError, match=r"pickles: .* lost its own alerts.*TypeError"):
        assert_contract(LosesItsThreshold, fit="warmup")
