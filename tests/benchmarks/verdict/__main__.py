"""The verdict on seeded faults and harmless changes, beside simpler gates.

python -m tests.benchmarks.verdict [--group tuning] [--constants | --suites] [--shifts N]
"""

import argparse
from collections import defaultdict
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from joblib import Parallel, delayed
from tabulate import tabulate

from tests.benchmarks.verdict.cases import GROUPS
from tests.benchmarks.verdict.deterministic import deterministic_trials
from tests.benchmarks.verdict.suites import SUITE_HEADERS, suite_table
from tests.benchmarks.verdict.trials import (
    DETECTABLE,
    RULE,
    SETTINGS,
    SHIFT,
    SIMPLE_GATES,
    UNTOUCHED,
    trials,
)

HEADERS = ["Harmful caught", "If shifted too", "Shift fails a check", "Of 72 checks", "Runs"]

# Each constant of the rule, with the value that takes it out or is the obvious other choice.
OTHERWISE = [
    {},
    {"noise.seeds.LEVEL": 1e-5},
    {"noise.seeds.EARLY_LOOK": 1},
    {"noise.seeds.PAIRING": 0},
    {"noise.seeds.LUCK": 0},
    {"noise.seeds.COLLAPSES": 1e9},
    {"noise.seeds.COLLAPSES": 1},
    {"noise.seeds.COLLAPSE_DEVIATIONS": 0},
    {"judge.COLLAPSE_SHARE": 1e-9},
    {"judge.TOUCHED_SEEDS": 4},
    {"judge.AIM": 1e9},
    {"update.recording.LUMPY": 0},
]


def share(rows, digits=1):
    return f"{fmean(row.failed for row in rows):.{digits}%}" if rows else ""


def runs(rows):
    return f"{fmean(row.runs for row in rows):.1f}" if rows else ""


def harmful(rows, shifted):
    return [row for row in rows if row.harmful and row.shifted == shifted]


def overall(name, rows):
    shifts = [row for row in rows if row.change == SHIFT]
    # Each kind of change counts once, however many times it was drawn.
    kinds = defaultdict(list)
    for row in rows:
        if row.change not in (UNTOUCHED, SHIFT, DETECTABLE):
            kinds[row.change, row.shifted].append(row.runs)
    return [
        name,
        *(share(harmful(rows, shifted)) for shifted in (False, True)),
        share(shifts, 3),
        f"{1 - (1 - fmean(row.failed for row in shifts)) ** 72:.1%}",
        f"{fmean(map(fmean, kinds.values())):.1f}",
    ]


def by_change(gate, change, rows):
    rows = [row for row in rows if (row.gate, row.change) == (gate, change)]
    sides = [[row for row in rows if row.shifted == side] for side in (False, True)]
    failed = f"{sum(row.failed for row in rows):,} of {len(rows):,}"
    caught = [share(harmful(rows, side)) for side in (False, True)]
    name = change if gate == RULE else f"{change} ({gate})"
    return [name, len(harmful(rows, False)) or "", *caught, *map(runs, sides), failed]


def show(table, headers):
    print(tabulate(table, headers, "github", disable_numparse=True), end="\n\n")


def with_constants(changed, *case):
    with ExitStack() as stack:
        for name, value in changed.items():
            stack.enter_context(patch(f"pytest_tadeval.verdict.{name}", value))
        return trials(*case, live=False)


def each_constant(cases, parallel):
    table = []
    for changed in OTHERWISE:
        found = parallel(delayed(with_constants)(changed, *case) for case in cases)
        table.append(overall(changed or RULE, [*chain(*found)]))
    show(table, ["Constant", *HEADERS])


def each_gate(cases, parallel):
    found = parallel(delayed(trials)(*case) for case in cases)
    rows = [*chain(*found)]
    print(f"{sum(map(bool, found))} of {len(cases)} cases, where no seed raises.\n")
    table = [overall(it, [row for row in rows if row.gate == it]) for it in SIMPLE_GATES | SETTINGS]
    show([*table, ["target", "95%", "92%", "", "1%", "14"]], ["Gate", *HEADERS])
    for case, of_case in zip(cases, found, strict=True):
        if alarms := sum(it.failed for it in of_case if (it.gate, it.change) == (RULE, SHIFT)):
            print(f"{alarms} false alarms: {case[0]} on {case[1]}")

    rows += chain(
        *parallel(map(delayed(deterministic_trials), dict.fromkeys(case[1] for case in cases)))
    )
    kinds = [(row.gate, row.change) for row in rows if row.gate == RULE or row.change == DETECTABLE]
    headers = ["Change", "Harmful cases", "Caught", "If shifted", "Runs", "If shifted", "Failed"]
    show([by_change(*kind, rows) for kind in dict.fromkeys(kinds)], headers)
    print(f"Passed with twice the minimum detectable drop: {sum(row.blind for row in rows)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", choices=GROUPS, default="held-out")
    parser.add_argument("--constants", action="store_true", help="change each in turn")
    parser.add_argument("--suites", action="store_true", help="wreck one dataset among many")
    parser.add_argument("--shifts", type=int, default=2000, help="for each case, or for all suites")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--cache", type=Path, default=Path("build/verdict"))
    given = parser.parse_args()
    if given.suites:
        show(suite_table(GROUPS[given.group], given.cache, given.shifts), SUITE_HEADERS)
        return
    cases = [(*case, given.cache, given.shifts) for case in GROUPS[given.group]]
    (each_constant if given.constants else each_gate)(cases, Parallel(given.jobs))


main()
