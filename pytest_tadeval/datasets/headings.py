"""What a column's name says about its part in a table."""

import re

LABELS = {"label", "labels", "anomaly", "isanomaly", "anomalous", "isanomalous", "anomalylabel"}
LABELS |= {"outlier", "isoutlier", "groundtruth"}
LABELS_IF_BINARY = {"y", "ytrue", "class", "target", "truth", "gt", "attack", "isattack"}
"""Also the names of ordinary features: the y of an accelerometer, the target of a thermostat."""
LABEL_WORDS = {"label", "labels", "anomaly", "anomalies", "anomalous", "outlier", "outliers"}
LABEL_WORDS |= {"changepoint", "changepoints", "groundtruth"}
LABEL_WORDS_IF_BINARY = LABELS_IF_BINARY | {"normal", "abnormal", "fault", "faulty", "failure"}
LABEL_WORDS_IF_BINARY |= {"fraud", "incident", "pred", "predicted", "prediction"}

TIMES = {"timestamp", "timestamps", "datetime", "date", "time", "unixtime", "timestampms"}
TIME_WORDS_IF_RISING = TIMES | {"t", "ts", "ds", "dt", "epoch", "elapsed", "seconds", "sec", "at"}
"""A response time or a temperature T goes up and down."""
CALENDAR = {"year", "month", "week", "day", "weekday", "dayofweek", "hour", "minute", "second"}

ROW_NUMBERS = {"", "index", "idx", "id", "row", "rowid", "rownumber", "rownum", "no", "nr"}
ROW_NUMBERS |= {"level0", "indexlevel0"}
COUNTERS = {"i", "n", "num", "number", "sample", "step", "seq", "point", "line", "counter"}
"""Row numbers if they count by one, however short the table."""
VALUES = {"value", "values", "data"}

NO_FEATURES = LABELS | LABEL_WORDS | TIMES | ROW_NUMBERS


def words(heading: object) -> list[str]:
    """Split a heading into lower-case words. What pandas calls an unnamed column has none.

    >>> words(" isAnomaly_2 "), words("Unnamed: 0")
    (['is', 'anomaly', '2'], [])
    """
    text = re.sub(r"^Unnamed: [\d.]+$", "", str(heading))
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def plain(heading: object) -> str:
    """Return a heading without its case, spaces and punctuation."""
    return "".join(words(heading))
