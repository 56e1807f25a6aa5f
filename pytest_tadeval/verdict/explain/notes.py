"""Sentences that say what a result means, where its numbers do not."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Record
from pytest_tadeval.streaming import Run
from pytest_tadeval.verdict.measurement import Measurement, digest_of_all
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import count, some

_NOTES_ON_A_SUITE = 3


def on_rows(
    outcome: Outcome, rows: Sequence[Row], stored: Record, now: SeedValues
) -> Iterator[str]:
    drops = [row for row in rows if row.outcome is Outcome.REGRESSED]
    if collapsed := [row for row in drops if row.wrecked_seeds and row.row in now.rows]:
        worst = max(collapsed, key=lambda row: row.wrecked_seeds)
        if worst.wrecked_seeds < now.seeds:
            yield _on_wrecked_seeds(worst, stored, now)
    if any(row.unscaled for row in drops):
        yield (
            "The protocol scales the values, but the detector coped with unscaled ones too, and "
            "does that worse now. Has it lost a scaler or a normalisation of its own?"
        )
    if outcome is Outcome.MOVED_SCORES:
        yield "Its scores have moved, and no guarded metric has."


def on_runs(measured: Measurement) -> list[str]:
    """Return the notes of the runs themselves. A suite names a few of its datasets."""
    datasets: dict[str, list[str]] = {}
    for name, run in measured.runs.items():
        for note in run.notes:
            datasets.setdefault(note, []).append(name)
    seed = f"With seed {measured.subject.seed}: " * measured.values(measured.seeds).varies
    return [
        seed + (note if len(names) == len(measured.runs) else f"On {some(names)}: {note}")
        for note, names in list(datasets.items())[:_NOTES_ON_A_SUITE]
    ]


def on_score_ranges(stored: Record, measured: Measurement) -> Iterator[str]:
    for name, run in measured.runs.items():
        ranges = [stored.datasets[name].score_range, score_range(run)]
        if all(ranges) and ranges[0] != ranges[1]:
            was, is_now = (", ".join(f"{score:g}" for score in each) for each in ranges)
            yield (
                f"The lowest, median and highest score on {name} were {was} and are {is_now}, "
                "which matters to anyone who has set a threshold."
            )
            return


def on_the_detector(measured: Measurement, stored: Record) -> Iterator[str]:
    """Say what else has changed, for a person who looks for the cause of a drop."""
    now, digest = measured.values(measured.seeds), digest_of_all(measured.runs.values())
    rules = on_rules(stored, {name: str(run.rule) for name, run in measured.runs.items()})
    libraries = on_libraries(stored.libraries, digest.libraries)
    yield from filter(None, (rules, libraries))
    if stored.accepted and sameness.reproduces(stored, now):
        yield "An earlier update stored these values, but did not accept their drop."
    elif stored.code == digest.code != "" and not (rules or libraries):
        yield (
            "Its code and libraries are as they were recorded. Does it depend on a variable of the "
            "environment, or on the processor? Each machine can have its own tad_baseline_dir."
        )
    if not any(part.orders for part in stored.datasets.values()) and sameness.spares_a_seed(
        stored, now
    ):
        yield (
            "Its scores have hardly moved, so this may be rounding, which a baseline of an older "
            "format cannot tell. Run --tad-refresh on the code as it was recorded, and check again."
        )
    if stored.seeding == "deterministic" and now.varies:
        yield "It was deterministic, and its scores now differ from seed to seed."


def on_rules(stored: Record, now: Mapping[str, str]) -> str:
    """Name the first alert rule that differs from the baseline's."""
    pairs = {
        name: (stored.datasets[name].alerts, now[name]) for name in now if name in stored.datasets
    }
    changed = [name for name, (was, is_now) in pairs.items() if was != is_now]
    if not changed:
        return ""
    was, is_now = pairs[changed[0]]
    place = f" on {changed[0]}" if len(set(pairs.values())) > 1 else ""
    return f'The alert rule{place} was "{was}" and is "{is_now}".'


def on_libraries(was: Mapping[str, str], now: Mapping[str, str]) -> str:
    """
    >>> on_libraries({"numpy": "2.0", "river": "0.21"}, {"numpy": "2.0", "river": "0.28"})
    'It was recorded with river 0.21 (now 0.28).'
    """
    moved = [
        f"{it} {was[it]} (now {now[it]})"
        for it in sorted(was.keys() & now.keys())
        if was[it] != now[it]
    ]
    return f"It was recorded with {', '.join(moved)}." if moved else ""


def score_range(run: Run) -> tuple[float, ...]:
    """Return the lowest, the median and the highest score, to four digits."""
    scores = np.quantile(run.scores.clip(-1e100, 1e100), [0, 0.5, 1], method="lower")
    return tuple(float(f"{score:.4g}") + 0.0 for score in scores)


def _on_wrecked_seeds(row: Row, stored: Record, now: SeedValues) -> str:
    worst = min if row.higher_is_better else max
    was, is_now = (
        row.text(worst(value for value in rows[row.row] if value is not None))
        for rows in (stored.accepted_rows, now.rows)
    )
    return (
        f"{row.wrecked_seeds} of {count(now.seeds, 'seed')} went far beyond the baseline's "
        f"spread: the worst {row.metric} is {is_now}, and the worst stored one is {was}."
    )
