import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly

from pytest_tadeval.datasets import Dataset, Protocol
from pytest_tadeval.datasets.points import Points
from pytest_tadeval.errors import DatasetError, InputError
from pytest_tadeval.streaming import Metric, Run, Suite, evaluate, evaluate_suite
from pytest_tadeval.streaming.thresholds import AtLeast, Budgets
from pytest_tadeval.undefined import Undefined
from pytest_tadeval.verdict.measurement import run_again
from tests.streaming.helpers import Distance, Replay, same, series


def test_events_say_what_was_hit_when_and_among_how_many_false_alerts():
    labels = [0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 1, 0]
    scores = [9, 9, 0, 0, 9, 9, 9, 0, 0, 0, 0, 0]
    stamps = np.arange(12).astype("datetime64[D]")
    events = Run.from_scores(labels, scores, threshold=9, warmup=1, timestamps=stamps).events
    assert events[["start", "stop", "hits", "false_alerts"]].values.tolist() == [
        [2, 5, 2, 2],
        [9, 10, 0, 0],
    ]
    assert events.loc[0, ["delay", "first_time", "last_time"]].tolist() == [
        86_400,
        stamps[3],
        stamps[5],
    ]
    assert events.loc[1, ["precision", "delay"]].isna().all()
    assert events.loc[1, "recall"] == 0


@settings(max_examples=50)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1).filter(lambda p: p[0][0]))
def test_events_account_for_every_alert_and_for_the_recall(points):
    run = Run.from_scores(*np.array(points).T)
    columns = run.event_columns
    assert (columns["hits"] + columns["false_alerts"]).sum() == run.alerts[-1].sum()
    assert columns["false_alerts"].min() >= 0
    assert columns["recall"].mean() == pytest.approx(run.metrics["affiliation_recall"])


@pytest.mark.parametrize(("labels", "ordered"), [([0, 0], True), ([0, 1], False)])
def test_there_are_no_events_without_anomalies_or_order(labels, ordered):
    events = Run.from_scores(labels, [1, 2], ordered=ordered).events
    assert len(events) == 0
    assert list(events) == list(Run.from_scores([0, 1], [1, 2]).events)


@pytest.mark.parametrize("pickled", [False, True])
def test_a_runs_arrays_are_read_only(pickled):
    run = evaluate(Distance, series(ordered=False, timestamps=np.arange(400)))
    run = pickle.loads(pickle.dumps(run)) if pickled else run
    for array in (run.labels, run.scores, run.values, run.rows, run.timestamps, *run.alerts):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_constant_scores_come_with_their_likely_causes():
    unscaled = evaluate(anomaly.HalfSpaceTrees(n_trees=2), series(480), scale=False, warmup=250)
    assert unscaled.constant
    assert "pass scale=True" in unscaled.hint
    assert evaluate(Replay([0] * 400), series(), scale=True).hint == (
        "Every score is 0. It may need more than 400 points to train, or may not learn."
    )
    gappy = Dataset("a", [1, np.nan, 2, 4], [0, 0, 0, 1])
    assert "missing='previous'" in evaluate(lambda X: X[:, 0] > X.mean(), gappy).hint
    assert evaluate(lambda X: X[:, 0] > 99, series()).hint == "It raises no alert."
    assert "data itself is constant" in evaluate(Distance, Dataset("a", [3] * 4, [0] * 4)).hint
    assert Run.from_scores([0, 1], [2, 2]).hint == "Every score is 2."


def test_a_threshold_that_the_scaling_puts_out_of_reach_gets_a_note():
    for detector, threshold in ((lambda X: X[:, 0], 3.5), (lambda X: X[:, 0] > 3.5, None)):
        notes = evaluate(detector, "synthetic/spikes", threshold=threshold).notes
        assert notes[-1].startswith("Nothing alerts")
        assert "scales each feature to [0, 1]" in notes[-1]
    assert evaluate(lambda X: X[:, 0], "synthetic/spikes", threshold=0.9).notes == ()
    assert Run.from_scores([0, 1], [1, 2], threshold=3).notes == (
        "Nothing alerts (score >= 3.0). The highest score is 2.",
    )
    assert Run.from_scores([0, 0], [1, 2], threshold=3).notes == ()


