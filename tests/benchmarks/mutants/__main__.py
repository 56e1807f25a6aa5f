"""Does a default check go red for every harmful edit, and for none that changes nothing?

Each operator, comparison, constant, call and statement that a detector executes is changed in turn.
The module `oracle` says which edits do harm and which change nothing, and defines both. Each of
those is then checked by a real pytest session against the baseline of the unedited detector.

Tune the verdict on `--group tuning` only, and report the figures of `--group held-out`.
"""

import argparse
import fnmatch
import gc
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from joblib import parallel_config
from tabulate import tabulate

from tests.benchmarks.mutants.cases import GROUPS, Case
from tests.benchmarks.mutants.edits import Edit
from tests.benchmarks.mutants.oracle import CRASHES, HANGS, HARMFUL, SAME, UNCLEAR, Effect, Oracle
from tests.benchmarks.mutants.project import Project, RecordingError, Verdict

HEADERS = [
    "Detectors",
    "Edits",
    "Crash",
    "Hang",
    "Unclear",
    "Harmful caught",
    "No change failed",
    "Runs a check",
]


@dataclass(frozen=True)
class Trial:
    """An edit has a verdict only if one of the two colours would be wrong for it."""

    case: Case
    edit: Edit
    effect: Effect
    verdict: Verdict | None

    @property
    def is_wrong(self):
        return self.verdict is not None and self.verdict.is_red != (self.effect.kind == HARMFUL)


def trials_of(case, folder, cache, *, unlabelled):
    oracle = Oracle(case, cache)
    effects = {edit: oracle.effect(edit) for edit in oracle.edits}
    oracle.save()
    project = Project(case, folder, unlabelled=unlabelled)
    # If a mere copy counted as touched, an edit that the digest overlooks could not show.
    control = project.check()
    if (control.is_red, control.runs) != (False, 1):
        print(f"{case.name} does not pass in one run although it is unedited:\n{control.output}")
    gc.collect()
    gc.freeze()  # Otherwise each collection walks through all the libraries that are loaded.
    for edit, effect in effects.items():
        if unlabelled and effect.kind == HARMFUL and not effect.harms_alerts:
            effect = Effect(UNCLEAR, {})
        verdict = project.check(edit) if effect.kind in (HARMFUL, SAME) else None
        yield Trial(case, edit, effect, verdict)


def row(title, trials):
    kinds = Counter(trial.effect.kind for trial in trials)
    checked = [trial for trial in trials if trial.verdict]
    red = Counter(trial.effect.kind for trial in checked if trial.verdict.is_red)
    shares = [
        f"{red[kind]} of {kinds[kind]} ({red[kind] / kinds[kind]:.1%})" if kinds[kind] else ""
        for kind in (HARMFUL, SAME)
    ]
    runs = sum(trial.verdict.runs for trial in checked) / max(len(checked), 1)
    return [title, len(trials), kinds[CRASHES], kinds[HANGS], kinds[UNCLEAR], *shares, runs]


def report(by_case, *, verbose):
    trials = [trial for found in by_case.values() for trial in found]
    for trial in trials:
        if trial.is_wrong:
            mistake = "False alarm" if trial.verdict.is_red else "Missed"
            harm = ", ".join(trial.effect.harms.values()) or "no change"
            print(f"\n{mistake} in {trial.case.name} as '{trial.verdict.outcome}': {harm}")
            print(trial.edit.diff)
            if verbose:
                print(trial.verdict.output)
    rows = [row(name, found) for name, found in by_case.items()]
    for title, is_random in (("All deterministic", False), ("All random", True)):
        rows.append(row(title, [it for it in trials if it.case.is_random == is_random]))
    print("\n" + tabulate(rows, HEADERS, tablefmt="github", floatfmt=".1f"))
    for kind in (HARMFUL, SAME):
        outcomes = Counter(it.verdict.outcome for it in trials if it.effect.kind == kind)
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        print(f"\nOutcomes ({kind}): {counts}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", choices=GROUPS, default="held-out")
    parser.add_argument("--only", default="*", help="a pattern of detectors, such as 'pyod/*'")
    parser.add_argument(
        "--unlabelled",
        action="store_true",
        help="withhold the labels from the checks, and count only harm to the alerts",
    )
    parser.add_argument(
        "--verbose", action="store_true", help="print pytest's output for each wrong verdict"
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path.home() / ".cache" / "tadeval-mutants",
        help="the folder for the oracle's results",
    )
    given = parser.parse_args()
    cases = [case for case in GROUPS[given.group] if fnmatch.fnmatch(case.name, given.only)]
    if not cases:
        parser.error(f"no detector of the group {given.group} matches {given.only}")
    by_case = {}
    # An edit of `n_jobs` must not start processes.
    with tempfile.TemporaryDirectory() as scratch, parallel_config(backend="sequential"):
        for case in cases:
            folder = Path(scratch, case.name)
            try:
                trials = list(trials_of(case, folder, given.cache, unlabelled=given.unlabelled))
            except RecordingError as error:
                print(error)
                continue
            by_case[case.name] = trials
            wrong = sum(trial.is_wrong for trial in trials)
            print(
                f"{case.name}: {wrong} wrong verdicts, {time.process_time():.0f} CPU s so far",
                flush=True,
            )
    report(by_case, verbose=given.verbose)
    if missing := [case.name for case in cases if case.name not in by_case]:
        raise SystemExit(f"The figures lack {', '.join(missing)}, which could not be recorded.")


if __name__ == "__main__":
    main()
