"""Read dates and times from text. One cell gives the format, and pandas parses the column."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, tzinfo
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.datasets.stamps import Stamps
from pytest_tadeval.errors import DatasetError

ISO = re.compile(r"\d{4}-\d\d?(?:-\d\d?(?:[T ][\d:.]+\s*(?:Z|[+-][\d:]+)?)?)?|\d{8}T\d{4,6}Z?")
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -])(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
ZONE = r"(?:Z|UTC|GMT|[+-][01]?\d(?::?\d\d)?)$"
CODE = re.compile(
    r"(?!(?:1[789]|20)\d\d-(?:0\d|1[012])$)\d{4}-\d\d?"
    r"|(?![0-3]\d\.(?:0\d|1[012])\.\d\d$)\d\d?\.\d\d?\.\d\d"
)
"""Batch or version numbers such as 4711-3 and 2.4.10, but not 1949-01 or 02.04.10."""
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
WEEKDAY = "(?i:mon|tue|wed|thu|fri|sat|sun)"
FIELDS = {
    r"(:.*)(?:Z|[+-][01]\d:?\d\d)$": r"\1%z",  # 08:30+01:00
    r"(:.*)(?:UTC|GMT)$": r"\1%Z",  # 08:30 GMT
    r"\d\d?:\d\d": "%H:%M",  # 08:30
    r"%M:\d\d": "%M:%S",  # 08:30:00
    r"%S([.,])\d+": r"%S\1%f",  # 08:30:00.5
    r"%H(\S*\s*)(?i:[ap]m)\b": r"%I\1%p",  # 8:30 pm
    rf"{MONTH}[a-zA-Z]+": "%B",  # January
    MONTH: "%b",  # Jan
    rf"{WEEKDAY}[a-zA-Z]+": "%A",  # Monday
    WEEKDAY: "%a",  # Mon
    r"\d{4}([./ -])\d\d?\1\d\d?": r"%Y\1%m\1%d",  # 2024/01/31
    r"^\d{4}/\d\d$": "%Y/%m",  # 2024/01
    r"\d\d?([./ -])\d\d?\1\d{4}": r"%d\1%m\1%Y",  # 31/01/2024
    r"\d\d?([./ -])\d\d?\1\d\d": r"%d\1%m\1%y",  # 31/01/24
    r"^\d\d?(\W?%[bB]\W?)\d\d\b": r"%d\1%y",  # 31-Jan-24
    r"\d{4}": "%Y",  # The year beside a month's name.
    r"^(?!.*%d)(\D*)\d\d?": r"\1%d",  # The day beside a month's name.
    r"(%[dyY][ T])\d\d?$": r"\1%H",  # An hour after the date, as in 31/01/24 05.
}
"""Replaced in this order, these turn a cell into the format that reads it with the day first."""
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "%d/%m/%y", "%m/%d/%y", "%y/%m/%d"
LONGEST = 60
MOST_FORMATS = 8


def is_time(text: str) -> bool:
    """Tell whether a cell is written like a date, a time of day, or both.

    >>> is_time("14/03/21 05"), is_time("8:30 pm"), is_time("Jan 14"), is_time("10.0.0.1")
    (True, True, False, False)

    A cell that is written like a batch or version number counts only with all its zeros.

    >>> is_time("02.04.10"), is_time("1949-01"), is_time("2.4.10"), is_time("4711-03")
    (True, True, False, False)
    """
    return not CODE.fullmatch(text.strip()) and _format(text.strip()) is not None


def read_dates(
    cells: NDArray[Any] | pd.Series[Any],
    where: Callable[[int], str],
    day_first: bool | None = None,
    year_first: bool | None = None,
) -> Stamps:
    """Return datetimes, or seconds for times of day alone. `where` names a cell by its row."""
    texts = pd.Series(cells).astype("string").fillna("").str.strip()

    def refuse(row: int, why: str) -> NoReturn:
        raise DatasetError(f"{where(int(row))}: {texts.iloc[row]!r:.60} {why}")

    values = np.full(len(texts), "NaT", dtype="datetime64[us]")
    order, formats = "", list[str]()
    # A column may need several formats, as spreadsheets leave out midnight and whole seconds.
    while len(todo := np.flatnonzero(np.isnat(values))):
        rest = texts.take(todo)
        if not order and YEAR_LAST.search(rest.iloc[0]):
            order = _field_order(rest, partial(refuse, todo[0]), day_first, year_first)
        spelling = _format(rest.iloc[0], order or DAY_FIRST)
        is_unlike = any(_year_digits(each) != _year_digits(spelling or "") for each in formats)
        if spelling is None or spelling in formats or is_unlike or len(formats) > MOST_FORMATS:
            refuse(todo[0], "is no date or time like the others. Write all as 2024-01-31 08:30.")
        if year_first and re.search(r"%d.?%[bB].?%y", spelling):
            refuse(todo[0], "has a month's name, so it is read day first. Write it as 2024-01-31.")
        formats.append(spelling)
        parsed = pd.to_datetime(rest.array, format=spelling, errors="coerce", utc=True)
        values[todo] = parsed.to_numpy(dtype="datetime64[us]")
    if not _year_digits(formats[0]):
        return Stamps((values - values.astype("datetime64[D]")) / np.timedelta64(1, "s"))
    may_have_zone = re.search("ISO8601|%[zZ]", " ".join(formats))
    return Stamps(values, _zone(texts, formats[0], refuse) if may_have_zone else None)


def _year_digits(spelling: str) -> int:
    return 4 if spelling == "ISO8601" or "%Y" in spelling else 2 if "%y" in spelling else 0


def _zone(
    texts: pd.Series[Any], first_format: str, refuse: Callable[[int, str], NoReturn]
) -> tzinfo | None:
    """Return the time zone that all these times have, or UTC if they have several."""
    has_zone = texts.str.contains(rf"(?:\d[T ]\d|:).*{ZONE}").to_numpy(dtype=bool)
    if (odd := has_zone != has_zone[0]).any():
        refuse(int(odd.argmax()), "is among times with and without a time zone. Give all one.")
    if has_zone[0] and texts.str.replace(f"^.*?({ZONE})", r"\1", regex=True).nunique() > 1:
        return UTC
    return pd.to_datetime(str(texts.iloc[0]), format=first_format).tz


def _format(text: str, order: str = DAY_FIRST) -> str | None:
    """Return the format that reads this cell, or None if a year, month or day would be guessed.

    >>> _format("1/31/24 8:30 PM", MONTH_FIRST)
    '%m/%d/%y %I:%M %p'
    """
    if len(text) > LONGEST or "%" in text or not re.search(rf"\d[ ./:T-]\d|{MONTH}", text):
        return None
    if ISO.fullmatch(text):
        return "ISO8601"
    for pattern, field in FIELDS.items():
        text = re.sub(pattern, field, text, count=1)
    if date := re.search(r"%d(.)%m.(%[yY])", text):
        text = text.replace(date[0], order.replace("/", date[1]).replace("%y", date[2]))
    named = {field.lower() for field in re.findall("%([dmbByY])", text)}
    is_date = "y" in named and len(named & {"m", "b"}) == 1
    is_time_of_day = not named and text.startswith(("%H", "%I"))
    unread = re.sub(r"%.T?|\b(?:at|UTC|GMT)\b|[ ,./:-]", "", text)
    fields = re.findall("%.", text.replace("%B", "%b").replace("%A", "%a"))
    is_clear = not unread and len(set(fields)) == len(fields)
    return text if is_clear and (is_date or is_time_of_day) else None


def _field_order(
    texts: pd.Series[Any],
    ask: Callable[[str], NoReturn],
    day_first: bool | None,
    year_first: bool | None,
) -> str:
    """Return the one order of day, month and year that fits all the dates."""
    found = list(dict.fromkeys(YEAR_LAST.findall("\n".join(texts.tolist()))))
    _, mark, _, year = found[0]
    if year_first and len(year) == 2:
        return YEAR_FIRST
    if day_first is not None:
        return DAY_FIRST if day_first else MONTH_FIRST
    dates = [f"{first}/{second}/{third}" for first, _, second, third in found]
    by_day, by_month, by_year = (
        pd.to_datetime(dates, format=_format(dates[0], order), errors="coerce")
        for order in (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)
    )
    if mark == ".":  # Nobody writes the month first between full stops.
        by_month = by_day
    # A year of two digits may also come first. Ask if the dates lie closer together that way.
    # With dashes the year is often first, so ask there even if they lie equally close.
    if year_first is None and _span(by_year) < min(_span(by_day), _span(by_month)) + (mark == "-"):
        ask(
            "may have the year first or last. Write it with four digits, or pass year_first=True "
            "or False.",
        )
    if not (by_day.hasnans or by_month.hasnans or by_day.equals(by_month)):
        ask(
            "starts dates that may have the day or the month first. Write the year first, or pass "
            "day_first=True or False.",
        )
    # If no order fits all dates, take the one that fits the most, so the error names a bad cell.
    return MONTH_FIRST if len(by_month.dropna()) > len(by_day.dropna()) else DAY_FIRST


def _span(dates: pd.DatetimeIndex) -> float:
    return np.inf if dates.hasnans else (dates.max() - dates.min()).days
