"""The value that each seed gave, which the page draws as dots beside a random detector's means."""

import math
from collections.abc import Iterable
from functools import partial

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.metrics.inputs import Floats
from pytest_tadeval.plots.style import Json
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.noise.seeds import defined
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import printable


def seed_dots(measured: Measurement, stored: Record | None, rows: Iterable[Row]) -> dict[str, Json]:
    """Return the dots of each row whose seeds differ, by dataset and metric.

    The row's two numbers are the means of the dots "baseline" and "now". If the check paired its
    seeds with the first few stored ones, the other stored seeds are the dots "rest".
    """
    dots: dict[str, Json] = {}
    tables = (stored.accepted_rows, stored.rows) if stored else ()
    now = measured.values(measured.seeds).rows
    for row in (row for row in rows if row.baseline is not None):
        # The verdict took the accepted or the latest values, and all of them or the first few.
        splits = [
            (defined(table[row.row][:seeds]), defined(table[row.row][seeds:]))
            for table in tables
            for seeds in (len(table[row.row]), measured.seeds)
        ]
        used, rest = min(splits, key=partial(_distance, row.baseline or 0))
        values = {"baseline": used, "rest": rest, "now": defined(now[row.row])}
        if len({*used, *rest}) > 1 or len({*values["now"]}) > 1:
            dots.setdefault(printable(row.dataset), {})[printable(row.metric)] = {
                "values": {side: some.tolist() for side, some in values.items()},
                "ends": [
                    row.text(float(end([*used, *rest, *values["now"]]))) for end in (min, max)
                ],
            }
    return dots


def _distance(mean: float, split: tuple[Floats, Floats]) -> float:
    return abs(mean - float(split[0].mean())) if len(split[0]) else math.inf
