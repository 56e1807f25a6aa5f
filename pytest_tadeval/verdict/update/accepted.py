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
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.judge import FEWEST_STORED, TOUCHED_SEEDS, weigh_values
from pytest_tadeval.verdict.noise.sameness import SeedValues
from pytest_tadeval.verdict.noise.seeds import Values, defined, same
from pytest_tadeval.verdict.noise.statistics import mean
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.verdict.tolerances import CheckSettings, resolution, span_of


def under_same_conditions(stored: Record, new: Record, settings: CheckSettings) -> Record:
    """Return the new values, and beside them the accepted ones of each row that has not gained."""
    was = stored.accepted_rows
    if stored.seeding == "deterministic" and new.seeds > 1:
        was = {row: values * FEWEST_STORED for row, values in was.items()}
    elif (stored.seeds == 1) != (new.seeds == 1):
        # One draw of a random detector cannot be tested against the spread of many.
        spent = {row: _spent(stored, row, values, settings) for row, values in new.rows.items()}
        return _keeping(stored, new, settings, {}, spent)
    new = _without_rounding(stored, new)
    now, spent = new.rows, by_row(stored.spent)
    accepted = {}
    for row in weigh_values(stored, SeedValues.of(new), settings, new.seeds).rows:
        if _gained(row, was[row.row], now[row.row]):
            spent[row.row] = _spent(stored, row.row, now[row.row], settings)
        else:
            accepted[row.row] = was[row.row]
    return _keeping(stored, new, settings, accepted, spent)


def under_new_conditions(earlier: Sequence[Record], new: Record, settings: CheckSettings) -> Record:
    """Return the new baseline, with the small drops that nobody has accepted carried over to it.

    Each row goes by the last of the `earlier` baselines that holds it. If its values are the same,
    it keeps its accepted values. If not, those cannot be compared with new ones, so the drop is
    taken off the row's tolerance.
    """
    now, floors = new.rows, by_row(new.floors)
    accepted: dict[MetricKey, tuple[float | None, ...]] = {}
    spent = {}
    for old in earlier:
        latest, was, old_floors = old.rows, by_row(old.accepted), by_row(old.floors)
        for row in latest.keys() & now.keys():
            step = resolution(old.scale(row[1]).span)
            if old.seeds != new.seeds or not same(latest[row], now[row], step):
                accepted.pop(row, None)
                spent[row] = _spent(old, row, latest[row], settings)
                continue
            spent[row] = old.spent.get(row[0], {}).get(row[1], 0.0)
            accepted[row] = was.get(row, now[row])
            if row in was and row in old_floors:
                floors[row] = old_floors[row]
    old_parts = {name: part for old in earlier for name, part in old.datasets.items()}
    old_raw = [old.unscaled for old in earlier if old.unscaled]
    return replace(
        new,
        accepted=as_table({row: it for row, it in accepted.items() if it != now[row]}),
        spent=as_table({row: share for row, share in spent.items() if share}),
        floors=as_table(floors),
        datasets={
            name: _still_required(old_parts.get(name), it) for name, it in new.datasets.items()
        },
        unscaled=new.unscaled and under_new_conditions(old_raw, new.unscaled, settings),
    )


def _keeping(
    stored: Record,
    new: Record,
    settings: CheckSettings,
    accepted: dict[MetricKey, tuple[float | None, ...]],
    spent: dict[MetricKey, float],
) -> Record:
    parts = {}
    for name, part in new.datasets.items():
        allowed = stored.datasets[name].missed
        if allowed is not None and part.missed is not None:
            owed = {*part.missed} - {*allowed}
            part = replace(
                part, missed=tuple(sorted({*part.missed} - owed)), owed=tuple(sorted(owed))
            )
        parts[name] = part
    raw = new.unscaled
    # A floor can follow the metric's value, so accepted values keep the floor that they had.
    floors = {row: floor for row, floor in by_row(stored.floors).items() if row in accepted}
    return replace(
        new,
        accepted=as_table(accepted),
        spent=as_table({row: share for row, share in spent.items() if share}),
        floors=as_table(by_row(new.floors) | floors),
        datasets=parts,
        unscaled=_unscaled(stored.unscaled, raw, settings) if raw and stored.unscaled else raw,
    )


def _unscaled(stored: Record, new: Record, settings: CheckSettings) -> Record:
    if stored.datasets.keys() == new.datasets.keys():
        return under_same_conditions(stored, new, settings)
    return under_new_conditions([stored], new, settings)


def _still_required(old: DatasetRecord | None, new: DatasetRecord) -> DatasetRecord:
    """Keep requiring each incident that was required and missed, if it still has the same rows."""
    if not (old and old.owed and old.incidents and new.missed and new.incidents):
        return new
    was, now = old.incidents, new.incidents
    rows = {(was.starts[it], was.stops[it]) for it in old.owed if it < len(was.starts)}
    owed = {it for it in new.missed if (now.starts[it], now.stops[it]) in rows}
    return replace(new, missed=tuple(sorted({*new.missed} - owed)), owed=tuple(sorted(owed)))


def _spent(stored: Record, row: MetricKey, values: Values, settings: CheckSettings) -> float:
    """Return the share of a row's tolerance that is used up, if its values are now these."""
    dataset, metric = row
    latest = stored.suite if dataset == WHOLE_SUITE else stored.datasets[dataset].metrics
    accepted = stored.accepted.get(dataset, {}).get(metric) or latest.get(metric, ())
    scale, floor = stored.scale(metric), stored.floors.get(dataset, {}).get(metric)
    tolerance = settings.tolerated(row, span_of(accepted, scale, floor), floor or 0.0)
    share = stored.spent.get(dataset, {}).get(metric, 0.0)
    before, after = defined(accepted), defined(values)
    if tolerance and len(before) and len(after):
        share += (1 if scale.higher_is_better else -1) * (mean(before) - mean(after)) / tolerance
    return round(min(max(share, 0.0), 1.0), 4)


def _without_rounding(stored: Record, new: Record) -> Record:
    """Return the new record, but with the stored text wherever only rounding would change it."""
    now = SeedValues.of(new)
    table = as_table(
        {row: tuple(it) for row, it in (now.rows | sameness.without_rounding(stored, now)).items()}
    )
    parts = {}
    for name, part in new.datasets.items():
        was, metrics = stored.datasets[name], table.get(name, {})
        parts[name] = replace(part, metrics=metrics)
        is_unmoved = (was.metrics, was.alerts) == (metrics, part.alerts)
        if is_unmoved and was.orders and sameness.has_same_scores(was, part):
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
