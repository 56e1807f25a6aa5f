"""What a new baseline keeps of the old one, so that it asks no less than a person last accepted."""

from collections.abc import Sequence

from msgspec.structs import replace

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import (
    WHOLE_SUITE,
    DatasetRecord,
    MetricKey,
    Record,
    as_table,
    by_row,
)
from pytest_tadeval.verdict.judge import FEWEST_STORED, weigh_values
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import TOUCHED_SEEDS, Values, mean_of, same
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.verdict.tolerances import CheckSettings, resolution, span_of


def under_same_conditions(stored: Record, new: Record, settings: CheckSettings) -> Record:
    """Return the new values, and beside them the accepted ones of each row that has not gained."""
    if stored.datasets.keys() != new.datasets.keys():  # It copes with other unscaled datasets.
        return under_new_conditions([stored], new, settings)
    was, accepted = stored.accepted_rows, {}
    has_turned_random = stored.seeding == "deterministic" and new.seeds > 1
    # One draw of a random detector cannot be tested against the spread of many.
    if has_turned_random or (stored.seeds == 1) == (new.seeds == 1):
        new = _without_rounding(stored, new)
        for row in weigh_values(stored, SeedValues.of(new), settings).rows:
            values = was[row.row] * (FEWEST_STORED if has_turned_random else 1)
            if not _gained(row, values, new.rows[row.row]):
                accepted[row.row] = values
    spent = {row: _spent(stored, row, it, settings) for row, it in new.rows.items()}
    spent |= {row: stored.spent.get(row[0], {}).get(row[1], 0.0) for row in accepted}
    parts = {}
    for name, part in new.datasets.items():
        allowed = stored.datasets[name].missed
        parts[name] = part if allowed is None else _owing(part, {*(part.missed or ())} - {*allowed})
    raw = new.unscaled
    if raw and stored.unscaled:
        raw = under_same_conditions(stored.unscaled, raw, settings)
    return _keeping(replace(new, datasets=parts, unscaled=raw), [stored], accepted, spent)


def under_new_conditions(earlier: Sequence[Record], new: Record, settings: CheckSettings) -> Record:
    """Return the new baseline, with the small drops that nobody has accepted carried over to it.

    Each row goes by the last of the `earlier` baselines that holds it. If its values are the same,
    it keeps its accepted values. If not, those cannot be compared with new ones, so the drop is
    taken off the row's tolerance.
    """
    accepted, spent = {}, {}
    holders = {row: old for old in earlier for row in old.rows if row in new.rows}
    for row, old in holders.items():
        step = resolution(old.scale(row[1]).span)
        if old.seeds == new.seeds and same(old.rows[row], new.rows[row], step):
            spent[row] = old.spent.get(row[0], {}).get(row[1], 0.0)
            accepted[row] = old.accepted.get(row[0], {}).get(row[1], new.rows[row])
        else:
            spent[row] = _spent(old, row, old.rows[row], settings)
    old_parts = {name: part for old in earlier for name, part in old.datasets.items()}
    parts = {name: _still_required(old_parts.get(name), it) for name, it in new.datasets.items()}
    old_raw = [old.unscaled for old in earlier if old.unscaled]
    raw = new.unscaled and under_new_conditions(old_raw, new.unscaled, settings)
    return _keeping(replace(new, datasets=parts, unscaled=raw), earlier, accepted, spent)


def _keeping(
    new: Record,
    earlier: Sequence[Record],
    accepted: dict[MetricKey, tuple[float | None, ...]],
    spent: dict[MetricKey, float],
) -> Record:
    accepted = {row: values for row, values in accepted.items() if values != new.rows[row]}
    # A floor can follow the metric's value, so accepted values keep the floor that they had.
    floors = {
        row: it for old in earlier for row, it in by_row(old.floors).items() if row in accepted
    }
    return replace(
        new,
        accepted=as_table(accepted),
        spent=as_table({row: share for row, share in spent.items() if share}),
        floors=as_table(by_row(new.floors) | floors),
    )


def _still_required(old: DatasetRecord | None, new: DatasetRecord) -> DatasetRecord:
    """Keep requiring each incident that was required and missed, if it still has the same rows."""
    if not (old and old.owed and old.incidents and new.missed and new.incidents):
        return new
    was, now = old.incidents, new.incidents
    rows = {(was.starts[it], was.stops[it]) for it in old.owed if it < len(was.starts)}
    return _owing(new, {it for it in new.missed if (now.starts[it], now.stops[it]) in rows})


def _owing(part: DatasetRecord, owed: set[int]) -> DatasetRecord:
    """Take these incidents from the ones that a check may miss."""
    missed = part.missed and tuple(it for it in part.missed if it not in owed)
    return replace(part, missed=missed, owed=tuple(sorted(owed)))


def _spent(stored: Record, row: MetricKey, values: Values, settings: CheckSettings) -> float:
    """Return the share of a row's tolerance that is used up, if its values are now these."""
    dataset, metric = row
    accepted = stored.accepted_rows.get(row, ())
    scale, floor = stored.scale(metric), stored.floors.get(dataset, {}).get(metric)
    tolerance = settings.tolerated(row, span_of(accepted, scale, floor), floor or 0.0)
    share = stored.spent.get(dataset, {}).get(metric, 0.0)
    before, after = mean_of(accepted), mean_of(values)
    if tolerance and before is not None and after is not None:
        share += (1 if scale.higher_is_better else -1) * (before - after) / tolerance
    return round(min(max(share, 0.0), 1.0), 4)


def _without_rounding(stored: Record, new: Record) -> Record:
    """Return the new record, but with the stored text wherever only rounding would change it."""
    now = SeedValues.of(new)
    table = as_table(new.rows | sameness.without_rounding(stored, now))
    parts = {}
    for name, part in new.datasets.items():
        was, metrics = stored.datasets[name], table.get(name, {})
        parts[name] = replace(part, metrics=metrics)
        is_unmoved = (was.metrics, was.alerts) == (metrics, part.alerts)
        close = (sameness.is_close(stored, now, name, seed) for seed in range(new.seeds))
        if is_unmoved and len(was.orders) == new.seeds and all(close):
            parts[name] = replace(was, missed=part.missed, owed=())
    return replace(new, suite=table.get(WHOLE_SUITE, {}), datasets=parts)


def _gained(row: Row, accepted: Values, now: Values) -> bool:
    """Tell whether a gain is proved, or else no seed did worse. Luck is no gain."""
    if row.outcome is Outcome.IMPROVED:
        return True
    pairs = [(was, value) for was, value in zip(accepted, now, strict=False) if was is not None]
    if 1 < len(pairs) < TOUCHED_SEEDS:  # So few seeds can all do better by luck.
        return all(value == was for was, value in pairs)
    sign = 1 if row.higher_is_better else -1
    return all(value is not None and sign * value >= sign * was for was, value in pairs)
