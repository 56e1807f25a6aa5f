"""Turning samples into a baseline, with as many seeds as the detector needs."""

from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from pytest_tadeval import progress
from pytest_tadeval.baselines.record import USUAL_TOLERANCES, Record, Seeding, Values
from pytest_tadeval.errors import TadError
from pytest_tadeval.streaming.measures.cost import FEWEST_RUNS_TO_RECORD
from pytest_tadeval.verdict import unscaled
from pytest_tadeval.verdict.events import average_events, thinned
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.judge import FEWEST_STORED, detects_its_aim
from pytest_tadeval.verdict.noise.seeds import defined
from pytest_tadeval.verdict.noise.statistics import mean
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.wording import count, duration_name, printable

LONG_SECONDS = 60
LUMPY = 0.75
"""A detector gets all the seeds that it may if no more than this part of its values differ."""


def record(
    samples: Samples,
    settings: CheckSettings,
    stored: Record | None = None,
    *,
    anew: bool = False,
    alone: bool = False,
) -> Record:
    """A new baseline, with no fewer seeds or unscaled runs than the stored one, unless `anew`.

    `alone` leaves out the run on unscaled values.
    """
    kept = None if anew else stored
    waiting = _WaitingTime(samples, settings)
    seeding = _seeding(samples, settings, waiting)
    seeds = 1
    if seeding in ("seeded", "unrepeatable"):
        wanted = min(max(kept.seeds if kept else 0, FEWEST_STORED), settings.seeds)
        while wanted > seeds:
            waiting.expect(seeds := wanted)
            wanted = seeds_wanted(samples.record(seeds), settings)
    new = replace(samples.record(seeds, stored), seeding=seeding)
    parts = {
        name: replace(part, events=thinned(average_events(samples.events(name, seeds))))
        for name, part in new.datasets.items()
    }
    raw = None if alone else _on_unscaled_values(samples, new, kept)
    return with_heading(replace(new, datasets=parts, unscaled=raw), samples, settings)


def with_heading(stored: Record, samples: Samples, settings: CheckSettings) -> Record:
    """The baseline with what it says of the detector and the check brought up to date."""
    values = {metric: defined(values) for (_, metric), values in stored.leading_rows.items()}
    return replace(
        stored,
        detector=samples.detector,
        code=samples.code,
        means={name: float(f"{mean(it):.4g}") if len(it) else None for name, it in values.items()},
        tolerance=USUAL_TOLERANCES
        if settings.tolerance == USUAL_TOLERANCES
        else settings.tolerance,
        dataset_tolerance=settings.dataset_tolerance,
    )


def seeds_wanted(stored: Record, settings: CheckSettings) -> int:
    """How many seeds a random detector with these values should have stored."""
    # Seeds that repeat each other have found a few optima, and a rare one may be far worse.
    # In a suite, a dataset that is easy or hopeless gives all seeds one value, which means nothing.
    distinct = [_distinct(part.metrics.values()) for part in stored.datasets.values()]
    fewest = min([_distinct(stored.leading_rows.values()), *(it for it in distinct if it > 1)])
    if fewest <= LUMPY * stored.seeds:
        return settings.seeds
    choices = range(min(FEWEST_STORED, settings.seeds), settings.seeds)
    return choices.start + bisect_left(
        choices, True, key=partial(detects_its_aim, stored, settings)
    )


def _distinct(rows: Iterable[Values]) -> int:
    """How many different results the seeds gave."""
    return len(set(zip(*rows, strict=True)))


class _WaitingTime:
    """Tells a person who is about to wait long how long, once."""

    def __init__(self, samples: Samples, settings: CheckSettings) -> None:
        self._samples, self._settings = samples, settings
        self._told = False

    def expect(self, seeds: int) -> None:
        """Note that the recording takes at least so many seeds."""
        samples = self._samples
        scaled = any(run.points.protocol.scale for run in samples.runs.values())
        may_be_random = seeds > 2
        most = self._settings.seeds if may_be_random else seeds
        most += may_be_random + scaled * (min(most, unscaled.MOST_SEEDS) if may_be_random else 1)
        for_cost = FEWEST_RUNS_TO_RECORD * bool(self._settings.cost)
        fewest, most = seeds + may_be_random + scaled + for_cost, most + for_cost
        each = samples.subject.seconds
        if self._told or fewest * each <= LONG_SECONDS:
            return
        self._told = True
        runs = count(most, "run") if fewest == most else f"{fewest} to {count(most, 'run')}"
        times = dict.fromkeys(duration_name(it * each) for it in (fewest, most))
        ways = ["seeds=5"] * (min(seeds, self._settings.seeds) > 5)
        ways += ["a lower max_points=", "--tad-jobs"]
        check = printable(f"{samples.detector} on {samples.subject.name}")
        progress.tell(
            f"Recording {check} takes {runs} of "
            f"{duration_name(each)}: about {' to '.join(times)} of one core. "
            f"To shorten it, pass {', '.join(ways[:-1])} or {ways[-1]}."
        )


def _seeding(samples: Samples, settings: CheckSettings, waiting: _WaitingTime) -> Seeding:
    if settings.seeds == 1 or not samples.subject.repeatable:
        return "untried"
    trial = min(samples.seeds_to_see_chance, settings.seeds)
    waiting.expect(min(FEWEST_STORED, settings.seeds) if trial > 2 else trial)
    if not sameness.varies(samples.record(trial)):
        return "deterministic"
    return "seeded" if samples.repeats_itself() else "unrepeatable"


def _on_unscaled_values(samples: Samples, new: Record, kept: Record | None) -> Record | None:
    before = kept.unscaled if kept else None
    raw = unscaled.where_it_copes(samples, before.datasets if before else ())
    if raw:
        with suppress(TadError), unscaled.counted_for(samples, raw):
            seeds = min(new.seeds, unscaled.MOST_SEEDS)
            return replace(raw.record(seeds, before), seeding=new.seeding)
    return None
