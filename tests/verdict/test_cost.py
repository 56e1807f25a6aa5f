"""What a check measures of the cost, what it says, and what it stores."""

import logging
import warnings
from collections import deque
from functools import cache, partial
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from pytest_tadeval import Run, Suite, evaluate, evaluate_suite
from pytest_tadeval.cost.record import CostRecord
from pytest_tadeval.cost.rule import cost_limits
from pytest_tadeval.errors import InputError
from pytest_tadeval.reports.html.cost import cost_panels
from pytest_tadeval.verdict.cost.check import CostVerdict, with_stored_figures
from pytest_tadeval.verdict.cost.compare import with_costs
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.verdict.two_records import compare_records
from tests.cost_clock import Costly
from tests.streaming.helpers import series
from tests.verdict.helpers import record_of

pytestmark = pytest.mark.usefixtures("machine")

TIME, STATE, PEAK = "time_per_point", "state_bytes", "peak_bytes"
DATA = series(800)
SAME_SCORES = Result("series", Outcome.UNCHANGED, ())


def run(data=DATA, **settings):
    return evaluate(partial(Costly, **settings), data, cost=True)


def recorded(subject, cost=True):
    return CostVerdict(subject, None, cost_limits(cost), 1, True).to_store(subject)


def judged(subject, before, cost=True, touched=True):
    verdict = CostVerdict(subject, before, cost_limits(cost), 1, touched)
    result = verdict.added_to(SAME_SCORES)
    return SimpleNamespace(
        outcome=result.outcome, rows=result.scores, notes=result.notes, to_store=verdict.to_store
    )


def compare_costs(before, after):
    return with_costs(SAME_SCORES, before, after)


def updated(subject, before, today=None):
    return judged(subject, before).to_store(today or subject)


def rows(verdict, dataset="series"):
    return {row.metric: row for row in verdict.rows if row.dataset == dataset}


def outcomes(verdict):
    return [row.outcome for row in verdict.rows]


def test_an_untouched_detector_costs_one_run_on_a_machine_of_any_speed(machine):
    before = recorded(run(steps=100))
    machine.speed, machine.runs = 5.0, 0
    verdict = judged(subject := run(steps=100), before, touched=False)
    assert (outcomes(verdict), machine.runs) == (["unchanged", "unchanged", "not checked"], 1)
    assert (rows(verdict)[TIME].baseline, rows(verdict)[TIME].now) == (500, 500)
    assert (verdict.outcome, verdict.to_store(subject)) == ("unchanged", before)


def test_a_state_that_is_sized_only_at_its_end_meets_the_stored_end():
    emptied = partial(run, steps=100, size=0, window=700, emptied=True)
    row = rows(judged(emptied(), recorded(emptied()), touched=False))[STATE]
    assert (row.outcome, row.now) == ("unchanged", row.baseline)


@pytest.mark.parametrize("settings", [{"steps": 10}, {"steps": 100, "leak": 100}])
def test_an_untouched_detector_is_traced_if_it_is_quick_or_its_state_has_changed(settings):
    before = recorded(run(steps=settings["steps"]))
    assert rows(judged(run(**settings), before, touched=False))[PEAK].now is not None


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"steps": 30}, "It is 3.0 times slower: a point takes 30 µs, from 10 µs."),
        ({"steps": 30}, "The time for a point does not grow with the stream."),
        ({"slowing": 0.1}, "The time for a point grows with the stream, from 40 µs"),
        ({"sleep": 90}, "100 µs, from 10 µs. The limit is 20 µs. It waits for 90% of that time."),
        ({"size": 100_000}, "The limit is 21."),  # The decimals depend on the release of river.
        ({"size": 100_000}, "kB. It does not grow with the stream."),
        ({"leak": 1000}, "kB. It grows with the stream by 1 kB a point."),
        ({"leak": 2}, "Its state grows with the stream by 2 B a point, and has reached"),
        ({"window": 790, "emptied": True, "size": 12_000}, "Its state is 1.5 times larger"),
    ],
)
def test_a_failure_says_how_much_and_whether_it_grows(settings, said):
    verdict = judged(run(**settings), recorded(run()))
    assert verdict.outcome == "regressed"
    assert said in " ".join(verdict.notes)


def test_a_leak_in_the_state_has_one_note_and_a_short_one_on_its_row():
    verdict = judged(run(leak=100), recorded(run()))
    assert outcomes(verdict) == ["unchanged", "regressed", "regressed"]
    assert len(verdict.notes) == 1
    assert rows(verdict)[STATE].note == "still growing by 100 B a point"


def numbering(keep):
    class Numbering(Costly):
        def learn_one(self, x):
            keep(self.seen)
            super().learn_one(x)

    return evaluate(Numbering, DATA, cost=True)


