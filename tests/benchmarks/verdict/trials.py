"""Every change to one case, put before the check and before simpler gates."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import stdtr

from pytest_tadeval.errors import DetectorError
from pytest_tadeval.verdict import judge
from pytest_tadeval.verdict.check import check
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.verdict.update.recording import record, seeds_wanted
from tests.benchmarks.verdict.cases import POOL, Case, replay, run_on
from tests.benchmarks.verdict.changes import HARMLESS
from tests.benchmarks.verdict.detectors import HEALTHY
from tests.verdict.helpers import Drawn

RULE, FIVE_SEEDS = "the rule", "the rule, seeds=5"
SETTINGS = {RULE: CheckSettings(), FIVE_SEEDS: CheckSettings(seeds=5)}
UNTOUCHED, SHIFT = "untouched", "shifted random numbers"
DETECTABLE = "a drop of the minimum detectable size"
TURNS_RANDOM = "deterministic, then 5 seeds in 6 wrecked"

LABELLING = range(1000, 1024)  # seeds that no gate ever runs
HARM = 0.02
# Recording on other seeds is the same as shifting the changed detector's random numbers.
RECORDED_ON = [range(POOL // 2), range(POOL // 2, POOL), range(POOL - 1, POOL // 2 - 1, -1)]


class Trial(NamedTuple):
    gate: str
    change: str
    shifted: bool
    harmful: bool
    failed: bool
    runs: int
    blind: bool = False
    """It passed while a row showed twice its minimum detectable drop."""


def one_seed(stored, now):
    return (stored[:, 0] - now[:, 0]).max() > 0.01, 1


def paired_t(level, stored, now):
    drops = stored - now
    with np.errstate(all="ignore"):
        p = stdtr(19, -drops.mean(axis=1) / drops.std(axis=1, ddof=1) * np.sqrt(20))
    return ((p < level) & (drops.mean(axis=1) > 0.01)).any(), 20


SIMPLE_GATES = {
    "one seed, tolerance 0.01": one_seed,
    "paired t-test, 20 seeds, p < 0.05": partial(paired_t, 0.05),
    "paired t-test, 20 seeds, p < 0.00005": partial(paired_t, 0.00005),
}


def trials(detector, dataset, cache, shifts, *, live=True):
    """`live` goes through recording and checking as the fixture does, and else only the rule."""
    case = Case(detector, dataset, cache)
    try:
        case.record(HEALTHY, [*range(POOL), *LABELLING])
    except DetectorError:
        return []
    found = [*edits(case, live), *shifted_numbers(case, shifts, live)]
    found += [*promised_drops(case), turns_random(case)] if live else []
    case.save()
    return found


def edits(case, live):
    harms = {}
    for fault in case.faults:
        with suppress(DetectorError):  # A detector that raises needs no verdict.
            means = [case.values(each, LABELLING).mean(axis=1) for each in (HEALTHY, fault)]
            harms[fault] = bool(np.subtract(*means).max() >= HARM)
    for shifted, seeds in enumerate(RECORDED_ON):
        draws = tuple(seeds) if shifted else None
        stored = record(Measurement.of(case.run(draws=draws)), CheckSettings())[0] if live else None
        harmless = ([HEALTHY] if shifted else [HEALTHY, *HARMLESS]) if live else []
        for change in (*harmless, *harms):
            name = change if change != HEALTHY else "one shift" if shifted else UNTOUCHED
            trial = partial(Trial, change=name, shifted=bool(shifted), harmful=harms.get(change))
            with suppress(DetectorError):
                rule = checked(case.run(change), stored) if live else judged(case, seeds, change)
                yield trial(RULE, **rule)
                if live and change in harms:
                    yield trial(FIVE_SEEDS, **judged(case, seeds, change, gate=FIVE_SEEDS))
                    pair = case.values(HEALTHY, seeds[:20]), case.values(change, range(20))
                    for gate, decide in SIMPLE_GATES.items():
                        failed, runs = decide(*pair)
                        yield trial(gate, failed=failed, runs=runs)


def checked(run, stored):
    result = check(run, stored, CheckSettings()).result
    return findings(result.failed, result.runs, result.scores)


def findings(failed, runs, scores):
    twice = any(score.detectable and score.loss >= 2 * score.detectable for score in scores)
    return {"failed": failed, "runs": runs, "blind": twice and not failed}


def baseline(case, seeds, settings):
    """What recording would store if the healthy detector drew the numbers of these seeds."""
    stored = case.record(HEALTHY, seeds[: min(judge.FEWEST_STORED, settings.seeds)])
    while stored.seeds < settings.seeds and (more := seeds_wanted(stored, settings)) > stored.seeds:
        stored = case.record(HEALTHY, seeds[:more])
    return stored


def judged(case, recorded_on, change, seeds=range(POOL), *, gate=RULE, stored=None, take=None):
    stored = stored or baseline(case, recorded_on, SETTINGS[gate])
    take = take or (lambda count: case.record(change, seeds[:count]))
    verdict, _ = judge.judge(stored, Drawn(take), SETTINGS[gate], judge.TOUCHED_SEEDS)
    return findings(verdict.outcome is Outcome.REGRESSED, verdict.seeds, verdict.rows)


def shifted_numbers(case, count, live):
    for _ in range(count // 4):
        recorded_on, others = case.halves()
        stored = baseline(case, recorded_on, SETTINGS[RULE])
        for _draw in range(4):
            seeds = case.rng.permutation(others).tolist()
            found = judged(case, recorded_on, HEALTHY, seeds, stored=stored)
            yield Trial(RULE, SHIFT, True, False, **found)
        if live:
            found = judged(case, recorded_on, HEALTHY, others, gate=FIVE_SEEDS)
            yield Trial(FIVE_SEEDS, SHIFT, True, False, **found)
            pair = [case.values(HEALTHY, seeds[:20]) for seeds in (recorded_on, others)]
            for gate, decide in SIMPLE_GATES.items():
                yield Trial(gate, SHIFT, True, False, *decide(*pair))


def promised_drops(case):
    """Lower one metric by what the check says that it can detect, and shift the numbers too."""
    for gate in [*SETTINGS] * 20:
        recorded_on, others = case.halves()
        stored = baseline(case, recorded_on, SETTINGS[gate])
        scores = judge.rows_of_a_baseline(stored, Outcome.NEW, SETTINGS[gate])
        take = partial(lowered, case, others, scores[case.rng.randint(len(scores))])
        found = judged(case, recorded_on, HEALTHY, gate=gate, stored=stored, take=take)
        yield Trial(gate, DETECTABLE, True, False, **found)


def lowered(case, seeds, score, count):
    now = case.record(HEALTHY, seeds[:count])
    part = now.datasets["data"]
    values = tuple(value - score.detectable - 2e-6 for value in part.metrics[score.metric])
    return replace(
        now, datasets={"data": replace(part, metrics=part.metrics | {score.metric: values})}
    )


def turns_random(case):
    def detector(X, seed, wrecked=False):
        scores = replay(X, 0, cache=case.cache, detector=case.detector, change=HEALTHY)
        return np.random.RandomState(seed).permutation(scores) if wrecked and seed % 6 else scores

    old, new = (partial(detector, wrecked=each) for each in (False, True))
    before, after = (run_on(each, case.dataset, seed=1).metrics for each in (old, new))
    harmful = max(before[name] - after[name] for name in before) * 5 / 6 >= HARM
    stored = record(Measurement.of(run_on(old, case.dataset)), CheckSettings())[0]
    return Trial(RULE, TURNS_RANDOM, False, harmful, **checked(run_on(new, case.dataset), stored))
