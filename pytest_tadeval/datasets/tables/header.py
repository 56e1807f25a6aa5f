"""Find a text table's separator, header and decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from statistics import mode

from pytest_tadeval.datasets.dates import is_time
from pytest_tadeval.datasets.tables import headings
from pytest_tadeval.datasets.tables.column import is_gap
from pytest_tadeval.errors import DatasetError

SEPARATORS = "\t;|,"
"""In order of preference: commas also occur inside cells. Spaces are the last resort."""
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS = 200
SAMPLE_BYTES = 2**13
LONGEST_LINE = 2**22
KNOWN = headings.LABELS | headings.LABELS_IF_BINARY | headings.TIMES | {"start", "end"}
VALUE = re.compile(r"[+−-]?[.,]?\d[\d.,'\xa0\u202f]*(?:e[+-]?\d+)?|true|false|yes|no", re.I)
DECIMAL_NUMBER = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
SMALL_INTEGER = re.compile(r"[+-]?\d{1,3}")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_row: int
    """Counted from 1, as a spreadsheet does."""
    start: int
    """Where the text below the header starts."""
    width: int
    """The most cells that a row near the top has, empty ones included."""
    known: int = 0
    """How many of its headings were expected."""
    fault: str = ""
    """Why the file cannot be read with this layout, if it cannot."""
    first_row: Sequence[str] = ()
    """The cells just below the header."""


class _Top:
    """The first rows of a text, as one separator splits them."""

    def __init__(self, text: bytes, separator: str, start: int = 0) -> None:
        file = io.BytesIO(text)
        file.seek(start)
        self.rows: list[list[str]] = []
        self.stops: list[int] = []
        try:
            for record in islice(records(file, separator), SAMPLE_ROWS):
                self.rows.append(record)
                self.stops.append(stop := file.tell())
                if stop > start + SAMPLE_BYTES and len(self.rows) > 8:
                    break
        except csv.Error:  # A cell of enormous length: this is not the separator.
            self.rows = []

    def cells(self, number: int) -> list[str]:
        """Return a row's cells stripped, and without the empty ones at the end."""
        cells = [cell.strip() for cell in self.rows[number]]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def filled(self, numbers: Iterable[int]) -> Iterator[tuple[int, list[str]]]:
        return ((number, cells) for number in numbers if (cells := self.cells(number)))


def records(file: io.BytesIO, separator: str) -> Iterator[list[str]]:
    lines: Iterable[str] = map(bytes.decode, iter(partial(file.readline, LONGEST_LINE), b""))
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_layout(text: bytes, expected: Iterable[object], *, bare_column: bool = False) -> Layout:
    """Find the header, by the user's `expected` headings among others.

    With `bare_column`, a single column needs none.
    """
    known = KNOWN | {headings.plain(heading) for heading in expected} - {""}
    found: list[Layout] = []
    for separator in _separators(text):
        if separator == NO_SEPARATOR and bare_column and not found and _is_value(_first_line(text)):
            return Layout(NO_SEPARATOR, [""], 0, 0, 1)
        if layout := _layout(text, separator, known):
            if layout.known and not layout.fault:
                return layout
            found.append(layout)
    if not found:
        raise DatasetError(
            "It holds no table with a header. Its first row must name the columns, separated by "
            "commas, semicolons, tabs, bars or spaces. Read a file of numbers alone with "
            "numpy.loadtxt, as in Dataset(name, numpy.loadtxt(path), y)."
        )
    best = max(found, key=lambda layout: layout.known)
    if best.fault:
        raise DatasetError(best.fault)
    return best


def _first_line(text: bytes) -> str:
    return io.BytesIO(text).readline().decode().strip()


def _separators(text: bytes) -> Iterator[str]:
    """Yield the separators that the text may have, the likeliest first."""
    yield from (mark for mark in SEPARATORS if text.find(mark.encode(), 0, 4 * SAMPLE_BYTES) >= 0)
    rows = _Top(text, NO_SEPARATOR)
    for _, (line, *_) in islice(rows.filled(reversed(range(len(rows.rows)))), 1):
        if _is_value(line) or not any(mark in line for mark in SEPARATORS + " "):
            yield NO_SEPARATOR
        else:
            yield " "


