"""Which incidents the user's own alerts find, and which of the baseline's they have lost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import WHOLE_SUITE, Record, Totals
from pytest_tadeval.metrics.inputs import Bools
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.noise.seeds import WEAK_LEVEL
from pytest_tadeval.verdict.noise.statistics import p_count
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.wording import LOST_INCIDENTS, count


@dataclass(frozen=True)
class Findings:
    """What one seed's alerts achieve, on those datasets where they are the user's own."""

    found: dict[str, Bools]
    """By dataset, whether each incident has an alert. One that does not count has none."""
    totals: Totals | None


def findings_of(runs: Iterable[Run]) -> Findings:
    shipping = [run for run in runs if run.rule.ships and run.ordered]
    found = {}
    for run in shipping:
        columns = run.incident_columns
        found[run.name] = np.zeros(len(run.points.dataset.incident_rows), dtype=bool)
        found[run.name][columns["incident"]] = columns["found"]
    labelled = [run for run in shipping if not run.points.dataset.unlabelled]
    return Findings(found, _totals(labelled) if labelled else None)


def missed_by_any(seeds: Sequence[Findings], name: str) -> tuple[int, ...] | None:
    """Return the incidents that some seed misses, which a later check may therefore miss too."""
    if name not in seeds[0].found:
        return None
    return tuple(np.flatnonzero(~np.all([it.found[name] for it in seeds], axis=0)).tolist())


def lost_incidents(
    stored: Record, seeds: Sequence[Findings], *, has_shifted: bool
) -> dict[str, list[int]]:
    """Return, by dataset, the incidents that every stored seed found and most seeds now miss.

    If the random numbers have shifted, a few seeds can miss an incident by luck. It is then lost
    only if Fisher's test says so, or else if every seed misses it.
    """
    now, before = len(seeds), stored.seeds
    fewest = now // 2 + 1
    while has_shifted and fewest < now and p_count(fewest, now, 0, before) > WEAK_LEVEL / 2:
        fewest += 1
    lost = {}
    for name, part in stored.datasets.items():
        if part.missed is not None and name in seeds[0].found:
            misses = now - np.sum([it.found[name] for it in seeds], axis=0)
            lost[name] = sorted({*np.flatnonzero(misses >= fewest).tolist()} - {*part.missed})
    return {name: incidents for name, incidents in lost.items() if incidents}


def lost_row(stored: Record, lost: Mapping[str, Sequence[int]], settings: CheckSettings) -> Row:
    """Return the row that counts lost incidents, for all datasets together."""
    number = sum(map(len, lost.values()))
    return Row(
        WHOLE_SUITE if stored.suite else next(iter(lost)),
        LOST_INCIDENTS,
        Outcome.REGRESSED if number > settings.may_lose else Outcome.WITHIN_NOISE,
        now=float(number),
        baseline=0.0,
        tolerance=settings.may_lose,
        detectable=settings.may_lose,
        higher_is_better=False,
    )


def mean_totals(seeds: Sequence[Findings]) -> Totals | None:
    if not (totals := [it.totals for it in seeds if it.totals]):
        return None
    delays = [it.delay for it in totals if it.delay is not None]
    return Totals(
        round(fmean(it.found for it in totals), 1),
        totals[0].incidents,
        round(fmean(it.false_alerts for it in totals), 1),
        round(fmean(delays), 3) if delays else None,
    )


def totals_text(now: Totals, before: Totals | None, run: Run) -> str:
    """Say the totals in an operator's terms, each with its stored value if that reads otherwise."""

    def was(value: str, stored: str) -> str:
        return f" (was {stored})" if stored != value else ""

    old, parts = before or now, []
    if now.incidents:
        found, stored = (f"{it.found:,.0f}" for it in (now, old))
        stored += f" of {old.incidents:,}" if old.incidents != now.incidents else ""
        parts.append(f"found {found} of {count(now.incidents, 'incident')}{was(found, stored)}")
    alerts, stored = (f"{it.false_alerts:,.0f}" for it in (now, old))
    parts.append(count(now.false_alerts, "false alert") + was(alerts, stored))
    if now.delay is not None:
        delay = run.delay_name(now.delay)
        stored = delay if old.delay is None else run.delay_name(old.delay)
        parts.append(f"median delay {delay}{was(delay, stored)}")
    return "; ".join(parts)


def _totals(runs: Sequence[Run]) -> Totals:
    totals = [run.totals for run in runs]
    delays = np.concatenate([it.delays for it in totals])
    in_one_unit = len({run.clock is None for run in runs}) == 1
    return Totals(
        sum(it.found for it in totals),
        sum(it.incidents for it in totals),
        sum(it.false_alerts for it in totals),
        float(np.median(delays)) if len(delays) and in_one_unit else None,
    )
