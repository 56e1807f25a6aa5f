"""Which incidents the user's own alerts find, and which of the baseline's they have lost."""

from collections.abc import Mapping, Sequence

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import WHOLE_SUITE, Record, Totals
from pytest_tadeval.streaming import Run
from pytest_tadeval.streaming.definition import mean_where_defined
from pytest_tadeval.verdict.noise.sameness import SeedValues, has_shifted
from pytest_tadeval.verdict.noise.seeds import WEAK_LEVEL
from pytest_tadeval.verdict.noise.statistics import p_count
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.wording import LOST_INCIDENTS, count

Lost = Mapping[str, Sequence[int]]
"""The numbers of the lost incidents, for each dataset that has lost any."""


def missed_incidents(run: Run) -> list[int]:
    """Return the numbers of the incidents without an alert. One that does not count has none."""
    found = set(run.incident_columns["incident"][run.incident_columns["found"]].tolist())
    return [it for it in range(len(run.points.dataset.incident_rows)) if it not in found]


def lost_incidents(stored: Record, now: SeedValues) -> Lost:
    """Return the incidents that every stored seed found and that most seeds now miss.

    If the random numbers have shifted, a few seeds can miss an incident by luck. It is then lost
    only if Fisher's test says so, or else if every seed misses it.
    """
    seeds, fewest = now.seeds, now.seeds // 2 + 1
    by_luck = has_shifted(stored, now)
    while by_luck and fewest < seeds and p_count(fewest, seeds, 0, stored.seeds) > WEAK_LEVEL / 2:
        fewest += 1
    lost = {}
    for name, part in stored.datasets.items():
        often = {it for it, misses in now.misses.get(name, {}).items() if misses >= fewest}
        if part.missed is not None and (unexcused := often.difference(part.missed)):
            lost[name] = sorted(unexcused)
    return lost


def lost_row(stored: Record, lost: Lost, settings: CheckSettings) -> Row:
    """Return the row that counts lost incidents, for all datasets together."""
    number = sum(map(len, lost.values()))
    allowed = settings.tolerance.by_metric.get(LOST_INCIDENTS, 0.0)
    return Row(
        WHOLE_SUITE if stored.suite else next(iter(lost)),
        LOST_INCIDENTS,
        Outcome.REGRESSED if number > allowed else Outcome.WITHIN_NOISE,
        now=float(number),
        baseline=0.0,
        tolerance=allowed,
        detectable=allowed,
        higher_is_better=False,
    )


def totals_of(runs: Sequence[Run]) -> Totals:
    """Add up what one seed's alerts achieve on these runs."""
    from statistics import median

    delays = [delay for run in runs for delay in run.totals.delays]
    in_one_unit = len({run.clock is None for run in runs}) == 1
    return Totals(
        sum(run.totals.found for run in runs),
        sum(run.totals.incidents for run in runs),
        sum(run.totals.false_alerts for run in runs),
        median(delays) if delays and in_one_unit else None,
    )


def mean_totals(seeds: Sequence[Totals | None]) -> Totals | None:
    """Average each seed's totals, if the check has any."""
    if not (totals := list(filter(None, seeds))):
        return None
    delays = [it.delay for it in totals if it.delay is not None]
    return Totals(
        round(mean_where_defined([it.found for it in totals]), 1),
        totals[0].incidents,
        round(mean_where_defined([it.false_alerts for it in totals]), 1),
        round(mean_where_defined(delays), 3) if delays else None,
    )


def totals_text(now: Totals, before: Totals, run: Run) -> str:
    """Say the totals in an operator's terms, each with its stored value if that reads otherwise."""

    def was(value: str, stored: str) -> str:
        return f" (was {stored})" if stored != value else ""

    alerts, stored = (f"{it.false_alerts:,.0f}" for it in (now, before))
    text = count(now.false_alerts, "false alert") + was(alerts, stored)
    if now.incidents:
        found, stored = (f"{it.found:,.1f}".removesuffix(".0") for it in (now, before))
        stored += f" of {before.incidents:,}" if before.incidents != now.incidents else ""
        text = f"found {found} of {count(now.incidents, 'incident')}{was(found, stored)}; {text}"
    if now.delay is not None:
        delay = run.delay_name(now.delay)
        stored = delay if before.delay is None else run.delay_name(before.delay)
        text += f"; median delay {delay}{was(delay, stored)}"
    return text
