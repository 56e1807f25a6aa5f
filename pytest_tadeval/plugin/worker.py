"""The part that runs beside the tests, from the first use of a `tad_` fixture."""

from collections.abc import Generator
from pathlib import Path
from types import FrameType, TracebackType

import msgspec
import pytest
from msgspec.structs import replace

from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.errors import DataUnavailableError, InputError, TadError
from pytest_tadeval.plugin.controller import FINDINGS, MISSING_DATA
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.pruning import INVENTORY, full_name
from pytest_tadeval.streaming import runs_of
from pytest_tadeval.verdict.check import describe
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.verdict.samples import Samples, Subject
from pytest_tadeval.wording import printable

_PACKAGE = Path(__file__).parents[1]
_PROPERTY = "tad:"


class Findings(msgspec.Struct, frozen=True):
    """What a test's last report carries to the controller, as one JSON string."""

    results: list[Result] = []
    plots: list[str] = []
    """For an HTML report, what to draw for each result."""
    sound: bool = True
    """Whether nothing else in the test failed or skipped, so that its baselines may be stored."""


class Attempt:
    """What one attempt at one test has run and checked."""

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
        self._findings = Findings()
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
        self._findings.results.append(replace(result, test=self.test))
        if self.options.reports_to(".html"):
            from pytest_tadeval.reports.html import plots

            self._findings.plots.append(plots(result, samples, stored))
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
        results = self._findings.results
        if results and not any(result.outcome.guarded for result in results):
            pytest.skip(f"nothing to guard on {results[0].name}: {'; '.join(results[0].causes)}")

    def describe_unchecked(self) -> None:
        subjects, self._unchecked = self._unchecked, {}
        for subject in subjects.values():
            samples = Samples(subject)
            self.add(describe(samples, Outcome.NOT_CHECKED), samples, None)

    def findings(self) -> Findings:
        return replace(self._findings, sound=not self.spoiled)


ATTEMPT = pytest.StashKey[Attempt]()


class Worker:
    """The hooks that finish each attempt and attach its findings to the test's report."""

    @classmethod
    def start(cls, config: pytest.Config) -> None:
        if not config.pluginmanager.has_plugin("tadeval-worker"):
            config.pluginmanager.register(cls(), "tadeval-worker")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        yield
        if attempt := item.stash.get(ATTEMPT, None):
            attempt.raise_deferred()
            attempt.skip_if_nothing_was_guarded()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        yield
        if attempt := item.stash.get(ATTEMPT, None):
            attempt.describe_unchecked()
            if not attempt.spoiled:
                attempt.raise_deferred()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo is not None:
            error = call.excinfo.value
            may_skip = item.config.stash[OPTIONS].skip_missing_data
            if may_skip and isinstance(error, DataUnavailableError):
                call.excinfo = _skip(f"{MISSING_DATA}{error}")
            elif not item.config.option.fulltrace:
                call.excinfo = _hide_internals(call.excinfo)
        report = yield
        if attempt := item.stash.get(ATTEMPT, None):
            own = call.excinfo is not None and call.excinfo.value is attempt.deferred
            attempt.spoiled |= not report.passed and not own
            if call.when == "teardown":
                del item.stash[ATTEMPT]
                setattr(report, FINDINGS, msgspec.json.encode(attempt.findings()).decode())
        return report


def _skip(reason: str) -> pytest.ExceptionInfo[BaseException] | None:
    def skip() -> None:
        raise pytest.skip.Exception(reason, _use_item_location=True)

    return pytest.CallInfo.from_call(skip, "call").excinfo


def _hide_internals(
    excinfo: pytest.ExceptionInfo[BaseException],
) -> pytest.ExceptionInfo[BaseException]:
    """Drop our frames from an error of ours and from its cause. A bug of ours keeps them."""
    error = excinfo.value
    if not isinstance(error, TadError):
        return excinfo
    if error.__cause__ is not None:
        error.__cause__.__traceback__ = _without_our_frames(error.__cause__.__traceback__)
    return pytest.ExceptionInfo.from_exception(
        error.with_traceback(_without_our_frames(excinfo.tb))
    )


def _without_our_frames(entry: TracebackType | None) -> TracebackType | None:
    entries = []
    while entry is not None:
        if _PACKAGE not in Path(entry.tb_frame.f_code.co_filename).parents:
            entries.append(entry)
        entry = entry.tb_next
    kept = None
    for each in reversed(entries):
        kept = TracebackType(kept, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return kept
