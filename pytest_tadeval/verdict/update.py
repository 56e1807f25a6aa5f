"""What an update writes: which checks get a baseline, and what it keeps of the old one."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from pytest_tadeval.baselines.record import WHOLE_SUITE, Key, Record, as_table, by_row, digest
from pytest_tadeval.verdict.check import annotated
from pytest_tadeval.verdict.noise import sameness
from pytest_tadeval.verdict.noise.judge import FEWEST_STORED, WIDE_LOOK, as_recorded, weigh_records
from pytest_tadeval.verdict.noise.seeds import Values
from pytest_tadeval.verdict.recording import record, seeds_wanted, with_heading
from pytest_tadeval.verdict.result import Outcome, Proposal, Result, Row, most_urgent, with_units
from pytest_tadeval.verdict.samples import Samples
from pytest_tadeval.verdict.tolerances import CheckSettings
from pytest_tadeval.wording import COST_METRICS, some


@dataclass(frozen=True)
class UpdatePolicy:
    """Which baselines a session was asked for."""

    accept: bool = False
    """Store every baseline that is missing or out of date (--tad-update)."""
    record_missing: bool = False
    """Store the missing ones, whose tests still fail (--tad-baseline)."""
    propose: bool = False
    """Store nothing, but attach baselines to the results, for `accept` (a JSON report)."""

    def decide(
        self, result: Result, samples: Samples, stored: Record | None, settings: CheckSettings
    ) -> Result:
        """Add the baseline that would accept this result, if one is wanted and allowed."""
        proposed = self.propose and (result.failed or result.outcome.moved)
        if not (self.accept or proposed or self._is_missing(result)):
            return result
        if result.outcome is Outcome.CONSTANT or not samples.has_values:
            return result
        costs = tuple(score for score in result.scores if score.metric in COST_METRICS)
        quality = most_urgent(it.outcome for it in result.scores if it.metric not in COST_METRICS)
        if stored is None or quality.fails:
            new = replace(record(samples, settings, stored, anew=True), rounding={})
        else:
            new = _refreshed(result, samples, stored, settings)
            result = result.noted(_on_hidden_drops(new, settings))
        new = replace(new, cost=samples.cost and samples.cost.to_store())
        if new == stored and not result.failed:
            return result
        if quality in (Outcome.NEW, Outcome.NOT_COMPARABLE):
            scores = annotated(as_recorded(new, quality, settings), samples)
            result = replace(result, scores=with_units(scores, result.protocols) + costs)
        return replace(
            result,
            runs=samples.count,
            seconds=samples.seconds,
            seeding=new.seeding,
            accepted=self.accept,
            proposal=Proposal(new, digest(stored)),
        )

    def stores(self, result: Result) -> bool:
        """Whether the result's baseline is written, and not just reported."""
        return result.proposal is not None and (result.accepted or self._is_missing(result))

    def records(self, results: Iterable[Result]) -> dict[Key, Record]:
        """All that the session writes."""
        due = filter(self.stores, results)
        return {each.key: each.proposal.record for each in due if each.key and each.proposal}

    def withhold(self, result: Result) -> Result:
        """The result of a check whose test did not pass, which must write nothing."""
        return replace(result, accepted=False, proposal=None) if self.stores(result) else result

    def _is_missing(self, result: Result) -> bool:
        return self.record_missing and result.outcome is Outcome.NEW


def _refreshed(result: Result, samples: Samples, stored: Record, settings: CheckSettings) -> Record:
    """The baseline after a check that found no drop. It asks no less than the old one did."""
    if _is_out_of_date(result, samples, stored, settings):
        stored = _keeping_accepted(stored, record(samples, settings, stored), settings)
    return with_heading(stored, samples, settings)


def _is_out_of_date(
    result: Result, samples: Samples, stored: Record, settings: CheckSettings
) -> bool:
    """Whether the stored values must be measured again."""
    if stored.is_format_1 or result.outcome is Outcome.IMPROVED:
        return True
    if stored.seeding == "untried" and settings.seeds > 1 and samples.subject.repeatable:
        return True
    if settings.halves_seeds_of(stored):
        return True
    is_random = stored.seeding in ("seeded", "unrepeatable")
    if is_random and seeds_wanted(stored, settings) > stored.seeds:
        return True
    # An unrepeatable detector is never unchanged, and its noise is not worth a diff.
    changed = result.outcome is not Outcome.UNCHANGED and stored.seeding != "unrepeatable"
    return changed or stored.code != samples.code


def _keeping_accepted(stored: Record, new: Record, settings: CheckSettings) -> Record:
    """The new values, and beside them the accepted ones of each row that has not gained."""
    was = stored.accepted_rows
    if stored.seeding == "deterministic" and new.seeds > 1:
        was = {row: values * FEWEST_STORED for row, values in was.items()}
    elif (stored.seeds == 1) != (new.seeds == 1):
        # One draw of a random detector and the spread of many are no bar for each other.
        return replace(new, rounding={})
    new = _without_rounding(stored, new)
    rows = new.rows
    scores = weigh_records(stored, new, settings, new.seeds).scores
    accepted = {it.row: was[it.row] for it in scores if not _gained(it, was[it.row], rows[it.row])}
    rounding = by_row(stored.rounding) | by_row(new.rounding)
    raw = new.unscaled
    if raw and stored.unscaled:
        raw = _keeping_accepted(stored.unscaled, raw, settings)
    return replace(
        new,
        accepted=as_table(accepted),
        rounding=as_table({row: drop for row, drop in rounding.items() if row in accepted}),
        unscaled=raw,
    )


def _without_rounding(stored: Record, new: Record) -> Record:
    """The new record, but with the stored text wherever only rounding would change it."""
    table = as_table(new.rows | sameness.without_rounding(stored, new))
    parts = {}
    for name, part in new.datasets.items():
        parts[name] = replace(part, metrics=table.get(name, {}))
        was = stored.datasets.get(name)
        if was and was.metrics == parts[name].metrics and sameness.has_same_scores(was, part):
            parts[name] = was
    return replace(new, suite=table.get(WHOLE_SUITE, {}), datasets=parts)


def _gained(score: Row, accepted: Values, now: Values) -> bool:
    """Whether a gain is proved, or else no seed did worse. Luck alone must not raise the bar."""
    if score.outcome is Outcome.IMPROVED:
        return True
    pairs = [(was, value) for was, value in zip(accepted, now, strict=False) if was is not None]
    if 1 < len(pairs) < WIDE_LOOK:  # so few seeds all do better by luck
        return all(value == was for was, value in pairs)
    sign = 1 if score.higher_is_better else -1
    return all(value is not None and sign * value >= sign * was for was, value in pairs)


def _on_hidden_drops(new: Record, settings: CheckSettings) -> str:
    """All seeds together may prove a drop that the check's few did not. Nobody has accepted it."""
    scores = weigh_records(new, new, settings, new.seeds).scores if new.accepted else ()
    if drops := sorted({score.metric for score in scores if score.outcome is Outcome.REGRESSED}):
        return (
            f"All {new.seeds} seeds prove a drop in {some(drops)}, which this update does not "
            "accept. The next check will fail and show it."
        )
    return ""
