"""Keeping this package's frames out of the failures that users cause."""

from pathlib import Path
from types import TracebackType

import pytest

import pytest_tadeval
from pytest_tadeval.errors import TadError

_PACKAGE = Path(pytest_tadeval.__file__).parent


def hide_internals(
    excinfo: pytest.ExceptionInfo[BaseException],
) -> pytest.ExceptionInfo[BaseException]:
    """Drop our frames from an error of ours and from its cause. A bug of ours keeps them."""
    error = excinfo.value
    if not isinstance(error, TadError):
        return excinfo
    if error.__cause__ is not None:
        error.__cause__.__traceback__ = _theirs(error.__cause__.__traceback__)
    return pytest.ExceptionInfo.from_exception(error.with_traceback(_theirs(excinfo.tb)))


def _theirs(entry: TracebackType | None) -> TracebackType | None:
    entries = []
    while entry is not None:
        if _PACKAGE not in Path(entry.tb_frame.f_code.co_filename).parents:
            entries.append(entry)
        entry = entry.tb_next
    kept = None
    for each in reversed(entries):
        kept = TracebackType(kept, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return kept
