"""The model that every view shows: the results in order of urgency, and their summary."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from pytest_tadeval.baselines.record import Key, function_of
from pytest_tadeval.reports.causes import FAILURES, Finding, causes, few, missed_text, status
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import TIME, check_title, count, some

if TYPE_CHECKING:
    from pytest_tadeval.reports.changes import BaseChanges

# If more checks of one test function have the same outcome, they share one finding.
_MOST_LISTED_APART = 3
_SECONDS_WORTH_A_NOTE = 2.0


class Detail(IntEnum):
    MOVED = 0
    """Only the checks that failed or that a person should look at."""
    NORMAL = 1
    """Also the main metrics of every other check."""
    ALL = 2
    """Every row of every check, and every list in full."""


class ScoreTable:
    """Results with the worst first. The order never depends on the order in which tests ran."""

    def __init__(
        self,
        results: Sequence[Result],
        plots: Sequence[str] = (),
        errors: Sequence[str] = (),
        *,
        unchecked: Iterable[Key] = (),
        base: BaseChanges | None = None,
        commands: Mapping[str, str] | None = None,
        cut_short: Iterable[str] = (),
    ) -> None:
        order = sorted(range(len(results)), key=lambda index: place(results[index]))
        self.results = [results[index] for index in order]
        self.plots = [plots[index] if plots else "" for index in order]
        """For the HTML view, what to draw for each result."""
        self.errors = errors
        """The reasons why the session fails that no result shows."""
        self.unchecked = {key: entry_title(key) for key in sorted(unchecked)}
        """The stored baselines that no test checked, each with its title."""
        self.base = base
        """How the baselines differ from those of --tad-base."""
        self.commands = commands or {}
        """What to run next, under labels such as "Accept"."""
        self.cut_short = sorted(cut_short)
        """The tests whose failure kept later checks from running."""
        self._checks_by_test = Counter(result.test for result in results)
        self._checks_by_title = Counter((result.test, result.name) for result in results)
        functions = {function_of(test) for test in self._checks_by_test}
        self._namesakes = Counter(function.partition("::")[2] for function in functions)

    @property
    def failed(self) -> bool:
        return bool(self.errors) or any(result.failed for result in self.results)

    @property
    def tone(self) -> str:
        """The session's colour. A passing one is "good" only if it leaves nothing to review."""
        lowered = any(it.loosened or it.outcome is Outcome.REGRESSED for it in self.results)
        doubts = lowered or self.unchecked or (self.base and self.base.concerns)
        return "bad" if self.failed else "warn" if doubts else "good"

    @property
    def verdict(self) -> str:
        """The line that every view starts with, such as "9 of 12 checks got worse"."""
        checks = [it for it in self.results if it.outcome is not Outcome.NOT_CHECKED]
        parts = [_verdict_on(checks)]
        if runs := len(self.results) - len(checks):
            parts.append(f"{count(runs, 'run')} without a check")
        if self.unchecked:
            parts.append(f"{count(len(self.unchecked), 'baseline')} not checked")
        return "; ".join(parts)

    def findings(self, detail: Detail = Detail.NORMAL) -> Iterator[Finding]:
        """Say what happened to each check that a person should look at, failures first."""
        groups: defaultdict[tuple[str, Outcome, bool], list[Result]] = defaultdict(list)
        for result in sorted(filter(is_news, self.results), key=lambda it: not it.failed):
            groups[function_of(result.test), result.outcome, result.failed].append(result)
        sizes = Counter(function_of(result.test) for result in self.results)
        for (function, outcome, failed), results in groups.items():
            colour = "bad" if failed else "good" if outcome is Outcome.IMPROVED else "warn"
            if detail is Detail.ALL or len(results) <= _MOST_LISTED_APART:
                yield from (Finding(self.name(it), causes(it), colour) for it in results)
            else:
                name = f"{self.short(function)} ({len(results):,} of {sizes[function]:,})"
                yield Finding(name, _shared_causes(results), colour)

    def closing_notes(self, detail: Detail = Detail.NORMAL) -> Iterator[str]:
        """Say what no command accepts, what passed as rounding, and why a refresh is due."""
        if self.cut_short:
            yield (
                f"No command accepts {some(self.cut_short)}: the failure kept later checks from "
                "running, and `--tad-update` would store those too. Review each drop that it lists."
            )
        rows = (row for result in self.results for row in result.scores if row.rounding)
        worst = max(rows, key=lambda row: row.loss - (row.tolerance or 0), default=None)
        if worst and worst.loss > (worst.tolerance or 0):
            yield (
                f"Ties that rounding made or broke moved {worst.metric} from "
                f"{worst.text(worst.baseline)} to {worst.now_text}, which is no drop."
            )
        # A refresh does not mend a failure, so a failed run does not suggest one.
        pending = [] if self.failed else [it for it in self.results if not it.accepted]
        for is_due, ending in (
            (True, ", which `--tad-refresh` will guard."),
            (False, ". A new baseline would guard less, so only `--tad-update` stores that."),
        ):
            changes = {
                line: None for it in pending if bool(it.due) is is_due for line in it.changes
            }
            if listed := some(list(changes), None if detail is Detail.ALL else 3, "; "):
                yield f"Since the recording, {listed}{ending}"
        if reasons := dict.fromkeys(why for it in pending if not it.changes for why in it.due):
            yield f"A refresh is due ({', '.join(reasons)}): run `--tad-refresh` on main."

    @property
    def untimed(self) -> str:
        """A note on the checks that guard their time and could not judge it, if there are any."""
        if not (checks := sum(map(_is_untimed, self.results))):
            return ""
        return (
            f"Time was not judged in {count(checks, 'check')}: coverage or another tracer was on."
        )

    def slowest(self) -> str:
        """Name the three checks that took longest. The text is empty for a quick session."""
        total = sum(result.seconds for result in self.results)
        if total < _SECONDS_WORTH_A_NOTE or len(self.results) < 2:
            return ""
        slowest = sorted(self.results, key=lambda it: -it.seconds)[:3]
        named = ", ".join(f"{self.label(it)} {it.seconds:,.1f} s" for it in slowest)
        return f"Slowest, of {total:,.1f} s in detectors: {named}."

    def short(self, test: str) -> str:
        """A test's node id, with its module only if another module has a test of that name."""
        name = test.partition("::")[2]
        return name if name and self._namesakes[function_of(name)] == 1 else test

    def label(self, result: Result) -> str:
        """The test and the check, and the detector if the test ran several on that data."""
        label = check_title(self.short(result.test), result.name)
        is_alone = self._checks_by_title[result.test, result.name] == 1
        return label if is_alone else f"{label}: {result.detector}"

    def name(self, result: Result) -> str:
        """The shortest label. If a test has only one check, the test's name is enough."""
        is_alone = result.test and self._checks_by_test[result.test] == 1
        return self.short(result.test) if is_alone else self.label(result)