@pytest.mark.parametrize("keep", [cache(float), {}.setdefault, set().add])
def test_a_leak_that_only_the_first_run_shows_fails_until_it_is_accepted(keep):
    before = recorded(numbering(abs))
    verdict = judged(subject := numbering(keep), before)
    assert outcomes(verdict) == ["unchanged", "unchanged", "regressed"]
    assert "something that outlives it" in verdict.notes[0]
    accepted = verdict.to_store(subject)
    assert compare_costs(before, accepted).outcome == "regressed"
    for first_or_not in (set().add, keep):
        assert updated(numbering(first_or_not), accepted) == accepted


@pytest.mark.parametrize("filled_before", [False, True])
def test_a_cache_that_the_baseline_had_is_no_new_leak_whichever_run_fills_it(filled_before):
    keep = cache(float)
    if filled_before:
        numbering(keep)
    before = recorded(numbering(keep))
    keep.cache_clear()
    verdict = judged(subject := numbering(keep), before)
    assert (verdict.outcome, verdict.to_store(subject)) == ("unchanged", before)


def test_a_new_table_that_no_run_fills_is_no_leak():
    before = recorded(numbering(abs))
    verdict = judged(subject := numbering(dict.fromkeys(range(1000)).get), before)
    assert (
        verdict.outcome == compare_costs(before, verdict.to_store(subject)).outcome == "unchanged"
    )


def test_the_report_draws_the_allocated_memory_of_a_leak_first():
    before = recorded(numbering(abs))
    verdict = judged(subject := numbering([].append), before)
    figure = cost_panels(subject, SimpleNamespace(cost=before), verdict.rows)
    was, now = (trace["y"] for trace in figure["data"][:2])
    # Each of the last 400 points leaves an integer of 32 bytes, and its place in the list.
    assert max(was) < 5000
    assert now[3] - now[1] == pytest.approx(400 * 40, rel=0.1)


def test_old_garbage_and_what_pytest_keeps_of_logs_and_warnings_are_no_leak():
    window = deque(maxlen=150)

    def noisy(number):
        window.append(cycle := [number])
        cycle.append(cycle)
        logging.getLogger("detector").warning("point %d", number)
        warnings.warn(f"point {number}", stacklevel=1)

    with warnings.catch_warnings(record=True, action="always"):
        stored = recorded(numbering(noisy)).datasets["series"]
    assert not stored.fills_shared
    assert stored.allocated[-1] - stored.allocated[1] < 1000


def test_the_row_names_what_the_size_leaves_out():
    class Viewing(Costly):
        def learn_one(self, x):
            self.view = memoryview(b"abc")
            super().learn_one(x)

    verdict = judged(evaluate(Viewing, DATA), None)
    assert rows(verdict)[STATE].note == "without what is inside memoryview"


def test_a_slowdown_is_measured_again_before_it_fails(machine):
    before = recorded(run(steps=100))
    machine.hiccups, machine.runs = [4], 0
    assert (judged(run(steps=100), before, touched=False).outcome, machine.runs) == ("unchanged", 2)
    machine.hiccups = [4, 3, 3, 1, 3, 3]
    assert judged(run(steps=100), before).outcome == "regressed"


def test_an_outlier_is_not_recorded(machine):
    machine.hiccups = [4, 0.2, 3]
    assert recorded(run()).datasets["series"].time == 10


def test_small_steps_do_not_wear_the_stored_cost_down():
    before = recorded(run())
    assert updated(run(steps=16, size=13_000), before) == before
    assert judged(run(steps=25), before).outcome == "regressed"


@pytest.mark.parametrize(("steps", "outcome"), [(4, "improved"), (40, "regressed")])
def test_only_the_figure_that_moved_is_stored(steps, outcome):
    before = recorded(run())
    verdict = judged(subject := run(steps=steps, size=11_000), before)
    after = verdict.to_store(subject)
    assert after.datasets["series"] == replace(before.datasets["series"], time=steps)
    assert verdict.outcome == compare_costs(before, after).outcome == outcome


def test_new_data_lowers_no_bar():
    before = recorded(run())
    slower = partial(run, steps=16, size=13_000)
    was, now = before.datasets["series"], updated(slower(), before, slower(series(1000)))
    now = now.datasets["series"]
    assert (now.points, now.time) == (1000, 10)
    assert now.state == pytest.approx(was.state, abs=1)


def test_new_data_may_cost_more_and_an_accepted_drop_is_not_scaled_away():
    before = recorded(run(leak=100))
    after = updated(run(leak=100, steps=40), before, run(series(1600), leak=100, steps=40))
    was, now = before.datasets["series"], after.datasets["series"]
    assert (now.time, now.state[-1] - was.state[-1]) == (40, pytest.approx(80_000, abs=20))


def test_under_a_tracer_only_memory_is_judged_and_the_stored_time_is_kept(machine):
    before = recorded(run())
    machine.traced = True
    verdict = judged(run(steps=170), before)
    assert (verdict.outcome, rows(verdict)[TIME].outcome) == ("unchanged", "not checked")
    assert judged(run(leak=8), before).outcome == "regressed"
    assert updated(run(), before) == before
    assert updated(run(), before, run(series(1000))).datasets["series"].time == 10


