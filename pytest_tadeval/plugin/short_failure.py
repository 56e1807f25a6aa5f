"""How pytest shows a failed check: the line that made it, and a message that fits the terminal."""

import shutil
from typing import Any

import pytest

from pytest_tadeval.wording import wrap

_MARGIN = "E   "


def shorten(
    item: pytest.Item, report: pytest.TestReport, raised: pytest.ExceptionInfo[BaseException]
) -> None:
    """Leave out the test's source and arguments, unless the user chose a style of traceback."""
    given = item.config.option
    # Without pytest's terminal plugin, none of these options exists.
    if getattr(given, "tbstyle", "") != "auto" or given.fulltrace or given.showlocals:
        return
    # A test function's own method takes no style, so this calls that of its base class.
    report.longrepr = pytest.Item.repr_failure(item, raised, "short")
    shown: Any = report.longrepr
    entry, width = shown.reprtraceback.reprentries[-1], shutil.get_terminal_size().columns
    lines = []
    for line in entry.lines:
        text = line.removeprefix(_MARGIN)
        # The indented lines are items of a list, so their continuations must not look like items.
        parts = wrap(text, width - len(_MARGIN), hanging=2 * text.startswith(" ")) or [""]
        lines += [_MARGIN + part for part in parts] if line.startswith(_MARGIN) else [line]
    entry.lines = lines
