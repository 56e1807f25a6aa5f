"""The value that each seed gave, which the page draws as dots beside a random detector's means."""

from collections.abc import Iterable

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.plots.style import Json
from pytest_tadeval.verdict.measurement import Measurement
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import printable


def seed_dots(measured: Measurement, stored: Record | None, rows: Iterable[Row]) -> dict[str, Json]:
    """Return the dots of each row whose seeds differ, by dataset and metric.

    The row's two numbers are the means of the dots "baseline" and "now". If an unchanged check ran
    only the first few stored seeds, the others are the dots "rest".
    """
    dots: dict[str, Json] = {}
    latest, accepted = (stored.rows, stored.accepted_rows) if stored else ({}, {})
    now = measured.values(measured.seeds).rows
    for row in rows:
        before = () if row.baseline is None else accepted.get(row.row, ())
        sides = {"baseline": before, "rest": (), "now": now[row.row]}
        if row.outcome is Outcome.UNCHANGED and measured.seeds < len(latest.get(row.row, ())):
            sides["baseline"] = latest[row.row][: measured.seeds]
            sides["rest"] = latest[row.row][measured.seeds :]
        known = {side: [it for it in values if it is not None] for side, values in sides.items()}
        was = {*known["baseline"], *known["rest"]}
        if len(was) > 1 or len({*known["now"]}) > 1:
            ends = [row.text(end([*was, *known["now"]])) for end in (min, max)]
            by_metric = dots.setdefault(printable(row.dataset), {})
            by_metric[printable(row.metric)] = {"values": known, "ends": ends}
    return dots