def test_runs_and_suites_show_their_main_metrics_and_escape_names():
    run = Run.from_scores([0, 1], [1, 2], name="<b>", detector="R&D", ordered=False)
    suite = Suite.from_runs([run, Run.from_scores([0, 0], [1, 2], name="calm", ordered=False)])
    assert repr(run) == "<Run of R&D on <b>, seed 0: auroc 1.000, aupr 1.000>"
    assert repr(suite) == "<Suite of R&D+scores on suite, 2 runs, seed 0: auroc 1.000, aupr 1.000>"
    for page in (run._repr_html_(), suite._repr_html_()):
        assert re.search(r"<td>&lt;b&gt;</td>\s*<td>1.000</td>", page)
        assert "<b>" not in page
        assert "R&amp;D" in page
    assert re.search(r"<td>calm</td>\s*<td>undefined</td>", suite._repr_html_())


def test_the_same_scores_can_be_judged_under_another_rule_and_other_labels():
    built, data = [], series()
    run = evaluate(lambda: built.append(1) or Distance(), data)
    assert run.under(3).alerts[0].tolist() == (run.scores >= 3).tolist()
    assert run.under(3).under(None).rule == run.rule
    other = run.against(Dataset("series", data.X, np.arange(400) % 100 == 20))
    assert same(other, run)
    assert other.rows[other.labels].tolist() == [120, 220, 320]
    assert built == [1]


@pytest.mark.parametrize("run", [evaluate, evaluate_suite])
@pytest.mark.parametrize("data", [pd.DataFrame({"flow": [1, 2]}), np.ones((4, 1)), Path("a.csv")])
def test_data_that_is_no_dataset_is_told_how_to_become_one(run, data):
    with pytest.raises(DatasetError, match=r"from_frame\(frame\).*from_file"):
        run(Distance, data)


@pytest.mark.parametrize("function", [evaluate, evaluate_suite, Run.from_scores, Metric, Protocol])
def test_every_argument_is_explained(function):
    for name in inspect.signature(function).parameters:
        assert f"{name}: " in function.__doc__


def test_a_run_can_be_made_again_on_other_points():
    run = evaluate(Distance, series(), seed=3, threshold=2)
    [other] = run_again([run], {"series": Points.of(series(), scale=True)}, jobs=1)
    assert same(other, evaluate(Distance, series(), scale=True))
    assert (other.seed, other.rule) == (3, run.rule)


def test_repeats_are_lazy_and_keep_everything_but_the_seed():
    built = []
    run = evaluate(
        lambda seed: built.append(seed) or Distance(), series(), threshold=0.3, shingle=2
    )
    repeats = run.repeat([5, 3, 9])
    assert built == [0]
    first = next(repeats)
    assert built == [0, 5]
    assert (first.seed, first.identity) == (5, run.identity)
    assert [it.seed for it in repeats] == [3, 9]
    assert 0 < first.seconds < 5


def test_scores_from_elsewhere_are_copied_and_cannot_be_repeated():
    scores = np.array([0.1, 0.9])
    run = Run.from_scores([0, 1], scores, name="pump", detector="R script")
    scores[:] = 0
    assert (run.metrics["auroc"], run.repeatable, run.values) == (1, False, None)
    with pytest.raises(InputError, match="cannot be repeated"):
        next(run.repeat([1]))


def test_the_labels_and_their_order_identify_scores_from_elsewhere():
    first = Run.from_scores([0, 1], [1, 2]).identity
    assert first == Run.from_scores([False, True], [7, 3]).identity
    assert first != Run.from_scores([1, 0], [1, 2]).identity
    assert first != Run.from_scores([0, 1], [1, 2], ordered=False).identity


@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [
        ([], [], "no labels"),
        ([0, 2], [1, 2], "must be 0 or 1"),
        ([0, 1], [1, 2, 3], "2 labels but 3 scores"),
        ([0, 1], ["low", "high"], "must be real numbers"),
        ([0, 1, 0], [1, None, np.nan], "2 NaN or None scores .* the first at index 1"),
        ([0, 1], np.ma.array([1, 2], mask=[0, 1]), "1 NaN or None score"),
    ],
)
def test_bad_scores_from_elsewhere_are_refused(labels, scores, message):
    with pytest.raises(InputError, match=message):
        Run.from_scores(labels, scores)


def test_a_suite_takes_patterns_names_datasets_and_lists_once_each():
    own = series()
    suite = evaluate_suite(Distance, "synthetic/f*", ["synthetic/flat_line", own], own, seed=3)
    assert list(suite.runs) == ["synthetic/flat_line", "synthetic/frequency_change", "series"]
    assert suite.name == "synthetic/f*+synthetic/flat_line+series+series"
    assert (suite.detector, suite.seed, suite.repeatable) == ("Distance", 3, True)
    assert suite.seconds == sum(run.seconds for run in suite.runs.values())
    assert same(suite.runs["series"], evaluate(Distance, own))


