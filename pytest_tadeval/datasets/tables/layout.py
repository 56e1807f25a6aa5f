"""Find a text table's separator, header and decimal mark."""

import csv
import io
import re
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from pytest_tadeval.datasets import headings
from pytest_tadeval.datasets.tables import limits
from pytest_tadeval.errors import DatasetError

SEPARATORS = "\t;|, "
"""In order of preference: commas and spaces also occur inside cells."""
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 2**17
LONGEST_LINE = 2**22
DECIMAL_NUMBER = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
LABEL = re.compile(r"[01](?:[.,]0+(?:e\+0+)?)?|true|false|yes|no", re.IGNORECASE)
VALUE = re.compile(r"[+-]?[.,]?\d|(?:true|false|yes|no)$", re.IGNORECASE)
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
    has_label: bool


@dataclass(frozen=True)
class Row:
    cells: list[str]
    """Stripped, and without the empty ones at the end."""
    width: int
    stop: int


def find_layout(text: str, label: Hashable | None) -> Layout:
    """Prefer the separator that reveals a label column, which every usable header has."""
    labels = headings.LABELS | headings.LABELS_IF_BINARY
    if label is not None:
        labels = {headings.plain(label)}
    fallback = None
    for separator in SEPARATORS:
        layout = _layout(_sample(text, 0, separator), separator, labels)
        if layout and layout.has_label:
            return layout
        fallback = fallback or layout
    if fallback is None:
        raise DatasetError(
            "It holds no table: a header and rows of at least a feature and a label, separated "
            "by commas, semicolons, tabs, bars or spaces."
        )
    return fallback


def _layout(rows: list[Row], separator: str, labels: set[str]) -> Layout | None:
    widths = [len(row.cells) for row in rows if row.cells]
    # From the end, so that a long preamble does not outvote the data.
    if not widths or max(usual := mode(widths[:-21:-1]), widths[-1]) < 2:
        return None
    wide = {
        number: row.cells for number, row in enumerate(rows) if len(row.cells) >= max(2, usual - 1)
    }
    # A header is never sought below data, which would be lost as if it were a title.
    first_data = next((number for number in wide if _may_be_data(wide[number])), len(rows))
    # A heading may be a number, as in TSB-AD, but the likeliest header is the last row of words.
    worded = [number for number in wide if number < first_data and not _count_values(wide[number])]
    likeliest = worded[::-1] + [number for number in wide if number <= first_data]
    labelled = [number for number in likeliest if labels & {*map(headings.plain, wide[number])}]
    number = (labelled or likeliest)[0]
    header = rows[number].cells
    if separator == " " and header[0] == "#":  # As numpy.savetxt writes it.
        header = header[1:]
    width = max(row.width for row in rows[number:])
    return Layout(separator, header, number + 1, rows[number].stop, width, bool(labelled))


def _count_values(cells: list[str]) -> int:
    return sum(bool(VALUE.match(cell)) for cell in cells)


def _may_be_data(cells: list[str]) -> bool:
    return _count_values(cells) >= 2 and any(LABEL.fullmatch(cell) for cell in cells)


def _sample(text: str, start: int, separator: str) -> list[Row]:
    stop = text.find("\n", start + SAMPLE_CHARACTERS, start + LONGEST_LINE)
    lines = io.StringIO(text[start : stop if stop >= 0 else start + LONGEST_LINE])
    spaced = (line.replace("\t", " ") for line in lines) if separator == " " else lines
    rows = []
    try:
        for record in islice(
            csv.reader(spaced, delimiter=separator, skipinitialspace=True), SAMPLE_ROWS
        ):
            limits.check_shape(1, len(record))
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            rows.append(Row(cells, len(record), start + lines.tell()))
    except csv.Error:  # A cell of enormous length: this is not the separator.
        return []
    return rows


def find_decimal(text: str, layout: Layout) -> str:
    """Return the mark that most numbers have. A number with the other one is refused later."""
    start = layout.start
    if layout.separator != "," and (comma := text.find(",", start)) >= 0:
        start = max(start, text.rfind("\n", 0, comma) + 1)
    rows = [row.cells for row in _sample(text, start, layout.separator)]
    marked: dict[str, list[tuple[int, int]]] = {".": [], ",": []}
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells[: len(layout.header)]):
            # Labels are read with either mark, and so say nothing.
            if cell not in ("0.0", "1.0") and (number := DECIMAL_NUMBER.fullmatch(cell)):
                marked[number[1]].append((row, column))
    mark = max(marked, key=lambda mark: len(marked[mark]))
    places = marked[mark]
    if places and _may_group_thousands(mark, places, rows, layout.separator):
        row, column = places[0]
        number_of_row = layout.header_row + text.count("\n", layout.start, start) + row + 1
        raise DatasetError(
            f"Column {layout.header[column]!r:.60}, row {number_of_row}: the {mark!r} in "
            f"{rows[row][column]!r} may mark decimals or thousands. Pass decimal={mark!r}, or "
            "save the file without thousands separators."
        )
    return mark


def _may_group_thousands(
    mark: str, places: list[tuple[int, int]], rows: list[list[str]], separator: str
) -> bool:
    if not all(MAYBE_THOUSANDS.fullmatch(rows[row][column]) for row, column in places):
        return False
    if separator != ";":
        return mark == ","
    # Semicolons come with either mark. 987 beside 1.234 is what grouped integers look like.
    columns = {column for _, column in places}
    return any(
        SMALL_INTEGER.fullmatch(cell)
        for cells in rows
        for column, cell in enumerate(cells)
        if column in columns
    )