def is_news(result: Result) -> bool:
    """Whether a check gets a finding in words. The others are shown by their values."""
    moved = result.outcome.moved or result.outcome is Outcome.MOVED_SCORES
    # No baseline could judge the new data that an update has stored, so a person must.
    took_new_data = result.accepted and result.changes
    has_more_to_say = result.failed or (
        (moved or result.loosened or took_new_data) and causes(result)
    )
    return result.outcome is not Outcome.NEW and bool(has_more_to_say)


def is_suite(result: Result) -> bool:
    return bool(result.scores) and not result.scores[0].dataset


def node_of(key: Key) -> str:
    """Name the test of a stored baseline. The module has no suffix, as none is stored."""
    return f"{key.module}::{key.test}"


def entry_title(key: Key) -> str:
    return check_title(node_of(key), key.check)


def severity(row: Row) -> tuple[int, float]:
    """A sort key that puts the worst row first: by outcome, then by the size of the change."""
    return row.outcome.urgency, -abs(row.share) if row.outcome.moved else 0.0


def place(result: Result) -> tuple[int, float, str, str, str]:
    """A sort key that puts the worst check first."""
    _, share = min(map(severity, result.scores if result.outcome.moved else ()), default=(0, 0.0))
    return result.outcome.urgency, share, result.test, result.name, result.detector


def by_dataset(result: Result) -> dict[str, list[Row]]:
    """Group a check's rows. A suite's means come first, and then each dataset, worst first."""
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for row in result.scores:
        rows[row.dataset].append(row)
    names = sorted(rows, key=lambda it: (bool(it), min(map(severity, rows[it])), it))
    return {name: rows[name] for name in names}


def outcomes_text(checks: Sequence[Result], verb: str = "") -> str:
    """Count the outcomes, as in "3 checks: 1 regressed, 2 unchanged"."""
    kinds = _tally(Counter(map(status, checks)))
    return count(len(checks), "check") + (f"{verb}: {kinds}" if checks else "")


def _verdict_on(checks: Sequence[Result]) -> str:
    if failed := Counter(FAILURES.get(it.outcome, "changed") for it in checks if it.failed):
        share = f"{failed.total():,} of " if failed.total() < len(checks) else ""
        what = next(iter(failed)) if len(failed) == 1 else f"failed: {_tally(failed)}"
        return f"{share}{count(len(checks), 'check')} {what}"
    # A check whose failure an update has accepted did not pass.
    is_excused = any(it.outcome.urgency < Outcome.NEW.urgency for it in checks)
    return outcomes_text(checks, "" if is_excused else " passed")


def _shared_causes(results: Sequence[Result]) -> list[str]:
    """Give the worst cause among the checks of one test function, and hide no missed incident."""
    names = [it.test.partition("[")[2].removesuffix("]") or it.name for it in results]
    if any(result.missed for result in results[1:]):
        # Several checks on one dataset can miss the same incident.
        missed = {(*it.inputs, name): name for it in results for name in it.missed}
        missing = [name for name, it in zip(names, results, strict=True) if it.missed]
        return [missed_text(list(missed.values())), f"in {few(missing)}"]
    cause = causes(results[0])[0]
    return [f"{names[0]}{',' if ': ' in cause else ':'} {cause}", f"also {few(names[1:])}"]


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{amount:,} {what}" for what, amount in counts.items())


def _is_untimed(result: Result) -> bool:
    rows = result.scores if result.outcome.guarded else ()
    return any(row.metric == TIME and row.outcome is Outcome.NOT_CHECKED for row in rows)
