"""Every change to one case, put before every gate."""

import zlib
from functools import partial
from typing import NamedTuple

import numpy as np

from pytest_tadeval.baselines.record import DatasetRecord, Record
from pytest_tadeval.verdict.check import as_recorded, check, judge
from pytest_tadeval.verdict.recording import record, seeds_wanted
from pytest_tadeval.verdict.result import Outcome
from pytest_tadeval.verdict.samples import Sample, Samples
from pytest_tadeval.verdict.tolerances import CheckSettings
from tests.benchmarks.verdict.cases import HEALTHY, Case
from tests.benchmarks.verdict.changes import FAULTS, HARMLESS, SOME_SEEDS

DEFAULT = "default rule"
GATES = {
    **{
        f"one seed, tolerance {each}": CheckSettings(each, seeds=1)
        for each in (0, 0.005, 0.01, 0.05)
    },
    DEFAULT: CheckSettings(),
}
SHIFT = "shifted random stream"
SEEN = "a drop of the size under 'sees'"

POOL = 256  # healthy seeds, from which each shifted stream draws its two disjoint halves
LABELLING = range(1000, 1024)  # seeds that no gate ever runs
HARM = 0.02


class Trial(NamedTuple):
    gate: str
    change: str
    shifted: bool
    harmful: bool
    failed: bool
    runs: int


def baseline(case, seeds):
    """What recording would store if the healthy detector's stream were these seeds."""
    count = 1
    while (
        wanted := seeds_wanted(case.values(HEALTHY, seeds[:count]), {}, CheckSettings())
    ) > count:
        count = wanted
    metrics = {row[1]: values for row, values in case.values(HEALTHY, seeds[:count]).items()}
    [(name, digest)] = case.sample(HEALTHY, seeds[0]).scores.items()
    return Record({name: DatasetRecord("", "", metrics, "", digest)}, 0, "seeded")


def verdict(case, stored, change, seeds, limits):
    found = judge(
        stored, case.sample(change, seeds[0]), lambda k: case.values(change, seeds[:k]), limits
    )
    return found.outcome is Outcome.REGRESSED, found.seeds


def is_harmful(case, fault):
    healthy, faulty = case.values(HEALTHY, LABELLING), case.values(fault, LABELLING)
    return bool(max(np.mean(healthy[row]) - np.mean(faulty[row]) for row in healthy) >= HARM)


def trials(detector, dataset, cache, shifts):
    case = Case(detector, dataset, cache)
    rng = np.random.RandomState(zlib.crc32(case.path.name.encode()))
    found = [*seeded_changes(case), *shifted_streams(case, rng, shifts), *promised_drops(case, rng)]
    case.save()
    ensure_the_cache_tells_the_truth(case)
    return found


def seeded_changes(case):
    # Recording on other seeds is the same as shifting the changed detector's stream.
    seeds = range(POOL // 2)
    streams = [
        (False, seeds),
        (True, range(POOL // 2, POOL)),
        (True, range(POOL - 1, POOL // 2, -1)),
    ]
    for shifted, recorded in streams:
        stored = baseline(case, recorded)
        for change in FAULTS if shifted else ("none", *FAULTS, *HARMLESS):
            harmful = change in FAULTS and is_harmful(case, change)
            judged = partial(verdict, case, stored, HEALTHY if change == "none" else change, seeds)
            for gate, limits in GATES.items():
                yield Trial(gate, change, shifted, harmful, *judged(limits))
            if change == SOME_SEEDS:
                outcome = judged(CheckSettings(all_seeds=True))
                yield Trial(DEFAULT, f"{change}, --tad-all-seeds", shifted, False, *outcome)


def shifted_streams(case, rng, count):
    for trial in range(count):
        recorded, now = rng.permutation(POOL).reshape(2, -1).tolist()
        stored = baseline(case, recorded)
        # The one-seed gates fail so often that a few trials measure them.
        for gate in GATES if trial < 100 else [DEFAULT]:
            yield Trial(gate, SHIFT, True, False, *verdict(case, stored, HEALTHY, now, GATES[gate]))


def promised_drops(case, rng):
    """Lower one metric by what the check says that it can see, and shift the stream too."""
    for _ in range(50):
        recorded, now = rng.permutation(POOL).reshape(2, -1).tolist()
        stored = baseline(case, recorded)
        scores = as_recorded(stored, Outcome.NEW, CheckSettings())
        score = scores[rng.randint(len(scores))]
        values, row = case.values(HEALTHY, now), (score.dataset, score.metric)
        values[row] = tuple(value - score.detectable for value in values[row])
        first = Sample({row: each[0] for row, each in values.items()}, {score.dataset: ""})
        found = judge(stored, first, partial(first_seeds, values), CheckSettings())
        yield Trial(DEFAULT, SEEN, True, False, found.outcome is Outcome.REGRESSED, found.seeds)


def first_seeds(values, count):
    return {row: each[:count] for row, each in values.items()}


def ensure_the_cache_tells_the_truth(case, fault="half the features"):
    """Record and check with live runs, as the fixture does, and expect the same answer."""
    stored = record(Samples(case.run()), CheckSettings())
    assert stored.rows == baseline(case, range(POOL)).rows, f"delete the stale {case.path}"
    live = check(Samples(case.run(fault)), stored, CheckSettings(), allow_constant=True)
    assert (live.failed, live.runs) == verdict(case, stored, fault, range(POOL), CheckSettings())
