"""What a baseline holds. The field names are the file format: see docs/internals/formats.md."""

import hashlib
import operator
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.cost.record import CostRecord

MOST_SEEDS = 1000
WHOLE_SUITE = ""
EVENT_COLUMNS = ("auroc", "delay", "false_alerts", "found", "precision", "recall")

Number = Annotated[float, Meta(ge=-1e100, le=1e100)]
Size = Annotated[float, Meta(ge=0, le=1e100)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Numbers = tuple[Number | None, ...]
Values = Annotated[Numbers, Meta(min_length=1, max_length=MOST_SEEDS)]
"""One value for each seed, with None where the metric is undefined."""

Seeding = Literal["seeded", "deterministic", "unrepeatable", "untried"]

MetricKey = tuple[str, str]
"""A dataset, or WHOLE_SUITE, and a metric: the unit that the verdict judges."""

Cell = TypeVar("Cell")
Table = dict[str, dict[str, Cell]]
"""Something for each of some rows, by dataset and then by metric."""


class Key(Struct, frozen=True, order=True, gc=False):
    """Where a baseline is kept: its file (from the project's root), its test and its check."""

    file: str
    test: str
    check: str

    @property
    def module(self) -> str:
        """The path of the test module, less its suffix."""
        folder = PurePosixPath(self.file).parent
        return str(folder.parent.parent / folder.name)


def function_of(test: str) -> str:
    """Return a test's name without its parameters."""
    return test.partition("[")[0]


class Scale(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to read one metric's values."""

    higher_is_better: bool = True
    settings: str = ""
    span: Annotated[float, Meta(gt=0, le=1e100)] = 1.0


class Tolerances(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The drops that always pass."""

    share: Annotated[float, Meta(ge=0, lt=1)] = 0.01
    """A share of the metric's range, or of its baseline if it has no range."""
    by_metric: dict[str, Size] = {}
    """Drops in a metric's own units, which take the place of `share` for that metric."""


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


class Spans(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Ranges of a dataset's rows, each from its start up to but not including its stop."""

    starts: tuple[Count, ...] = ()
    stops: tuple[Count, ...] = ()
    leads: tuple[Number, ...] = ()
    """For incidents, the seconds from each logged start to its first row, unless all are 0."""

    def __post_init__(self) -> None:
        if len(self.starts) != len(self.stops) or len(self.leads) not in (0, len(self.starts)):
            raise ValueError("The starts, stops and leads differ in length")
        if any(map(operator.ge, self.starts, self.stops)):
            raise ValueError("A range of rows must stop after it starts")


class Totals(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What the user's own alerts achieve on all datasets together, as means over the seeds."""

    found: Size
    incidents: Count
    false_alerts: Size
    delay: Number | None = None
    """The median over the incidents that were found."""


class DatasetRecord(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """The results on one dataset, and the conditions under which they were measured."""

    data: str
    """A fingerprint of the values, the labels and the exclusions."""
    rows: Count | None = None
    """The length of the dataset. Formats 1 and 2 did not store it."""
    training_rows: Count = 0
    """How many of those come from `train=`."""
    features: str = ""
    """A digest of the features' names and of the training rows, which belong to the detector."""
    times: str = ""
    """A digest of the other rows' time stamps."""
    protocol: dict[str, str | int | bool]
    alerts: str
    ships: bool = False
    """Whether that rule gives the user's own alerts, and is not just a way to measure."""
    unlabelled: bool = False
    """Whether the incidents are the first seed's own alerts, because the data has no labels."""
    score_range: tuple[Number, ...] = ()
    """The first seed's lowest, median and highest score."""
    ranks: str = ""
    """A digest of the exact order of the first seed's scores, and of its alerts."""
    metrics: dict[str, Values]
    checksums: tuple[Number, ...] = ()
    """One for each seed's scores. Rounding hardly moves it."""
    orders: tuple[str, ...] = ()
    """For each seed, a digest of the order of its scores that rounding does not change."""
    tails: tuple[tuple[str, Count], ...] = ()
    """If some scores differ by less than rounding, each seed's order without those differences,
    and its number of different scores."""
    incidents: Spans | None = None
    """The labels. They are not stored for the catalog's data, which never changes."""
    excluded: Spans | None = None
    missed: tuple[Count, ...] | None = None
    """The incidents that a check may miss, by number. It is None if it may miss any."""
    owed: tuple[Count, ...] = ()
    """The incidents that some seed misses now, although nobody has accepted that."""
    events: EventScores | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(self.protocol.get(it, 0), int) for it in ("points", "warmup")):
            raise ValueError("The points and the warm-up of a protocol must be whole numbers")

    @property
    def conditions(self) -> tuple[str, dict[str, str | int | bool]]:
        """The data and the protocol. Values can be compared only if both are the same."""
        return self.data, self.protocol

    @property
    def in_time(self) -> bool:
        """Whether distances and delays were measured in time, and not in rows."""
        return self.protocol.get("clock") == "time"


class StepRow(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """One row of the verdict that an update reached."""

    dataset: str
    metric: str
    outcome: Outcome
    baseline: Number | None
    now: Number | None
    higher_is_better: bool


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """An update that accepted a drop, or that moved the baseline to new conditions.

    Values from before and after a move cannot be compared. So `diff` reads here what the
    detector gave under the old conditions.
    """

    number: Count
    left: str
    """A digest of the conditions before the update."""
    accepted: dict[str, float] = {}
    """The accepted means before the update, which show if the baseline was recorded anew."""
    outcome: Outcome
    changes: tuple[str, ...] = ()
    totals: str = ""
    """What the user's alerts achieved on the new data, in words."""
    rows: tuple[StepRow, ...] = ()


class Record(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, dict=True
):
    """The baseline of one check. Its fields are written in this order, the bulk last."""

    detector: str = ""
    arguments: str = ""
    """A digest of the detector's arguments alone."""
    code: str = ""
    """A digest of the detector's arguments, source and settings, if they can be known."""
    libraries: dict[str, str] = {}
    """The versions of the installed libraries that the detector uses."""
    means: dict[str, Number | None] = {}
    """For a person who reads the file. No verdict uses them."""
    totals: Totals | None = None
    seeding: Seeding
    first_seed: int
    tolerance: Tolerances | None = None
    """The check's tolerance when it was recorded. Format 1 did not store it."""
    dataset_tolerance: Tolerances | None = None
    scales: dict[str, Scale] = {}
    of_alerts: tuple[str, ...] = ()
    """The metrics that are computed from the user's own alerts."""
    cost: CostRecord | None = None
    floors: Table[Size] = {}
    """The least tolerance of each row whose tolerance is relative to its baseline."""
    spent: Table[Annotated[float, Meta(ge=0, le=1)]] = {}
    """The share of a row's tolerance that small drops had used up before the data changed."""
    accepted: Table[Values] = {}
    """What a person last accepted, in the rows where an update within noise followed it."""
    suite: dict[str, Values] = {}
    datasets: Annotated[dict[str, DatasetRecord], Meta(min_length=1)]
    unscaled: "Record | None" = None
    """The baseline on unscaled values, for the datasets on which the detector copes with them."""
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        lengths = {len(values) for values in self.rows.values()}
        parts = self.datasets.values()
        by_seed = [each for part in parts for each in (part.checksums, part.orders, part.tails)]
        digests = {len(each) for each in by_seed if each}
        if len(lengths) != 1 or digests - lengths:
            raise ValueError("Every metric needs one value for each seed")
        raw = self.unscaled
        if raw and (raw.unscaled or raw.datasets.keys() - self.datasets.keys()):
            raise ValueError("The unscaled baseline does not belong to this one")

    @cached_property
    def rows(self) -> dict[MetricKey, Values]:
        """The latest values, which are those that the recorded code gives."""
        parts = {name: part.metrics for name, part in self.datasets.items()}
        return by_row({WHOLE_SUITE: self.suite, **parts})

    @property
    def leading_rows(self) -> dict[MetricKey, Values]:
        """The rows that stand for the check: a suite's own, or else those of its one dataset."""
        return by_row({WHOLE_SUITE: self.suite}) or self.rows

    @cached_property
    def accepted_rows(self) -> dict[MetricKey, Values]:
        """The values that a person last accepted, which a check must not fall below."""
        accepted = by_row(self.accepted)
        return {row: accepted.get(row, values) for row, values in self.rows.items()}

    @property
    def seeds(self) -> int:
        return len(next(iter(self.rows.values())))

    @property
    def fingerprints(self) -> dict[str, str]:
        return {name: part.data for name, part in self.datasets.items()}

    @property
    def conditions(self) -> str:
        """A digest of the data and the protocols."""
        return _hashed({name: it.conditions for name, it in self.datasets.items()})[:8]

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
    return _hashed(record)[:16]


def _hashed(content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()


def cost_on(record: Record, names: Collection[str]) -> CostRecord:
    """Return the stored cost of these datasets alone. It is empty if no cost is guarded."""
    cost = record.cost or CostRecord({}, {})
    datasets = {name: it for name, it in cost.datasets.items() if name in names}
    return CostRecord(datasets, cost.limits)
