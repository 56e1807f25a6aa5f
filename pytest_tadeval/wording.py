"""How numbers, names and aligned columns are spelled, in failures and in reports alike."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

TIME, STATE, PEAK = COST_METRICS = ("time_per_point", "state_bytes", "peak_bytes")
LOST_INCIDENTS = "lost_incidents"

# For each unit: its name, the amount from which it is used, and its size.
_SECONDS = (("days", 172_800, 86_400), ("h", 7200, 3600), ("min", 120, 60), ("s", 0, 1))
_MICROSECONDS = (("s", 999.5e3, 1e6), ("ms", 999.5, 1e3), ("µs", 0, 1))
_BYTES = (("GB", 999.5e6, 1e9), ("MB", 999.5e3, 1e6), ("kB", 999.5, 1e3), ("B", 0, 1))
# Punctuation that means something in Markdown or HTML, or that starts a link.
_MARKDOWN = r"[\\`*\[\]<>|~&$!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
_UNBROKEN = r"\([^()]{,28}\)| -> |(?<=\d) (?=(?:[µm]?s|min|h|days|rows?|points?|[kMG]?B)\b)"


def number(value: float | None, *, signed: bool = False, metric: str = "") -> str:
    """Format a value with three decimals. Large values get fewer, and small rates get more.

    >>> number(0.5), number(57.99), number(-0.02, signed=True), number(-1e-5, signed=True)
    ('0.500', '58.0', '-0.020', '0.000')
    >>> number(0.000314, metric="false_alert_rate")
    '0.00031'
    """
    if value is None:
        return ""
    # A rate's tolerance is relative to its baseline, so a tiny change can fail a check.
    is_small_rate = metric == "false_alert_rate" and 0 < abs(value) < 0.01
    decimals = 5 if is_small_rate else 3 if abs(value) < 10 else 1
    decimals = 0 if metric == LOST_INCIDENTS else decimals
    return f"{value:{'+' if signed and round(value, decimals) else ''}z.{decimals}f}"


def duration_name(seconds: float) -> str:
    """Return a duration to three digits, in the unit that suits it.

    >>> duration_name(45), duration_name(1590), duration_name(-3 * 86_400)
    ('45 s', '26.5 min', '-3 days')
    """
    return _in_unit(seconds, _SECONDS)


def _in_unit(value: float, units: Iterable[tuple[str, float, float]]) -> str:
    name, size = next((name, size) for name, least, size in units if not abs(value) < least)
    return f"{float(f'{value / size:.3g}'):g} {name}"


def value_text(metric: str, value: float | None, unit: str = "") -> str:
    """Format a metric's value. A cost, or a value with the unit "s", gets the unit that suits it.

    >>> value_text("auroc", 0.5), value_text("state_bytes", 16_000), value_text("delay", 1590, "s")
    ('0.500', '16 kB', '26.5 min')
    """
    if value is not None and metric in COST_METRICS:
        return _in_unit(value, _MICROSECONDS if metric == TIME else _BYTES)
    if value is not None and unit == "s":
        return duration_name(value)
    return number(value, metric=metric)


def spread_text(metric: str, mean: float | None, spread: float | None, unit: str = "") -> str:
    """Format a mean and its standard deviation, both in the same unit.

    A deviation that rounds to zero is left out.

    >>> spread_text("auroc", 0.5, 0.071), spread_text("delay", 1752, 73.3, "s")
    ('0.500 ±0.071', '29.2 ±1.2 min')
    """
    text = value_text(metric, mean, unit)
    if mean is None or not spread:
        return text
    value, _, unit_name = text.partition(" ")
    size = next((size for name, _, size in _SECONDS if name == unit_name), 1)
    scaled = f"{spread / size:.1f}" if unit else number(spread, metric=metric)
    return f"{value} ±{scaled} {unit_name}".rstrip() if float(scaled) else text


def change_text(metric: str, before: float | None, after: float | None, unit: str = "") -> str:
    """Format the difference between two values. The change of a cost is shown as a factor.

    >>> change_text("auroc", 0.75, 0.5), change_text("time_per_point", 10, 31)
    ('-0.250', '3.1×')
    """
    if before is None or after is None:
        return ""
    if metric in COST_METRICS and before:
        return f"{after / before:,.{0 if after >= 10 * before else 1}f}×"
    if unit == "s":
        return "+" * (after > before) + duration_name(round(after - before, 6))
    return number(after - before, signed=True, metric=metric)


def count(amount: float, noun: str) -> str:
    """
    >>> count(1, "run"), count(1200, "run")
    ('1 run', '1,200 runs')
    """
    return f"{round(amount):,} {noun}{'' if round(amount) == 1 else 's'}"


def folded(name: str) -> str:
    """Spell names alike that differ only in letter case, or in how their accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def printable(text: str) -> str:
    r"""Escape control characters, so that a user's text cannot send commands to a terminal.

    >>> print(printable("a\nb\x1b[2J"))
    a\nb\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def aligned(rows: Sequence[Sequence[str]], alignment: str, gap: str = "  ") -> list[str]:
    """Return one line for each row. `alignment` has an "l" or an "r" for each column.

    This is several times as fast as tabulate, which matters in a table of 20,000 rows.

    >>> aligned([("metric", "now"), (" auroc", "0.500")], "lr")
    ['metric    now', ' auroc  0.500']
    """
    columns = [list(map(printable, column)) for column in zip(*rows, strict=True)]
    widths = [max(map(len, column)) for column in columns]
    sides = ("<" if side == "l" else ">" for side in alignment)
    line = gap.join(f"{{:{side}{room}}}" for side, room in zip(sides, widths, strict=False))
    return [line.format(*row).rstrip() for row in zip(*columns, strict=True)]


def wrap(line: str, width: int, hanging: int = 0, most: int | None = None) -> list[str]:
    """Break a line at spaces. Later lines keep its indent, and get `hanging` more spaces.

    "0.9 -> 0.5" stays on one line, and so do "12 min" and a short text in brackets. Text that
    needs more than `most` lines is cut, and ends in "...".

    >>> wrap("  auroc 0.9 -> 0.5 (on pump-1)", 16)
    ['  auroc', '  0.9 -> 0.5', '  (on pump-1)']
    >>> wrap("median delay 0 s", 15)
    ['median delay', '0 s']
    """
    if len(line) <= width:
        return [line] if line.strip() else []
    indent = " " * min(len(line) - len(line.lstrip()), width // 2)
    glued = indent + re.sub(_UNBROKEN, lambda found: found[0].replace(" ", "\0"), line.lstrip())
    later = indent + " " * hanging
    lines = textwrap.wrap(
        glued,
        width,
        subsequent_indent=later,
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" ...",
    )
    return [each.replace("\0", " ") for each in lines]


def check_title(test: str, check: str) -> str:
    """Name a check by its test. Add the check's own name unless the test's id contains it.

    >>> check_title("test_it[nab]", "nab"), check_title("test_it", "nab")
    ('test_it[nab]', 'test_it (nab)')
    """
    return f"{test} ({check})".lstrip() if check not in test.partition("[")[2] else test


def some(names: Sequence[str], most: int | None = 3, between: str = ", ") -> str:
    """List the first few names and count the others. With `most=None`, list them all.

    >>> some(["a", "b"]), some("abcde")
    ('a, b', 'a, b, c and 2 more')
    """
    shown = names[:most]
    hidden = len(names) - len(shown)
    return between.join(shown) + (f" and {hidden:,} more" if hidden else "")


def first_lines(lines: Sequence[str], most: int | None, way_to_all: str = "") -> list[str]:
    """Keep the first few lines, and count the others in a last one. `most=None` keeps them all.

    >>> first_lines(["a", "b", "c"], 1, "; -v lists all")
    ['a', 'and 2 more; -v lists all']
    """
    hidden = len(lines) - len(shown := lines[:most])
    return [*shown, f"and {hidden:,} more{way_to_all}"] if hidden else list(shown)


def markdown_text(text: str) -> str:
    r"""
    >>> print(markdown_text("a|b *c* test_it"))
    a\|b \*c\* test_it
    """
    return re.sub(_MARKDOWN, r"\\\g<0>", printable(text))


def markdown_code(text: str) -> str:
    """Wrap text in <code>, where GitHub does not turn @name or #1 into a link.

    >>> markdown_code("auroc")
    '<code>auroc</code>'
    """
    return f"<code>{markdown_text(text)}</code>" if text else ""


def markdown_table(
    headings: Iterable[str], alignment: str, rows: Iterable[Iterable[str]]
) -> Iterator[str]:
    """Yield the lines of a table, or none if it has no rows.

    >>> list(markdown_table(["metric", "now"], "lr", [["auroc", "0.500"]]))
    ['| Metric | Now |', '| :-- | --: |', '| auroc | 0.500 |']
    """
    capitals = (text[:1].upper() + text[1:] for text in headings)
    rule = (":--" if side == "l" else "--:" for side in alignment)
    for place, row in enumerate(rows):
        yield from (f"| {' | '.join(it)} |" for it in ([row] if place else [capitals, rule, row]))
