"""What one attempt at a test has run and checked. A plugin that reruns tests makes several."""

from contextlib import suppress
from types import FrameType, TracebackType

import msgspec
import pytest
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.errors import BaselineError, DetectorError, InputError, TadError
from pytest_tadeval.plugin.inventory import INVENTORY, full_name, takes
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.streaming import Suite, runs_of
from pytest_tadeval.verdict.check import Check, unchecked
from pytest_tadeval.verdict.measurement import Subject, digest_of_all
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import printable

_PROPERTY = "tad:"
_LINES_OF_AN_ERROR = 6
_LARGEST = 1e100  # that a baseline or a report can hold


class Findings(msgspec.Struct, frozen=True):
    """What a test's last report carries to the controller, as one JSON string."""

    results: list[tuple[Result, str]]
    """Each result, with what an HTML report draws of it. That is empty if none was asked for."""
    sound: bool
    """Whether nothing else in the test failed or skipped, so that its baselines may be stored."""


class Attempt:
    """What one attempt at one test has run and checked."""

    def __init__(self, item: pytest.Item) -> None:
        self.item = item
        self.options = item.config.stash[OPTIONS]
        self.inventory = item.config.stash[INVENTORY]
        self.store = self.inventory.store
        self.test = self.inventory.title(item)
        self._unnamed = self.store.key(item.path, full_name(item), "")
        self.deferred: AssertionError | None = None
        """The failure for missing baselines, which is raised at the end of the test."""
        self.failure: AssertionError | None = None
        """The last failure of a check. It has a result, so it needs no row as an error."""
        self.spoiled = False
        """Whether the test failed or skipped for another reason, so that it must store nothing."""
        self._pending: list[tuple[str, TracebackType]] = []
        self._borrowers: dict[Key, Key] = {}
        self._unchecked: dict[int, Subject] = {}
        self._keys: set[Key] = set()
        self._unfinished: Key | None = None
        self._results: list[tuple[Result, str]] = []
        # An earlier attempt's scores are not this one's.
        kept = [each for each in item.user_properties if not str(each[0]).startswith(_PROPERTY)]
        item.user_properties[:] = kept

    def stored(self) -> dict[str, Record]:
        """The test's baselines, or none if their file is damaged, which its checks report."""
        with suppress(BaselineError):
            return self.store.checks(self._unnamed)
        return {}

    def guards_cost(self) -> bool:
        """Whether a check will ask for the cost. If so, timing the test's run saves another."""
        if not takes(self.item, "tad_baseline"):
            return False
        return self.options.cost or any(record.cost for record in self.stored().values())

    def remember(self, subject: Subject) -> None:
        """Remember a run or a suite, so that it reaches the score table even without a check."""
        self._unchecked[id(subject)] = subject

    def claim(self, subject: Subject, name: str | None) -> Key:
        """Start a check, and return the key of its baseline."""
        runs = runs_of(subject)
        name = subject.name if name is None else name
        if not isinstance(name, str) or not name or not name.isprintable():
            raise InputError(
                f"A check's name must be printable text, not {name!r}. It defaults to the "
                "dataset's name, and tad_baseline.check(run, name=...) gives another."
            )
        key = self._key(name)
        if key in self._keys:
            raise InputError(f"This test has two checks named {name!r}. Tell them apart by name=.")
        if borrower := self._borrowers.get(key):
            raise InputError(
                f"The check {borrower.check!r} has no baseline, and was judged against that of "
                f"{name!r}. Give it a name= and record it with --tad-refresh."
            )
        self._keys.add(key)
        self._unfinished = key
        self.inventory.used.add(key)
        for checked in (subject, *runs.values()):
            self._unchecked.pop(id(checked), None)
        return key

    def resized_from(self, key: Key, subject: Subject) -> Key:
        """Return the key that a suite had before it gained or lost a dataset, or else `key`.

        A suite is named after its datasets, so such a change gives its check another name.
        """
        if not isinstance(subject, Suite) or key.check != subject.name:
            return key
        stored, runs, likeness = self.stored(), subject.runs, {}
        for old in self.unclaimed():
            record, parts = stored[old.check], stored[old.check].datasets
            pairs = [(runs[name], parts[name]) for name in runs.keys() & parts]
            if pairs and record.suite and record.detector == subject.detector:
                likeness[old] = (
                    record.arguments == digest_of_all(runs.values()).arguments,
                    all(str(run.rule) == part.alerts for run, part in pairs),
                    all(run.points.settings == part.protocol for run, part in pairs),
                    -len(runs.keys() ^ parts),
                )
        return max(likeness, key=likeness.__getitem__, default=key)

    def borrow(self, former: Key, key: Key) -> None:
        """Mark `former` as the baseline that guards the check `key`, so that it is not pruned."""
        self.inventory.used.add(former)
        self._borrowers[former] = key

    def add(self, result: Result, check: Check) -> None:
        for row in result.scores:
            if row.now is not None and not abs(row.now) <= _LARGEST:
                raise InputError(
                    f"{row.metric} is {row.now:g}, and a guarded value must lie within "
                    f"±{_LARGEST:g}. Rescale the metric, or let it return Undefined."
                )
        plot = ""
        if self.options.reports_to(".html"):
            from pytest_tadeval.reports.html.drawings import plots

            plot = plots(result, *check.compared, values=self.options.report_values)
        self._unfinished = None
        self._results.append((replace(result, test=self.test), plot))
        for row in result.scores:
            dataset = "" if row.dataset in ("", check.today.subject.name) else f"{row.dataset}:"
            name = printable(f"{_PROPERTY}{result.name}:{dataset}{row.metric}")
            value = "undefined" if row.now is None else row.now
            self.item.user_properties.append((name, value))

    def add_error(self, raised: pytest.ExceptionInfo[BaseException]) -> None:
        """Give a result to the check that an error cut short, so that no report lacks it."""
        error, stored = raised.value, self.stored()
        text = str(error) if isinstance(error, TadError) else raised.exconly()
        ahead = self.unclaimed()
        key = self._unfinished or (ahead[0] if len(ahead) == 1 else None)
        no_check_yet = takes(self.item, "tad_baseline") and not self._keys
        if key or ahead or no_check_yet or isinstance(error, DetectorError):
            self._unfinished = None
            self._keys.update([key] if key else [])
            name = key.check if key else ""
            detector = stored[name].detector if name in stored else ""
            result = Result(name, Outcome.ERROR, (), self.test, detector, key=key)
            lines = map(printable, text.splitlines()[:_LINES_OF_AN_ERROR])
            self._results.append((result.noted(*lines), ""))

    def fail_later(self, message: str, caller: FrameType) -> None:
        """Fail at the end of the test, so that its later checks are recorded too."""
        line = TracebackType(None, caller, caller.f_lasti, caller.f_lineno)
        self._pending.append((message, line))

    def raise_deferred(self) -> None:
        if self._pending:
            pending, self._pending = self._pending, []
            self.deferred = AssertionError("\n\n".join(message for message, _ in pending))
            raise self.deferred.with_traceback(pending[0][1])

    def skip_if_nothing_was_guarded(self) -> None:
        """Skip at the end of the test, as a skip at once would hide the checks that follow."""
        __tracebackhide__ = True
        results = [result for result, _ in self._results]
        if results and not any(result.outcome.guarded for result in results):
            pytest.skip(f"nothing to guard on {results[0].name}: {'; '.join(results[0].causes)}")

    def describe_unchecked(self) -> None:
        subjects, self._unchecked = self._unchecked, {}
        for subject in subjects.values():
            check = unchecked(subject)
            self.add(check.result, check)

    def findings(self) -> Findings:
        return Findings(self._results, sound=not self.spoiled)

    def unclaimed(self) -> list[Key]:
        """The test's baselines that no check has asked for so far."""
        return [key for key in map(self._key, self.stored()) if key not in self._keys]

    def _key(self, check: str) -> Key:
        return Key(self._unnamed.file, self._unnamed.test, check)
