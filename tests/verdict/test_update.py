"""What an update writes, and that no series of updates wears a baseline down."""

from functools import partial

import numpy as np
import pysad.models
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly
from scipy import stats

from pytest_tadeval import Metric, Run, evaluate
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.update.recording import seeds_wanted
from tests.project import GUARD
from tests.verdict.helpers import Baseline, record_of, run, surprise

FIRST, SECOND = (
    Metric(name, lambda run, i=i: run.scores[i]) for i, name in enumerate(["first", "second"])
)


def scoring(first, second=0.5):
    """A run whose two metrics have these values."""
    return Run.from_scores([0, 0, 1], [first, second, 2])


def test_small_steps_add_up_to_a_regression():
    baseline = Baseline(scoring(0.990), FIRST)
    assert baseline.update(scoring(0.9835)).outcome is baseline.diff.outcome is Outcome.WITHIN_NOISE
    [score] = baseline.check(scoring(0.9835)).scores
    assert (score.outcome, score.baseline, score.now) == (Outcome.UNCHANGED, 0.990, 0.9835)
    assert baseline.update(scoring(0.977)).outcome is baseline.diff.outcome is Outcome.REGRESSED
    assert baseline.check(scoring(0.970)).outcome is Outcome.WITHIN_NOISE


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(-9, 15), st.integers(-9, 15)), max_size=6))
def test_green_means_within_the_tolerance_of_the_best_since_the_last_red(steps):
    values = best = np.array([500, 500])
    baseline = Baseline(scoring(*values / 1000), [FIRST, SECOND])
    for step in steps:
        values = values + step
        result = baseline.update(scoring(*values / 1000))
        assert (result.outcome is Outcome.REGRESSED) == (best - values > 10).any()
        assert baseline.diff.outcome is result.outcome
        best = values if result.outcome is Outcome.REGRESSED else np.maximum(best, values)


def test_a_random_detector_cannot_be_worn_down_through_shifted_random_numbers():
    def fading(X, seed, step=0):
        value = 0.9 - 0.006 * step + np.random.RandomState(seed + 100 * step).normal(0, 0.003)
        return np.full(len(X), value) + np.arange(len(X))

    at = partial(run, warmup=0, scale=False, max_points=300)
    baseline = Baseline(at(fading), FIRST)
    outcomes = [baseline.update(at(partial(fading, step=it))).outcome for it in (1, 2)]
    assert outcomes == [Outcome.WITHIN_NOISE, Outcome.REGRESSED]


def giving(value):
    """A run whose FIRST metric is this function of the seed."""
    return run(lambda X, seed: np.arange(len(X)) + value(seed), warmup=0, scale=False)


def noise(seed, size=0.001):
    return np.random.RandomState(seed).normal(0, size)


@pytest.mark.parametrize("unrepeatable", [False, True])
def test_an_update_keeps_the_bar_when_the_seed_gains_an_effect(unrepeatable):
    baseline = Baseline(giving(lambda seed: 0.9 + unrepeatable * noise(next(DRAWS))), FIRST)
    assert baseline.stored.seeding == ("unrepeatable" if unrepeatable else "deterministic")
    steps = [giving(lambda seed, it=it: it + noise(seed)) for it in (0.893, 0.886)]
    assert baseline.update(steps[0]).outcome is baseline.diff.outcome is Outcome.WITHIN_NOISE
    assert baseline.check(steps[0]).runs == 1
    assert baseline.update(steps[1]).outcome is baseline.diff.outcome is Outcome.REGRESSED


def test_a_few_lucky_seeds_do_not_raise_the_bar():
    baseline = Baseline(giving(lambda seed: (0.80, 0.83, 0.86)[seed]), FIRST, seeds=3)
    lucky = giving(lambda seed: (0.86, 0.87, 0.865)[seed])
    assert baseline.update(lucky).outcome is Outcome.WITHIN_NOISE
    assert not baseline.check(giving(lambda seed: (0.82, 0.80, 0.81)[seed])).failed


def test_more_seeds_see_more_though_the_accepted_values_have_few():
    baseline = Baseline(giving(lambda seed: (0.78, 0.82)[seed]), FIRST, seeds=2)
    baseline.arguments = {"seeds": 20}
    assert not baseline.update(giving(lambda seed: 0.8 + noise(seed + 100, 0.02))).outcome.moved
    assert baseline.check(giving(lambda seed: 0.75 + noise(seed + 200, 0.02))).failed


