"""Libraries that `tox -e heavy` installs. The right values are those of their own calls."""

import copy
import subprocess
import sys
from datetime import timedelta
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from numpy.testing import assert_array_equal

from pytest_tadeval import Dataset, Protocol, assert_contract, evaluate
from pytest_tadeval.datasets.protocol import WalkForward
from pytest_tadeval.errors import DetectorError, InputError
from tests.detectors.plant import dataset, pump, table
from tests.detectors.test_batch_libraries import make
from tests.detectors.test_own_data import frames
from tests.streaming.helpers import same

pytestmark = pytest.mark.filterwarnings("ignore")

FRAME = pump()
REGULAR = FRAME.assign(time=pd.date_range("2024-03-01", periods=400, freq="min"))
PUMP, HEAT = dataset(FRAME), dataset(FRAME, ["temperature"])
VALUES = FRAME[["temperature"]].to_numpy()


@pytest.fixture
def autoencoder():
    torch = pytest.importorskip("torch")

    class Autoencoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(
                torch.nn.Linear(2, 1), torch.nn.Dropout(0.1), torch.nn.Linear(1, 2)
            )

        def forward(self, X):
            return (self.layers(X) - X).square().mean(dim=1)

        def fit(self, X):
            optimizer = torch.optim.SGD(self.parameters(), lr=1e-5)
            for _ in range(3):
                optimizer.zero_grad()
                self.score(X).mean().backward()
                optimizer.step()
            return self.eval()

        def score(self, X):
            return self(torch.tensor(X.to_numpy(), dtype=torch.float32))

    return Autoencoder


def test_pytorch_is_seeded_and_restored(autoencoder):
    torch = import_module("torch")
    torch.manual_seed(3)
    expected = autoencoder().fit(table(FRAME)[:100]).score(table(FRAME)[100:]).detach()
    before = torch.get_rng_state()
    run = evaluate(autoencoder, PUMP, fit="warmup", seed=3)
    assert torch.equal(torch.get_rng_state(), before)
    assert_array_equal(run.scores, expected)
    assert run.randomness == "global"
    assert not same(run, *run.repeat([4]))
    assert same(run, evaluate(lambda: autoencoder(), PUMP, fit="warmup", seed=3))
    assert_contract(autoencoder, PUMP, fit="warmup")


def test_a_pytorch_models_weights_are_never_drawn_again(autoencoder):
    model = autoencoder().fit(table(FRAME)[:100])
    run = evaluate(model, PUMP, fit="never", warmup=0)
    assert_array_equal(run.scores, model.score(table(FRAME)).detach())
    with pytest.raises(DetectorError, match="Pass the class"):
        evaluate(autoencoder(), PUMP, fit="warmup")


def test_a_bare_pytorch_module_gets_a_tensor():
    torch = pytest.importorskip("torch")
    module = torch.nn.Linear(2, 1)
    expected = module(torch.tensor(PUMP.X, dtype=torch.float32)).detach()[:, 0]
    assert_array_equal(evaluate(module, PUMP, warmup=0).scores, expected)


def test_a_network_in_a_class_that_learns_nothing_runs_as_it_is():
    torch = pytest.importorskip("torch")

    class Serves:
        def __init__(self, network):
            self.network = network

        def score(self, X):
            return self.network(torch.tensor(X.to_numpy(), dtype=torch.float32))

    model = Serves(torch.nn.Linear(2, 1))
    assert_array_equal(evaluate(model, PUMP).scores, model.score(table(FRAME)).detach()[100:, 0])


