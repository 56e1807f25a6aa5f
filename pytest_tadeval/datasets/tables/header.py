"""Find a text table's separator, header and decimal mark."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import mode

from pytest_tadeval.datasets.dates import is_time
from pytest_tadeval.datasets.tables import headings
from pytest_tadeval.datasets.tables.column import is_gap
from pytest_tadeval.errors import DatasetError

SEPARATORS = "\t;|,"
"""In order of preference: commas also occur inside cells. Spaces are the last resort."""
NO_SEPARATOR = "\x1f"
KNOWN = headings.LABELS | headings.LABELS_IF_BINARY | headings.TIMES | {"start", "end"}
VALUE = re.compile(r"[+−-]?[.,]?\d[\d.,'\xa0\u202f]*(?:e[+-]?\d+)?|true|false|yes|no", re.I)
DECIMAL_NUMBER = re.compile(r"(?![01]\.0$)[+-]?\d*[.,]\d+(?:[eE][+-]?\d+)?")
"""Labels are often 0.0 and 1.0 even among decimal commas, so these two do not count."""
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_row: int
    """Counted from 1, as a spreadsheet does."""
    first_rows: list[list[str]]
    """The first rows below the header."""
    familiar: int = 0
    """How many of its headings were expected."""

    def body(self, text: bytes) -> io.BytesIO:
        """Open the text just below its header."""
        file = io.BytesIO(text)
        list(islice(records(file, self.separator), self.header_row))
        return file


def records(lines: Iterable[bytes], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace(b"\t", b" ") for line in lines)
    return csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True)


def find_layout(text: bytes, expected: Iterable[object], *, bare_column: bool) -> Layout:
    """Take the separator that gives the most familiar headings, such as the user's `expected`.

    With `bare_column`, a single column needs no header.
    """
    known = KNOWN | {headings.plain(heading) for heading in expected} - {""}
    lines = _first_lines(io.BytesIO(text))
    sample = b"".join(lines).decode().rstrip()
    last_line = sample.rpartition("\n")[2].strip().strip('"')
    is_one_cell = _is_value(last_line) or set(last_line).isdisjoint(SEPARATORS + " ")
    marks = [mark for mark in SEPARATORS if mark in sample]
    layouts = [layout for mark in marks if (layout := _layout(lines, mark, known))]
    if not any(layout.familiar for layout in layouts):
        last = _layout(lines, NO_SEPARATOR if is_one_cell else " ", known)
        # If another separator finds the same header, its spaces lie within headings.
        if last and all(layout.header_row != last.header_row for layout in layouts):
            layouts.append(last)
    if not layouts and bare_column and is_one_cell:
        return Layout(NO_SEPARATOR, [""], 0, [])
    if not layouts:
        raise DatasetError(
            "It holds no table with a header. Its first row must name the columns, separated by "
            "commas, semicolons, tabs, bars or spaces. Read a file of numbers alone with "
            "numpy.loadtxt, as in Dataset(name, numpy.loadtxt(path), y)."
        )
    best = max(layouts, key=lambda layout: layout.familiar)
    if _starts_with_units(best.first_rows):
        raise DatasetError(
            f"Row {best.header_row} and the next both look like a header. Keep only one: delete "
            "any row of units, of group names or of a title."
        )
    return best


def _first_lines(file: io.BytesIO) -> list[bytes]:
    """Return about 8 kB, in at least 10 and at most 200 lines."""
    return [*islice(file, 10), *file.readlines(2**13)][:200]


def _layout(lines: list[bytes], separator: str, known: set[str]) -> Layout | None:
    try:
        rows = list(records(lines, separator))
    except csv.Error:  # A cell of enormous length: this is not the separator.
        return None
    filled = {number: row for number, row in enumerate(rows, start=1) if "".join(row).strip()}
    # The last rows show the usual width, since a long title could outnumber the first rows of data.
    last = list(filled.values())[:-6:-1]
    narrowest = 1 if separator == NO_SEPARATOR else 2
    if not last or mode(map(len, last)) < narrowest:
        return None
    usual = mode(len(_cells(row)) for row in last)
    # The columns that hold numbers or times. A header has a word in one of them.
    valued = {place for row in last[:2] for place in _value_places(row)}
    ranks = {}
    for number, row in filled.items():
        if len(cells := _cells(row)) < max(narrowest, usual - 1):
            continue
        # pandas heads a frame without names with an empty cell and then 0, 1, 2 and so on.
        is_numbered = number == 1 and cells == ["", *map(str, range(len(cells) - 1))]
        values = set() if is_numbered else _value_places(cells)
        if _has_cell_at(cells, valued - values) or not valued:
            familiar = len(known.intersection(map(headings.plain, cells)))
            ranks[number] = (familiar, not values, len(cells) >= usual)
        # A header is never sought below data, which would be lost as if it were a title.
        if len(values) >= min(2, len(valued)):
            break
    if not ranks:
        return None
    best = [number for number, rank in ranks.items() if rank == max(ranks.values())]
    # Of several rows that fit equally well, one with an empty row below it is a title.
    number = next(n for n in best if n == best[-1] or n + 1 in filled)
    header = _cells(filled[number])
    if separator == " " and header[0] == "#":  # As numpy.savetxt writes it.
        header = header[1:]
    below = list(islice(filter(None, map(_cells, rows[number:])), 5))
    quoted = any(line.startswith(b'"') for line in lines[number : number + 1])
    if below and _has_row_names(header, below, quoted=quoted):
        header = ["", *header]
    return Layout(separator, header, number, rows[number:], ranks[number][0])


def _cells(row: list[str]) -> list[str]:
    """Return a row's cells stripped, and without the empty ones at the end."""
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_value(cell: str) -> bool:
    return bool(VALUE.fullmatch(cell)) or is_time(cell)


