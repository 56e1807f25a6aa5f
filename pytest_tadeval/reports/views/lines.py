"""Lines for a terminal, each with pytest's markup."""

from collections.abc import Iterator, Sequence

from pytest_tadeval.wording import aligned, printable, wrap

Markup = dict[str, bool]
Line = tuple[str, Markup]

BOLD, LIGHT = {"bold": True}, {"light": True}
COLOURS = {"bad": {"red": True}, "warn": {"yellow": True}, "good": {"green": True}, "plain": {}}
BLANK: Line = ("", {})


def more_than(items: Sequence[object], most: int | None) -> Iterator[Line]:
    if most is not None and len(items) > most:
        yield f"  and {len(items) - most:,} more; -v lists all", LIGHT


def wrapped(text: str, width: int, markup: Markup, indent: int = 0) -> list[Line]:
    return [(line, markup) for line in wrap(" " * indent + printable(text), width)]


def tabulated(rows: Sequence[Sequence[str]], sides: str, width: int) -> Iterator[list[str]]:
    """Yield the lines of each row. A name that is too long for its column gets its own line."""
    values = aligned([row[1:] for row in rows], sides)
    names = [printable(row[0]) for row in rows]
    room = max(min(max(map(len, names)), width - max(map(len, values)) - 2), 0)
    for name, text in zip(names, values, strict=True):
        if len(name) <= room:
            yield [f"{name:{room}}  {text}".rstrip()]
        else:
            yield [*wrap(name, width), f"{'':{room}}  {text}".rstrip()]
