"""What one attempt at one test has run and checked."""

from types import FrameType, TracebackType

import pytest
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.errors import InputError
from pytest_tadeval.plugin.inventory import INVENTORY, full_name
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.parcel import Findings
from pytest_tadeval.verdict.check import describe
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.verdict.samples import Samples, Subject, runs_of
from pytest_tadeval.wording import printable

_PROPERTY = "tad:"


class Attempt:
    def __init__(self, item: pytest.Item) -> None:
        self.item = item
        self.options = item.config.stash[OPTIONS]
        self.store = item.config.stash[INVENTORY].store
        # xdist may append "@group" to the node id, so only its path is taken.
        self.test = f"{item.nodeid.partition('::')[0]}::{full_name(item)}"
        self.deferred: AssertionError | None = None
        self.spoiled = False
        self._pending: list[tuple[str, TracebackType]] = []
        self._unchecked: dict[int, Subject] = {}
        self._keys: set[Key] = set()
        self._parcel = Findings()
        # An earlier attempt's scores are not this one's.
        kept = [each for each in item.user_properties if not str(each[0]).startswith(_PROPERTY)]
        item.user_properties[:] = kept

    def note(self, subject: Subject) -> None:
        """Remember a run or a suite, so that it reaches the score table even without a check."""
        self._unchecked[id(subject)] = subject

    def claim(self, subject: Subject, name: str | None) -> Key:
        """The key of a check that is about to start."""
        name = subject.name if name is None else name
        if not isinstance(name, str) or not name or not name.isprintable():
            raise InputError(f"A check's name must be printable text, not {name!r}.")
        key = self.store.key(self.item.path, full_name(self.item), name)
        if key in self._keys:
            raise InputError(f"This test has two checks named {name!r}. Tell them apart by name=.")
        self._keys.add(key)
        self.item.config.stash[INVENTORY].used.add(key)
        for checked in (subject, *runs_of(subject).values()):
            self._unchecked.pop(id(checked), None)
        return key

    def add(self, result: Result, samples: Samples, stored: Record | None) -> None:
        self._parcel.results.append(replace(result, test=self.test))
        if self.options.reports_to(".html"):
            from pytest_tadeval.reports.html import plots

            self._parcel.plots.append(plots(samples, stored))
        for score in result.scores:
            dataset = "" if score.dataset in ("", samples.subject.name) else f"{score.dataset}:"
            name = printable(f"{_PROPERTY}{result.name}:{dataset}{score.metric}")
            value = "undefined" if score.now is None else score.now
            self.item.user_properties.append((name, value))

    def fail_later(self, message: str, caller: FrameType) -> None:
        """Let the test go on, so that its later checks are recorded too."""
        self._pending.append(
            (message, TracebackType(None, caller, caller.f_lasti, caller.f_lineno))
        )

    def raise_deferred(self) -> None:
        __tracebackhide__ = True
        if self._pending:
            pending, self._pending = self._pending, []
            self.deferred = AssertionError("\n\n".join(message for message, _ in pending))
            raise self.deferred.with_traceback(pending[0][1])

    def skip_if_nothing_was_guarded(self) -> None:
        """Only at the test's end: a skip on the spot would hide the checks that follow."""
        __tracebackhide__ = True
        results = self._parcel.results
        if results and not any(result.outcome.guarded for result in results):
            pytest.skip(f"nothing to guard on {results[0].name}: {'; '.join(results[0].causes)}")

    def describe_unchecked(self) -> None:
        subjects, self._unchecked = self._unchecked, {}
        for subject in subjects.values():
            samples = Samples(subject)
            self.add(describe(samples, Outcome.NOT_CHECKED), samples, None)

    def parcel(self) -> Findings:
        return replace(self._parcel, sound=not self.spoiled)
