"""A run copies the user's objects and calls their methods, and does nothing else to them."""

import functools
import gc
import os
import random
import shutil
import subprocess
import sys
import threading
import time
import weakref
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pytest_tadeval import evaluate
from pytest_tadeval.errors import DetectorError
from tests.detectors.plant import ZScore, dataset, pump
from tests.streaming.helpers import SCALED, Distance, by_hand, series

DATA = series(60, protocol=SCALED)


def runs_as_by_hand(detector, expected):
    return np.array_equal(evaluate(detector, DATA).scores, by_hand(expected, DATA))


class Appends(Distance):
    def __init__(self, rules=None):
        super().__init__()
        self.rules = rules or []
        self.rules.append(abs)
        self.gain = len(self.rules)

    def score_one(self, x):
        return self.gain * super().score_one(x)


class Doubles(Distance):
    def __init__(self, limits):
        super().__init__()
        self.limits, self.gain = limits, 1
        self.limits *= 2

    def score_one(self, x):
        return self.limits[0] * super().score_one(x)


@pytest.mark.parametrize(
    ("cls", "argument"), [(Appends, lambda: [min]), (Doubles, lambda: np.ones(1))]
)
def test_a_constructor_that_changes_its_argument_does_not_change_it_twice(cls, argument):
    class Seeded(cls):
        def __init__(self, *args, seed=None, **kwargs):
            super().__init__(*args, **kwargs)

    assert runs_as_by_hand(cls(argument()), cls(argument()))
    assert runs_as_by_hand(lambda: Seeded(argument()), cls(argument()))
    with pytest.raises(DetectorError, match=r"changes the argument .* Pass the class"):
        evaluate(Seeded(argument()), DATA)


def test_no_constructor_is_called_with_defaults_that_the_user_did_not_choose():
    opened = []

    class Logs(Distance):
        def __init__(self, path="model.log"):
            super().__init__()
            self.log, self.gain = path, 2
            opened.append(path)

    class Seeded(Logs):
        def __init__(self, path="model.log", seed=None):
            super().__init__(path)

    class Options(Distance):
        def __init__(self, seed=None, **options):
            super().__init__()
            opened.append(options.get("path", "model.log"))

    evaluate(Logs("scratch.log"), DATA)
    for cls in (Seeded, Options):
        evaluate(lambda cls=cls: cls(path="scratch.log"), DATA)
        with pytest.raises(DetectorError, match="does not store its argument"):
            evaluate(cls(path="scratch.log"), DATA)
    assert set(opened) == {"scratch.log"}


def test_an_instance_without_a_seed_or_numbers_of_its_own_is_only_copied():
    calls = []

    class Counted(Distance):
        def __init__(self, window):
            super().__init__()
            self.window = window
            calls.append(window)

    evaluate(Counted(5), DATA)
    assert calls == [5]


@pytest.mark.parametrize("extra", [0, 1])
@pytest.mark.parametrize("generator", [lambda: np.random, np.random.default_rng])
@pytest.mark.parametrize("takes_seed", [False, True])
def test_an_instance_with_random_weights_is_asked_for_its_class(takes_seed, generator, extra):
    class Projects(Distance):
        def __init__(self, window):
            super().__init__()
            self.window, self.weights = window + extra, generator().normal(size=3)

        def score_one(self, x):
            return self.weights[0] * x[0]

    class Seeded(Projects):
        def __init__(self, window, seed=None):
            super().__init__(window)

    with pytest.raises(DetectorError, match="Pass the class"):
        evaluate((Seeded if takes_seed else Projects)(5), DATA)


def test_a_time_or_an_empty_buffer_is_not_taken_for_random_weights():
    class Stamped(Distance):
        def __init__(self):
            super().__init__()
            self.started, self.buffer = time.perf_counter_ns(), np.empty(5)

    assert runs_as_by_hand(Stamped(), Distance())


class Weighted(Distance):
    """Its buffer is what `np.empty` gives: sometimes that of the last instance, sometimes not."""

    def __init__(self, seed=1):
        super().__init__()
        self.seed, self.weight = seed, np.random.default_rng(seed).normal()
        self.buffer = np.zeros(3)

    def score_one(self, x):
        return self.weight * super().score_one(x)


class WeightedAndStamped(Weighted):
    def __init__(self, seed=1):
        super().__init__(seed)
        self.started = time.perf_counter_ns()


@pytest.mark.parametrize("cls", [Weighted, WeightedAndStamped])
@pytest.mark.parametrize("leftover", [0, 5])
@pytest.mark.parametrize("given_as", ["instance", "factory"])
def test_a_time_or_an_empty_buffer_does_not_keep_the_seed_out(cls, leftover, given_as):
    def factory():
        detector = cls()
        detector.buffer[0] = leftover
        return detector

    run = evaluate(factory if given_as == "factory" else factory(), DATA, seed=7)
    for seed, made in ((7, run), (8, *run.repeat([8]))):
        assert_array_equal(made.scores, by_hand(cls(seed), DATA))
        assert made.randomness == "argument"


