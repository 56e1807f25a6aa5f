"""`compare`, against scipy called by hand and against aeon and scikit-posthocs."""

import html
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from river import anomaly
from scipy import stats

from pytest_tadeval import Run, Suite, TadError, compare, evaluate_suite
from pytest_tadeval.wording import printable
from tests.reports.results import names


def frame(datasets, gaps, seed=0, decimals=9):
    noise = np.random.RandomState(seed).normal(0.5, 0.05, (datasets, len(gaps)))
    return pd.DataFrame((noise + gaps).round(decimals)).rename(columns="D{}".format)


def by_hand(values):
    """Holm's p-value for each pair, with scipy's test called once for each."""
    raw = {
        (a, b): 1.0 if values[a].equals(values[b]) else stats.wilcoxon(values[a], values[b]).pvalue
        for a, b in itertools.combinations(values, 2)
    }
    adjusted, highest = {}, 0.0
    for done, pair in enumerate(sorted(raw, key=raw.get)):
        adjusted[pair] = highest = max(highest, min(1.0, (len(raw) - done) * raw[pair]))
    return adjusted


@settings(max_examples=25)
@given(
    datasets=st.sampled_from([2, 5, 7, 14, 30, 60]),
    gaps=st.lists(st.sampled_from([0, 0.02, 0.1]), min_size=3, max_size=4),
    seed=st.integers(0, 1000),
    decimals=st.sampled_from([1, 2, 9]),
)
def test_every_figure_is_scipys(datasets, gaps, seed, decimals):
    pytest.importorskip("scipy", "1.15", "older releases approximate the test where values tie")
    values = frame(datasets, gaps, seed, decimals)
    found = compare(values)
    table, leader = found.table.loc[values.columns], values[found.table.index[0]]
    ranks = stats.rankdata(-values, axis=1).mean(axis=0)
    assert table["mean_rank"].tolist() == pytest.approx(ranks)
    assert found.table["mean_rank"].is_monotonic_increasing
    assert table["mean"].tolist() == pytest.approx(values.mean().tolist())
    for column, relation in {"wins": values.gt, "ties": values.eq, "losses": values.lt}.items():
        assert table[column].tolist() == relation(leader, axis=0).sum().tolist()
    if values.nunique(axis=1).max() > 1:
        assert found.friedman == pytest.approx(stats.friedmanchisquare(*values.T.values).pvalue)
    for pair, p_value in by_hand(values).items():
        assert found.p_values.loc[pair] == pytest.approx(p_value)
    assert found.table["p_value"].tolist() == found.p_values.iloc[0].tolist()


@pytest.mark.parametrize("name", ["uni", "multi"])
def test_tsb_ads_published_tables_give_aeons_ranks_and_scikit_posthocs_p_values(mirror, name):
    reference = json.loads((Path(__file__).parents[1] / "reference/posthocs.json").read_bytes())
    expected = reference[name]
    values = pd.read_csv(mirror / f"tsb-ad/published/{name}_VUS-PR.csv", index_col="file")
    found = compare(values.loc[:, :"ts_len"].iloc[:, :-1], "vus_pr")
    assert found.table["mean_rank"].to_dict() == pytest.approx(expected["mean_ranks"], abs=5e-5)
    for detector, p_values in expected["p_values"].items():
        assert found.p_values[detector].to_dict() == pytest.approx(p_values, rel=1e-6, abs=0)


def test_the_best_are_all_that_the_leader_does_not_beat_significantly():
    assert sorted(compare(frame(30, [0.2, 0.2, 0.1, 0])).best) == ["D0", "D1"]
    assert compare(frame(30, [0.2, 0.2, 0.1, 0]), "false_alert_rate").best == ["D3"]


def test_five_datasets_prove_nothing_and_six_can():
    assert compare(frame(5, [0.4, 0])).best == ["D0", "D1"]
    assert "too few datasets" in compare(frame(5, [0.4, 0])).to_markdown()
    assert compare(frame(6, [0.4, 0])).best == ["D0"]
    assert compare(frame(6, [0.4, 0]), alpha=0.01).best == ["D0", "D1"]


def test_no_pair_counts_unless_friedmans_test_finds_a_difference():
    # The first always beats the second by a hair, and the others land far to either side.
    values = frame(14, [0] * 8, seed=3)
    values["D0"] += 0.01
    values["D1"] = values["D0"] - np.linspace(1e-6, 2e-6, 14)
    found = compare(values)
    assert found.p_values.loc["D0", "D1"] < 0.05 < found.friedman
    assert len(found.best) == 8


def test_a_detector_that_is_significantly_better_than_the_leader_is_among_the_best():
    # The leader wins more often, by a hair, and the other wins by far.
    gains = np.r_[np.linspace(-1e-3, -2e-3, 31), np.linspace(0.1, 0.2, 29)]
    found = compare(pd.DataFrame({"often": np.full(60, 0.5), "far": 0.5 + gains}))
    assert found.table["p_value"]["far"] < 0.05
    assert found.best == ["often", "far"]


def test_equal_detectors_tie():
    found = compare(pd.DataFrame(dict.fromkeys("abc", np.linspace(0, 1, 20))))
    assert (found.best, found.friedman, found.p_values.min().min()) == (list("abc"), 1, 1)