def _value_places(row: list[str]) -> set[int]:
    return {place for place, cell in enumerate(row) if _is_value(cell.strip())}


def _has_cell_at(cells: list[str], places: set[int]) -> bool:
    return any(place in places and not is_gap(cell) for place, cell in enumerate(cells))


def _starts_with_units(rows: list[list[str]]) -> bool:
    """Tell whether the first row has words where the last has values. A dash means "no unit"."""
    first = next(filter(None, map(_cells, rows)), [])
    if any(map(_is_value, first)):
        return False
    places = _value_places(next(filter(None, map(_cells, reversed(rows))), []))
    return _has_cell_at(first, places) or bool(places and "-" in first)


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
    file = layout.body(text)
    start = file.tell()
    # Look where the first decimal comma can be. Between commas, it would be in quotes.
    if layout.separator == "," and text.find(b'"', start, start + 2**16) < 0:
        return "."
    if layout.separator != "," and (comma := text.find(b",", start)) >= 0:
        file.seek(text.rfind(b"\n", 0, comma) + 1)
    rows = records(_first_lines(file), layout.separator)
    cells = [pair for row in rows for pair in zip(layout.header, _cells(row), strict=False)]
    numbers = [(heading, cell) for heading, cell in cells if DECIMAL_NUMBER.fullmatch(cell)]
    if telling := [cell for _, cell in numbers if not MAYBE_THOUSANDS.fullmatch(cell)]:
        return _commoner_mark(telling)
    mark = _commoner_mark([cell for _, cell in numbers])
    doubtful = {heading: cell for heading, cell in numbers if mark in cell}
    # Files with semicolons use either mark. There, 987 beside 1.234 looks like whole numbers.
    whole = {heading for heading, cell in cells if re.fullmatch(r"[+-]?\d{1,3}", cell)}
    for heading, cell in doubtful.items():
        if heading in whole if layout.separator == ";" else mark == ",":
            raise DatasetError(
                f"Column {heading!r:.60}: the {mark!r} in {cell!r} may mark decimals or thousands. "
                f"Pass decimal={mark!r}, or save the file without thousands separators."
            )
    return mark


def _commoner_mark(numbers: list[str]) -> str:
    return "," if 2 * sum("," in number for number in numbers) > len(numbers) else "."
