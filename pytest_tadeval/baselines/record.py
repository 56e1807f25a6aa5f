"""What a baseline holds. The field names are the file format: see docs/baselines.md."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from pytest_tadeval.cost.record import CostRecord

MOST_SEEDS = 1000
WHOLE_SUITE = ""
EVENT_COLUMNS = ("auroc", "delay", "false_alerts", "found", "precision", "recall")

Number = Annotated[float, Meta(ge=-1e100, le=1e100)]
Size = Annotated[float, Meta(ge=0, le=1e100)]
Numbers = tuple[Number | None, ...]
Values = Annotated[Numbers, Meta(min_length=1, max_length=MOST_SEEDS)]
"""One value for each seed, with None where the metric is undefined."""

Seeding = Literal["seeded", "deterministic", "unrepeatable", "untried"]

MetricKey = tuple[str, str]
"""A dataset, or WHOLE_SUITE, and a metric: the unit that the verdict judges."""

Cell = TypeVar("Cell")
Table = dict[str, dict[str, Cell]]
"""Something for each of some rows, by dataset and then by metric."""


class Key(Struct, frozen=True, order=True):
    """Where a baseline is kept: its file (from the project's root), its test and its check."""

    file: str
    test: str
    check: str

    @property
    def module(self) -> str:
        """The path of the test module, less its suffix."""
        folder = PurePosixPath(self.file).parent
        return str(folder.parent.parent / folder.name)


class Scale(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to read one metric's values."""

    higher_is_better: bool = True
    settings: str = ""
    span: Annotated[float, Meta(gt=0, le=1e100)] = 1.0


class Tolerances(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The drops that always pass."""

    share: Annotated[float, Meta(ge=0, lt=1)] = 0.01
    """Of a metric's range, or of its baseline if it has no range."""
    by_metric: dict[str, Size] = {}
    """In a metric's own units. These go before `share`."""


USUAL_TOLERANCES = Tolerances()
"""A file leaves out this very object, and would spell an equal one."""


class EventScores(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How each labelled event fared, as means over the seeds."""

    auroc: Numbers
    delay: Numbers
    false_alerts: Numbers
    found: Numbers
    precision: Numbers
    recall: Numbers
    every: Annotated[int, Meta(ge=1)] = 1
    """The columns hold one event in so many, starting with the first."""

    def __post_init__(self) -> None:
        if len({len(getattr(self, name)) for name in EVENT_COLUMNS}) != 1:
            raise ValueError("The event columns differ in length")


class DatasetRecord(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """The results on one dataset, and what makes them comparable."""

    data: str
    protocol: str
    alerts: str
    score_range: tuple[Number, ...] = ()
    """The first seed's lowest, median and highest score."""
    ranks: str = ""
    """A digest of the order of the first seed's scores, and of its alerts."""
    rough_ranks: str = ""
    """A digest of their order alone, with scores that differ only by rounding as ties."""
    scores: str = ""
    """In format 1, a digest of where the first seed's scores rise and fall."""
    metrics: dict[str, Values]
    checksums: tuple[Number, ...] = ()
    """One for each seed's scores. Rounding hardly moves it."""
    events: EventScores | None = None


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The baseline of one check. Its fields are written in this order, the bulk last."""

    detector: str = ""
    code: str = ""
    """A digest of the detector's parameters and source, if they can be known."""
    means: dict[str, Number | None] = {}
    """For a person who reads the file. No verdict uses them."""
    seeding: Seeding
    first_seed: int
    tolerance: Tolerances = USUAL_TOLERANCES
    dataset_tolerance: Tolerances | None = None
    scales: dict[str, Scale] = {}
    cost: CostRecord | None = None
    floors: Table[Size] = {}
    """The least tolerance of each row whose tolerance is relative to its baseline."""
    rounding: Table[Size] = {}
    """How much of the way from the accepted values down to the latest was due to rounding."""
    accepted: Table[Values] = {}
    """What a person last accepted, in the rows where an update within noise followed it."""
    suite: dict[str, Values] = {}
    datasets: Annotated[dict[str, DatasetRecord], Meta(min_length=1)]
    unscaled: Record | None = None
    """The baseline on unscaled values, for the datasets on which the detector copes with them."""

    def __post_init__(self) -> None:
        lengths = {len(values) for values in self.rows.values()}
        checksums = {len(part.checksums) for part in self.datasets.values() if part.checksums}
        if len(lengths) != 1 or checksums - lengths:
            raise ValueError("Every metric needs one value for each seed")
        raw = self.unscaled
        if raw and (raw.unscaled or raw.datasets.keys() - self.datasets.keys()):
            raise ValueError("The unscaled baseline does not belong to this one")

    @property
    def is_format_1(self) -> bool:
        """Whether no update has touched it since format 1, so it knows little of its detector."""
        return not self.detector

    @property
    def rows(self) -> dict[MetricKey, Values]:
        """The latest values: those that the recorded code gives."""
        parts = {name: part.metrics for name, part in self.datasets.items()}
        return by_row({WHOLE_SUITE: self.suite, **parts})

    @property
    def leading_rows(self) -> dict[MetricKey, Values]:
        """The rows that stand for the check: a suite's own, or else those of its one dataset."""
        return by_row({WHOLE_SUITE: self.suite}) or self.rows

    @property
    def accepted_rows(self) -> dict[MetricKey, Values]:
        """The values that a person last accepted, which a check must not fall below."""
        accepted = by_row(self.accepted)
        return {row: accepted.get(row, values) for row, values in self.rows.items()}

    @property
    def seeds(self) -> int:
        return len(next(iter(self.rows.values())))

    def scale(self, metric: str) -> Scale:
        return self.scales.get(metric, Scale())


def by_row(table: Table[Cell]) -> dict[MetricKey, Cell]:
    """
    >>> by_row({"pump": {"auroc": 0.9}})
    {('pump', 'auroc'): 0.9}
    """
    return {(name, metric): cell for name, cells in table.items() for metric, cell in cells.items()}


def as_table(rows: Mapping[MetricKey, Cell]) -> Table[Cell]:
    """
    >>> as_table({("pump", "auroc"): 0.9})
    {'pump': {'auroc': 0.9}}
    """
    table: Table[Cell] = {}
    for (name, metric), cell in rows.items():
        table.setdefault(name, {})[metric] = cell
    return table


def digest(record: Record | None) -> str:
    """A short text that tells this baseline from any other, and from none."""
    return hashlib.sha256(msgspec.json.encode(record, order="sorted")).hexdigest()[:16]
