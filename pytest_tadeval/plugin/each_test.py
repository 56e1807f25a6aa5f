"""The part that runs beside the tests, from the first use of a `tad_` fixture."""

from collections.abc import Generator

import msgspec
import pytest

from pytest_tadeval.plugin.attempt import Attempt
from pytest_tadeval.plugin.controller import FINDINGS
from pytest_tadeval.plugin.inventory import TEST_HOOKS
from pytest_tadeval.plugin.short_failure import shorten

_ATTEMPT = pytest.StashKey[Attempt]()


def attempt_at(item: pytest.Item) -> Attempt:
    """The attempt that is under way at a test. The first call of this function starts it."""
    if _ATTEMPT not in item.stash:
        if not item.config.pluginmanager.has_plugin(TEST_HOOKS):
            item.config.pluginmanager.register(TestHooks(), TEST_HOOKS)
        item.stash[_ATTEMPT] = Attempt(item)
    return item.stash[_ATTEMPT]


class TestHooks:
    """The hooks that finish each attempt and attach its findings to the test's report."""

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
        report = yield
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
