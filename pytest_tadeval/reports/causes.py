"""What happened to a check, in a few short lines. Every view starts with these."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_tadeval.verdict.explain.failure import changes_text, failing_rows
from pytest_tadeval.verdict.result import Outcome, Result, Row
from pytest_tadeval.wording import COST_METRICS, LOST_INCIDENTS, PEAK, STATE, TIME, count, some

FAILURES = {
    Outcome.ERROR: "raised an error",
    Outcome.REGRESSED: "got worse",
    Outcome.CONSTANT: "gave constant scores",
    Outcome.NOT_COMPARABLE: "could not be compared",
    Outcome.NEW: "had no baseline",
}
"""What a check did that failed with this outcome. An exact check can also fail with any other."""

LINES_OF_A_FINDING = 3
_SHORT_NAME = 16
_COSTS = {TIME: "time per point", STATE: "memory", PEAK: "peak memory"}
_TONES = {
    **dict.fromkeys([Outcome.ERROR, Outcome.REGRESSED, Outcome.CONSTANT], "bad"),
    **dict.fromkeys([Outcome.NOT_COMPARABLE, Outcome.NEW, Outcome.MOVED_SCORES], "warn"),
    Outcome.IMPROVED: "good",
}
_ONCE_STORED = {Outcome.REGRESSED: "regressed (accepted)", Outcome.NOT_COMPARABLE: "recorded anew"}


class Finding(NamedTuple):
    """What happened to one check, or to several checks of one test function."""

    name: str
    lines: list[str]
    """The first line is the cause. A view shows as many of the others as it has room for."""
    tone: str


def status(result: Result) -> str:
    """The outcome, which reads otherwise once an update has stored a failure."""
    return _ONCE_STORED.get(result.outcome, result.outcome) if result.accepted else result.outcome


def tone(outcome: Outcome) -> str:
    return _TONES.get(outcome, "plain")


def causes(result: Result) -> list[str]:
    """Return lines on what happened, the most telling first. The first can stand alone.

    >>> row = Row("pump", "auroc", Outcome.REGRESSED, now=0.4, baseline=0.64)
    >>> causes(Result("pump", Outcome.REGRESSED, (row,), missed=("INC-41",)))
    ['1 incident now missed (INC-41)', 'auroc 0.640 -> 0.400']
    """
    if result.outcome is Outcome.REGRESSED:
        first, *others = filter(None, _of_a_drop(result))
        lines = [f"accepted drop: {first}" if result.accepted else first, *others]
    elif result.outcome.fails:
        what = FAILURES[result.outcome] if result.failed else status(result)
        reasons = result.notes or result.changes
        lines = [": ".join([what, *reasons[:1]]), *reasons[1:]]
    elif result.failed or result.outcome is Outcome.IMPROVED:
        rows = failing_rows(result)
        rows = [row for row in rows if row.outcome is Outcome.IMPROVED] or rows
        what = "changed, and the check is exact" if result.failed else "improved"
        lead = ": ".join([what, *(_movement(result, row) for row in rows[:1])])
        on_new_data = result.notes if result.accepted and result.changes else ()
        lines = [lead, *(on_new_data or [result.totals]), result.summary]
    else:
        lines = list(result.notes)
    return list(filter(None, [*result.loosened, *lines] if not result.failed else lines))


def notes(result: Result) -> list[str]:
    """Return all that there is to say about a whole check, for the views that show every row."""
    # The causes of a drop also list its events, for which a table has no room.
    said = result.notes if result.outcome is Outcome.REGRESSED else result.causes
    missed = missed_text(result.missed, in_full=True)
    lines = [result.totals, missed, result.summary, *said, *result.loosened]
    # The session's closing notes name the changes that a refresh will store.
    if result.failed or result.accepted or not result.due:
        lines.append(changes_text(result, None))
    if result.seeding == "unrepeatable":
        lines.append(f"{result.detector or 'detector'}: its scores differ for the same seed")
    return list(dict.fromkeys(filter(None, lines)))


def _of_a_drop(result: Result) -> list[str]:
    # One dataset says where to look, which a suite's mean does not.
    rows = sorted(failing_rows(result), key=lambda row: not row.dataset)
    worst = _movement(result, rows[0]) if rows else "" if result.missed else "got worse"
    # The first line on the events counts those that got worse.
    events = next((it.rstrip(":") for it in result.causes if it not in result.notes), "")
    # Lost alerts of unlabelled data have no names, so the sentence that counts them stands in.
    if events and rows and rows[0].metric == LOST_INCIDENTS:
        worst = events
    extent = "" if result.missed else result.summary or events
    # The notes on a cost would give its figures again.
    notes = () if rows and rows[0].metric in COST_METRICS else result.notes
    return [*dict.fromkeys([missed_text(result.missed), result.totals, worst, extent, *notes])]


def missed_text(names: Sequence[str], *, in_full: bool = False) -> str:
    listed = some(names, None) if in_full else few(names)
    return f"{count(len(names), 'incident')} now missed ({listed})" if names else ""


def few(names: Sequence[str]) -> str:
    """List the first few names, or only the first if they are long, as spans of time are."""
    return some(names, 3 if all(len(name) <= _SHORT_NAME for name in names[:3]) else 1)


def _movement(result: Result, row: Row) -> str:
    """Describe one row, as in "auroc 0.640 -> 0.400 on speed_7578"."""
    text = f"{_COSTS.get(row.metric, row.metric)} {row.text(row.baseline)} -> {row.now_text}"
    if len(result.inputs) > 1:
        text += f" on {row.dataset or 'average'}"
    # The totals beside it give the median delay of the incidents that were found.
    text += " (a mean that counts misses)" * bool(result.totals and row.metric == "detection_delay")
    return f"{text}, {row.note}" if row.note and row.metric in COST_METRICS else text