def _layout(text: bytes, separator: str, known: set[str]) -> Layout | None:
    top = _Top(text, separator)
    # The last rows show the usual width, since a long title could outnumber the first rows of data.
    last = list(islice(top.filled(reversed(range(len(top.rows)))), 5))
    narrowest = 1 if separator == NO_SEPARATOR else 2
    if not last or mode(len(top.rows[number]) for number, _ in last) < narrowest:
        return None
    usual = mode(len(cells) for _, cells in last)
    # The columns that hold numbers or times. A header has a word in one of them.
    valued = {place for _, cells in last[:2] for place in _value_places(cells)}
    ranks = {}
    for number, cells in top.filled(range(len(top.rows))):
        if len(cells) < max(narrowest, usual - 1):
            continue
        # pandas heads a frame without names with an empty cell and then 0, 1, 2 and so on.
        is_numbered = number == 0 and cells == ["", *map(str, range(len(cells) - 1))]
        values = len(places := [] if is_numbered else _value_places(cells))
        if _has_cell_at(cells, valued.difference(places)) or not valued:
            expected = len(known.intersection(map(headings.plain, cells)))
            ranks[number] = (expected, not values, len(cells) >= usual)
        # A header is never sought below data, which would be lost as if it were a title.
        if values >= min(2, len(valued)):
            break
    if not ranks:
        return None
    best = [number for number, rank in ranks.items() if rank == max(ranks.values())]
    # Of several rows that fit equally well, one with an empty row below it is a title.
    number, *rivals = (n for n in best if n == best[-1] or top.cells(n + 1))
    header = top.cells(number)
    if separator == " " and header[0] == "#":  # As numpy.savetxt writes it.
        header = header[1:]
    below = list(islice(top.filled(range(number + 1, len(top.rows))), 5))
    quoted = text.startswith(b'"', top.stops[number])
    if below and _has_row_names(header, [cells for _, cells in below], quoted=quoted):
        header = ["", *header]
    fault = ""
    if rivals:
        fault = f"Rows {number + 1} and {rivals[0] + 1} both look like a header. Keep only one: "
        fault += "delete any row of units, of group names or of a title."
    if below and _holds_units(below[0][1], valued):
        fault = f"Row {below[0][0] + 1} holds units or a second header, such as "
        fault += f"{below[0][1][-1]!r:.60}, and no values. Delete it."
    width = max(len(header), *map(len, top.rows[number:]))
    start, first_row = top.stops[number], next(iter(top.rows[number + 1 :]), [])
    return Layout(separator, header, number + 1, start, width, ranks[number][0], fault, first_row)


def _is_value(cell: str) -> bool:
    return bool(VALUE.fullmatch(cell) or (re.search(r"\d", cell) and is_time(cell)))


def _value_places(cells: list[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if _is_value(cell)]


def _has_cell_at(cells: list[str], places: set[int]) -> bool:
    return any(place in places and not is_gap(cell) for place, cell in enumerate(cells))


def _holds_units(cells: list[str], places: set[int]) -> bool:
    """Tell whether a row has words where the data has values. A dash stands for "no unit"."""
    spoken = _has_cell_at(cells, places) or (bool(places) and "-" in cells)
    return spoken and not any(map(_is_value, cells))


def _has_row_names(header: list[str], rows: list[list[str]], *, quoted: bool) -> bool:
    """Tell R's header, which has no cell for the row names, from rows that have one too many."""
    names = [cells[0] for cells in rows]
    if {len(rows[0]), max(map(len, rows))} != {len(header) + 1} or len(set(names)) < len(names):
        return False
    if headings.names_a_clock(header[0]):
        return is_time(rows[0][1]) or (quoted and names[0].isdecimal())
    if quoted or not any(map(VALUE.fullmatch, names)):
        return True
    counted = all(name.isdecimal() and len(name) < 19 for name in names) and len(names) > 2
    return counted and all(int(b) - int(a) == 1 for a, b in pairwise(names))


def find_decimal(text: bytes, layout: Layout) -> str:
    """Return the mark that most numbers have. A number with the other one is refused later."""
    start = layout.start
    if layout.separator == ",":
        if text.find(b'"', start, start + 8 * SAMPLE_BYTES) < 0:
            return "."
    elif (comma := text.find(b",", start)) >= 0:
        start = max(start, text.rfind(b"\n", 0, comma) + 1)
    top = _Top(text, layout.separator, start)
    cells = [
        (row, column, cell.strip())
        for row, record in enumerate(top.rows)
        for column, cell in enumerate(record[: len(layout.header)])
    ]
    # Labels are often 0.0 and 1.0 even among decimal commas, so they do not count.
    marked = [
        (number[1], row, column, cell)
        for row, column, cell in cells
        if cell not in ("0.0", "1.0") and (number := DECIMAL_NUMBER.fullmatch(cell))
    ]
    telling = [place for place in marked if not MAYBE_THOUSANDS.fullmatch(place[-1])]
    counts = Counter(mark for mark, *_ in telling or marked)
    mark = "," if counts[","] > counts["."] else "."
    places = [place[1:] for place in marked if place[0] == mark]
    if places and _may_group_thousands(mark, places, cells, layout.separator):
        row, column, cell = places[0]
        number_of_row = layout.header_row + text.count(b"\n", layout.start, start) + row + 1
        raise DatasetError(
            f"Column {layout.header[column]!r:.60}, row {number_of_row}: the {mark!r} in "
            f"{cell!r} may mark decimals or thousands. Pass decimal={mark!r}, or save the file "
            "without thousands separators."
        )
    return mark


def _may_group_thousands(
    mark: str, places: list[tuple[int, int, str]], cells: list[tuple[int, int, str]], separator: str
) -> bool:
    if not all(MAYBE_THOUSANDS.fullmatch(cell) for *_, cell in places):
        return False
    if separator != ";":
        return mark == ","
    # Files with semicolons use either mark. There, 987 beside 1.234 looks like whole numbers.
    columns = {column for _, column, _ in places}
    return any(SMALL_INTEGER.fullmatch(cell) for _, column, cell in cells if column in columns)
