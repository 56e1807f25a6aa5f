import numpy as np
import pandas as pd
import pytest

from pytest_tadeval import assert_at_least, compare, metrics
from pytest_tadeval.datasets import dataset_names, load_dataset
from pytest_tadeval.datasets.catalog.availability import describe, fetch
from pytest_tadeval.datasets.catalog.benchmarks import tsb_ad
from pytest_tadeval.errors import DatasetError, DataUnavailableError
from pytest_tadeval.streaming import evaluate, evaluate_suite
from tests.datasets.conftest import put, zipped

NAME, FILE = "tsb-ad/001_NAB_id_1_Facility", "001_NAB_id_1_Facility_tr_1007_1st_2014.csv"
MULTI, MULTI_FILE = "tsb-ad/002_MSL_id_1_Sensor", "002_MSL_id_1_Sensor_tr_500_1st_900.csv"


def wave(period, n=2500):
    """A series in its own units, with an anomaly in the training part and one after it."""
    random = np.random.RandomState(period)
    labels = np.isin(np.arange(n) // 20, [3, 101]).astype(int)
    values = 50 + np.sin(2 * np.pi * np.arange(n) / period) + random.normal(0, 0.2, n) + labels
    return pd.DataFrame({"Data": values.round(4), "Label": labels})


def csv(frame):
    return frame.to_csv(index=False).encode()


def distance(X):
    return abs(X[:, 0] - 50)


def published_vus(frame, window):
    scores = distance(frame.to_numpy())
    return metrics.vus(frame["Label"], scores, window=window, thresholds=250)


@pytest.fixture
def two_series(folder):
    frames = wave(24), wave(60).assign(other=1.0)[["Data", "other", "Label"]]
    put(folder, f"tsb-ad/{FILE}", csv(frames[0]))
    put(folder, f"tsb-ad/{MULTI_FILE}", csv(frames[1]))
    return frames


def test_the_suites_are_the_published_350_and_180():
    sizes = [len(dataset_names(pattern)) for pattern in ("tsb-ad-u", "tsb-ad-m", "tsb-ad")]
    assert sizes == [350, 180, 1070]


def test_the_names_are_those_of_the_published_lists_and_tables(mirror):
    def files(*names):
        paths = (mirror / "tsb-ad/published" / name for name in names)
        return sorted(file for path in paths for file in pd.read_csv(path).iloc[:, 0])

    for suite, table in (("tsb-ad-u", "uni_VUS-PR.csv"), ("tsb-ad-m", "multi_VUS-PR.csv")):
        assert dataset_names(suite) == [f"tsb-ad/{it.split('_tr_')[0]}" for it in files(table)]
    ours = sorted(series.path for series in tsb_ad.SERIES.values())
    assert ours == [f"tsb-ad/{file}" for file in files("TSB-AD-U.csv", "TSB-AD-M.csv")]


def test_rows_with_a_gap_are_dropped_and_the_rest_all_count_unscaled(folder):
    frame = wave(24).astype(float)
    frame.loc[5, "Data"] = frame.loc[2000, "Label"] = np.nan
    put(folder, f"tsb-ad/{FILE}", csv(frame))
    kept = frame.drop([5, 2000])
    run = evaluate(lambda X: X[:, 0], NAME)
    assert run.scores.tolist() == kept["Data"].tolist()
    assert run.labels.tolist() == kept["Label"].tolist()


def test_a_batch_detector_is_fitted_on_the_training_part_and_scores_every_row(two_series):
    neighbours = pytest.importorskip("sklearn.neighbors")
    X = two_series[0][["Data"]].to_numpy()
    by_hand = -neighbours.LocalOutlierFactor(novelty=True).fit(X[:1007]).score_samples(X)
    run = evaluate(neighbours.LocalOutlierFactor(novelty=True), NAME, fit="warmup")
    assert run.scores == pytest.approx(by_hand)


def test_vus_takes_each_series_own_period_and_250_thresholds(two_series):
    expected = [published_vus(two_series[0], 24), published_vus(two_series[1], 60)]
    run, suite = evaluate(distance, NAME), evaluate_suite(distance, NAME, MULTI)
    assert (dict(run.metrics)["vus_pr"], run.metrics["vus_roc"]) == (
        expected[0].pr,
        expected[0].roc,
    )
    assert dict(suite.metrics)["vus_pr"] == pytest.approx(np.mean([it.pr for it in expected]))
    assert load_dataset(MULTI).period == 60


def test_limits_and_comparisons_take_the_published_vus_too(two_series):
    run, expected = evaluate(distance, NAME), published_vus(two_series[0], 24).pr
    assert_at_least(run, vus_pr=expected)
    with pytest.raises(AssertionError, match=f"vus_pr is {expected:.4g}"):
        assert_at_least(run, vus_pr=expected + 1e-4)
    board = compare({"same": run, "distance": run}, "vus_pr")
    assert board.values[NAME] == [expected, expected]


def test_a_check_stores_and_guards_the_published_vus(project, two_series):
    project.record(f"""
        import numpy as np

        def distance(X):
            return np.roll(abs(X[:, 0] - 50), 30 * bool(os.environ["FAULT"]))

        def test_run(tad_run, tad_baseline):
            tad_baseline.check(tad_run(distance, {NAME!r}))

        def test_suite(tad_suite, tad_baseline):
            tad_baseline.check(tad_suite(distance, {NAME!r}, {MULTI!r}))
    """)
    assert project.run("--tad-baseline").ret == 0
    outcome, results = project.results("--tad-baseline", fault="lag")
    outcome.assert_outcomes(failed=2)
    first, second = published_vus(two_series[0], 24).pr, published_vus(two_series[1], 60).pr
    stored = [
        sorted(row["baseline"] for row in result["scores"] if row["metric"] == "vus_pr")
        for result in results
    ]
    assert stored[0] == pytest.approx([first], abs=1e-6)
    assert stored[1] == pytest.approx(sorted([first, (first + second) / 2, second]), abs=1e-6)


@pytest.mark.parametrize("inside", ["", "TSB-AD-U/", "Datasets/TSB-AD-U/", "TSB-AD-U\\"])
def test_a_series_is_found_in_any_folder_of_its_zip(folder, tmp_path, inside):
    members = {f"__MACOSX/{inside}._{FILE}": b"\0", inside + FILE: csv(wave(24)), "../up.csv": b""}
    put(folder, "tsb-ad/TSB-AD-U.zip", zipped(members))
    assert load_dataset(NAME).X[:, 0].tolist() == wave(24)["Data"].tolist()
    assert list(tmp_path.rglob("*.csv")) == []
    assert [row.state for row in describe(NAME, MULTI)] == ["mirrored", "missing"]


def test_a_zip_is_downloaded_once_and_only_a_whole_one_is_kept(url_mirror, cache):
    path = "tsb-ad/TSB-AD-U.zip"
    url_mirror.offer(path, zipped({FILE: csv(wave(24))}), "html", "cut without length", "html")
    with pytest.raises(DataUnavailableError, match="cut file or an HTML page"):
        load_dataset(NAME)
    assert not (cache / path).exists()
    assert {row.state for row in fetch("tsb-ad-u")} == {"cached"}
    assert len(load_dataset(NAME)) == 2500
    assert url_mirror.requests.count(path) == 4


def test_a_url_mirror_may_hold_the_plain_file_alone(url_mirror):
    url_mirror.offer(f"tsb-ad/{FILE}", csv(wave(24)), "html")
    assert len(load_dataset(NAME)) == 2500
    assert set(url_mirror.requests) == {f"tsb-ad/{FILE}"}


def patched(content, position, byte):
    return content[:position] + bytes([byte]) + content[position + 1 :]


WHOLE_ZIP = zipped({FILE: csv(wave(24))})
BROKEN = {
    "0 different members have that name": ("TSB-AD-U.zip", zipped({"other.csv": b""})),
    "2 different members": ("TSB-AD-U.zip", zipped({f"a/{FILE}": b"1", f"b/{FILE}": b"2"})),
    "not a zip": ("TSB-AD-U.zip", WHOLE_ZIP[:-99]),
    "Replace it": ("TSB-AD-U.zip", WHOLE_ZIP[:999] + bytes(99) + WHOLE_ZIP[1098:]),
    "not supported": ("TSB-AD-U.zip", patched(WHOLE_ZIP, WHOLE_ZIP.rindex(b"PK\1\2") + 10, 9)),
    "Errno": ("TSB-AD-U.zip", patched(WHOLE_ZIP, -4, 99)),
    "labels hold no anomaly": (FILE, csv(wave(24).assign(Label=0))),
    "followed by Label": (FILE, b"<html>Not found</html>"),
    "within its training part": (FILE, csv(wave(24, n=1000))),
    "could not convert": (FILE, csv(wave(24)) + b"high,1\n"),
    "No columns": (FILE, b""),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_fault(folder, cause):
    file, content = BROKEN[cause]
    put(folder, f"tsb-ad/{file}", content)
    with pytest.raises(DatasetError, match=f"(?s){file} does not hold the series.*{cause}"):
        load_dataset(NAME)


def test_a_series_may_end_before_the_row_that_its_name_gives_as_the_first_anomaly(folder):
    """The published table gives this one 10,686 rows, 32 of them anomalous."""
    put(folder, "tsb-ad/032_WSD_id_4_WebService_tr_4559_1st_11822.csv", csv(wave(24, n=10_686)))
    assert len(load_dataset("tsb-ad/032_WSD_id_4_WebService")) == 10_686


@pytest.mark.parametrize(
    "content", [WHOLE_ZIP[:-99], WHOLE_ZIP.replace(b"PK\1\2", b"????")], ids=["cut", "no index"]
)
def test_a_broken_zip_in_a_folder_mirror_is_not_copied_into_the_cache(folder, cache, content):
    put(folder, "tsb-ad/TSB-AD-U.zip", content)
    with pytest.raises(DataUnavailableError, match=r"U\.zip in TADEVAL_MIRROR .* not a whole zip"):
        fetch(NAME)
    assert not (cache / "tsb-ad/TSB-AD-U.zip").exists()


def test_a_real_multivariate_series_has_its_published_size(mirror, folder):
    """The copy at hand has the name that the series had before TSB-AD renamed its files."""
    content = (mirror / "tsb-ad/107_SMAP_E-9_2075_5550.csv").read_bytes()
    put(folder, "tsb-ad/161_SMAP_id_18_Sensor_tr_2075_1st_5550.csv", content)
    dataset = load_dataset("tsb-ad/161_SMAP_id_18_Sensor")
    assert (dataset.X.shape, dataset.y.sum(), dataset.y.argmax()) == ((8302, 25), 351, 5550)
