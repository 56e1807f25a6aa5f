"""How numbers, names and aligned columns are spelled, in failures and in reports alike."""

from collections.abc import Sequence


def number(value: float | None, *, signed: bool = False) -> str:
    """Three decimals, or fewer for a value that is not a share.

    >>> number(0.5), number(57.99), number(-0.02, signed=True), number(-1e-5, signed=True)
    ('0.500', '58.0', '-0.020', '0.000')
    """
    if value is None:
        return ""
    decimals = 3 if abs(value) < 10 else 1
    return f"{value:{'+' if signed and round(value, decimals) else ''}z.{decimals}f}"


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


def aligned(rows: Sequence[Sequence[str]], alignment: str, gap: str = "  ") -> list[str]:
    """One line for each row. `alignment` has an "l" or an "r" for each column.

    >>> aligned([("metric", "now"), (" auroc", "0.500")], "lr")
    ['metric    now', ' auroc  0.500']
    """
    from tabulate import simple_separated_format, tabulate

    table = tabulate(
        [[printable(cell) for cell in row] for row in rows],
        tablefmt=simple_separated_format(gap),
        colalign=["left" if side == "l" else "right" for side in alignment],
        disable_numparse=True,
        preserve_whitespace=True,
    )
    return [line.rstrip() for line in table.split("\n")]
