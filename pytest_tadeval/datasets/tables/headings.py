"""What a column's name says about its part in a table.

A whole heading, as `plain` spells it, can decide a part. A word in a heading only raises a doubt.
"""

import re
from collections.abc import Set
from functools import lru_cache

LABELS = {"label", "labels", "anomaly", "isanomaly", "anomalous", "isanomalous", "anomalylabel"}
LABELS |= {"outlier", "isoutlier", "groundtruth"}
LABELS_IF_BINARY = {"y", "ytrue", "class", "target", "truth", "gt", "attack", "isattack"}
"""Also the names of ordinary features: the y of an accelerometer, the target of a thermostat."""
LABEL_WORDS = {"label", "labels", "anomaly", "anomalies", "anomalous", "outlier", "outliers"}
LABEL_WORDS |= {"changepoint", "changepoints", "groundtruth"}
LABEL_WORDS_IF_BINARY = LABELS_IF_BINARY | {"normal", "abnormal", "fault", "faulty", "failure"}
LABEL_WORDS_IF_BINARY |= {"fraud", "incident", "pred", "predicted", "prediction"}
MASK_WORDS_IF_BINARY = {"ignore", "ignored", "mask", "masked", "exclude", "excluded", "skip"}
MASK_WORDS_IF_BINARY |= {"train", "training", "test", "split", "maintenance", "valid", "invalid"}

TIMES = {"timestamp", "timestamps", "datetime", "date", "time", "unixtime", "timestampms"}
TIME_WORDS_IF_RISING = TIMES | {"t", "ts", "ds", "dt", "epoch", "elapsed", "seconds", "sec", "at"}
"""A response time or a temperature T goes up and down."""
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
COUNTERS = {"i", "n", "no", "nr", "num", "number", "sample", "step", "seq", "point", "line"}
COUNTERS |= {"counter"}
"""Row numbers if they count by one, however short the table."""
VALUES = {"value", "values", "data"}

STARTS = {"start", "starts", "started", "begin", "began", "from", "first", "onset", "since"}
ENDS = {"end", "ends", "ended", "stop", "stopped", "to", "until", "last", "finish", "finished"}
POSITIONS = TIMES | {"row", "rows", "index", "idx", "position", "t", "ts", "at", "when"}
DURATIONS = {"duration", "length", "len", "minutes", "hours", "seconds", "days"}
SERIES_NAMES = {"dataset", "series", "file", "filename", "host", "hostname", "server", "plant"}
SERIES_NAMES |= {"site", "station", "machine", "device", "asset", "unit"}
EQUIPMENT = {"equipment", "line", "pump", "turbine", "meter", "node", "instance", "entity", "tag"}
"""Names of series in a log of incidents. In other tables they may head features."""

NO_FEATURES = LABELS | LABEL_WORDS | TIMES | ROW_NUMBERS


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


def names_a_clock(heading: object) -> bool:
    """Tell whether a heading says "time" and nothing else but its unit.

    >>> [names_a_clock(h) for h in ("Time (s)", "timestamp_millis", "t", "T", "cpu_time")]
    [True, True, True, False, False]
    """
    if re.fullmatch(r"ts?(?:[ _][(\[]?m?s[)\]]?)?", str(heading)):
        return True
    rest = (w for w in words(str(heading)) if w not in {*TIME_UNITS, "unix", "epoch", "utc"})
    return "".join(rest) in TIMES


def names_a_series(heading: object, kinds: Set[str] = SERIES_NAMES) -> bool:
    """Tell whether a heading is one for the names of these kinds of things.

    >>> [names_a_series(h) for h in ("Host", "machine_id", "machine_status")]
    [True, True, False]
    """
    kind, *rest = words(str(heading)) or [""]
    return kind in kinds and set(rest) <= {"id", "name", "no", "nr", "number", "key", "tag"}
