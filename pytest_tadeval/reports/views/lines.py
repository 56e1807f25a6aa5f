"""Lines for a terminal, each with pytest's markup."""

import textwrap
from collections.abc import Iterator, Sequence

from pytest_tadeval.wording import printable

Markup = dict[str, bool]
Line = tuple[str, Markup]

BOLD, LIGHT = {"bold": True}, {"light": True}
BLANK: Line = ("", {})

_LINES_OF_A_NOTE = 8


def more_than(items: Sequence[object], most: int | None) -> Iterator[Line]:
    if most is not None and len(items) > most:
        yield f"  and {len(items) - most:,} more; -v lists all", LIGHT


def wrapped(text: str, width: int, markup: Markup, indent: int = 0) -> list[Line]:
    lines = textwrap.wrap(
        printable(text), width - indent, break_on_hyphens=False, max_lines=_LINES_OF_A_NOTE
    )
    return [(" " * indent + line, markup) for line in lines]
