"""The model that every view shows: the results in order of urgency, and their summary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from pytest_tadeval.baselines.record import Key
from pytest_tadeval.reports.causes import FAILURES, causes, missed_text
from pytest_tadeval.reports.changes import BaseChanges
from pytest_tadeval.verdict.explain.failure import changes_text
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import TIME, check_title, count, some

UNCHECKED = "baseline not checked"

# If more checks of one test function have the same outcome, they share one finding.
_MOST_LISTED_APART = 3
_SECONDS_WORTH_A_NOTE = 2.0
_SLOWEST_SHOWN = 3


class Detail(IntEnum):
    MOVED = 0
    """Only the checks that failed or that a person should look at."""
    NORMAL = 1
    """Also the main metrics of every other check."""
    ALL = 2
    """Every row of every check, and every list in full."""


class Finding(NamedTuple):
    """What happened to one check, or to several checks of one test function."""

    name: str
    lines: list[str]
    """The first line is the cause. A view shows as many of the others as it has room for."""
    tone: str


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
    ) -> None:
        order = sorted(range(len(results)), key=lambda index: _place(results[index]))
        self.results = [results[index] for index in order]
        self.plots = [plots[index] for index in order] if plots else []
        """For the HTML view, what to draw for each result."""
        self.errors = errors
        """The reasons why the session fails that no result shows."""
        self.unchecked_keys = sorted(unchecked)
        """The stored baselines that no test checked."""
        self.base = base
        """How the baselines differ from those of --tad-base."""
        self.commands = commands or {}
        """What to run next, under labels such as "Accept"."""

    @cached_property
    def failed(self) -> bool:
        return bool(self.errors) or any(result.failed for result in self.results)

    @property
    def tone(self) -> str:
        """The session's colour. A passing one is "good" only if it leaves nothing to review."""
        lowered = any(it.loosened or it.outcome is Outcome.REGRESSED for it in self.results)
        doubts = lowered or self.unchecked_keys or (self.base and self.base.concerns)
        return "bad" if self.failed else "warn" if doubts else "good"

    @property
    def unchecked(self) -> list[str]:
        return [entry_title(key) for key in self.unchecked_keys]

    @property
    def verdict(self) -> str:
        """The line that every view starts with, such as "9 of 12 checks got worse"."""
        checks = [it for it in self.results if it.outcome is not Outcome.NOT_CHECKED]
        failed = Counter(FAILURES.get(it.outcome, "changed") for it in checks if it.failed)
        if not failed:
            return self.summary(" passed" if checks and not any(map(_is_excused, checks)) else "")
        share = f"{failed.total():,} of " if failed.total() < len(checks) else ""
        what = next(iter(failed)) if len(failed) == 1 else f"failed: {_tally(failed)}"
        return "; ".join([f"{share}{count(len(checks), 'check')} {what}", *self._unguarded()])

    def summary(self, verb: str = "") -> str:
        """Count the outcomes, as in "3 checks: 1 regressed, 2 unchanged"."""
        checks = [it for it in self.results if it.outcome is not Outcome.NOT_CHECKED]
        kinds = _tally(Counter(f"{it.outcome}{' (accepted)' * _is_excused(it)}" for it in checks))
        counted = count(len(checks), "check") + verb + (f": {kinds}" if kinds else "")
        return "; ".join([counted, *self._unguarded()])

    def _unguarded(self) -> Iterator[str]:
        if runs := sum(result.outcome is Outcome.NOT_CHECKED for result in self.results):
            yield f"{count(runs, 'run')} without a check"
        if self.unchecked_keys:
            yield f"{count(len(self.unchecked_keys), 'baseline')} not checked"

    def findings(self, detail: Detail = Detail.NORMAL) -> Iterator[Finding]:
        """Say what happened to each check that a person should look at, failures first."""
        groups: dict[tuple[str, Outcome, bool], list[Result]] = {}
        for result in sorted(filter(is_news, self.results), key=lambda it: not it.failed):
            groups.setdefault((_function(result.test), result.outcome, result.failed), []).append(
                result
            )
        sizes = Counter(_function(result.test) for result in self.results)
        for (function, outcome, failed), results in groups.items():
            colour = "bad" if failed else "good" if outcome is Outcome.IMPROVED else "warn"
            if detail is Detail.ALL or len(results) <= _MOST_LISTED_APART:
                yield from (Finding(self.name(it), causes(it), colour) for it in results)
                continue
            first, *others = (_parameters(result) for result in results)
            name = self.module_label(function) + _module_and_function(function)[1]
            cause = causes(results[0])[0]
            lines = [f"{first}{',' if ': ' in cause else ':'} {cause}", f"also {some(others)}"]
            if any(result.missed for result in results[1:]):
                lines[0] = missed_text([incident for it in results for incident in it.missed])
                lines[1] = f"in {some([first, *others])}"
            yield Finding(f"{name} ({len(results):,} of {sizes[function]:,})", lines, colour)

    def closing_notes(self, detail: Detail = Detail.NORMAL) -> Iterator[str]:
        """Name drops that passed as rounding, and say that --tad-refresh is due and why."""
        rows = (row for result in self.results for row in result.scores if row.rounding)
        worst = max(rows, key=lambda row: row.loss - (row.tolerance or 0), default=None)
        if worst and worst.loss > (worst.tolerance or 0):
            yield (
                f"Ties that rounding made or broke moved {worst.metric} from "
                f"{worst.text(worst.baseline)} to {worst.now_text}, which is no drop."
            )
        # A refresh does not mend a failure, so a failed run does not suggest one.
        due = [] if self.failed else list(filter(_is_due, self.results))
        most = None if detail is Detail.ALL else 3
        if changes := list(dict.fromkeys(change for it in due for change in it.changes)):
            new = some(changes, most, "; ")
            yield f"Since the recording, {new}, which `--tad-refresh` will guard."
        waiting = [it for it in self.results if not (it.due or it.accepted or self.failed)]
        if changes := list(dict.fromkeys(change for it in waiting for change in it.changes)):
            yield (
                f"Since the recording, {some(changes, most, '; ')}. A new baseline would guard "
                "less, so only `--tad-update` stores that."
            )
        if reasons := dict.fromkeys(reason for it in due if not it.changes for reason in it.due):
            yield f"A refresh is due ({', '.join(reasons)}): run `--tad-refresh` on main."

    @property
    def untimed(self) -> str:
        """A note on the checks that guard their time and could not judge it, if there are any."""
        checks = sum(map(_is_untimed, self.results))
        note = (
            f"Time was not judged in {count(checks, 'check')}: coverage or another tracer was on."
        )
        return note if checks else ""

    def slowest(self) -> str:
        """Name the checks that took most of the time. The text is empty for a quick session."""
        total = sum(result.seconds for result in self.results)
        if total < _SECONDS_WORTH_A_NOTE or len(self.results) < 2:
            return ""
        named, seconds = [], 0.0
        for result in sorted(self.results, key=lambda it: -it.seconds)[:_SLOWEST_SHOWN]:
            if seconds <= total * 2 / 3:
                named.append(f"{self.label(result)} {result.seconds:,.1f} s")
                seconds += result.seconds
        return f"Slowest, of {total:,.1f} s in detectors: {', '.join(named)}."

    def title(self, result: Result) -> str:
        """The title, and the detector if the test ran several on that data."""
        alone = self._titles[result.test, result.name] == 1
        return title(result) if alone else f"{title(result)}: {result.detector}"

    def label(self, result: Result) -> str:
        """The title, with as much of its module's path as it takes to tell it from others."""
        return self.module_label(result.test) + self.title(result).split("::", 1)[-1]

    def name(self, result: Result) -> str:
        """The shortest label. If a test has only one check, the test's name is enough."""
        if self._checks_by_test[result.test] > 1 or not result.test:
            return self.label(result)
        return self.module_label(result.test) + result.test.split("::", 1)[-1]

    def module_label(self, test: str) -> str:
        module, function = _module_and_function(test)
        namesakes, name = self._modules[function], PurePosixPath(module).name
        if namesakes.total() == 1:
            return ""
        return f"{name if namesakes[name] == 1 else module}::"

    @cached_property
    def _checks_by_test(self) -> Counter[str]:
        return Counter(result.test for result in self.results)

    @cached_property
    def _titles(self) -> Counter[tuple[str, str]]:
        return Counter((result.test, result.name) for result in self.results)

    @cached_property
    def _modules(self) -> dict[str, Counter[str]]:
        """For each test function's name, the file names of the modules that have one."""
        modules: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for module, function in {_module_and_function(result.test) for result in self.results}:
            modules[function][PurePosixPath(module).name] += 1
        return modules


