"""Whether new values are of the same protocol, metrics and detector as the baseline's."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import MetricKey, Record, Scale
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import some

Settings = Mapping[str, str | int | bool]


def other_protocol(was: Settings, now: Settings, but: Collection[str] = ()) -> str:
    """Say how two protocols differ, apart from some of their settings.

    >>> other_protocol({"scale": True, "points": 9}, {"scale": False, "fit": "all"}, ["points"])
    'scale was True and is False, fit was not set and is all'
    """
    return ", ".join(
        f"{name} was {was.get(name, 'not set')} and is {now.get(name, 'not set')}"
        for name in {**was, **now}
        if was.get(name) != now.get(name) and name not in but
    )


def other_metrics(
    stored: Record,
    rows: Collection[MetricKey],
    scales: Mapping[str, Scale],
    floors: Collection[MetricKey],
) -> Iterator[str]:
    """Name the baseline's metrics that the check leaves out, or measures in another way."""
    if dropped := {metric for name, metric in stored.rows if (name, metric) not in rows}:
        yield f"the baseline guards {some(sorted(dropped))}, which the check leaves out"
    for metric in rescaled(stored, scales, floors):
        was, is_now = _spelled(stored.scale(metric)), _spelled(scales[metric])
        yield f"the settings of {metric} changed: was {was}, is {is_now}"


def rescaled(
    stored: Record, scales: Mapping[str, Scale], floors: Collection[MetricKey]
) -> list[str]:
    """Return the metrics whose settings, direction or range differ from the baseline's."""
    held, relative = {metric for _, metric in stored.rows}, {metric for _, metric in floors}

    def differs(metric: str) -> bool:
        # The range decides nothing where the tolerance is relative to the baseline.
        was, now = stored.scale(metric), scales[metric]
        return now != (replace(was, span=now.span) if metric in relative else was)

    return sorted(filter(differs, held & scales.keys()))


def another_detector(stored: Record, detector: str, now: SeedValues, outcome: Outcome) -> str:
    """Say why values with this outcome may not be of the baseline's detector, or return "".

    A new name alone means nothing, as long as the values are as alike as they can be.
    """
    if sameness.lost_its_seed(stored, now):
        return (
            "its seed has stopped having an effect, as if the detector fixed one: every "
            f"seed gives the same scores, where the baseline's {stored.seeds} all differ"
        )
    # A pipeline is named after its steps. Swapping one before the last edits the same detector.
    renamed = len({re.sub(r"[^|(+]*\|", "", it) for it in (stored.detector, detector) if it}) > 1
    at_best = Outcome.WITHIN_NOISE if stored.seeding == "unrepeatable" else Outcome.MOVED_SCORES
    if renamed and outcome.urgency < at_best.urgency:
        return f"the baseline is of {stored.detector}, and this is {detector}"
    return ""


def not_compared(rows: Iterable[Row]) -> tuple[Row, ...]:
    """Mark the rows of another detector, which have neither improved nor stayed within noise."""
    return tuple(
        row
        if row.outcome.fails or not row.outcome.guarded
        else replace(row, outcome=Outcome.NOT_COMPARABLE)
        for row in rows
    )


def _spelled(scale: Scale) -> str:
    direction = "higher" if scale.higher_is_better else "lower"
    return f"{scale.settings} (range {scale.span:g}, {direction} is better)".lstrip()
