"""Lines for a terminal, each with pytest's markup."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_tadeval.wording import aligned, printable, wrap

Line = tuple[str, dict[str, bool]]

BOLD, LIGHT = {"bold": True}, {"light": True}
COLOURS = {"bad": {"red": True}, "warn": {"yellow": True}, "good": {"green": True}, "plain": {}}


def fitted(paragraphs: Iterable[Iterable[Line]], width: int) -> list[Line]:
    """Escape and wrap every line, drop the empty ones, and part paragraphs by a blank line."""
    lines: list[Line] = []
    for paragraph in paragraphs:
        own = [(it, markup) for text, markup in paragraph for it in wrap(printable(text), width)]
        lines += [("", {}), *own] if lines and own else own
    return lines


def more_than(items: Sequence[object], most: int) -> Line:
    return f"  and {len(items) - most:,} more; -v lists all" if items[most:] else "", LIGHT


def tabulated(rows: Sequence[Sequence[str]], width: int) -> Iterator[Line]:
    """Align names and values under a bold first row. A name that is too long gets its own line."""
    values = aligned([row[1:] for row in rows], "r" * len(rows[0]))
    names = [printable(row[0]) for row in rows]
    room = max(min(max(map(len, names)), width - max(map(len, values)) - 2), 0)
    for place, (name, text) in enumerate(zip(names, values, strict=True)):
        lines = [f"{name:{room}}  {text}"] if len(name) <= room else [name, f"{'':{room}}  {text}"]
        yield from ((line.rstrip(), {} if place else BOLD) for line in lines)