def is_news(result: Result) -> bool:
    """Whether a check gets a finding in words. The others are shown by their values."""
    if result.outcome is Outcome.NEW:
        return False
    moved = result.outcome.moved or result.outcome is Outcome.MOVED_SCORES
    return result.failed or bool((moved or result.loosened) and causes(result))


def is_suite(result: Result) -> bool:
    return bool(result.scores) and not result.scores[0].dataset


def title(result: Result) -> str:
    return check_title(result.test, result.name)


def node_of(key: Key) -> str:
    """Name the test of a stored baseline. The module has no suffix, as none is stored."""
    return f"{key.module}::{key.test}"


def entry_title(key: Key) -> str:
    return check_title(node_of(key), key.check)


def status(result: Result) -> str:
    stored = "accepted" if _is_excused(result) else "recorded"
    return f"{result.outcome}, {stored}" if result.accepted else str(result.outcome)


def tone(outcome: Outcome) -> str:
    if outcome in (Outcome.ERROR, Outcome.REGRESSED, Outcome.CONSTANT):
        return "bad"
    if outcome.fails or outcome is Outcome.MOVED_SCORES:
        return "warn"
    return "good" if outcome is Outcome.IMPROVED else "plain"


def notes(result: Result) -> list[str]:
    """Return all that there is to say about a whole check, for the views that show every row."""
    # The causes of a drop also list its events, for which a table has no room.
    said = result.notes if result.outcome is Outcome.REGRESSED else result.causes
    lines = [
        result.totals,
        missed_text(result.missed, in_full=True),
        result.summary,
        *said,
        *result.loosened,
    ]
    lines.append("" if _is_due(result) else changes_text(result, None))
    if result.seeding == "unrepeatable":
        lines.append(f"{result.detector or 'detector'}: its scores differ for the same seed")
    return list(dict.fromkeys(filter(None, lines)))


