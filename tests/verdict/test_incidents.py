"""Lost incidents, flapping alerts, an operator's totals, and data without labels."""

from functools import partial

import numpy as np
import pytest

from pytest_tadeval import Dataset, Run, evaluate
from pytest_tadeval.verdict.result import Outcome
from tests.verdict.fleet import Fleet, monitor, steady
from tests.verdict.helpers import Baseline


@pytest.mark.parametrize("hosts", [4, pytest.param(24, marks=pytest.mark.slow)])
def test_muting_any_one_incident_is_red_and_names_it_whatever_the_tolerance(hosts):
    fleet = Fleet(hosts)
    for _ in range(11 if hosts > 4 else 2):
        fleet.next_month()
    baseline, data = Baseline(fleet.suite(), tolerance=0.2), fleet.datasets()
    for ticket in fleet.tickets:
        result = baseline.update(fleet.suite(datasets=data, muted=ticket["level"]))
        assert (result.outcome, result.missed) == (Outcome.REGRESSED, (ticket["ticket"],))
        assert (
            f"  {ticket['ticket']} on {ticket['host']} (severity: {ticket['severity']})"
            in result.causes
        )
        total = len(fleet.tickets)
        assert result.totals.startswith(f"found {total - 1} of {total} incidents (was {total}); ")
        assert baseline.diff.scores[0].row == ("", "lost_incidents")
        baseline.stored = baseline.previous


def test_a_tolerance_may_allow_lost_incidents():
    fleet = Fleet(3)
    baseline = Baseline(fleet.suite(), "false_alert_rate")
    muted = fleet.suite(muted=fleet.tickets[0]["level"])
    assert baseline.check(muted).failed
    assert not baseline.check(muted, tolerance={"lost_incidents": 1}).failed


def test_an_incident_that_only_some_seeds_found_may_be_missed():
    load = np.zeros(600)
    load[[300, 400, 500]] = 9, 9, 4
    data = Dataset("host", load, load > 0)

    def noisy(**edits):
        return evaluate(lambda X, seed: monitor(X, seed, blur=0.3, **edits), data, threshold=4)

    baseline = Baseline(noisy(), "auroc")
    assert baseline.check(noisy(muted=4), tolerance=0.9).missed == ()
    assert baseline.check(noisy(muted=9), tolerance=0.9).missed == ("row 300", "row 400")


def test_alerts_that_start_to_flap_are_a_drop():
    labels = np.arange(4000) % 1000 >= 800
    load = labels * (5 + np.sin(np.arange(4000)))
    data = Dataset("pump", load, labels)

    def alarm(hysteresis):
        def detect(X):
            alerts = np.zeros(len(X), dtype=bool)
            for row, value in enumerate(X[:, 0]):
                alerts[row] = value > 4.1 - hysteresis * alerts[row - 1]
            return alerts

        return evaluate(detect, data)

    rows = Baseline(alarm(2), tolerance=0.2).check(alarm(0)).scores
    assert [row.metric for row in rows if row.outcome is Outcome.REGRESSED] == ["repeat_alerts"]


@pytest.mark.parametrize("threshold", [4, None])
@pytest.mark.parametrize(
    "edit",
    [
        lambda scores: np.roll(scores, 144),
        lambda scores: np.where(scores > 4, 0, scores),
        lambda scores: np.where(np.arange(len(scores)) % 97 == 0, 99, scores),
    ],
    ids=["moved", "vanished", "appeared"],
)
def test_alerts_on_unlabelled_data_may_not_move_vanish_or_appear(edit, threshold):
    fleet = Fleet(1)

    def suite(edit=np.asarray):
        data = fleet.datasets(unlabelled=True)
        return fleet.suite(lambda X: edit(steady(X)), threshold, data)

    baseline = Baseline(suite())
    fleet.next_month()
    assert baseline.check(suite()).outcome is Outcome.UNCHANGED
    message = baseline.message(suite(edit))
    assert "alert_agreement" in message
    assert "2024-01-0" in message
    baseline.refresh(suite())
    assert baseline.check(suite()).changes == ()
    baseline.update(suite(edit))
    assert baseline.diff.outcome is Outcome.REGRESSED
    assert baseline.check(suite(edit)).outcome is Outcome.UNCHANGED


def test_seed_noise_passes_in_a_suite_of_labelled_and_unlabelled_series():
    fleet = Fleet(2)
    data = [fleet.datasets()[0], fleet.datasets(unlabelled=True)[1]]
    baseline = Baseline(fleet.suite(monitor, datasets=data, blur=0.7), seeds=20)
    assert {metric for name, metric in baseline.stored.rows if name == "web2"} == {
        "alert_agreement",
        "alert_overlap",
    }
    assert not baseline.refresh(fleet.suite(monitor, datasets=data, blur=0.7, shift=500)).failed
    muted = fleet.suite(monitor, datasets=data, blur=0.7, muted=fleet.tickets[1]["level"])
    assert baseline.check(muted).outcome is Outcome.REGRESSED


@pytest.mark.parametrize("kept", [slice(60, None), slice(None, None, 2)], ids=["late", "flapping"])
def test_long_alerts_on_unlabelled_data_may_not_start_late_or_flap(kept):
    def alerting(kept):
        alerts = np.zeros((3, 6000), dtype=bool)
        alerts[:, 3000:3072][:, kept] = True
        return evaluate(lambda X: alerts.ravel(), Dataset("host", range(18_000), unlabelled=True))

    rows = Baseline(alerting(slice(None))).check(alerting(kept)).scores
    assert [row.metric for row in rows if row.outcome is Outcome.REGRESSED] == ["alert_overlap"]


def test_silence_does_not_pass_where_only_false_alerts_of_a_table_are_guarded():
    labels = np.arange(400) % 10 == 0
    scores = labels + np.random.RandomState(0).normal(0, 0.3, 400)
    at = partial(Run.from_scores, labels, scores, ordered=False)
    result = Baseline(at(threshold=0.5), "false_alert_rate").check(at(threshold=9))
    assert [row.metric for row in result.scores if row.outcome.fails] == ["pointwise_recall"]


@pytest.mark.parametrize(("rows", "start"), [(50, ""), (51, "alerts on 51% of the rows; ")])
def test_the_totals_start_with_the_share_of_rows_that_alert_if_it_is_above_half(rows, start):
    alerting = Run.from_scores(np.arange(100) >= 90, np.arange(100), threshold=100 - rows)
    assert Baseline(alerting).recorded.totals.startswith(f"{start}found 1 of 1 incident; ")


def test_five_seeds_do_not_lose_incidents_by_luck():
    load = 4.0 * (np.arange(2000) % 100 == 99)

    def at(shift):
        detector = partial(monitor, blur=0.3, shift=shift)
        return evaluate(detector, Dataset("host", load + 0.1 * (load > 0), load > 0), threshold=4)

    baseline = Baseline(at(0), "auroc", seeds=5)
    assert sum(baseline.check(at(100 * it)).failed for it in range(1, 21)) <= 1


def test_a_recording_shows_the_mean_of_the_incidents_that_its_seeds_find():
    labels = np.arange(400) % 100 == 99
    data = Dataset("host", 4.0 * labels, labels)

    def sleepy(X, seed):
        return X[:, 0] * (np.arange(400) < 300 + 100 * (seed % 2))

    recorded = Baseline(evaluate(sleepy, data, threshold=2), seeds=20).recorded
    assert recorded.totals.startswith("found 3.5 of 4 incidents")
