"""Whether two records are of the same check and the same detector, and how they differ if not."""

from collections.abc import Iterator

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, MetricKey, Record, Scale, by_row
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.wording import some

_ASPECTS = {"data": "data", "protocol": "protocol", "alerts": "alert rule"}
_OWN_DATA_UPGRADE = (
    "The baseline is from a release that scaled own data, hid its column names and measured in "
    "rows. Review the values and record them with --tad-update, or keep the old protocol with "
    'scale=True, clock="rows", and for a detector that takes dicts, a Dataset without columns.'
)


def mismatches(stored: Record, now: Record, *, may_add_metrics: bool) -> Iterator[str]:
    """Each reason why the new results cannot be compared with the baseline."""
    if added := [name for name in now.datasets if name not in stored.datasets]:
        yield f"The baseline has no results on {some(added)}."
    if gone := [name for name in stored.datasets if name not in now.datasets]:
        yield f"The baseline also covers {some(gone)}."
    for aspect, noun in _ASPECTS.items():
        if changed := _changed(stored, now, aspect):
            was, is_now = (getattr(each.datasets[changed[0]], aspect) for each in (stored, now))
            # With the clock, a fingerprint gains a part for the time stamps.
            if aspect != "data" or was != is_now.partition("-")[0]:
                yield f"The {noun} changed on {some(changed)}: was {was}, is {is_now}."
            if aspect == "protocol" and stored.is_format_1 and _is_own_data_default(was, is_now):
                yield _OWN_DATA_UPGRADE
    before, rows = stored.rows, now.rows
    unstored = {metric for name, metric in rows.keys() - before.keys() if name not in added}
    if unstored and not may_add_metrics:
        yield f"The baseline does not hold {some(sorted(unstored))}."
    if dropped := {metric for name, metric in before.keys() - rows.keys() if name not in gone}:
        yield f"The baseline guards {some(sorted(dropped))}, which the check leaves out."
    for metric in _rescaled(stored, now):
        was, is_now = _spelled(stored.scale(metric)), _spelled(now.scale(metric))
        yield f"The settings of {metric} changed: was {was}, is {is_now}."


def incomparable_rows(stored: Record, now: Record) -> set[MetricKey]:
    """The rows that both records hold, but under other conditions."""
    datasets = {name for aspect in _ASPECTS for name in _changed(stored, now, aspect)}
    if datasets or stored.datasets.keys() != now.datasets.keys():
        datasets.add(WHOLE_SUITE)
    metrics = _rescaled(stored, now)
    shared = stored.rows.keys() & now.rows.keys()
    return {row for row in shared if row[0] in datasets or row[1] in metrics}


def another_detector(stored: Record, now: Record, outcome: Outcome) -> str:
    """Why scores with this outcome may not be those of the baseline's detector, if there is a why.

    A new name alone means nothing, as long as the values are as alike as they can be.
    """
    if sameness.lost_its_seed(stored, now):
        return (
            "Its seed has stopped having an effect: every seed gives the same scores, where the "
            f"baseline's {stored.seeds} all differ. Is a seed fixed inside the detector?"
        )
    renamed = stored.detector and now.detector and stored.detector != now.detector
    at_best = Outcome.WITHIN_NOISE if stored.seeding == "unrepeatable" else Outcome.MOVED_SCORES
    if renamed and outcome.urgency < at_best.urgency:
        return f"The baseline is of {stored.detector}, and this is {now.detector}."
    return ""


def not_compared(score: Row) -> Row:
    """A row of another detector, which has neither improved nor stayed within noise."""
    passed = score.outcome.guarded and not score.outcome.fails
    return replace(score, outcome=Outcome.NOT_COMPARABLE) if passed else score


def _changed(stored: Record, now: Record, aspect: str) -> list[str]:
    return [
        name
        for name, part in now.datasets.items()
        if name in stored.datasets
        and getattr(stored.datasets[name], aspect) != getattr(part, aspect)
    ]


def _is_own_data_default(was: str, now: str) -> bool:
    return ("scale=True" in was and "scale=False" in now) or "clock=time" in now


def _rescaled(stored: Record, now: Record) -> list[str]:
    shared = {metric for _, metric in stored.rows} & {metric for _, metric in now.rows}
    # The range of a metric with a relative tolerance decides nothing.
    relative = {metric for _, metric in by_row(now.floors)}
    return [
        metric
        for metric in sorted(shared)
        if now.scale(metric)
        != (
            replace(stored.scale(metric), span=now.scale(metric).span)
            if metric in relative
            else stored.scale(metric)
        )
    ]


def _spelled(scale: Scale) -> str:
    direction = "higher" if scale.higher_is_better else "lower"
    return f"{scale.settings} (range {scale.span:g}, {direction} is better)".lstrip()