def severity(row: Row) -> tuple[int, float]:
    """A sort key that puts the worst row first: by outcome, then by the size of the change."""
    return row.outcome.urgency, -abs(row.share) if row.outcome.moved else 0.0


def in_order(rows: Sequence[Row]) -> list[Row]:
    """Sort rows so that a suite's means come first, and then each dataset, worst first."""
    worst: dict[str, tuple[int, float]] = {}
    for row in rows:
        place = severity(row)
        worst[row.dataset] = min(worst.get(row.dataset, place), place)
    return sorted(rows, key=lambda each: (bool(each.dataset), worst[each.dataset], each.dataset))


def _function(test: str) -> str:
    return test.partition("[")[0]


def _module_and_function(test: str) -> tuple[str, str]:
    module, _, name = _function(test).partition("::")
    return (module, name) if name else ("", module)


def _parameters(result: Result) -> str:
    """Return what tells a check from the others of its test function."""
    return result.test.partition("[")[2].removesuffix("]") or result.name


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{amount:,} {what}" for what, amount in counts.items())


def _place(result: Result) -> tuple[int, float, str, str, str]:
    moved = result.scores if result.outcome.moved else ()
    share = min(map(severity, moved), default=(0, 0.0))[1]
    return result.outcome.urgency, share, result.test, result.name, result.detector


def _is_excused(result: Result) -> bool:
    """Whether the check would have failed against its baseline, had an update not accepted it."""
    return result.accepted and result.outcome.fails and result.outcome is not Outcome.NEW


def _is_due(result: Result) -> bool:
    return bool(result.due) and not (result.failed or result.accepted)


def _is_untimed(result: Result) -> bool:
    rows = result.scores if result.outcome.guarded else ()
    return any(row.metric == TIME and row.outcome is Outcome.NOT_CHECKED for row in rows)
