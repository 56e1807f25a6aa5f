"""Read dates and times from text. One cell gives the format, and pandas parses the column."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, tzinfo
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.errors import DatasetError

ISO = re.compile(r"\d{4}-\d\d?(?:-\d\d?(?:[T ][\d:.]+\s*(?:Z|[+-][\d:]+)?)?)?|\d{8}T\d{4,6}Z?")
CLOCK = re.compile(
    r"\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d+)?)?(?P<half>\s*[ap]m\b)?", re.I
)
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -])(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
MONTH = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.I)
WEEKDAY = re.compile(r"mon|tue|wed|thu|fri|sat|sun", re.I)
CODE = re.compile(r"\d{4}-\d\d?|\d\d?\.\d\d?\.\d\d")
"""Dates that are written like batch or version numbers, such as 4711-3 and 2.4.10."""
PADDED_DATE = re.compile(r"(?:1[789]|20)\d\d-(?:0\d|1[012])|[0-3]\d\.(?:0\d|1[012])\.\d\d")
LONGEST = 60
MOST_FORMATS = 8
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"


@dataclass(frozen=True)
class DateOrder:
    """What the user said about dates such as 01/02/03. None leaves it to the dates."""

    day_first: bool | None = None
    year_first: bool | None = None


NO_ORDER = DateOrder()


def is_time(text: str) -> bool:
    """Tell whether a cell is written like a date, a time of day, or both.

    >>> is_time("14/03/21 05"), is_time("8:30 pm"), is_time("Jan 14"), is_time("10.0.0.1")
    (True, True, False, False)

    A cell that is written like a batch or version number counts only with all its zeros.

    >>> is_time("02.04.10"), is_time("1949-01"), is_time("2.4.10"), is_time("4711-03")
    (True, True, False, False)
    """
    if CODE.fullmatch(text := text.strip()):
        return PADDED_DATE.fullmatch(text) is not None
    return _format(text, DAY_FIRST) is not None


def lacks_clock(text: str) -> bool:
    """Tell whether a cell is a date without a time of day."""
    spelling = _format(text.strip(), DAY_FIRST)
    if spelling == "ISO8601":
        return len(text.strip()) <= len("2024-01-31")
    return spelling is not None and not re.search("%[HI]", spelling)


def read_dates(
    cells: NDArray[Any] | pd.Series[Any],
    where: Callable[[int], str],
    order: DateOrder = NO_ORDER,
) -> Stamps:
    """Return datetimes, or seconds for times of day alone. `where` names a cell by its row."""
    texts = pd.Series(cells).astype("string").fillna("")

    def refuse(row: int, why: str) -> NoReturn:
        raise DatasetError(f"{where(int(row))}: {texts.iloc[row]!r:.60} {why}")

    values = np.full(len(texts), "NaT", dtype="datetime64[us]")
    todo, fields, formats = np.arange(len(texts)), "", list[str]()
    zones: list[tzinfo | None] = []
    # A column may need several formats, as spreadsheets leave out midnight and whole seconds.
    while len(todo):
        rest = texts.take(todo).str.strip() if formats else texts
        first = rest.iloc[0].strip()
        if not fields and YEAR_LAST.search(first):
            fields = _field_order(texts, order, refuse)
        spelling = _format(first, fields or DAY_FIRST)
        if spelling is None or spelling in formats[1:] or len(formats) > MOST_FORMATS:
            refuse(todo[0], "is no date or time. Write it like 2024-01-31 08:30:00.")
        if formats and _year_digits(spelling) != _year_digits(formats[0]):
            refuse(todo[0], f"is not written like {texts.iloc[0]!r}. Write all the times alike.")
        formats.append(spelling)
        parsed = pd.to_datetime(rest.array, format=spelling, errors="coerce", utc=True)
        values[todo] = parsed.to_numpy(dtype="datetime64[us]")
        read = ~np.isnat(values[todo])
        for row, zone in _zones(rest if read.all() else rest[read], spelling):
            zones.append(zone)
            if (zone is None) != (zones[0] is None):
                refuse(
                    todo[read][row], "is among times with and without a time zone. Give all one."
                )
        todo = todo[~read]
    if not _year_digits(formats[0]):
        return Stamps((values - values.astype("datetime64[D]")) / np.timedelta64(1, "s"))
    return Stamps(values, zones[0] if len(set(zones)) == 1 else UTC)


def _year_digits(spelling: str) -> int:
    return 4 if spelling == "ISO8601" or "%Y" in spelling else 2 if "%y" in spelling else 0


def _zones(texts: pd.Series[Any], spelling: str) -> list[tuple[int, tzinfo | None]]:
    """Return each time zone that these times have, or None, with a row that has it."""
    if texts.empty:
        return []
    if spelling != "ISO8601" and "%z" not in spelling.lower():
        return [(0, None)]

    def zones_of_each(kind: pd.Series[Any]) -> list[tuple[int, tzinfo | None]]:
        rows = np.flatnonzero(~kind.duplicated().to_numpy()).tolist()
        return [(row, pd.to_datetime(texts.iloc[row], format=spelling).tz) for row in rows]

    # A zone makes a cell longer, so one cell of each length shows whether any has a zone. That is
    # far quicker than looking at the end of every cell.
    zones = zones_of_each(texts.str.len())
    if any(zone is not None for _, zone in zones):
        zones += zones_of_each(texts.str.replace(r"^.*?(Z|[+-][\d:]{2,5})?$", r"\1", regex=True))
    return zones


def _format(text: str, fields: str) -> str | None:
    """Return the format that reads this cell, or None if a year, month or day would be guessed."""
    if len(text) > LONGEST or "%" in text:
        return None
    if ISO.fullmatch(text):
        return "ISO8601"
    if clock := CLOCK.search(text):
        after = re.sub(r"(?<![A-Z])(?:UTC|GMT)$", "%Z", text[clock.end() :])
        after = re.sub(r"Z$(?<!%Z)|[+-]\d\d:?\d\d$", "%z", after)
        hours = "%I:%M" if clock["half"] else "%H:%M"
        seconds = (":%S" if clock["seconds"] else "") + (
            clock["fraction"][0] + "%f" if clock["fraction"] else ""
        )
        half = clock["half"][:-2] + "%p" if clock["half"] else ""
        text = text[: clock.start()] + hours + seconds + half + after
    text = re.sub(r"(?<![%\w])[a-zA-Z]{3,}|(?<=\d)[a-zA-Z]{3}(?=\d)", _named_field, text)
    numbers = re.findall(r"\d+", text)
    codes = _number_fields(text, numbers, fields)
    literal = re.sub(r"%.|\d+|(?<=\d)T|\b(?:at|UTC|GMT)\b", "", text)
    if codes is None or literal.strip(" ,./:-"):
        return None
    spelling = re.sub(r"\d+", "{}", text).format(*codes)
    named = re.findall(r"%(.)", spelling.replace("%B", "%b").replace("%A", "%a"))
    return spelling if named and len(set(named)) == len(named) else None


def _named_field(word: re.Match[str]) -> str:
    for pattern, code in ((MONTH, "%b"), (WEEKDAY, "%a")):
        if pattern.match(word[0]):
            return code if len(word[0]) == 3 else code.upper()
    return word[0]


def _number_fields(text: str, numbers: list[str], fields: str) -> list[str] | None:
    """Name the numbers that are left beside the time of day and the names of month and weekday."""
    shape = "".join({1: "n", 2: "n", 4: "Y"}.get(len(number), "?") for number in numbers)
    if "%b" in text.lower():
        known = {"Y": "Y", "nY": "dY", "Yn": "Yd"}
        if re.match(r"\d+\W?%[bB]\W?\d\d\b", text):
            known["nn"] = "yd" if fields == YEAR_FIRST else "dy"
    elif YEAR_LAST.search(text):
        whole = fields.replace("y", "Y") if fields != YEAR_FIRST else "dmY"
        known = {"nnY": whole, "nnn": fields}
    else:
        known = {"Ynn": "Ymd"} if re.search(r"\d{4}([./ -])\d\d?\1\d", text) else {}
        known |= {"Yn": "Ym"} if re.fullmatch(r"\d{4}/\d\d", text) else {}
        known |= {"": ""} if text.startswith(("%H", "%I")) else {}
    if shape in known:
        return [f"%{code}" for code in known[shape]]
    if len(shape) > 1 and shape[:-1] in known and re.search(r"\d[ T]\d\d?$", text):  # An hour.
        return [f"%{code}" for code in known[shape[:-1]] + "H"]
    return None


def _field_order(
    texts: pd.Series[Any], order: DateOrder, refuse: Callable[[int, str], NoReturn]
) -> str:
    """Return the one order of day, month and year that fits all the dates."""
    found = list(dict.fromkeys(YEAR_LAST.findall("\n".join(texts.tolist()))))

    def refuse_date(number: int, why: str) -> NoReturn:
        first, mark, second, third = found[number]
        holds = texts.str.contains(mark.join((first, second, third)), regex=False)
        refuse(int(holds.to_numpy(dtype=bool).argmax()), why)

    if order.year_first and all(len(third) == 2 for *_, third in found):
        return YEAR_FIRST
    readings = {
        fields: [_date(fields, parts) for parts in found]
        for fields in (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)
    }
    if order.day_first is not None:
        return DAY_FIRST if order.day_first else MONTH_FIRST
    year_first = readings.pop(YEAR_FIRST)
    if found[0][1] == ".":  # Nobody writes the month first between full stops.
        del readings[MONTH_FIRST]
    # If no order fits all dates, take the one that fits the most, so the error names the bad cell.
    best = max(readings, key=lambda fields: [*readings[fields], None].index(None))
    # A year of two digits may also come first. Ask if the dates lie closer together that way.
    # With dashes the year is often first, so ask there even if they lie equally close.
    spans = _span(year_first), min(map(_span, readings.values()))
    if order.year_first is None and spans[0] < spans[1] + (found[0][1] == "-"):
        refuse_date(
            0,
            "may have the year first or last. Write it with four digits, or pass year_first=True "
            "or False.",
        )
    if all(None not in dates for dates in readings.values()):
        for number, dates in enumerate(zip(*readings.values(), strict=True)):
            if len(set(dates)) > 1:
                refuse_date(
                    number,
                    "may have the day or the month first. Write the year first, or pass "
                    "day_first=True or False.",
                )
    return best


def _date(fields: str, parts: tuple[str, str, str, str]) -> date | None:
    numbers = dict(zip(fields, (int(parts[0]), int(parts[2]), int(parts[3])), strict=True))
    century = 0 if numbers["y"] > 99 else 1900 if numbers["y"] > 68 else 2000
    try:
        return date(century + numbers["y"], numbers["m"], numbers["d"])
    except ValueError:
        return None


def _span(dates: list[date | None]) -> float:
    days = [each.toordinal() for each in dates if each]
    return max(days) - min(days) if len(days) == len(dates) else np.inf