def test_a_suites_mean_leaves_out_what_is_undefined():
    runs = [
        Run.from_scores([0, 1], [1, 2], name="good"),
        Run.from_scores([0, 1], [1, 1], name="blind"),
        Run.from_scores([0, 0], [1, 2], name="normal"),
    ]
    suite = pickle.loads(pickle.dumps(Suite.from_runs(runs)))
    assert suite.metrics["auroc"] == 0.75
    assert suite.metrics[Metric("count", len, corpus=True)] == 3
    assert np.array_equal(suite.to_frame("auroc")["auroc"], [1, 0.5, np.nan], equal_nan=True)
    assert isinstance(Suite.from_runs(runs[2:]).metrics["auroc"], Undefined)


def test_a_mixed_suites_corpus_score_is_of_the_datasets_that_ask_for_it():
    asks = series(name="asks", protocol=Protocol(suite_metrics=("nab_standard",)))
    other = Dataset(
        "other", series().X, np.roll(series().y, 30), protocol=Protocol(metrics=["aupr"])
    )
    suite = evaluate_suite(Distance, asks, other)
    per_run = ["auroc", "affiliation_precision", "affiliation_f1", "aupr"]
    assert suite.default_metrics == (*per_run, "nab_standard")
    assert list(suite.to_frame()) == per_run
    assert suite.metrics["nab_standard"] == suite.runs["asks"].metrics["nab_standard"] > 90


def test_each_dataset_can_have_its_own_threshold():
    data, rules = [series(name=name) for name in "abc"], {"c": None, "b": 5, "a": 3}
    suite = evaluate_suite(Distance, data, threshold=rules)
    for made in (suite, *suite.repeat([1])):
        assert [run.rule for run in made.runs.values()] == [AtLeast(3), AtLeast(5), Budgets()]
    assert evaluate(Distance, data[1], threshold=rules).rule == AtLeast(5)


def test_runs_with_different_seeds_each_move_on_from_their_own():
    runs = [evaluate(Distance, series(name=str(seed)), seed=seed) for seed in (3, 10, 0)]
    repeats = Suite.from_runs(runs).repeat([3, 4, 2])
    seeds = [[run.seed for run in suite.runs.values()] for suite in repeats]
    assert seeds == [[3, 10, 0], [4, 11, 1], [2, 9, 2**32 - 1]]


def test_a_suite_repeats_with_each_seed():
    suite = evaluate_suite(
        lambda X, seed: X[:, 0] + seed, series(), series(200, name="short"), scale=True
    )
    repeats = list(suite.repeat([4, 2]))
    assert [(it.name, it.seed) for it in repeats] == [("series+short", 4), ("series+short", 2)]
    assert [int(run.scores.min()) for run in repeats[0].runs.values()] == [4, 4]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: evaluate_suite(Distance), "Name what to run on"),
        (lambda: evaluate_suite(Distance, []), "Name what to run on"),
        (lambda: evaluate_suite(Distance, series(), series()), "2 datasets named 'series'"),
        (lambda: evaluate_suite(Distance, series(), jobs=0), "jobs must be"),
        (lambda: evaluate_suite(Distance, series(), threshold={}), "no rule for 'series'"),
        (lambda: evaluate_suite(Distance, series(), threshold={"serie": 1}), "mean 'series'"),
        (lambda: evaluate_suite(Distance, series(), treshold=1), "mean 'threshold'"),
        (lambda: Suite.from_runs([]), "one or more runs"),
    ],
)
def test_bad_suites_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    "alerts",
    [
        [None, True, False, True],
        [np.nan, True, False, True],
        pd.Series([True, False, True, False]).shift(1),
        pd.Series([None, True, False, True], dtype="boolean"),
        np.ma.array([True, True, False, True], mask=[1, 0, 0, 0]),
    ],
    ids=["None", "NaN", "shifted", "nullable", "masked"],
)
def test_given_booleans_are_alerts_although_the_warmup_has_gaps(alerts):
    run = Run.from_scores([0, 0, 0, 1], alerts, warmup=1)
    assert [it.tolist() for it in run.alerts] == [[True, False, True]]


def test_a_suites_frame_takes_one_metric_in_place_of_a_list():
    suite = Suite.from_runs([Run.from_scores([0, 1], [0.1, 0.9])])
    assert suite.to_frame(Metric("top", lambda run: run.scores.max()))["top"].tolist() == [0.9]