def test_a_buffer_that_differs_only_now_and_then_gives_one_result_for_one_seed():
    leftovers = random.Random(0)

    class Buffered(Weighted):
        def __init__(self, seed=1):
            super().__init__(seed)
            self.buffer[0] = leftovers.random() < 0.4

    class Wraps(Distance):
        def __init__(self):
            self.inner, self.started = Weighted(), time.perf_counter_ns()
            self.score_one, self.learn_one = self.inner.score_one, self.inner.learn_one

    expected = by_hand(Weighted(7), DATA)
    for detector in (Wraps(), *(Buffered() for _ in range(20))):
        assert_array_equal(evaluate(detector, DATA, seed=7).scores, expected)


def test_whether_an_instance_is_trained_is_measured_once_for_all_seeds():
    runs = []

    class Counted(WeightedAndStamped):
        def score_one(self, x):
            runs.append(self.seed)
            return super().score_one(x)

    trained = Counted()
    trained.learn_one({0: 100.0})
    list(evaluate(trained, DATA).repeat([1, 2]))
    assert runs == [1] * 4 * len(DATA)


def test_a_threshold_that_was_set_is_kept_although_it_changes_no_score():
    class Filters(Weighted):
        threshold = 0

        def classify(self, score):
            return score > self.threshold

    detector = Filters()
    detector.threshold = 1e9
    assert not evaluate(detector, DATA, seed=7).scored.decisions.any()


class Remembers:
    """Scores a point by its distance from the last one, through what `connect` gives it."""

    def __init__(self, connect):
        self.seen = [0.0]
        self.last, self.push = connect(self)

    def _last(self):
        return self.seen[-1]

    def score_one(self, x):
        return abs(x[0] - self.last())

    def learn_one(self, x):
        self.push(x[0])


def last_of(reference):
    return reference().seen[-1]


def remembered():
    last = 0.0

    def push(value):
        nonlocal last
        last = value

    return lambda: last, push


class InClosure(Remembers):
    def __init__(self):
        seen = [0.0]
        self.last, self.push = lambda: seen[-1], lambda value: seen.append(value)


class Draws(Remembers):
    def __init__(self):
        self.last, self.push = random.Random(0).random, abs


@pytest.mark.parametrize(
    "make",
    [
        lambda: Remembers(lambda self: (lambda: self.seen[-1], abs)),
        lambda: Remembers(lambda self: (lambda seen=self.seen: seen[-1], abs)),
        lambda: Remembers(lambda self: (self._last, self.seen.append)),
        lambda: Remembers(lambda self: (self._last, functools.partial(self.seen.insert, 99))),
        lambda: Remembers(lambda self: (functools.lru_cache(0)(self._last), abs)),
        lambda: Remembers(lambda self: (functools.partial(last_of, weakref.ref(self)), abs)),
        lambda: Remembers(lambda self: remembered()),
        lambda: InClosure(),
        lambda: Draws(),
    ],
)
def test_an_instance_whose_copy_would_still_use_it_must_come_from_a_factory(make):
    with pytest.raises(DetectorError, match=r"go on using your instance.* Pass its class"):
        evaluate(make(), DATA)
    assert runs_as_by_hand(make, make())


def test_a_closure_is_no_obstacle_if_the_instance_is_built_again_or_does_not_learn():
    class Seeded(Remembers):
        def __init__(self, seed=0):
            super().__init__(lambda self: (lambda: self.seen[-1], self.seen.append))

    class Trained:
        def __init__(self):
            self.score = lambda X: abs(X[:, 0] - self.mean)
            self.mean = 0.5

    assert runs_as_by_hand(Seeded(), Seeded())
    assert_array_equal(
        evaluate(Trained(), DATA, fit="never").scores, evaluate(Trained().score, DATA).scores
    )


def test_the_factory_of_a_defaultdict_uses_the_copy():
    class Windows:
        def __init__(self, k=5):
            self.k, self.last = k, 0.0
            self.windows = defaultdict(lambda: deque([self.last], maxlen=self.k))

        def score_one(self, x):
            return abs(x[0] - np.mean(self.windows[round(x[0], 1)]))

        def learn_one(self, x):
            self.last = x[0]
            self.windows[round(x[0], 1)].append(x[0])

    assert runs_as_by_hand(Windows(), Windows())


def test_a_copy_keeps_its_sentinel_and_its_views():
    nothing = object()

    class Viewing:
        def __init__(self):
            self.last, self.table = nothing, np.zeros((3, 2))
            self.column = self.table[1:, 1]

        def score_one(self, x):
            return 0.0 if self.last is nothing else abs(self.last - self.table[2, 1])

        def learn_one(self, x):
            self.last = x[0]
            self.column += x[0]

    assert runs_as_by_hand(Viewing(), Viewing())