def test_a_pytorch_module_with_a_fit_is_never_scored_untrained():
    torch = pytest.importorskip("torch")

    class Centred(torch.nn.Module):
        mean = 0

        def fit(self, X):
            self.mean = X[:, 0].max()

        def forward(self, X):
            return X[:, 0] - self.mean

    values = VALUES[:, 0].astype(np.float32)
    run = evaluate(Centred, HEAT, fit="warmup")
    assert_array_equal(run.scores, values[100:] - values[:100].max())
    with pytest.raises(InputError, match="say what it is fitted on"):
        evaluate(Centred, HEAT)


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
def test_pytorch_is_seeded_though_the_detector_is_the_first_to_import_it():
    script = """if True:
        from pytest_tadeval import evaluate
        run = evaluate(lambda X: __import__("torch").rand(len(X)), "synthetic/spikes")
        assert (run.scores == next(run.repeat([0])).scores).all()"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_stumpys_profile_is_aligned_on_request():
    stumpy = pytest.importorskip("stumpy")

    def profile(X):
        return stumpy.stump(X[:, 0], m=20)[:, 0]

    run = evaluate(profile, HEAT, align="start", warmup=0)
    assert_array_equal(run.scores[:381], profile(VALUES).astype(float))


@pytest.mark.parametrize("fit", ["all", "warmup"])
def test_pythresh_decides_as_in_pyod(fit):
    knn = make("pyod.models.knn.KNN", contamination=make("pythresh.thresholds.filter.FILTER"))
    run = evaluate(knn, PUMP, fit=fit, threshold="own")
    X = PUMP.X
    expected = knn.fit(X).labels_[100:] if fit == "all" else knn.fit(X[:100]).predict(X[100:])
    assert_array_equal(run.alerts, [expected])


def test_pythresh_decides_as_in_pyod_on_a_benchmark(mirror):
    knn = make("pyod.models.knn.KNN", contamination=make("pythresh.thresholds.filter.FILTER"))
    run = evaluate(knn, "odds/cardio", fit="all", threshold="own", warmup=0, scale=False)
    assert_array_equal(run.alerts, [knn.fit(run.values).labels_])


@pytest.mark.parametrize("fit", ["all", "warmup", None])
def test_aeons_stray_gives_its_own_alerts(fit):
    stray = make("aeon.anomaly_detection.series.outlier_detection.STRAY", k=20)
    for threshold in (None, "own"):
        run = evaluate(stray, PUMP, fit=fit, threshold=threshold)
        assert_array_equal(run.alerts, [stray.fit_predict(PUMP.X, axis=0)[100:]])


def test_an_aeon_detector_without_a_fit_sees_the_training_part():
    detector = make("aeon.anomaly_detection.series.distribution_based.DWT_MLEAD")
    run = evaluate(detector, HEAT, fit="warmup")
    assert_array_equal(run.scores, detector.fit_predict(VALUES, axis=0)[100:])


def test_a_trained_aeon_detector_is_scored_as_it_is():
    path = "aeon.anomaly_detection.series.outlier_detection.IsolationForest"
    model = make(path, n_estimators=5, window_size=2).fit(VALUES[:50], axis=0)
    assert_array_equal(evaluate(model, HEAT).scores, model.predict(VALUES, axis=0)[100:])
    with pytest.raises(InputError, match="already trained"):
        evaluate(model, HEAT, fit="all")


@pytest.mark.parametrize(
    ("frame", "window", "index"),
    [
        (FRAME, 100, lambda X: X.reset_index(drop=True)),
        (FRAME, timedelta(days=9), lambda X: X),
        (REGULAR, 100, lambda X: X.asfreq("min")),
    ],
)
def test_sktimes_sublof_gives_its_own_alerts(frame, window, index):
    lof = make("sktime.detection.lof.SubLOF", n_neighbors=20, window_size=window, novelty=True)
    run = evaluate(lof, dataset(frame, ["temperature"]), fit="all", warmup=0)
    expected = lof.fit_predict(index(table(frame, ["temperature"])))["ilocs"]
    assert np.flatnonzero(run.alerts[0]).tolist() == expected.tolist() != []


def test_sktimes_anomalous_segments_are_alerts():
    capa = make("sktime.detection.capa.CAPA")
    X = FRAME[["temperature"]] - 70
    run = evaluate(capa, dataset(FRAME.assign(temperature=X), ["temperature"]), warmup=0)
    segments = capa.fit_predict(X)["ilocs"]
    assert len(segments)
    assert_array_equal(run.alerts, [[any(row in it for it in segments) for row in range(400)]])


def test_sktimes_segmentation_alerts_where_the_segments_change():
    clusters = make("sklearn.cluster.KMeans", n_clusters=2)
    segmenter = make("sktime.detection.clust.ClusterSegmenter", clusterer=clusters)
    run = evaluate(segmenter, HEAT, fit="all", warmup=0)
    assert np.flatnonzero(run.alerts[0]).tolist() == [240, 248, 340, 348]


@pytest.fixture
def heat():
    darts = pytest.importorskip("darts")
    return darts.TimeSeries.from_dataframe(table(REGULAR, ["temperature"]))


@pytest.mark.parametrize("frame", [FRAME, REGULAR])
def test_a_darts_scorers_windows_end_at_their_points(heat, frame):
    scorer = partial(make, "darts.ad.KMeansScorer", window=5, k=2)
    run = evaluate(scorer(), dataset(frame, ["temperature"]), fit="warmup", seed=3)
    expected = scorer(random_state=3).fit(heat[:100]).score(heat[100:]).values()[:, 0]
    assert_array_equal(run.scores, [expected.min()] * 4 + list(expected))


@pytest.mark.parametrize("pretrained", [False, True])
def test_a_darts_anomaly_model_fits_only_a_forecaster_that_needs_it(heat, pretrained):
    forecaster = make("darts.models.LinearRegressionModel", lags=3)
    if pretrained:
        forecaster.fit(heat[100:200])
    scorer = make("darts.ad.NormScorer")
    model = make("darts.ad.ForecastingAnomalyModel", model=forecaster, scorer=scorer)
    run = evaluate(model, dataset(REGULAR, ["temperature"]), fit="warmup")
    model.fit(heat[:100], allow_model_training=not pretrained)
    assert_array_equal(run.scores[3:], model.score(heat[100:]).values()[:, 0])


def test_darts_detectors_give_their_own_alerts(heat):
    fixed = make("darts.ad.ThresholdDetector", high_threshold=80)
    assert_array_equal(evaluate(fixed, HEAT).alerts, [HEAT.y[100:]])
    fitted = make("darts.ad.QuantileDetector", high_quantile=0.99)
    run = evaluate(fitted, HEAT, fit="warmup")
    assert_array_equal(run.alerts, fitted.fit(heat[:100]).detect(heat[100:]).values().T)
    assert_array_equal(evaluate(fitted, HEAT).alerts, run.alerts)


def test_what_darts_cannot_give_as_one_score_is_refused():
    with pytest.raises(DetectorError, match="needs a second series"):
        evaluate(make("darts.ad.NormScorer"), PUMP)
    with pytest.raises(DetectorError, match="several scores for each point"):
        evaluate(make("darts.ad.KMeansScorer", component_wise=True), PUMP, fit="all")


@pytest.mark.parametrize(
    ("model", "arguments", "runner", "settings"),
    [
        ("LOF.LOF", {"slidingWindow": 1, "n_neighbors": 30}, "run_LOF", {}),
        ("HBOS.HBOS", {"slidingWindow": 1}, "run_HBOS", {}),
        ("FFT.FFT", {}, "run_FFT", {}),
        (
            "KMeansAD.KMeansAD",
            {"k": 1, "window_size": 20, "stride": 1},
            "run_KMeansAD",
            {"n_clusters": 1},
        ),
    ],
)
def test_tsb_ad_models_give_the_scores_of_its_runners(model, arguments, runner, settings):
    detector = make(f"TSB_AD.models.{model}", **arguments)
    function = partial(getattr(import_module("TSB_AD.model_wrapper"), runner), **settings)
    expected = function(VALUES.copy())
    assert_array_equal(evaluate(detector, HEAT, fit="all", warmup=0).scores, expected)
    assert_array_equal(evaluate(function, HEAT, warmup=0).scores, expected)


def test_a_tsb_ad_model_is_fitted_on_the_training_part_and_scores_everything(monkeypatch):
    monkeypatch.setattr(np, "Inf", np.inf, raising=False)  # TSB-AD 1.5 is written for numpy 1.
    data = Dataset("a", VALUES, HEAT.y, protocol=Protocol(warmup=0, training=150))
    usad = partial(make, "TSB_AD.models.USAD.USAD", win_size=5, feats=1, epochs=1)
    run = evaluate(lambda: usad(), data, fit="warmup")
    import_module("torch").manual_seed(0)
    model = usad()
    model.fit(VALUES[:150])
    expected = model.decision_function(VALUES)
    assert_array_equal(run.scores, expected)


def test_tsb_ads_windows_are_the_period_and_poly_scores_only_what_it_is_fitted_on():
    poly = make("TSB_AD.models.POLY.POLY", power=4, window=6)
    with pytest.raises(DetectorError, match="POLY failed on pump"):
        evaluate(poly, HEAT, fit="warmup")
    assert_array_equal(
        evaluate(poly, HEAT, fit="all").scores, poly.fit(VALUES).decision_scores_[100:]
    )
    spectral = import_module("TSB_AD.models.SR").SR
    run = evaluate(spectral, Dataset("a", VALUES, HEAT.y, period=6))
    assert_array_equal(run.scores, spectral(VALUES, 6)[100:])


def scores_by_hand(X):
    """Yield a detector of each library with its settings, and its scores after a warm-up of 10."""
    import darts
    import stumpy
    import torch

    values, rows = np.ascontiguousarray(X.to_numpy(dtype=float)), X.reset_index(drop=True)
    torch.manual_seed(4)
    network = torch.nn.Linear(X.shape[1], 1)
    expected = network(torch.tensor(values, dtype=torch.float32)).detach()[10:]
    yield network, {}, expected
    yield (lambda n_features: torch.nn.Linear(n_features, 1)), {}, expected

    def profile(X):
        return stumpy.stump(X[:, 0], m=5)[:, 0]

    yield profile, {"align": "end"}, profile(values)[6:].astype(float)
    lof = partial(make, "sktime.detection.lof.SubLOF", n_neighbors=3, window_size=99, novelty=True)
    if X.shape[1] == 1:
        yield lof(), {"fit": "all"}, np.isin(range(10, len(X)), lof().fit_predict(rows)["ilocs"])
    scorer = partial(make, "darts.ad.KMeansScorer", k=2)
    series = darts.TimeSeries.from_dataframe(rows)
    expected = scorer(random_state=4).fit(series[:10]).score(series[10:]).values()
    yield scorer(), {"fit": "warmup"}, expected
    path = "aeon.anomaly_detection.series.outlier_detection.IsolationForest"
    forest = partial(make, path, n_estimators=3, window_size=2)
    expected = forest(random_state=4).fit(values[:10], axis=0).predict(values[10:], axis=0)
    yield forest(), {"fit": "warmup"}, expected
    trees = partial(make, "TSB_AD.models.IForest.IForest", slidingWindow=1, n_estimators=3)
    yield trees(), {"fit": "all"}, trees(random_state=4).fit(values).decision_scores_[10:]


@pytest.mark.skipif(
    not all(map(find_spec, ["aeon", "darts", "sktime", "stumpy", "torch", "TSB_AD"])),
    reason="needs the libraries of tox -e heavy",
)
@settings(max_examples=15, phases=[Phase.generate])  # Shrinking would take minutes.
@given(frames())
def test_every_library_gives_the_scores_of_its_own_calls(drawn):
    frame, clean, names, missing = drawn
    data = dataset(frame, names)
    for detector, options, expected in scores_by_hand(table(clean, names)):
        run = evaluate(detector, data, seed=4, warmup=10, missing=missing, **options)
        assert_array_equal(run.scores, np.ravel(expected), err_msg=run.detector)


def test_a_scorer_of_darts_keeps_the_contract_unless_it_writes_into_its_series():
    scorer = pytest.importorskip("darts.ad").KMeansScorer

    class Writing(scorer):
        def score(self, series):
            series.all_values(copy=False)[0] = 0.5
            return super().score(series)

    assert_contract(scorer(window=4, k=2, window_agg=False), fit="warmup")
    with pytest.raises(AssertionError, match="keeps_input: it writes"):
        assert_contract(Writing(k=2), fit="warmup")


@pytest.fixture
def network():
    """A trained network whose `forward` gives one thing and whose `score` another."""
    torch = pytest.importorskip("torch")

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            layers = torch.nn.BatchNorm1d(2), torch.nn.Dropout(0.5), torch.nn.Linear(2, 1)
            self.layers = torch.nn.Sequential(*layers)

        def forward(self, X):
            return self.layers(X)

    model = Network()
    model.load_state_dict(Network().state_dict())
    return model


def in_eval_mode(model):
    torch = import_module("torch")
    return copy.deepcopy(model).eval()(torch.tensor(PUMP.X, dtype=torch.float32)).detach()[:, 0]


@pytest.mark.parametrize("way", [lambda it: it, lambda it: lambda: it])
def test_a_loaded_module_is_scored_in_eval_mode_and_an_instance_is_left_in_its_own(network, way):
    run = evaluate(way(network), PUMP, warmup=0)
    assert_array_equal(run.scores, in_eval_mode(network))
    assert run.randomness == "none"
    assert way(network) is not network or all(part.training for part in network.modules())


@pytest.mark.parametrize("annotated", [False, True])
def test_a_modules_score_is_used_in_place_of_forward(network, annotated):
    torch = import_module("torch")

    def score(self, X):
        return -self(torch.tensor(X.to_numpy(), dtype=torch.float32))

    def score_tensor(self, X: torch.Tensor):
        return -self(X)

    type(network).score = score_tensor if annotated else score
    assert_array_equal(evaluate(network, PUMP, warmup=0).scores, -in_eval_mode(network))


def test_a_modules_score_that_needs_a_tensor_is_told_how_to_get_one(network):
    type(network).score = lambda self, X: self(X.contiguous())
    with pytest.raises(DetectorError, match=r"annotate its parameter as .* torch\.Tensor"):
        evaluate(network, PUMP)


def test_a_compiled_module_runs_as_the_module_does(network):
    compiled = import_module("torch").compile(network, backend="eager")
    assert_array_equal(evaluate(compiled, PUMP, warmup=0).scores, in_eval_mode(network))


def test_bfloat16_scores_are_read():
    torch = pytest.importorskip("torch")
    module = torch.nn.Linear(2, 1).to(torch.bfloat16)
    expected = module(torch.tensor(PUMP.X).to(torch.bfloat16)).detach().float()[:, 0]
    assert_array_equal(evaluate(module, PUMP, warmup=0).scores, expected)


@pytest.mark.parametrize("fit", ["all", "warmup"])
@pytest.mark.parametrize("frame", [FRAME, REGULAR])
def test_segments_that_end_a_point_early_still_cover_the_series(frame, fit):
    clusters = make("sklearn.cluster.KMeans", n_clusters=2)
    segmenter = make("sktime.detection.wclust.WindowSegmenter", clusterer=clusters, window_size=2)
    run = evaluate(segmenter, dataset(frame, ["temperature"]), fit=fit)
    assert (100 + np.flatnonzero(run.alerts[0])).tolist() == [240, 248, 340, 348]


@pytest.mark.parametrize("step", ["h", "D"])
def test_darts_runs_across_a_change_of_daylight_saving(heat, step):
    times = pd.date_range("2024-10-20", periods=400, freq=step, tz="Europe/Berlin")
    scorer = partial(make, "darts.ad.KMeansScorer", k=2, random_state=0)
    plain = heat.with_times_and_values(pd.date_range("2024", periods=400, freq=step), heat.values())
    try:
        scorer().fit(plain).score(plain)
    except TypeError as error:
        pytest.skip(f"with this pandas, darts cannot score such a series at all: {error}")
    run = evaluate(scorer(), dataset(FRAME.assign(time=times), ["temperature"]), fit="warmup")
    assert_array_equal(run.scores, scorer().fit(heat[:100]).score(heat[100:]).values()[:, 0])


def test_tsb_ads_left_stampi_pads_its_scores_as_its_runner_does():
    model = make("TSB_AD.models.Left_STAMPi.Left_STAMPi", n_init_train=50, window_size=10)
    run = evaluate(model, HEAT, fit="all", warmup=0)
    assert_array_equal(run.scores, model.fit(VALUES).decision_function(VALUES))


def test_tsb_ads_sand_gets_a_flat_series(monkeypatch):
    pytest.importorskip("tslearn")
    monkeypatch.setattr(np, "Inf", np.inf, raising=False)  # TSB-AD 1.5 is written for numpy 1.
    sand = partial(make, "TSB_AD.models.SAND.SAND", pattern_length=5, subsequence_length=20, k=2)
    run, model = evaluate(sand(), HEAT, fit="all", warmup=0), sand()
    np.random.seed(0)
    model.fit(VALUES[:, 0].copy())
    assert_array_equal(run.scores, model.decision_scores_)


def test_tsb_ads_own_alerts_are_its_labels_or_those_of_predict():
    cof = make("TSB_AD.models.COF.COF")

    class Silent(type(cof)):
        def predict(self, X):
            return np.zeros(len(X), dtype=int)

    on_all, on_warmup = (evaluate(cof, HEAT, fit=fit).alerts[0] for fit in ("all", "warmup"))
    assert_array_equal(on_all, cof.fit(VALUES).labels_[100:])
    scores = cof.fit(VALUES[:100]).decision_function(VALUES[100:])
    assert_array_equal(on_warmup, scores > cof.threshold_)
    assert not any(evaluate(Silent, HEAT, fit=fit).alerts[0].any() for fit in ("all", "warmup"))


def window_by_hand(library):
    """Return a detector of the library, and a function that fits and scores it on two arrays."""
    if library == "aeon":
        path = "aeon.anomaly_detection.series.outlier_detection.IsolationForest"
        new = partial(make, path, n_estimators=3, window_size=2, random_state=0)
        return new(), lambda train, X: new().fit(train, axis=0).predict(X, axis=0)
    if library == "darts":
        new = partial(make, "darts.ad.QuantileDetector", high_quantile=0.9)
        series = pytest.importorskip("darts").TimeSeries.from_values
        return new(), lambda train, X: new().fit(series(train)).detect(series(X)).values()[:, 0]
    if library == "sktime":
        new = partial(make, "sktime.detection.naive.ThresholdDetector", upper=71, mode="points")
        return new(), lambda train, X: np.isin(
            range(len(X)), new().fit(pd.DataFrame(train)).predict(pd.DataFrame(X))["ilocs"]
        )
    new = partial(make, "TSB_AD.models.COF.COF")
    return new(), lambda train, X: new().fit(train).decision_function(X)


@pytest.mark.parametrize("library", ["aeon", "darts", "sktime", "TSB_AD"])
def test_every_library_walks_forward(library):
    detector, by_hand = window_by_hand(library)
    run = evaluate(detector, HEAT, fit=WalkForward(train=100, every=100))
    expected = [by_hand(VALUES[at - 100 : at], VALUES[at : at + 100]) for at in (100, 200, 300)]
    assert_array_equal(run.scores, np.concatenate(expected))


def test_a_network_walks_forward_from_the_same_weights(autoencoder):
    run, expected, X = (
        evaluate(autoencoder, PUMP, fit=WalkForward(100, 150), seed=3),
        [],
        table(FRAME),
    )
    for at in (100, 250):
        import_module("torch").manual_seed(3)
        expected += autoencoder().fit(X[at - 100 : at]).score(X[at : at + 150]).tolist()
    assert run.scores.tolist() == expected
