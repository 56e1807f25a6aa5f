"""Sentences that say what a result means, where its numbers do not."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Record
from pytest_tadeval.verdict.measurement import Measurement, digest_of_all
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import defined
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import some

MOVED = "Its scores have moved, and no guarded metric has. A threshold may need a look."
_NOTES_ON_A_SUITE = 3


def on_drops(rows: Sequence[Row], now: SeedValues) -> Iterator[str]:
    """Say what is behind a drop where the rows' means do not show it."""
    drops = [row for row in rows if row.outcome is Outcome.REGRESSED and row.row in now.rows]
    row = max(drops, key=lambda it: it.wrecked_seeds, default=None)
    if row and 0 < row.wrecked_seeds < now.seeds:
        worst = (min if row.higher_is_better else max)(defined(now.rows[row.row]))
        yield (
            f"{row.wrecked_seeds} of {now.seeds} seeds went far beyond the baseline's spread: "
            f"the worst {row.metric} is {row.text(worst)}."
        )
    if any(row.unscaled for row in rows):
        yield (
            "The protocol scales the values, but the detector coped with unscaled ones too, and "
            "does that worse now. Has it lost a scaler or a normalisation of its own?"
        )


def on_runs(measured: Measurement) -> list[str]:
    """Return the notes of the runs themselves. A suite names a few of its datasets."""
    datasets: dict[str, list[str]] = {}
    for name, run in measured.runs.items():
        for note in run.notes:
            datasets.setdefault(note, []).append(name)
    return [
        note if len(names) == len(measured.runs) else f"On {some(names)}: {note}"
        for note, names in list(datasets.items())[:_NOTES_ON_A_SUITE]
    ]


def on_the_detector(measured: Measurement, stored: Record) -> Iterator[str]:
    """Say what else has changed, for a person who looks for the cause of a drop."""
    now, digest = measured.values(), digest_of_all(measured.runs.values())
    rules = on_rules(stored, {name: str(run.rule) for name, run in measured.runs.items()})
    libraries = on_libraries(stored.libraries, digest.libraries)
    yield from (rules, libraries)
    if stored.accepted and sameness.reproduces(stored, now):
        yield "An earlier update stored these values, but did not accept their drop."
    elif stored.code == digest.code != "" and not (rules or libraries):
        yield (
            "Its code and libraries are as they were recorded. Does it depend on a variable of the "
            "environment, or on the processor? Each machine can have its own tad_baseline_dir."
        )
    if all(
        part.checksums and not part.orders and sameness.is_close(stored, now, name, seed=0)
        for name, part in stored.datasets.items()
    ):
        yield (
            "Its scores have hardly moved, so this may be rounding, which a baseline of an older "
            "format cannot tell. Run --tad-refresh on the code as it was recorded, and check again."
        )
    if stored.seeding == "deterministic" and now.varies:
        yield "It was deterministic, and its scores now differ from seed to seed."


def on_rules(stored: Record, now: Mapping[str, str]) -> str:
    """Name the first alert rule that differs from the baseline's."""
    for name, part in stored.datasets.items():
        if now.get(name, part.alerts) != part.alerts:
            place = f" on {name}" if len({*now.values()}) > 1 else ""
            return f'The alert rule{place} was "{part.alerts}" and is "{now[name]}".'
    return ""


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
