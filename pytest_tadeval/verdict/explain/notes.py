"""What the rows of a comparison mean, where their numbers do not say it."""

from collections.abc import Iterator, Sequence

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.verdict.result import ROUNDING, Outcome, Row
from pytest_tadeval.wording import count


def on_scores(
    outcome: Outcome, scores: Sequence[Row], stored: Record, now: Record
) -> Iterator[str]:
    """What the rows of a comparison mean, where their numbers do not say it."""
    drops = [score for score in scores if score.outcome is Outcome.REGRESSED]
    if wrecked := [score for score in drops if score.wrecked_seeds and score.row in now.rows]:
        worst = max(wrecked, key=lambda score: score.wrecked_seeds)
        if worst.wrecked_seeds < now.seeds:
            yield _on_wrecked_seeds(worst, stored, now)
    if any(score.unscaled for score in drops):
        yield (
            "The protocol scales the values, but the detector coped with unscaled ones too, and "
            "does that worse now. Has it lost a scaler or a normalisation of its own?"
        )
    if any(score.note == ROUNDING for score in scores):
        yield "Inputs that are one bit apart move its scores as far, so this is rounding."
    if outcome is Outcome.MOVED_SCORES:
        yield "Its scores have moved, and no guarded metric has."
        yield from _on_ranges(stored, now)


def _on_wrecked_seeds(score: Row, stored: Record, now: Record) -> str:
    worst = min if score.higher_is_better else max
    was, is_now = (
        score.text(worst(value for value in rows[score.row] if value is not None))
        for rows in (stored.accepted_rows, now.rows)
    )
    return (
        f"{score.wrecked_seeds} of {count(now.seeds, 'seed')} went far beyond the baseline's "
        f"spread: the worst {score.metric} is {is_now}, and the worst stored one is {was}."
    )


def _on_ranges(stored: Record, now: Record) -> Iterator[str]:
    for name, part in now.datasets.items():
        ranges = [stored.datasets[name].score_range, part.score_range]
        if all(ranges) and ranges[0] != ranges[1]:
            was, is_now = (", ".join(f"{score:g}" for score in each) for each in ranges)
            yield (
                f"The lowest, median and highest score on {name} were {was} and are {is_now}, "
                "which matters to anyone who has set a threshold."
            )
            return
