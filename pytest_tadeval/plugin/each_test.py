"""The part that runs beside the tests, from the first use of a `tad_` fixture."""

from collections.abc import Generator
from pathlib import Path
from types import TracebackType

import msgspec
import pytest

from pytest_tadeval.errors import DataUnavailableError, TadError
from pytest_tadeval.plugin.attempt import Attempt
from pytest_tadeval.plugin.controller import FINDINGS, MISSING_DATA
from pytest_tadeval.plugin.inventory import INVENTORY
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.short_failure import shorten

_PACKAGE = Path(__file__).parents[1]
_ATTEMPT = pytest.StashKey[Attempt]()
_LACKS_DATA = pytest.StashKey[bool]()


def attempt_at(item: pytest.Item) -> Attempt:
    """The attempt that is under way at a test. The first call of this function starts it."""
    if _ATTEMPT not in item.stash:
        TestHooks.start(item.config)
        item.stash[_ATTEMPT] = Attempt(item)
        item.config.stash[INVENTORY].has_guards = True
    return item.stash[_ATTEMPT]


class TestHooks:
    """The hooks that finish each attempt and attach its findings to the test's report."""

    @classmethod
    def start(cls, config: pytest.Config) -> None:
        if not config.pluginmanager.has_plugin("tadeval-test-hooks"):
            config.pluginmanager.register(cls(), "tadeval-test-hooks")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        yield
        if attempt := item.stash.get(_ATTEMPT, None):
            attempt.raise_deferred()
            attempt.skip_if_nothing_was_guarded()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        yield
        if attempt := item.stash.get(_ATTEMPT, None):
            attempt.describe_unchecked()
            if not attempt.spoiled:
                attempt.raise_deferred()

    # This is no wrapper, because pytest sets the error of a unittest class in a hook of its own.
    @pytest.hookimpl(specname="pytest_runtest_makereport")
    def pytest_reword_error(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.excinfo is not None:
            error = call.excinfo.value
            may_skip = item.config.stash[OPTIONS].skip_missing_data
            if may_skip and isinstance(error, DataUnavailableError):
                call.excinfo = _skip(f"data unavailable: {error}")
                item.stash[_LACKS_DATA] = True
            elif not item.config.option.fulltrace:
                call.excinfo = _hide_internals(call.excinfo)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        setattr(report, MISSING_DATA, item.stash.get(_LACKS_DATA, False))
        if attempt := item.stash.get(_ATTEMPT, None):
            is_deferred = call.excinfo is not None and call.excinfo.value is attempt.deferred
            attempt.spoiled |= not report.passed and not is_deferred
            if report.failed and call.excinfo:
                if is_deferred or call.excinfo.value is attempt.failure:
                    shorten(item, report, call.excinfo)
                else:
                    attempt.add_error(call.excinfo)
            if call.when == "teardown":
                del item.stash[_ATTEMPT]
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