def test_given_scores_in_another_order_than_the_labels_are_refused():
    labels = pd.Series([0, 1, 0, 0])
    scores = labels.astype(float).iloc[[1, 0, 3, 2]]
    with pytest.raises(DatasetError, match=r"another order. Pass .loc\[labels.index\]"):
        Run.from_scores(labels, scores)
    for pair in [(labels, labels.to_numpy()), (labels.to_numpy(), labels)]:
        with pytest.raises(DatasetError, match="The times' index"):
            Run.from_scores(*pair, timestamps=pd.Series([0, 60, 120, 180])[::-1])
    assert Run.from_scores(labels, scores.loc[labels.index]).metrics["auroc"] == 1


def test_given_scores_of_minus_one_and_one_are_refused():
    with pytest.raises(InputError, match="either may mean an anomaly"):
        Run.from_scores([0, 0, 1, 0], [None, 1, -1, 1], warmup=1)
    assert Run.from_scores([0, 0, 1], [-1, 0, 1]).metrics["auroc"] == 1


def test_a_threshold_that_never_alerts_on_unlabelled_data_gets_a_note():
    data = Dataset("traffic", [1.0, 2.0, 3.0, 4.0], unlabelled=True)
    assert evaluate(lambda X: X[:, 0], data, threshold=9).notes == (
        "Nothing alerts (score >= 9.0). The highest score is 4.",
    )


@pytest.mark.parametrize("dtype", [int, float])
def test_given_zeros_and_ones_are_alerts_unless_there_is_another_rule(dtype):
    labels, alerts = np.arange(100) >= 60, (np.arange(100) == 90).astype(dtype)
    run = Run.from_scores(labels, alerts)
    assert (run.metrics["alert_count"], run.metrics["detection_delay"]) == (1, 30)
    assert Run.from_scores(labels, alerts, threshold="budgets").alerts[-1].sum() == 40


def test_given_zeros_are_silence():
    assert Run.from_scores(np.zeros(9), np.zeros(9)).metrics["false_alert_rate"] == 0


def test_given_scores_that_are_newest_first_are_refused():
    times = pd.date_range("2024-01-01", periods=4, freq="h")[::-1]
    with pytest.raises(InputError, match="are newest first"):
        Run.from_scores([0, 1, 1, 0], [0, 5, 2, 1], timestamps=times)
    run = Run.from_scores([0, 1, 1, 0], [0, 5, 2, 1], timestamps=times, ordered=False)
    assert run.metrics["auroc"] == 1


NEWEST_FIRST = pd.date_range("2024-01-01", periods=6)[::-1]


@pytest.mark.parametrize("indexed", ["labels", "values"])
@pytest.mark.parametrize(
    "times",
    [
        NEWEST_FIRST.tz_localize("UTC"),
        NEWEST_FIRST.to_period("D"),
        pd.Index(NEWEST_FIRST.date),
        NEWEST_FIRST.delete(2).insert(2, pd.NaT),
        NEWEST_FIRST[[0, 2, 1, 3, 4, 5]],
        NEWEST_FIRST[:2].repeat(3),
        pd.MultiIndex.from_product([["pump"], NEWEST_FIRST]),
    ],
    ids=["zone", "periods", "dates", "gap", "swap", "two days", "levels"],
)
def test_a_pandas_index_of_dates_that_are_newest_first_is_refused(indexed, times):
    columns = {"labels": [0, 1, 1, 0, 0, 0], "values": [0, 5, 2, 1, 0, 0]}
    columns[indexed] = pd.Series(columns[indexed], times)
    labels, values = columns.values()
    with pytest.raises(InputError, match="are newest first"):
        Run.from_scores(labels, values)
    with pytest.raises(InputError, match="are newest first"):
        Dataset("pump", values, labels)
    assert Run.from_scores(labels, values, ordered=False).metrics["auroc"] == 1
    assert Run.from_scores(labels[::-1], values[::-1]).scores.tolist() == [0, 0, 1, 2, 5, 0]


@pytest.mark.parametrize(
    "times",
    [
        [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-02", tz="UTC")],
        pd.MultiIndex.from_arrays([NEWEST_FIRST[1::-1], NEWEST_FIRST[:2]]),
    ],
    ids=["with and without a zone", "levels that disagree"],
)
def test_an_index_whose_dates_have_no_clear_order_is_taken_as_it_is(times):
    assert Run.from_scores([0, 1], pd.Series([2, 5], times)).scores.tolist() == [2, 5]
