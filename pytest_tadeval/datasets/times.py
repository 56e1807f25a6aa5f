"""Dates and times in any spelling, read without a guess at which of day and month comes first."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_tadeval.errors import DatasetError

CLOCK = re.compile(
    r"T?(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]m)?(?:\s*(?:Z|UTC|GMT))?(?:\s*[+-]\d\d:?\d\d)?)",
    re.IGNORECASE,
)
YEAR_LAST = re.compile(r"(\d{1,2})([./ -])(\d{1,2})\2(?:\d{4}|(?<!-)\d\d)")
YEAR_FIRST = re.compile(r"\d{4}([./ -])\d{1,2}(?:\1\d{1,2})?|\d{8}T\d{4,6}Z?")
MONTH_NAME = re.compile(r"(?=.*\b[a-z]{3})(?:.*\d{4}.*|\d{1,2}\W[a-z]+\W\d\d)", re.IGNORECASE)
LONGEST_TIME = 60
EPOCH = "1970-01-01"
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def looks_like_time(text: str) -> bool:
    """Tell whether a cell is a date, a time of day, or both."""
    date, clock = _split(text)
    if date and MONTH_NAME.fullmatch(date):
        return not np.isnat(_parse([date])[0])
    return _is_date(date) if date else bool(clock)


def read_times(
    cells: "NDArray[Any] | pd.Series[Any]",
    what: str,
    where: Callable[[int], str],
    day_first: bool | None = None,
) -> NDArray[Any]:
    """Return datetimes, in UTC if they have a zone, or seconds if they are times of day alone."""
    texts = pd.Series(cells).astype("string").fillna("")

    def refuse(row: int, why: str) -> NoReturn:
        raise DatasetError(f"{what}, {where(int(row))}: {texts.iloc[row]!r:.60} {why}")

    if texts.iloc[0][:4].isdecimal():
        standard = _parse(texts, "ISO8601")
        if not np.isnat(standard).any():
            return standard

    # The general parser is slow, but dates and times of day each repeat: parse each only once.
    dates, clocks = zip(*map(_split, texts.tolist()), strict=True)
    date_codes, unique_dates = pd.factorize(np.array(dates, dtype=object))
    clock_codes, unique_clocks = pd.factorize(np.array(clocks, dtype=object))
    since_midnight = _parse([f"{EPOCH} {clock}" for clock in unique_clocks]) - np.datetime64(EPOCH)
    if not any(unique_dates) and all(unique_clocks):
        times = since_midnight[clock_codes] / np.timedelta64(1, "s")
    else:
        spelled = _with_month_names(
            list(unique_dates), day_first, lambda date, why: refuse(dates.index(date), why)
        )
        times = _parse(spelled)[date_codes] + since_midnight[clock_codes]
    if not (known := np.isfinite(times)).all():
        refuse(int(known.argmin()), "is no date or time. Write it like 2024-01-31 08:30:00.")
    return np.asarray(times)


def _split(text: str) -> tuple[str, str]:
    if len(text) > LONGEST_TIME or not (clock := CLOCK.search(text)):
        return text[:LONGEST_TIME].strip(), ""
    date = text[: clock.start()] + text[clock.end() :]
    return date.strip(" ,\t"), clock[1].replace(",", ".")


def _is_date(date: str) -> bool:
    """Refuse what the general parser would complete by itself, such as a date without a year."""
    return any(pattern.fullmatch(date) for pattern in (YEAR_FIRST, YEAR_LAST, MONTH_NAME))


def _with_month_names(
    dates: list[str], day_first: bool | None, refuse: Callable[[str, str], NoReturn]
) -> list[str | None]:
    """Give each date like 01/02/2024 the name of its month, and None for what is no date."""
    numeric = {date: match for date in dates if (match := YEAR_LAST.fullmatch(date))}
    if day_first is None:
        day_first = _is_day_first(list(numeric.values()), refuse)
    spelled: list[str | None] = []
    for date in dates:
        if match := numeric.get(date):
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            if not 1 <= int(month) <= 12:
                refuse(date, f"is no date with the {'day' if day_first else 'month'} first.")
            year = date[match.end(3) + 1 :]
            spelled.append(f"{day} {MONTHS[int(month) - 1]} {year}")
        else:
            spelled.append(date if _is_date(date) else None)
    return spelled


def _is_day_first(dates: list[re.Match[str]], refuse: Callable[[str, str], NoReturn]) -> bool:
    for date in dates:
        # Nobody writes the month first between full stops.
        if int(date[1]) > 12 or int(date[3]) > 12 or date[2] == ".":
            return int(date[3]) <= 12
    for date in dates:
        if int(date[1]) != int(date[3]):
            refuse(
                date[0],
                "may have the day or the month first. Write the year first, or pass "
                "day_first=True or False to from_file or from_frame.",
            )
    return True


def _parse(texts: "Sequence[str | None] | pd.Series[Any]", spelling: str = "mixed") -> NDArray[Any]:
    with warnings.catch_warnings():
        # pandas 2 warns of a zone name that it does not know, where pandas 3 gives NaT.
        warnings.simplefilter("ignore", FutureWarning)
        times = pd.to_datetime(pd.Series(texts), format=spelling, errors="coerce", utc=True)
    return times.to_numpy(dtype="datetime64[us]")
