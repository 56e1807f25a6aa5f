"""What a baseline holds. The field names are the file format: see docs/baselines.md."""

import hashlib
from pathlib import PurePosixPath
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

MOST_SEEDS = 1000
WHOLE_SUITE = ""

Number = Annotated[float, Meta(ge=-1e100, le=1e100)]
Numbers = tuple[Number | None, ...]
Values = Annotated[Numbers, Meta(min_length=1, max_length=MOST_SEEDS)]
"""One value for each seed, with None where the metric is undefined."""

Seeding = Literal["seeded", "deterministic", "unrepeatable", "untried"]

MetricKey = tuple[str, str]
"""A dataset, or WHOLE_SUITE, and a metric: the unit that the verdict judges."""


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


class EventScores(Struct, frozen=True, forbid_unknown_fields=True):
    """How each labelled event fared, as means over the seeds."""

    auroc: Numbers
    delay: Numbers
    false_alerts: Numbers
    found: Numbers
    precision: Numbers
    recall: Numbers

    def __post_init__(self) -> None:
        if len({len(column) for column in msgspec.structs.astuple(self)}) != 1:
            raise ValueError("The event columns differ in length")


class DatasetRecord(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The results on one dataset, and what makes them comparable."""

    alerts: str
    data: str
    metrics: dict[str, Values]
    protocol: str
    scores: str
    events: EventScores | None = None


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The baseline of one check."""

    datasets: Annotated[dict[str, DatasetRecord], Meta(min_length=1)]
    first_seed: int
    seeding: Seeding
    scales: dict[str, Scale] = {}
    suite: dict[str, Values] = {}

    def __post_init__(self) -> None:
        if len({len(values) for values in self.rows.values()}) != 1:
            raise ValueError("Every metric needs one value for each seed")

    @property
    def rows(self) -> dict[MetricKey, Values]:
        rows = {(WHOLE_SUITE, metric): values for metric, values in self.suite.items()}
        for dataset, part in self.datasets.items():
            rows.update({(dataset, metric): values for metric, values in part.metrics.items()})
        return rows

    @property
    def seeds(self) -> int:
        return len(next(iter(self.rows.values())))

    def scale(self, metric: str) -> Scale:
        return self.scales.get(metric, Scale())


def digest(record: Record | None) -> str:
    """A short text that tells this baseline from any other, and from none."""
    return hashlib.sha256(msgspec.json.encode(record, order="sorted")).hexdigest()[:16]
