"""How pytest shows an error of ours: without our frames, or as a skip if data is missing."""

from pathlib import Path
from types import TracebackType

import pytest

from pytest_tadeval.errors import DataUnavailableError, TadError
from pytest_tadeval.plugin.options import OPTIONS

LACKS_DATA = pytest.StashKey[bool]()
_PACKAGE = Path(__file__).parents[1]


# This is no wrapper, because pytest sets the error of a unittest class in a hook of its own.
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    if call.excinfo is None:
        return
    error = call.excinfo.value
    if isinstance(error, DataUnavailableError) and item.config.stash[OPTIONS].skip_missing_data:
        skip = pytest.skip.Exception(f"data unavailable: {error}", _use_item_location=True)
        call.excinfo = pytest.ExceptionInfo.from_exception(skip.with_traceback(call.excinfo.tb))
        item.stash[LACKS_DATA] = True
    elif _is_meant(call.excinfo) and not item.config.getoption("fulltrace", False):
        if cause := error.__cause__:
            # The user's error may be a frozen dataclass, which refuses an assignment.
            cause.with_traceback(_without_our_frames(cause.__traceback__))
        error.__traceback__ = _without_our_frames(call.excinfo.tb)
        call.excinfo = pytest.ExceptionInfo.from_exception(error)


def _is_meant(raised: pytest.ExceptionInfo[BaseException]) -> bool:
    """Whether we raised it to tell the user something. A bug of ours keeps its frames."""
    if raised.errisinstance(AssertionError):
        return _PACKAGE in Path(raised.traceback[-1].path).parents
    return raised.errisinstance(TadError)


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
