"""A check repeats its baseline's conditions, and a refresh moves on without lowering the bar."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sklearn.ensemble import IsolationForest

from pytest_tadeval import Dataset, Metric, Run, Suite, evaluate
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.two_records import compare_records
from tests.verdict.fleet import Fleet, monitor
from tests.verdict.helpers import Baseline, run, surprise

REFRESH, UPDATE = ("--tad-refresh",), ("--tad-update",)
HARMS = [{"gain": 0.3}, {"window": 2}, {"gain": 1.6}]


@pytest.fixture
def fleet():
    return Fleet(3)


def test_appended_rows_are_judged_on_the_old_ones_for_one_more_run(fleet):
    baseline = Baseline(fleet.suite(monitor, blur=0.05))
    fleet.next_month()
    result = baseline.check(fleet.suite(monitor, blur=0.05))
    assert (result.outcome, result.runs) == (Outcome.UNCHANGED, 2)
    assert result.changes == ("3 series have 900 new rows",)
    assert result.due == ("new data or metrics",)
    assert baseline.check(fleet.suite(monitor, blur=0.05, gain=0.3)).outcome is Outcome.REGRESSED
    assert not baseline.refresh(fleet.suite(monitor, blur=0.05)).failed
    again = baseline.check(fleet.suite(monitor, blur=0.05))
    assert (again.runs, again.changes, again.due) == (1, (), ())
    assert (baseline.diff.outcome, baseline.diff.changes) == (Outcome.UNCHANGED, result.changes)


def test_a_corrected_label_is_judged_on_the_old_labels_with_no_further_run(fleet):
    baseline = Baseline(fleet.suite())
    fleet.tickets[1]["last"] += 1
    result = baseline.check(fleet.suite())
    assert (result.outcome, result.runs) == (Outcome.UNCHANGED, 1)
    assert result.changes == ("the labels of web2 changed on 1 row",)
    assert baseline.check(fleet.suite(gain=0.3)).missed == ("INC-1", "INC-2", "INC-3")


def test_a_deleted_ticket_or_a_new_exclusion_does_not_hide_that_it_is_missed(fleet):
    baseline = Baseline(fleet.suite())
    ticket = fleet.tickets[0]
    web1, *others = fleet.datasets()
    for labels, excluded in [(0 * web1.y, None), (web1.y, web1.y)]:
        edited = Dataset(
            "web1", web1.to_frame(), labels, timestamps=web1.timestamps, excluded=excluded
        )
        data = [edited, *others]
        assert not baseline.check(fleet.suite(datasets=data)).failed
        assert baseline.refresh(fleet.suite(datasets=data, muted=ticket["level"])).failed


def pump_with(*logged):
    """A pump with three bursts of load, of which the log has those at these rows."""
    load = np.random.RandomState(0).normal(size=900)
    load[400:410], load[600:610], load[800:810] = 9, 6, -6
    return Dataset("pump", load, events=[(row, row + 9) for row in logged])


def above(limit, data, size=lambda load: load):
    return evaluate(lambda X: size(X[:, 0]), data, threshold=limit)


def test_losing_a_newly_logged_incident_is_not_taken_for_one_false_alert_fewer():
    baseline = Baseline(above(4, pump_with(400)))
    assert baseline.check(above(7, pump_with(400))).outcome is Outcome.IMPROVED
    result = baseline.refresh(above(7, pump_with(400, 600)))
    assert (result.failed, result.accept_with) == (True, UPDATE)
    assert "if the old detector found rows 600 to 609" in result.notes[0]
    assert not baseline.refresh(above(4, pump_with(400, 600))).failed
    assert baseline.check(above(7, pump_with(400, 600))).missed == ("rows 600 to 609",)


def test_a_newly_logged_incident_that_was_always_missed_fails_no_harmless_edit():
    baseline = Baseline(above(4, pump_with(400)))
    assert not baseline.check(above(4, pump_with(400, 800))).failed
    assert not baseline.check(above(8, pump_with(400, 800), lambda load: 2 * load)).failed


def test_a_gain_within_the_tolerance_does_not_hide_a_newly_logged_incident():
    baseline = Baseline(above(4, pump_with(400)), "false_alert_rate")
    loose = {"tolerance": {"false_alert_rate": 0.5}}
    assert baseline.check(above(7, pump_with(400)), **loose).outcome is Outcome.WITHIN_NOISE
    assert baseline.check(above(7, pump_with(400, 600)), **loose).failed


def test_an_incident_that_was_always_missed_does_not_become_new_by_a_longer_end():
    baseline, longer = Baseline(above(4, pump_with(400, 800))), pump_with(400, 800, 801)
    assert baseline.check(above(7, longer)).outcome is Outcome.IMPROVED


def test_losing_a_newly_logged_incident_is_no_gain_without_a_threshold_either():
    baseline = Baseline(above(None, pump_with(400, 600), abs))
    assert not baseline.check(above(None, pump_with(400, 600))).failed
    assert "misses a newly logged" in baseline.message(above(None, pump_with(400, 600, 800)))


@pytest.mark.parametrize("shift", range(1000, 6000, 1000))
def test_seed_noise_is_no_gain_that_a_newly_logged_incident_could_explain(shift):
    def noisy(data, shift):
        def scores(X, seed):
            return X[:, 0] + np.random.RandomState(seed + shift).normal(0, 2, len(X))

        return evaluate(scores, data, threshold=5)

    baseline = Baseline(noisy(pump_with(400, 600), 0))
    assert not baseline.check(noisy(pump_with(400, 600, 800), shift)).failed


def test_a_fix_that_comes_with_its_ticket_is_told_to_refresh_the_labels_first():
    baseline = Baseline(above(4, pump_with(400)))
    advice = "run --tad-refresh with the new labels and the old detector first"
    assert advice not in baseline.message(above(4, pump_with(400), abs))
    assert advice in baseline.message(above(4, pump_with(400, 800), abs))
    assert not baseline.refresh(above(4, pump_with(400, 800))).failed
    assert baseline.check(above(4, pump_with(400, 800), abs)).outcome is Outcome.IMPROVED


def loads(rows, *, first=0, gap=None, **labels):
    """These rows of a series with one burst of load, at row 400."""
    load = np.random.RandomState(0).normal(size=1500)
    load[400:410], load[gap or []] = 9, np.nan
    return Dataset("pump", load[first : first + rows], **labels or {"events": [(400, 409)]})


def test_an_update_records_a_detector_that_cannot_run_on_the_old_rows():
    def against_forecast(rows):
        forecast = np.zeros(rows)
        return evaluate(lambda X: X[:, 0] - forecast, loads(rows), threshold=4)

    baseline = Baseline(against_forecast(700))
    assert "not on the old ones. lambda failed" in baseline.message(against_forecast(900))
    assert baseline.refresh(against_forecast(900)).accept_with == UPDATE
    assert not baseline.update(against_forecast(900)).failed
    assert baseline.check(against_forecast(900)).outcome is Outcome.UNCHANGED


@pytest.mark.parametrize("missing", ["previous", "drop"])
def test_a_rule_for_the_first_gap_is_judged_on_the_old_rows(missing):
    def scored(data, limit=4, **options):
        return evaluate(lambda X: X[:, 0], data, threshold=limit, **options)

    baseline, longer = Baseline(scored(loads(700))), loads(900, gap=[800])
    assert baseline.refresh(scored(longer, 10, missing=missing)).outcome is Outcome.REGRESSED
    assert not baseline.refresh(scored(longer, missing=missing)).failed
    assert baseline.diff.outcome is Outcome.UNCHANGED
    assert baseline.check(scored(longer, missing=missing)).due == ()
    other = {"previous": "drop", "drop": "previous"}[missing]
    assert "missing was" in baseline.message(scored(loads(1000, gap=[800]), missing=other))


def test_a_rule_for_gaps_is_stored_for_a_series_that_has_none():
    baseline = Baseline(evaluate(lambda X: X[:, 0], loads(700)))
    result = baseline.refresh(evaluate(lambda X: 2 * X[:, 0], loads(700), missing="previous"))
    assert (result.failed, result.changes) == (False, ("pump has another rule for gaps",))
    assert not baseline.diff.outcome.fails


def test_a_detector_without_a_digest_is_not_told_to_split_its_commit():
    def given(first):
        load = loads(700, first=first).X
        return Run.from_scores(load > 8, load, timestamps=first + np.arange(700), threshold=4)

    result = Baseline(given(0)).refresh(given(50))
    assert result.accept_with == UPDATE
    assert result.notes[0].endswith("cannot be told, so review its new values.")


def test_a_refresh_does_not_move_unlabelled_data_to_a_window_without_alerts():
    baseline = Baseline(above(4, loads(700, unlabelled=True)))
    refused = baseline.refresh(above(4, loads(700, first=700, unlabelled=True)))
    assert refused.accept_with == UPDATE
    assert "would not guard alert_agreement" in refused.notes[-1]
    assert not baseline.refresh(above(4, loads(700, first=50, unlabelled=True))).failed


def test_the_first_incident_of_a_series_brings_new_metrics_and_fails_nothing():
    load = np.random.RandomState(0).normal(size=900)
    load[800:805] = 9
    before, after = (Dataset("pump", load[:rows], load[:rows] > 8) for rows in (700, 900))
    baseline = Baseline(evaluate(lambda X: X[:, 0], before, threshold=3))
    result = baseline.refresh(evaluate(lambda X: X[:, 0], after, threshold=3))
    assert result.changes[0] == "pump has 200 new rows"
    assert not result.outcome.fails
    assert ("pump", "detection_delay") in baseline.stored.rows


def test_a_series_that_is_gone_fails_and_the_others_are_still_judged(fleet):
    baseline = Baseline(fleet.suite())
    fleet.retire_host()
    result = baseline.refresh(fleet.suite())
    assert (result.failed, result.accept_with) == (True, ("--tad-refresh", "--tad-prune"))
    assert {row.dataset for row in result.scores} == {"", "web2", "web3"}
    assert baseline.refresh(fleet.suite(gain=0.3), prune=True).outcome is Outcome.REGRESSED
    assert "web1" in baseline.stored.datasets
    assert not baseline.refresh(fleet.suite(), prune=True).failed
    assert list(baseline.stored.datasets) == ["web2", "web3"]


def scoring(**values):
    return Suite.from_runs(
        Run.from_scores([0, 0, 1], [value, 0, 2], name=name) for name, value in values.items()
    )


FIRST = Metric("first", lambda run: run.scores[0])


def test_the_mean_of_the_series_that_are_left_is_still_guarded():
    baseline = Baseline(scoring(a=0.2, b=0.8, c=0.9), FIRST, dataset_tolerance=0.2)
    mean, *_ = baseline.refresh(scoring(b=0.75, c=0.85), prune=True).scores
    assert (mean.outcome, mean.baseline, mean.now) == (
        Outcome.REGRESSED,
        *map(pytest.approx, (0.85, 0.8)),
    )


def test_changed_old_rows_are_taken_only_with_an_untouched_detector(fleet):
    baseline = Baseline(fleet.suite())
    fleet.forget_old_rows()
    for edit in ({"window": 47}, {"threshold": 4.01}):
        result = baseline.refresh(fleet.suite(**edit))
        assert (result.failed, result.accept_with) == (True, UPDATE)
        assert "separate commits" in result.notes[0]
    assert baseline.check(fleet.suite(gain=0.3)).outcome is Outcome.REGRESSED
    assert baseline.check(fleet.suite()).accept_with == REFRESH
    assert not baseline.refresh(fleet.suite()).failed
    assert not baseline.diff.outcome.fails
    assert "found 3 of 3 incidents" in baseline.diff.notes[-1]
    assert baseline.check(fleet.suite()).outcome is Outcome.UNCHANGED


def two_sensors(first=0, rows=600, train_spread=None, train_rows=100, **options):
    """A run on a window of a host whose second sensor shows one of its two incidents."""
    values = np.random.RandomState(0).normal(size=(1000, 2))
    values[300:305, 0] = values[500:505, 1] = 9
    times = pd.date_range("2024-01-01", periods=1000, freq="min")
    frame = pd.DataFrame(values, times, ["u", "v"]).assign(label=values.max(axis=1) == 9)
    if train_spread:
        clean = train_spread * np.random.RandomState(1).normal(size=(train_rows, 2))
        options["train"] = pd.DataFrame(clean, columns=["u", "v"])
    data = Dataset.from_frame(frame[first : first + rows], **options)
    return evaluate(Sigmas, data, fit="warmup", threshold=5)


class Sigmas:
    def fit(self, X):
        self.sigmas = np.asarray(X).std(axis=0)

    def score(self, X):
        return (np.abs(np.asarray(X)) / self.sigmas).max(axis=1)


@pytest.mark.parametrize(
    ("recorded", "harmless", "harmful"),
    [
        ({}, {"features": ["v", "u"]}, {"ignore": ["v"]}),
        ({"train_spread": 1}, {"train_spread": 1, "train_rows": 150}, {"train_spread": 10}),
    ],
    ids=["features", "training rows"],
)
def test_what_the_detector_is_given_is_judged_as_part_of_it(recorded, harmless, harmful):
    baseline = Baseline(two_sensors(**recorded))
    assert baseline.refresh(two_sensors(rows=700, **harmful)).outcome is Outcome.REGRESSED
    assert baseline.refresh(two_sensors(first=50, **harmful)).accept_with == UPDATE
    result = baseline.refresh(two_sensors(rows=700, **harmless))
    assert "frame has other features or training rows" in result.changes
    assert not result.outcome.fails
    assert not baseline.diff.outcome.fails
    assert baseline.check(two_sensors(rows=700, **harmless)).due == ()
    assert not baseline.refresh(two_sensors(first=50, **harmless)).failed


def test_a_refresh_drops_no_guard_with_new_data(fleet):
    baseline = Baseline(fleet.suite())
    no_log = fleet.suite(datasets=fleet.datasets(events=[]))
    result = baseline.refresh(no_log)
    assert (result.failed, result.proposal) == (False, None)
    assert "would not guard affiliation_f1" in result.notes[-1]
    assert baseline.refresh(fleet.suite(datasets=fleet.datasets(unlabelled=True))).failed
    fleet.loads = {host: np.append(load[1:], 0) for host, load in fleet.loads.items()}
    assert baseline.check(fleet.suite()).accept_with == REFRESH
    baseline.metrics = "auroc"
    assert baseline.refresh(fleet.suite()).accept_with == UPDATE


def test_a_refresh_keeps_the_guard_on_incidents_when_the_threshold_is_taken_out(fleet):
    baseline = Baseline(fleet.suite(), "auroc")
    assert baseline.refresh(fleet.suite(threshold=None)).failed
    assert baseline.check(fleet.suite(threshold=5000)).failed


def test_first_labels_replace_the_baselines_alerts_only_under_the_same_threshold(fleet):
    baseline = Baseline(fleet.suite(datasets=fleet.datasets(unlabelled=True)))
    assert "changed between unlabelled and labelled" in baseline.check(fleet.suite()).notes[0]
    assert baseline.refresh(fleet.suite(threshold=5000)).failed
    assert not baseline.refresh(fleet.suite()).failed


def test_a_window_can_move_on_after_a_refresh_has_stored_a_new_library(fleet):
    baseline = Baseline(fleet.suite())
    fleet.forget_old_rows()
    baseline.refresh(fleet.suite())
    baseline.stored = replace(baseline.stored, libraries=baseline.stored.libraries | {"numpy": "1"})
    assert baseline.refresh(fleet.suite()).due == ("other libraries",)
    fleet.forget_old_rows()
    assert not baseline.refresh(fleet.suite()).failed


def test_given_scores_of_a_later_window_are_not_laid_under_the_old_labels():
    def window(first):
        labels = np.arange(first, first + 500) % 100 == 60
        return Run.from_scores(labels, 1.0 * labels, timestamps=np.arange(first, first + 500))

    assert Baseline(window(0)).check(window(30)).outcome is Outcome.NOT_COMPARABLE


def test_a_threshold_gets_a_verdict(fleet):
    baseline = Baseline(fleet.suite())
    assert not baseline.check(fleet.suite(threshold=4.2)).failed
    message = baseline.message(fleet.suite(threshold=5000))
    assert 'The alert rule was "score >= 4.0" and is "score >= 5000.0".' in message
    assert baseline.refresh(fleet.suite(threshold=5000)).failed
    baseline.update(fleet.suite(threshold=5000))
    assert baseline.diff.outcome is Outcome.REGRESSED


def test_a_baseline_without_the_detectors_own_alerts_keeps_guarding_its_budgets():
    def forest(**options):
        return run(IsolationForest(n_estimators=5), fit="all", max_points=500, **options)

    baseline = Baseline(forest(threshold="budgets"), seeds=2)
    result = baseline.check(forest())
    assert (result.outcome, result.runs) == (Outcome.UNCHANGED, 1)
    assert result.changes[0] == "the detector has alerts of its own on synthetic/spikes"
    baseline.refresh(forest())
    assert ("synthetic/spikes", "false_alert_rate") in baseline.stored.rows
    assert baseline.diff.outcome is Outcome.UNCHANGED


def test_given_zeros_and_ones_are_judged_under_the_budgets_of_an_older_baseline():
    rows = np.arange(3000)
    labels, alerts = rows % 500 >= 490, 1.0 * (rows % 500 == 492)
    baseline = Baseline(Run.from_scores(labels, alerts, threshold="budgets"))
    lost = Run.from_scores(labels, alerts * (rows != 992))
    assert baseline.refresh(lost).outcome is Outcome.REGRESSED
    assert baseline.refresh(Run.from_scores(labels, alerts)).outcome is Outcome.UNCHANGED
    assert baseline.check(lost).missed == ("rows 990 to 999",)


def test_a_first_threshold_that_never_alerts_fails(fleet):
    baseline = Baseline(fleet.suite(threshold=None))
    assert not baseline.check(fleet.suite()).failed
    assert "a new threshold that never alerts" in baseline.message(fleet.suite(threshold=5000))
    assert "or always does" in baseline.message(fleet.suite(threshold=-5000))


def test_a_series_without_incidents_does_not_excuse_a_threshold_that_never_alerts(fleet):
    fleet.tickets = [it for it in fleet.tickets if it["host"] != "web1"]
    baseline = Baseline(fleet.suite(threshold=None))
    assert "a new threshold that never alerts" in baseline.message(fleet.suite(threshold=5000))


def test_series_that_are_all_renamed_do_not_hide_another_threshold(fleet):
    baseline = Baseline(fleet.suite())
    fleet.loads = {f"new-{host}": load for host, load in fleet.loads.items()}
    fleet.tickets = [it | {"host": f"new-{it['host']}"} for it in fleet.tickets]
    assert baseline.refresh(fleet.suite(threshold=2), prune=True).accept_with == UPDATE
    assert not baseline.refresh(fleet.suite(), prune=True).failed


def test_new_rows_do_not_hide_from_diff_that_a_worse_baseline_was_recorded_anew(fleet):
    honest, anew = Baseline(fleet.suite()), Baseline(fleet.suite(gain=0.45))
    before = honest.stored
    fleet.next_month()
    assert not honest.refresh(fleet.suite()).failed
    assert not anew.refresh(fleet.suite(gain=0.45)).failed
    assert not compare_records(before, honest.stored).failed
    assert compare_records(before, anew.stored).failed


def test_a_refresh_does_not_accept_the_small_drop_that_failed_an_exact_check():
    def scored(anomaly):
        return Run.from_scores([0] * 500 + [1], [*range(500), anomaly], name="pump")

    baseline = Baseline(scored(498.5), ["auroc"], exact=True)
    assert baseline.refresh(scored(497.5)).accept_with == UPDATE
    assert not baseline.refresh(scored(499.5)).failed


def test_another_protocol_is_named_and_needs_an_update():
    baseline = Baseline(run(surprise), seeds=2)
    result = baseline.refresh(run(surprise, scale=False))
    assert (result.outcome, result.accept_with) == (Outcome.NOT_COMPARABLE, UPDATE)
    assert result.notes[0].endswith("synthetic/spikes: scale was True and is False.")
    baseline.update(run(surprise, scale=False))
    assert baseline.diff.outcome is Outcome.NOT_COMPARABLE


def test_a_refresh_stores_no_wider_tolerance(fleet):
    baseline = Baseline(fleet.suite())
    for tolerance in (0.2, {"lost_incidents": 1}):
        assert baseline.refresh(fleet.suite(), tolerance=tolerance).proposal is None


def growing(rows, value):
    return Run.from_scores(np.arange(rows) == 2, [value, *range(1, rows)])


def test_small_drops_add_up_across_new_rows():
    grown = Metric("grown", lambda run: run.scores[0] - len(run.scores) / 100)
    baseline = Baseline(growing(10, 0.9), grown)
    assert baseline.refresh(growing(11, 0.894)).outcome is Outcome.WITHIN_NOISE
    assert baseline.check(growing(11, 0.894)).outcome is Outcome.UNCHANGED
    assert baseline.refresh(growing(12, 0.891)).outcome is Outcome.WITHIN_NOISE
    assert baseline.refresh(growing(13, 0.889)).outcome is Outcome.REGRESSED
    assert not baseline.refresh(growing(13, 0.9)).failed
    assert not baseline.check(growing(13, 0.891)).failed


def test_an_incident_that_was_allowed_to_be_lost_still_counts_after_new_rows(fleet):
    wide = {"tolerance": {"lost_incidents": 1}}
    baseline = Baseline(fleet.suite(), "false_alert_rate", **wide)
    first, second = (np.array(it["level"]) for it in fleet.tickets[:2])
    fleet.next_month()
    assert baseline.refresh(fleet.suite(muted=first)).outcome is Outcome.WITHIN_NOISE

    def deaf(X):
        return np.minimum(monitor(X, muted=first), monitor(X, muted=second))

    assert baseline.check(fleet.suite(deaf)).missed == ("INC-1", "INC-2")


def test_a_failure_names_the_library_that_moved_and_an_update_ignores_it():
    baseline = Baseline(run(surprise), "auroc", seeds=4)
    baseline.stored = replace(
        baseline.stored, libraries=baseline.stored.libraries | {"numpy": "0.9"}
    )
    assert baseline.check(run(surprise)).runs > 1
    assert baseline.update(run(surprise)).proposal is None
    message = baseline.message(run(partial(surprise, blur=30)))
    assert f"It was recorded with numpy 0.9 (now {np.__version__})." in message


def a_month(fleet, month):
    fleet.next_month()
    if month % 2:
        fleet.correct_a_ticket()
    if month % 4 == 0:
        fleet.add_host()
    if month % 5 == 0:
        fleet.retire_host()


@pytest.mark.parametrize("hosts", [3, pytest.param(24, marks=pytest.mark.slow)])
@pytest.mark.untraced
def test_a_fleets_year_needs_no_update_and_hides_no_harm(hosts):
    fleet = Fleet(hosts)
    baseline = Baseline(fleet.suite())
    january = baseline.stored
    for month in range(2, 13):
        a_month(fleet, month)
        harmed, forced = fleet.suite(**HARMS[month % 3]), Baseline(stored=baseline.stored)
        assert forced.check(harmed).outcome is Outcome.REGRESSED
        assert forced.refresh(harmed, prune=True).proposal is None
        forced.update(harmed)
        assert forced.diff.outcome is Outcome.REGRESSED
        a_month_later = Fleet.suite(fleet, **HARMS[month % 3], datasets=fleet.datasets()[1:])
        assert not forced.refresh(a_month_later, prune=True).failed
        assert compare_records(january, forced.stored).outcome is Outcome.REGRESSED

        assert not baseline.refresh(fleet.suite(), prune=True).failed
        assert baseline.diff.outcome is Outcome.UNCHANGED
    assert compare_records(january, baseline.stored).outcome is Outcome.UNCHANGED


DATA_CHANGES = ["next_month", "correct_a_ticket", "add_host", "retire_host", "forget_old_rows"]
EDITS = [{}, {"window": 47}, {"gain": 1.001}, *HARMS]


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(
            st.sets(st.sampled_from(DATA_CHANGES), max_size=2),
            st.sampled_from(EDITS),
            st.booleans(),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_no_sequence_of_refreshes_makes_a_harmful_edit_green(commits):
    fleet = Fleet(3)
    baseline = Baseline(fleet.suite())
    for changes, edit, prune in commits:
        for change in sorted(changes - ({"retire_host"} if len(fleet.loads) == 1 else set())):
            getattr(fleet, change)()
        suite = fleet.suite(**edit)
        refreshed = baseline.refresh(suite, prune=prune)
        if edit in HARMS:
            assert refreshed.failed
        assert baseline.check(suite).failed == refreshed.failed
    assert all(baseline.check(fleet.suite(**harm)).failed for harm in HARMS)


def test_a_corpus_score_lets_a_series_go_only_under_an_untouched_detector(fleet):
    baseline = Baseline(fleet.suite(), ["auroc", "nab_standard"])
    fleet.retire_host()
    result = baseline.refresh(fleet.suite(window=47), prune=True)
    assert (result.accept_with, "separate commits" in result.notes[0]) == (UPDATE, True)
    assert not baseline.refresh(fleet.suite(), prune=True).failed


def test_small_drops_of_the_mean_add_up_across_a_series_that_is_gone():
    baseline = Baseline(scoring(a=0.2, b=0.8, c=0.9), FIRST, dataset_tolerance=0.2)
    assert not baseline.refresh(scoring(a=0.2, b=0.793, c=0.893)).failed
    assert baseline.check(scoring(b=0.786, c=0.886)).outcome is Outcome.REGRESSED
