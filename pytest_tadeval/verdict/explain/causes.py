"""Why a check failed: the events behind its worst drops, and what the run itself suggests."""

from collections.abc import Iterator, Sequence

from pytest_tadeval.baselines.record import EventScores, Record
from pytest_tadeval.detectors.digest import names_chance
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.events import (
    average_events,
    spread_out,
    what_happened,
    worsened_events,
)
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.result import Outcome, Row
from pytest_tadeval.verdict.samples import Samples, identity

_DATASETS_SHOWN = 2
_EVENTS_SHOWN = 5


def of_drops(samples: Samples, stored: Record, scores: Sequence[Row]) -> Iterator[str]:
    """The events that got worse on the datasets that dropped most."""
    worst_first = sorted(scores, key=lambda it: (it.outcome is not Outcome.REGRESSED, -it.share))
    datasets = list(dict.fromkeys(score.dataset for score in worst_first if score.dataset))
    dropped = {score.dataset for score in scores if score.outcome is Outcome.REGRESSED}
    shown = ([name for name in datasets if name in dropped] or datasets)[:_DATASETS_SHOWN]
    for name in shown:
        place = f" of {name}" if len(datasets) > 1 else ""
        for line, event in of_dataset(samples, stored, name, _EVENTS_SHOWN // len(shown), place):
            yield line if event is None else f"  {line}"


def of_dataset(
    samples: Samples, stored: Record, name: str, shown: int = _EVENTS_SHOWN, place: str = ""
) -> Iterator[tuple[str, int | None]]:
    """A heading, and a line for each of the worst events with its number."""
    run = samples.runs[name]
    before, now = stored_events(stored, run), average_events(samples.events(name, samples.seeds))
    if before and now and (worse := worsened_events(before, now, run)):
        known = len(before.found) - before.found.count(None)
        events = "events" if known == len(now.found) else "stored events"
        yield f"{len(worse):,} of the {known:,} {events}{place} got worse:", None
        for event in worse[:shown]:
            story = what_happened(before, now, event, run.delay_name)
            yield f"{run.event_name(event)}: {story}", event


def stored_events(stored: Record, run: Run) -> EventScores | None:
    """The baseline's value for each of a run's events, if it was recorded the same way."""
    part = stored.datasets.get(run.name)
    if not part or not part.events:
        return None
    alike = all(getattr(part, aspect) == text for aspect, text in identity(run, stored).items())
    return spread_out(part.events, len(run.event_columns["start"])) if alike else None


def hint(samples: Samples) -> str:
    """The advice on constant or flipped scores, if it holds wherever there are anomalies."""
    labelled = [run for run in samples.runs.values() if run.labels.any()]
    return labelled[0].hint if labelled and all(run.hint for run in labelled) else ""


def on_the_detector(samples: Samples, stored: Record) -> Iterator[str]:
    """What else a person should know who looks for the cause of a drop."""
    now = samples.beside(stored, samples.seeds)
    if stored.accepted and sameness.reproduces(stored, now):
        yield "An earlier update stored these values, but did not accept their drop."
    elif stored.code and stored.code == samples.code:
        yield "Its own code is as it was recorded. Has a dependency, a file or a setting changed?"
    if stored.seeding != "deterministic":
        return
    if sameness.varies(now):
        yield "It was deterministic, and its scores now differ from seed to seed."
    elif _may_hide_a_seed(next(iter(samples.runs.values()))):
        yield (
            "If it draws random numbers from a fixed seed or from hash(), this may be noise. "
            "Give it a parameter named seed and draw from that, and the check will vary it."
        )


def _may_hide_a_seed(run: Run) -> bool:
    return run.recipe is not None and (
        run.randomness == "global" or names_chance(run.recipe, run.points)
    )