def test_a_trained_generator_of_the_users_seed_goes_on_where_it_was():
    class Jitters(Distance):
        def __init__(self, seed):
            super().__init__()
            self.seed, self.generator = seed, random.Random(seed)

        def learn_one(self, x):
            super().learn_one({0: x[0] + self.generator.random()})

    trained = Jitters(42)
    trained.learn_one({0: 0.5})
    assert runs_as_by_hand(trained, trained)


class Proxy:
    """Raises on any question, as `flask.current_app` does outside a request."""

    def __getattribute__(self, name):
        raise RuntimeError("working outside of the application's context")

    __dict__ = __class__ = property(__getattribute__)


def test_no_proxy_is_triggered_and_no_property_is_read():
    read, proxy = [], Proxy()

    def spied(name):
        return property(lambda self: read.append(name))

    names = "seed", "window", "steps", "score", "predict", "classify", "anomaly_detector", "novelty"

    class Helper:
        fit = score = spied("helper")

    class Served(Distance):
        def __init__(self, app=None):
            super().__init__()
            self.app, self.helper, self.gain = app, Helper(), 2

        def report(self):
            return proxy.config

    cls = type("Served", (Served,), {name: spied(name) for name in names})
    for detector in (cls, cls(), lambda: cls(proxy)):
        assert runs_as_by_hand(detector, Distance())
    batch = type("Batch", (ZScore,), {name: spied(name) for name in names if name != "score"})
    assert evaluate(batch(), dataset(pump()), fit="warmup").metrics["auroc"] == 1
    assert read == []


@pytest.mark.parametrize("takes_seed", [False, True])
def test_no_copy_removes_a_folder_that_the_original_owns(tmp_path, takes_seed):
    class Caches(Distance):
        def __init__(self, folder):
            super().__init__()
            self.folder, self.gain = folder, 2

        def __del__(self, remove=shutil.rmtree):
            remove(self.folder, ignore_errors=True)

    class Seeded(Caches):
        def __init__(self, folder, seed=None):
            super().__init__(folder)

    detector = (Seeded if takes_seed else Caches)(tmp_path)
    assert runs_as_by_hand(detector, Distance())
    gc.collect()
    assert tmp_path.exists()


def test_settings_that_a_class_shares_with_its_module_keep_their_seed():
    @dataclass
    class Settings:
        seed: int | None = None

    settings = Settings()

    class Configured(Distance):
        def __init__(self):
            super().__init__()
            self.settings = settings

    evaluate(Configured, DATA, seed=7)
    assert settings == Settings()


def test_a_repeat_does_not_put_back_the_variables_of_a_closure():
    sign = -1
    run = evaluate(lambda X: sign * X, DATA)
    sign = 1
    assert_array_equal(next(run.repeat([0])).scores, -run.scores)


def test_the_functions_of_random_stay_as_they_are_in_a_thread():
    seen = []

    def detector(X):
        seen.append(random.random)
        return X

    thread = threading.Thread(target=evaluate, args=(detector, DATA))
    thread.start()
    thread.join()
    assert seen == [random.random]


def test_a_detector_may_call_and_hold_a_numba_function():
    halve = pytest.importorskip("numba").njit(lambda value: value / 2)

    class Compiled(Distance):
        def __init__(self, kernel, seed=None):
            super().__init__()
            self.kernel = kernel

        def score_one(self, x):
            return self.kernel(x[0])

    expected = by_hand(Compiled(halve), DATA)
    for detector in (Compiled(halve), lambda X: [halve(value) for value in X[:, 0]]):
        assert_array_equal(evaluate(detector, DATA).scores, expected)


@pytest.mark.slow
def test_twelve_pyod_detectors_are_guarded_from_a_checkout_in_any_order(tmp_path):
    source = Path(pytest.importorskip("pyod").__file__).parent
    shutil.copytree(source, tmp_path / "pyod", ignore=shutil.ignore_patterns("__pycache__"))
    module = """if True:
        import importlib, os, pytest, pyod
        assert os.path.samefile(os.path.dirname(pyod.__file__), "pyod")
        NAMES = "ABOD HBOS KNN LOF PCA OCSVM ECOD COPOD LODA MCD GMM IForest".split()

        @pytest.mark.parametrize("name", NAMES[:: int(os.environ["ORDER"])])
        def test_detector(name, tad_run, tad_baseline):
            cls = getattr(importlib.import_module(f"pyod.models.{name.lower()}"), name)
            run = tad_run(cls(), "synthetic/broken_correlation", fit="warmup", max_points=600)
            tad_baseline.check(run)
        """
    (tmp_path / "test_guard.py").write_text(module, encoding="utf-8")
    for flag, order in (("--tad-update", "1"), ("--tad-baseline", "-1")):
        command = [sys.executable, "-m", "pytest", "test_guard.py", "-p", "no:randomly", flag]
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"ORDER": order}, capture_output=True
        )
        assert b"12 passed" in result.stdout, result.stdout.decode(errors="replace")
    assert b"12 unchanged" in result.stdout
