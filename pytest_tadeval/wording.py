"""How numbers, names and aligned columns are spelled, in failures and in reports alike."""

import re
from collections.abc import Iterable, Sequence

TIME, STATE, PEAK = COST_METRICS = ("time_per_point", "state_bytes", "peak_bytes")

_NARROWEST = 16
# Each unit of time, the seconds from which it is used, and its own seconds.
_DURATIONS = (("days", 172_800, 86_400), ("h", 7200, 3600), ("min", 120, 60))
# Punctuation that means something in Markdown or HTML, or that starts a link.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX_NAMES = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "|": "bar"}
_LATEX_NAMES |= {"<": "less", ">": "greater"}
_LATEX = {ord(sign): f"\\text{name}{{}}" for sign, name in _LATEX_NAMES.items()}
_LATEX |= {ord(sign): f"\\{sign}" for sign in "&%$#_{}"}
_LIGATURE = re.compile(r"(?<=([-',`]))(?=\1)|(?<=[!?])(?=`)")


def number(value: float | None, *, signed: bool = False, metric: str = "") -> str:
    """Three decimals, fewer for a value that is not a share, and more for a small rate.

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
    return f"{value:{'+' if signed and round(value, decimals) else ''}z.{decimals}f}"


def cost_text(metric: str, value: float) -> str:
    """Return microseconds or bytes to three digits, in the unit that suits them.

    >>> cost_text("time_per_point", 12.34), cost_text("state_bytes", 16_234_567)
    ('12.3 µs', '16.2 MB')
    """
    *smaller, largest = ("µs", "ms", "s") if metric == TIME else ("B", "kB", "MB", "GB")
    for unit in smaller:
        if abs(value) < 999.5:
            return f"{value:.3g} {unit}"
        value /= 1000
    return f"{value:.3g} {largest}"


def duration_name(seconds: float) -> str:
    """Return a duration to three digits, in the unit that suits it.

    >>> duration_name(45), duration_name(1590), duration_name(-3 * 86_400)
    ('45 s', '26.5 min', '-3 days')
    """
    unit, _, length = next((it for it in _DURATIONS if abs(seconds) >= it[1]), ("s", 0, 1))
    return f"{float(f'{seconds / length:.3g}'):g} {unit}"


def value_text(metric: str, value: float | None, unit: str = "") -> str:
    """A metric's value. The unit "s" makes it a duration.

    >>> value_text("auroc", 0.5), value_text("state_bytes", 16_000), value_text("delay", 1590, "s")
    ('0.500', '16 kB', '26.5 min')
    """
    if value is not None and metric in COST_METRICS:
        return cost_text(metric, value)
    if value is not None and unit == "s":
        return duration_name(value)
    return number(value, metric=metric)


def change_text(metric: str, before: float | None, after: float | None, unit: str = "") -> str:
    """A difference, or for a cost a factor.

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


def printable(text: str) -> str:
    r"""Text with control characters spelled out, so that it cannot steer a terminal.

    >>> print(printable("a\nb\x1b[2J"))
    a\nb\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def aligned(
    rows: Sequence[Sequence[str]], alignment: str, gap: str = "  ", width: int | None = None
) -> list[str]:
    """One line for each row. `alignment` has an "l" or an "r" for each column.

    If the lines would be longer than `width`, the texts of the first column are shortened.
    This is several times as fast as tabulate, which counts in a table of 20,000 scores.

    >>> aligned([("metric", "now"), (" auroc", "0.500")], "lr")
    ['metric    now', ' auroc  0.500']
    """
    columns = [list(map(printable, column)) for column in zip(*rows, strict=True)]
    widths = [max(map(len, column)) for column in columns]
    if width and (excess := sum(widths) + len(gap) * (len(widths) - 1) - width) > 0:
        widths[0] = max(widths[0] - excess, min(widths[0], _NARROWEST))
        columns[0] = [shortened(text, widths[0]) for text in columns[0]]
    sides = ("<" if side == "l" else ">" for side in alignment)
    line = gap.join(f"{{:{side}{room}}}" for side, room in zip(sides, widths, strict=False))
    return [line.format(*row).rstrip() for row in zip(*columns, strict=True)]


def check_title(test: str, check: str) -> str:
    """The test, and the check's name unless the test's own name holds it.

    >>> check_title("test_it[nab]", "nab"), check_title("test_it", "nab")
    ('test_it[nab]', 'test_it (nab)')
    """
    return f"{test} ({check})".lstrip() if check not in test.partition("[")[2] else test


def some(names: Sequence[str]) -> str:
    """
    >>> some(["a", "b"]), some("abcde")
    ('a, b', 'a, b, c and 2 more')
    """
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def shortened(text: str, width: int) -> str:
    """Both ends of a name tell it from its neighbours, so the middle goes.

    >>> shortened("test_trees[odds/cardio]", 15)
    'test_t...ardio]'
    """
    text, half = printable(text), max((width - 3) // 2, 1)
    return text if len(text) <= width else f"{text[:half]}...{text[-half:]}"


def markdown_text(text: str) -> str:
    r"""
    >>> print(markdown_text("a|b *c* test_it"))
    a\|b \*c\* test_it
    """
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def markdown_code(text: str) -> str:
    """Inside <code>, GitHub turns no @name into a mention and no #1 into a link.

    >>> markdown_code("auroc")
    '<code>auroc</code>'
    """
    return f"<code>{markdown_text(text)}</code>" if text else ""


def markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown_header(headings: Iterable[str], alignment: str) -> list[str]:
    """
    >>> markdown_header(["metric", "now"], "lr")
    ['| Metric | Now |', '|:--|--:|']
    """
    rule = "".join(":--|" if side == "l" else "--:|" for side in alignment)
    return [markdown_row(text[:1].upper() + text[1:] for text in headings), f"|{rule}"]


def latex_text(text: str) -> str:
    r"""
    >>> print(latex_text("50% a_b --c"))
    50\% a\_b -{}-c
    """
    return _LIGATURE.sub("{}", printable(text).translate(_LATEX))
