"""The verdict on seeded faults and harmless changes, beside one seed with a tolerance.

python -m tests.benchmarks.verdict [--group tuning] [--trials N] [--jobs N] [--cache FOLDER]
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from joblib import Parallel, delayed
from tabulate import tabulate

from tests.benchmarks.verdict.cases import GROUPS
from tests.benchmarks.verdict.changes import FAULTS, HARMLESS, SOME_SEEDS
from tests.benchmarks.verdict.trials import DEFAULT, GATES, SHIFT, trials


def share(rows):
    return f"{fmean(row.failed for row in rows):.1%}" if rows else ""


def runs(rows):
    return f"{fmean(row.runs for row in rows):.1f}"


def harmful(rows, shifted, skip=None):
    return [row for row in rows if row.harmful and row.shifted == shifted and row.change != skip]


def by_gate(gate, rows):
    shifts = [row for row in rows if row.change == SHIFT]
    rate = fmean(row.failed for row in shifts)
    # Each kind of change counts once, however many times it was drawn.
    kinds = defaultdict(list)
    for row in rows:
        if row.change in (*FAULTS, *HARMLESS, SHIFT):
            kinds[row.change, row.shifted].append(row.runs)
    return [
        gate,
        *(
            f"{share(harmful(rows, shifted))} ({share(harmful(rows, shifted, SOME_SEEDS))})"
            for shifted in (False, True)
        ),
        f"{rate:.3%}",
        f"{1 - (1 - rate) ** 72:.1%}",
        runs([row for row in rows if row.change == "none"]),
        f"{fmean(map(fmean, kinds.values())):.1f}",
    ]


def by_change(change, rows):
    rows = [row for row in rows if row.change == change]
    same, shifted = ([row for row in rows if row.shifted == side] for side in (False, True))
    if change not in FAULTS:
        failed = f"{sum(row.failed for row in rows):,} of {len(rows):,} fail"
        return [
            change,
            "",
            "",
            "",
            runs(same) if same else "",
            runs(shifted) if shifted else "",
            failed,
        ]
    caught = [share(harmful(rows, side)) for side in (False, True)]
    return [change, len(harmful(rows, False)), *caught, runs(same), runs(shifted), ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", choices=GROUPS, default="held-out")
    parser.add_argument("--trials", type=int, default=10_000, help="stream shifts for each case")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--cache", type=Path, default=Path("build/verdict"))
    given = parser.parse_args()
    work = (delayed(trials)(*case, given.cache, given.trials) for case in GROUPS[given.group])
    rows = defaultdict(list)
    for found in Parallel(given.jobs)(work):
        for row in found:
            rows[row.gate].append(row)

    print(
        f"{given.group}: {len(GROUPS[given.group])} cases. In brackets: without '{SOME_SEEDS}'.\n"
    )
    headers = ["Gate", "Harmful caught", "With a shifted stream", "Shift fails a check"]
    headers += ["Shift fails 72 checks", "Runs, unchanged", "Runs, changed"]
    table = [by_gate(gate, rows[gate]) for gate in GATES]
    table.append(["target", "95%", "90%", "", "1%", "1", "10"])
    print(tabulate(table, headers, "github", disable_numparse=True), end="\n\n")
    changes = dict.fromkeys(row.change for row in rows[DEFAULT])
    headers = ["Change", "Harmful cases", "Caught", "Shifted", "Runs", "Runs, shifted", ""]
    table = [by_change(change, rows[DEFAULT]) for change in changes]
    print(tabulate(table, headers, "github", disable_numparse=True))


main()
