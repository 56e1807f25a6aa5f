"""What a column's heading says about its part in a table.

Only a whole heading can give a column a part. A word within a heading only leads to a question.
Headings are compared as `plain` spells them.
"""

import re
from collections.abc import Set
from functools import lru_cache

LABELS = {"label", "labels", "anomaly", "isanomaly", "anomalous", "isanomalous", "anomalylabel",
          "outlier", "isoutlier", "groundtruth"}  # fmt: skip
LABELS_IF_BINARY = {"y", "ytrue", "class", "target", "truth", "gt", "attack", "isattack"}
"""These also head ordinary features: the y of an accelerometer, or the target of a thermostat."""
LABEL_WORDS = {"label", "labels", "anomaly", "anomalies", "anomalous", "outlier", "outliers",
               "changepoint", "changepoints", "groundtruth"}  # fmt: skip
ANY_LABEL_WORD = {*LABELS, *LABELS_IF_BINARY, *LABEL_WORDS, "normal", "abnormal", "fault", "faulty",
                  "failure", "fraud", "incident", "pred", "predicted", "prediction"}  # fmt: skip
MASK_WORDS_IF_BINARY = {"ignore", "ignored", "mask", "masked", "exclude", "excluded", "skip",
                        "train", "training", "test", "split", "maintenance", "valid",
                        "invalid"}  # fmt: skip

TIMES = {"timestamp", "timestamps", "datetime", "date", "time", "unixtime", "timestampms"}
TIME_WORDS_IF_RISING = TIMES | {"t", "ts", "ds", "dt", "epoch", "elapsed", "seconds", "sec", "at"}
"""A clock rises, while a response time or a temperature T goes up and down."""
TIME_UNITS = {
    spelling: unit
    for unit, spellings in {
        "ns": "ns nanos nanoseconds",
        "us": "us \N{GREEK SMALL LETTER MU}s micros microseconds",
        "ms": "ms msec millis milliseconds",
        "s": "s sec secs seconds",
        "min": "min mins minutes",
        "h": "h hr hrs hours",
        "D": "d days",
    }.items()
    for spelling in spellings.split()
}
CALENDAR = {"year", "month", "week", "day", "weekday", "dayofweek", "hour", "minute", "second"}

ROW_NUMBERS = {"index", "idx", "id", "row", "rowid", "rownumber", "rownum", "level0", "indexlevel0"}

STARTS = {"start", "starts", "started", "begin", "began", "from", "first", "onset", "since"}
ENDS = {"end", "ends", "ended", "stop", "stopped", "to", "until", "last", "finish", "finished"}
POSITIONS = TIMES | {"row", "rows", "index", "idx", "position", "t", "ts", "at", "when"}
DURATIONS = {"duration", "length", "len", "minutes", "hours", "seconds", "days", "downtime"}
SERIES = {"dataset", "series", "file", "filename", "host", "hostname", "server", "plant", "site",
          "station", "machine", "device", "asset", "unit"}  # fmt: skip
PLACES = {"location", "service", "equipment", "pump", "anlage", "standort"}
"""In a log these name series too. In a table of data they could head a feature."""


@lru_cache(maxsize=1 << 15)
def words(heading: str) -> tuple[str, ...]:
    """Split a heading into lower-case words.

    >>> words(" isAnomaly_2 ")
    ('is', 'anomaly', '2')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def plain(heading: object) -> str:
    """Return a heading without its case, spaces and punctuation."""
    return "".join(words(str(heading)))


def is_unnamed(heading: object) -> bool:
    """Tell whether this is no heading at all, or what pandas or a spreadsheet puts for none."""
    return re.fullmatch(r"#?|Unnamed: [\d.]+", str(heading).strip()) is not None


def has_label_word(heading: object) -> bool:
    return not ANY_LABEL_WORD.isdisjoint([plain(heading), *words(str(heading))])


def time_unit(heading: object) -> str:
    """Return the last unit of time in a heading, or "" if it has none."""
    return next((TIME_UNITS[w] for w in reversed(words(str(heading))) if w in TIME_UNITS), "")


def names_a_clock(heading: object) -> bool:
    """Tell whether a heading says "time" and nothing else but its unit.

    >>> [names_a_clock(h) for h in ("Time (s)", "timestamp_millis", "t", "T", "cpu_time")]
    [True, True, True, False, False]
    """
    if re.fullmatch(r"ts?(?:[ _][(\[]?m?s[)\]]?)?", str(heading)):
        return True
    rest = (w for w in words(str(heading)) if w not in {*TIME_UNITS, "unix", "epoch", "utc"})
    return "".join(rest) in TIMES


def names_a_series(heading: object, *, in_log: bool = False) -> bool:
    """Tell whether a heading is one for the names of series.

    >>> [names_a_series(h) for h in ("Host", "machine_id", "machine_status")]
    [True, True, False]
    """
    kind, *rest = words(str(heading)) or [""]
    is_series = kind in SERIES or (in_log and kind in PLACES)
    return is_series and set(rest) <= {"id", "name", "no", "nr", "number", "key", "tag"}


def is_bound(heading: object, bounds: Set[str], shared: Set[str] = frozenset()) -> bool:
    """Tell whether a heading is one of STARTS or ENDS, and otherwise only says "time" or "row".

    It may also hold words that it has `shared` with the heading of the other end.

    >>> [is_bound(h, ENDS) for h in ("End time", "last_row", "repair_end", "last_updated")]
    [True, True, False, False]
    """
    said = set(words(str(heading))) - {*POSITIONS, *TIME_UNITS, "utc", *shared}
    return len(said) == 1 and said <= bounds