def test_a_crowd_is_tested_against_its_leader_and_never_more_strictly(monkeypatch):
    values = frame(25, np.linspace(0, 0.15, 12))
    exact = compare(values).table["p_value"]
    monkeypatch.setattr("pytest_tadeval.reports.ranking.comparison._MOST_FOR_ALL_PAIRS", 5)
    found = compare(values)
    assert (found.table["p_value"] >= exact).all()
    assert 1 < len(found.best) < 12


def test_suites_are_compared_on_their_runs_values():
    suites = {
        "gaussian": evaluate_suite(anomaly.GaussianScorer, "synthetic/[ds]*", max_points=900),
        "deviation": evaluate_suite(
            anomaly.StandardAbsoluteDeviation, "synthetic/[ds]*", max_points=900
        ),
    }
    found = compare(suites, metric="aupr")
    for name, suite in suites.items():
        assert found.table["mean"][name] == pytest.approx(suite.metrics["aupr"])
    assert repr(found).startswith("<Leaderboard of aupr on ")


def suite(labels=(0, 0, 1), datasets="ab", **options):
    runs = (Run.from_scores(labels, [0.1, 0.2, 0.9], name=it, **options) for it in datasets)
    return Suite.from_runs(runs)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"labels": (0, 1, 1)}, "values or labels of a differ"),
        ({"warmup": 1}, "protocols of a differ"),
        ({"datasets": "abc"}, r"names differ \(c\)"),
    ],
)
def test_runs_under_other_conditions_are_not_ranked(other, said):
    with pytest.raises(TadError, match=said):
        compare({"x": suite(), "y": suite(**other)})


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (([1, 2],), "a dict of suites by name"),
        (({"x": 1, "y": 2},), "Expected a Run or a Suite"),
        (({},), "two or more"),
        ((frame(3, [0]),), "two or more"),
        ((frame(3, [0, 0]).assign(file="a"),), "file holds no numbers"),
        ((frame(3, [0, np.nan]),), "On no dataset"),
        ((frame(3, [0, 0]), "aurco"), "auroc"),
    ],
)
def test_bad_input_is_refused(arguments, said):
    with pytest.raises(TadError, match=said):
        compare(*arguments)


def test_a_level_must_be_a_probability():
    with pytest.raises(TadError, match="alpha is a level"):
        compare(frame(3, [0, 0]), alpha=5)


def test_a_dataset_without_a_value_is_left_out_and_named():
    values = frame(3, [0, 0]).set_axis(["a", "quiet", "c"])
    values.loc["quiet", "D1"] = np.nan
    found = compare(values)
    assert found.datasets == ["a", "c"]
    assert "Left out for lack of a value: quiet." in found.to_markdown()


@settings(max_examples=30)
@given(names)
def test_names_stay_text_in_markdown(name):
    found = compare(frame(8, [0.4, 0]).rename(columns={"D0": name}))
    page = MarkdownIt("commonmark").enable("table").render(found._repr_markdown_())
    cells = re.findall(r"<td[^>]*>(.*?)</td>", page)
    assert html.unescape(cells[0]) == f"<strong><code>{printable(name)}</code></strong>"
    assert (cells[5], cells[8:]) == ("<code>D1</code>", ["0/0/8", "0.0078"])


def test_small_rates_keep_their_digits():
    text = compare(pd.DataFrame({"a": [0.00012], "b": [0.00034]}), "false_alert_rate").to_markdown()
    assert re.findall(r"0\.0\d+", text) == ["0.00012", "0.00034"]


def test_a_detector_without_any_value_is_named():
    with pytest.raises(TadError, match="fewest values is b"):
        compare(pd.DataFrame({"a": [0.9, 0.8], "b": np.nan}))


def test_names_stay_text_in_latex():
    values = frame(8, [0.4, 0]).set_axis([r"\input{x}_1 & 5%", "[a]\n$#^~<|"], axis=1)
    rows = [line for line in compare(values).to_latex().splitlines() if line.endswith(r"\\")]
    first, second = (re.split(r"(?<!\\)&", row)[0].strip() for row in rows[1:])
    assert first == r"\textbf{\textbackslash{}input\{x\}\_1 \& 5\%}"
    assert second == (
        r"{[a]\textbackslash{}n\$\#\textasciicircum{}\textasciitilde{}\textless{}\textbar{}}"
    )


def test_the_diagram_joins_the_detectors_that_no_test_tells_apart():
    found = compare(frame(30, [0.3, 0.3, 0.15, 0, 0]).rename(columns={"D2": "<b>"}))
    figure, ranks = found.plot(), found.table["mean_rank"].tolist()
    bars = [list(trace.x) for trace in figure.data if trace.name]
    assert bars == [ranks[:2], ranks[3:]]
    assert figure.layout.annotations[2].text == f"&#60;b&#62; ({ranks[2]:.2f})"


def test_runs_with_different_thresholds_are_compared():
    def run(threshold):
        return Run.from_scores([0, 0, 1, 1], [1, 2, 3.8, 5], threshold=threshold)

    board = compare({"4": run(4), "3.5": run(3.5)}, "pointwise_recall")
    assert board.table["mean"].to_dict() == {"3.5": 1.0, "4": 0.5}
