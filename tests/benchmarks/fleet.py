"""How often a harmless shift of a random detector's numbers fails a suite with its own alerts.

The detector is noisy and near its threshold, so that seeds differ in the incidents that they find,
in their delays, in their false alerts and in how often their alerts repeat.
"""

import sys
from collections import Counter
from functools import partial

import numpy as np

from pytest_tadeval import evaluate_suite
from tests.verdict.fleet import Fleet, steady
from tests.verdict.helpers import Baseline

SHIFTS_A_BASELINE = 20
CLEAN_SCORES = {}


def noisy(X, seed, gain, blur, shift):
    if (key := X.tobytes()) not in CLEAN_SCORES:
        CLEAN_SCORES[key] = steady(X)
    noise = np.random.RandomState([seed, shift]).normal(size=len(X))
    return gain * CLEAN_SCORES[key] + blur * noise


def failures(shifts, **options):
    failed, rows, runs = 0, Counter(), 0
    for trial in range(shifts // SHIFTS_A_BASELINE):
        fleet = Fleet(4, seed=trial)
        fleet.next_month()
        data = fleet.datasets(**options)
        detector = partial(
            noisy, gain=(0.42, 0.5, 0.6, 1)[trial % 4], blur=(0.3, 0.6, 1)[trial % 3]
        )
        suites = (
            evaluate_suite(partial(detector, shift=shift), data, threshold=4)
            for shift in range(SHIFTS_A_BASELINE + 1)
        )
        baseline = Baseline(next(suites))
        for result in map(baseline.check, suites):
            failed, runs = failed + result.failed, runs + result.runs
            rows.update({row.metric for row in result.scores if row.outcome.fails})
    return f"{failed} of {shifts:,} suites failed, with {runs / shifts:.1f} runs each. {dict(rows)}"


if __name__ == "__main__":
    shifts = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("Labelled:", failures(shifts), flush=True)
    print("Unlabelled:", failures(shifts, unlabelled=True))