@pytest.mark.slow
def test_ever_fewer_cuts_of_loda_turn_red(mirror):
    def loda(cuts):
        return evaluate(partial(pysad.models.LODA, num_random_cuts=cuts), "odds/cardio")

    baseline = Baseline(loda(100))
    assert any(baseline.update(loda(cuts)).outcome.fails for cuts in (50, 30, 20))


def test_an_update_within_noise_keeps_the_power_of_pairing():
    def noisy(X, seed, shift=0, loss=0.0):
        return np.arange(len(X)) + np.random.RandomState(seed + shift).normal(0.5, 0.1) - loss

    at = partial(run, warmup=0, scale=False, max_points=300)
    baseline = Baseline(at(noisy), FIRST, seeds=20)
    assert baseline.update(at(partial(noisy, shift=100))).outcome is Outcome.WITHIN_NOISE
    assert baseline.stored.accepted_rows == baseline.previous.rows
    assert baseline.check(at(partial(noisy, shift=100))).runs == 1
    assert baseline.check(at(partial(noisy, shift=100, loss=0.02))).outcome is Outcome.REGRESSED


def test_a_drop_that_only_the_updates_further_seeds_prove_is_not_accepted():
    late = run(partial(surprise, wrecks=lambda seed: seed > 15))
    baseline = Baseline(run(surprise), "auroc")
    assert not baseline.check(late).failed
    assert "which this update does not accept" in baseline.update(late).notes[0]
    assert "An earlier update stored these values" in baseline.message(late)
    assert baseline.diff.outcome is baseline.update(late).outcome is Outcome.REGRESSED
    assert baseline.check(late).outcome is Outcome.UNCHANGED


def test_an_update_writes_nothing_or_only_what_changed():
    baseline = Baseline(run(partial(surprise, wrecks=lambda seed: seed < -1)), seeds=12)
    before = baseline.text.splitlines()
    assert baseline.update(run(partial(surprise, wrecks=lambda seed: seed < -1))).proposal is None
    baseline.update(run(partial(surprise, wrecks=lambda seed: seed < -1, shift=0)))
    changed = set(baseline.text.splitlines()) - set(before)
    assert b'"code":' in {line.split()[0] for line in changed} <= {b'"arguments":', b'"code":'}


def test_a_wider_tolerance_shows_in_the_check_and_in_the_diff():
    baseline = Baseline(run(surprise), "auroc", seeds=4)
    said = ("The tolerance of auroc was 0.01 and is 0.2.",)
    result = baseline.update(run(surprise), tolerance=0.2)
    assert (result.loosened, result.runs) == (said, 1)
    assert baseline.diff.loosened == said
    assert baseline.check(run(surprise)).loosened == ()


def test_a_diff_shows_a_drop_beside_a_metric_that_is_new():
    baseline = Baseline(scoring(0.9), FIRST)
    baseline.metrics = [FIRST, SECOND]
    baseline.update(scoring(0.5))
    assert [(row.metric, row.outcome.fails) for row in baseline.diff.scores] == [
        ("first", True),
        ("second", False),
    ]


@pytest.mark.parametrize("seeds", [1, 4])
def test_an_update_records_more_seeds_once_they_are_allowed(seeds):
    baseline = Baseline(run(surprise), "auroc", seeds=seeds)
    assert baseline.update(run(surprise)).proposal is None
    assert baseline.update(run(surprise), seeds=64).outcome is Outcome.UNCHANGED
    assert (baseline.stored.seeds, baseline.stored.accepted) == (20, {})


def unseeded(X):
    return surprise(X, 0) + np.random.default_rng(next(DRAWS)).normal(0, 0.001, len(X))


def draws():
    """Numbers that no seed and no copy of the detector resets."""
    yield from range(10**6)


DRAWS = draws()


@pytest.mark.parametrize(
    ("detector", "seeding", "seeds", "runs"),
    [
        (lambda X: surprise(X, 0), "deterministic", 1, 2),
        (lambda X, seed: surprise(X, 0), "deterministic", 1, 12),
        (surprise, "seeded", 14, 15),
        (unseeded, "unrepeatable", 14, 16),
    ],
)
def test_recording_names_what_the_seed_does(detector, seeding, seeds, runs):
    baseline = Baseline(run(detector, scale=False), "auroc", seeds=14)
    assert (baseline.stored.seeding, baseline.stored.seeds) == (seeding, seeds)
    assert baseline.recorded.runs == runs