def test_a_baseline_keeps_guarding_what_it_holds_and_gains_the_rest():
    before = recorded(run(), {PEAK: None})
    verdict = judged(subject := run(), before)
    assert (verdict.outcome, outcomes(verdict)) == ("unchanged", ["unchanged", "unchanged", "new"])
    assert verdict.notes == ("The baseline holds no peak_bytes, which --tad-refresh will add.",)
    assert verdict.to_store(subject).datasets["series"].peak == rows(verdict)[PEAK].now
    assert judged(run(steps=30), before).outcome == "regressed"


def test_a_guard_that_is_left_out_is_not_comparable():
    verdict = judged(subject := run(), recorded(run()), cost=False)
    assert (verdict.outcome, verdict.rows) == ("not comparable", ())
    assert verdict.to_store(subject) is None


def test_a_later_baseline_with_a_wider_limit_is_looser():
    before, after = (
        record_of({"series": [0.9]}, cost=recorded(run(), {STATE: limit})) for limit in (1.5, 50)
    )
    wider = "The limit of state_bytes was 1.5 times and is 50."
    assert compare_records(before, after).loosened == (wider,)
    assert not compare_records(after, before).loosened


@pytest.mark.parametrize("today", [{"time": None}, {"has_table": True}], ids=["traced", "table"])
def test_a_renamed_check_keeps_what_its_recording_could_not_judge(today):
    before = recorded(run())
    now = replace(before, datasets={"series": replace(before.datasets["series"], **today)})
    assert with_stored_figures(before, now) == before != now


def test_limits_can_be_changed_or_left_out():
    cost = {TIME: 4, STATE: None, PEAK: None}
    before = recorded(run(), cost)
    assert judged(run(steps=30, leak=1000), before, cost).outcome == "unchanged"
    assert judged(run(steps=50), before, cost).outcome == "regressed"
    assert recorded(run(), {TIME: None}).datasets["series"].time is None


@pytest.mark.parametrize(
    ("cost", "said"),
    [
        (2, "cost is True, False or limits"),
        ({"time_per_pont": 2}, "Did you mean 'time_per_point'"),
        ({"x": 2}, "time_per_point, state_bytes, peak_bytes"),
        ({STATE: 0.5}, "a factor above 1"),
    ],
)
def test_senseless_limits_are_refused(cost, said):
    with pytest.raises(InputError, match=said):
        cost_limits(cost)


def test_a_suite_is_judged_on_each_dataset():
    data = [series(200, name=name) for name in "abcde"]
    before = recorded(evaluate_suite(Costly, data))
    verdict = judged(evaluate_suite(partial(Costly, steps=30), data), before)
    assert rows(verdict, "")[TIME].now == 30
    assert verdict.notes[0].startswith("On a, it is 3.0 times slower")
    assert "time_per_point also passed its limit on b, c, d and 1 more." in verdict.notes


def test_a_dataset_without_a_stored_cost_is_new_and_needs_no_note():
    verdict = judged(run(steps=100), CostRecord({}, cost_limits(True)))
    assert (verdict.outcome, outcomes(verdict), verdict.notes) == ("unchanged", ["new"] * 3, ())


def test_scores_from_elsewhere_pass_with_a_note():
    verdict = judged(subject := Run.from_scores([0, 1], [0, 1]), None)
    assert (verdict.outcome, verdict.to_store(subject)) == ("unchanged", None)
    assert "made elsewhere" in rows(verdict, "scores")[STATE].note


@pytest.mark.parametrize(
    ("sizes", "leak", "outcome"),
    [
        ([40, 45, 25], 0, "unchanged"),
        ([10, 11, 15], 0, "unchanged"),
        ([40, 45, 35], 0, "regressed"),
        ([10, 11, 9], 0, "improved"),
        # An even gain is no chance, though the noise of other seeds may hide it.
        ([20, 20], 8, "regressed"),
    ],
)
def test_a_state_has_moved_only_if_other_seeds_agree(sizes, leak, outcome):
    def by_chance(seed):
        return Costly(size=1000 * sizes[min(seed, len(sizes) - 1)], leak=leak * (seed == 0))

    before, subject = recorded(run(size=20_000), {PEAK: None}), evaluate(by_chance, DATA)
    verdict = judged(subject, before, {PEAK: None})
    assert verdict.outcome == outcome
    assert (verdict.to_store(subject) == before) == (outcome == "unchanged")


def test_scores_from_elsewhere_do_not_turn_off_the_guard_on_the_rest_of_a_suite():
    given = Run.from_scores([0, 1], [0.1, 0.9], name="given")
    before = recorded(Suite.from_runs([run(), given]))
    slower = Suite.from_runs([run(steps=100), given])
    assert rows(judged(slower, before))[TIME].outcome is Outcome.REGRESSED


def test_a_faster_detector_with_the_same_scores_passes_an_exact_check():
    verdict = CostVerdict(run(), recorded(run(steps=100)), cost_limits(True), 1, True)
    result = verdict.added_to(replace(SAME_SCORES, exact=True))
    assert (result.outcome, result.failed) == (Outcome.IMPROVED, False)
