"""The part that runs beside the tests. It exists from the first use of a `tad_` fixture."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import msgspec
import pytest

from pytest_tadeval.errors import DataUnavailableError
from pytest_tadeval.plugin.controller import FINDINGS, MISSING_DATA
from pytest_tadeval.plugin.options import OPTIONS
from pytest_tadeval.plugin.tracebacks import hide_internals

if TYPE_CHECKING:
    from pytest_tadeval.plugin.attempt import Attempt

_NAME = "tadeval-worker"
_ATTEMPT = pytest.StashKey["Attempt"]()


class Worker:
    @classmethod
    def of(cls, config: pytest.Config) -> Worker:
        worker = config.pluginmanager.get_plugin(_NAME)
        if not isinstance(worker, cls):
            worker = cls()
            config.pluginmanager.register(worker, _NAME)
        return worker

    def open_attempt(self, item: pytest.Item) -> Attempt:
        from pytest_tadeval.plugin.attempt import Attempt

        attempt = item.stash[_ATTEMPT] = Attempt(item)
        return attempt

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
                call.excinfo = hide_internals(call.excinfo)
        report = yield
        if attempt := item.stash.get(_ATTEMPT, None):
            own = call.excinfo is not None and call.excinfo.value is attempt.deferred
            attempt.spoiled |= not report.passed and not own
            if call.when == "teardown":
                del item.stash[_ATTEMPT]
                setattr(report, FINDINGS, msgspec.json.encode(attempt.parcel()).decode())
        return report


def _skip(reason: str) -> pytest.ExceptionInfo[BaseException] | None:
    def skip() -> None:
        raise pytest.skip.Exception(reason, _use_item_location=True)

    return pytest.CallInfo.from_call(skip, "call").excinfo