def test_an_unrepeatable_detector_may_be_renamed():
    def renamed(X):
        return unseeded(X)

    baseline = Baseline(run(unseeded), "auroc")
    assert baseline.update(run(renamed)).outcome is baseline.diff.outcome is Outcome.WITHIN_NOISE
    assert baseline.stored.detector == "renamed"


def test_an_unrepeatable_detector_is_guarded_and_its_noise_is_not_recorded_again():
    baseline = Baseline(run(unseeded), "auroc", seeds=12)
    result = baseline.update(run(unseeded))
    assert (result.failed, result.proposal) == (False, None)
    assert result.runs > 1
    assert result.seeding == "unrepeatable"
    assert baseline.check(run(lambda X: X[:, 0])).outcome is Outcome.REGRESSED


@pytest.mark.parametrize(("spread", "seeds"), [(0.002, 20), (0.013, 30), (0.05, 64)])
def test_enough_seeds_are_stored_to_detect_two_tolerances(spread, seeds):
    values = np.random.RandomState(0).normal(size=20)
    stored = record_of({"d": spread * values / values.std(ddof=1)})
    assert seeds_wanted(stored, CheckSettings()) == seeds
    detectable = (stats.t.isf(1.2e-4, 2 * seeds - 2) + 2) * spread * np.sqrt(2 / seeds)
    assert (detectable <= 0.02) == (seeds < 64)


@pytest.mark.parametrize(("distinct", "seeds"), [(15, 64), (16, 20)])
def test_all_seeds_are_stored_where_a_quarter_repeat_others(distinct, seeds):
    stored = record_of({"d": np.arange(20) % distinct / 1e4})
    suite = record_of({"": np.arange(20) / 1e4, "easy": np.ones(20), "d": stored.rows["d", "m"]})
    assert seeds_wanted(stored, CheckSettings()) == seeds_wanted(suite, CheckSettings()) == seeds


def test_a_long_recording_says_how_long_and_how_to_shorten_it(capsys, monkeypatch):
    for seconds in (29.9, 30.1):
        monkeypatch.setattr(Run, "seconds", seconds)
        Baseline(run(anomaly.GaussianScorer), "auroc")
        assert ("takes 2 or more runs" in capsys.readouterr().err) == (2 * seconds > 60)
    monkeypatch.setattr(Run, "seconds", 18.0)
    Baseline(run(surprise), "auroc")
    assert capsys.readouterr().err.strip() == (
        "Recording surprise on synthetic/spikes takes 20 or more runs of 18 s: at least 6 min "
        "of one core. To shorten it, pass seeds=5, a lower max_points= or --tad-jobs."
    )


@pytest.mark.parametrize(
    ("later", "estimate"), [(1, ""), (6, "20 or more runs of 6 s: at least 2 min")]
)
def test_a_slow_first_run_does_not_inflate_the_estimate(capsys, monkeypatch, later, estimate):
    monkeypatch.setattr(Run, "seconds", property(lambda run: later if run.seed else 100))
    Baseline(run(surprise), "auroc")
    told = capsys.readouterr().err
    assert estimate in told if estimate else not told


def test_the_estimate_gets_through_pytests_capture(project):
    project.pytester.makeconftest("import pytest_tadeval\npytest_tadeval.Run.seconds = 40.0")
    project.write(GUARD)
    project.run("--tad-update", subprocess=True).stderr.fnmatch_lines(
        ["Recording * 2 or more runs of 40 s*"]
    )


def test_a_baseline_keeps_a_sample_of_very_many_events():
    labels = np.tile([0, 0, 0, 1], 2500)
    scores = labels + np.random.RandomState(0).normal(0, 0.01, len(labels))
    baseline = Baseline(Run.from_scores(labels, scores))
    assert len(baseline.text) < 100_000
    scores[-4000:] = -scores[-4000:]
    message = baseline.message(Run.from_scores(labels, scores))
    assert "of the 834 stored events got worse: row " in message


def test_a_session_prints_the_note_on_a_flipped_sign_and_turns_red_on_small_steps(project):
    project.write("""
        from pytest_tadeval import Run

        def test_steps(tad_baseline):
            scores = [*range(1000), float(os.environ["FAULT"])]
            tad_baseline.check(Run.from_scores([0] * 1000 + [1], scores), metrics="auroc")
    """)
    project.run("--tad-update", fault="70.5").stdout.fnmatch_lines(["*AUROC is 0.071, far below*"])
    assert project.run(fault="63.5").ret == project.run("--tad-update", fault="63.5").ret == 0
    project.run(fault="56.5").stdout.fnmatch_lines(["E*auroc*0.071*0.057*min 0.061"])
