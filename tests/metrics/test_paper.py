"""The affiliation paper's theorems, controls and results."""

import runpy
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_tadeval import metrics
from pytest_tadeval.errors import InputError
from tests.metrics import literal
from tests.metrics.cases import close, flags, labelled, pair, reference

EXAMPLE = Path(__file__).parents[2] / "examples" / "paper" / "reproduce.py"
ROWS = reference("paper_table")["rows"]
SERIES = sorted({row["dataset"] for row in ROWS})


@cache
def vector(mirror, series, name):
    return np.loadtxt(mirror / "affiliation-paper" / f"{series}_{name}.gz", dtype=np.int8)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['dataset']}-{row['algorithm']}")
def test_the_papers_table_is_reproduced(row, mirror):
    series = [vector(mirror, row["dataset"], name) for name in ("groundtruth", row["algorithm"])]
    result, expected = metrics.affiliation(*series), row["affiliation"]
    assert f"{result.precision:.2f}/{result.recall:.2f}/{result.f1:.2f}" == expected["paper_cell"]
    checks = [(result, expected), (metrics.pointwise(*series), row["classical"])]
    checks += [(metrics.range_based(*series, **e["params"]), e) for e in row["range_based"]]
    for result, expected in checks:
        assert pair(result) == close([expected["precision"], expected["recall"]])
    for expected in row["tapr"]:
        result = metrics.tapr(*series, **expected["params"])
        assert pair(result) == close([min(expected["tap"], 1), expected["tar"]])


@pytest.mark.parametrize("series", SERIES)
def test_the_adversary_is_the_papers_own(series, mirror):
    labels, trivial, adversary = (
        vector(mirror, series, name) for name in ("groundtruth", "trivial", "adversary")
    )
    assert (metrics.adversary_alerts(labels, trivial=trivial) == adversary).all()


def run_example(monkeypatch, folder):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(folder)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")


def test_the_example_prints_the_papers_findings(mirror, monkeypatch, capsys):
    run_example(monkeypatch, mirror / "affiliation-paper")
    printed = capsys.readouterr().out
    assert "Of 35 events, seq2seq beats iForest on 21, and on 13 in both" in printed
    for series in SERIES:
        rows = [line.split()[2:] for line in printed.splitlines() if line.startswith(series)]
        _, adversary, *detectors = np.array([[c.split("/") for c in row] for row in rows], float)
        assert (adversary[1:3, 2] > np.array(detectors)[:, 1:3, 2]).all()
        assert 0.49 <= adversary[3, 0] <= 0.54


def test_the_example_says_which_folder_it_needs(tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run_example(monkeypatch, tmp_path)
    assert "is not the data folder" in capsys.readouterr().err


def test_the_adversary_games_the_range_metrics_and_not_affiliation():
    labels = flags([(start, start + 200) for start in range(1000, 20_000, 2000)], 20_000)
    alerts = metrics.adversary_alerts(labels)
    assert alerts.mean() > 0.99
    assert metrics.range_based(labels, alerts).f1 > 0.95
    assert metrics.tapr(labels, alerts).f1 > 0.93
    assert metrics.affiliation(labels, alerts).precision == close(0.5, 0.01)


@given(labelled())
def test_the_trivial_alert_has_full_precision_and_recalls_one_event(labels):
    result = metrics.affiliation(labels, metrics.trivial_alerts(labels))
    assert pair(result) == close([1, 1 / len(literal.runs(labels))])


@given(labelled())
def test_the_adversary_alerts_everywhere_but_in_and_beside_the_trivial_alert(labels):
    (known,) = literal.runs(metrics.trivial_alerts(labels))
    beside = range(known.start - 1, known.stop + 1)
    expected = [i not in beside or i in known[::2] for i in range(len(labels))]
    assert metrics.adversary_alerts(labels).tolist() == expected


def test_the_controls_need_one_event_to_start_from():
    with pytest.raises(InputError, match="no event to alert on"):
        metrics.adversary_alerts([0, 0, 0])
    with pytest.raises(InputError, match="one run of ones, not 2"):
        metrics.adversary_alerts([1, 0, 1], trivial=[1, 0, 1])


def test_random_alerts_follow_their_seed_and_count():
    labels = flags([(10, 30)], 200)
    first, again, other = (metrics.random_alerts(labels, seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert (first.sum(), metrics.random_alerts(labels, count=7).sum()) == (20, 7)


@given(st.integers(0, 9), st.integers(1, 10))
def test_one_random_instant_expects_half_recall_and_a_little_more_precision(start, length):
    event, share = [(start, start + length)], length / 20
    instants = np.arange(0.25, 20, 0.5)
    results = [metrics.affiliation_from_events(event, [(t, t)], (0, 20)) for t in instants]
    assert np.mean([r.precision for r in results]) == close(0.5 + share**2 / 2)
    assert np.mean([r.recall for r in results]) == close(0.5, 1e-3)


@given(st.integers(0, 9), st.integers(1, 10))
def test_alerts_everywhere_have_full_recall_and_the_precision_of_chance(start, length):
    result = metrics.affiliation(flags([(start, start + length)], 20), np.ones(20))
    assert pair(result) == close([0.5 + (length / 20) ** 2 / 2, 1])


@given(st.floats(0.01, 1))
def test_one_instant_at_the_centre_of_a_centred_event(share):
    event = [(0.5 - share / 2, 0.5 + share / 2)]
    recall = 1 - share / 2 + max(share - 0.5, 0) ** 2 / (2 * share)
    assert pair(metrics.affiliation_from_events(event, [(0.5, 0.5)], (0, 1))) == close([1, recall])
