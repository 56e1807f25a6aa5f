"""What a baseline holds of a detector's cost. The field names are the file format."""

from typing import Annotated

from msgspec import Meta, Struct

from pytest_tadeval.wording import COST_METRICS

Size = Annotated[int, Meta(ge=1, le=2**62)]


class DatasetCost(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The cost on one dataset. What is not guarded is left out."""

    points: Size
    state: tuple[Size, ...] = ()
    """The bytes of state after each quarter of the stream, or once for a batch detector."""
    time: Annotated[float, Meta(ge=1e-100, le=1e100)] | None = None
    """The time for a point, in steps of the fixed workload."""
    waiting: Annotated[int, Meta(ge=0, le=100)] = 0
    """The percentage of that time in which the detector slept or waited."""
    batch: bool = False
    """Whether the detector takes all points at once."""
    peak: Size | None = None
    """The most bytes that were allocated at any moment of the run."""
    allocated: tuple[Annotated[int, Meta(ge=-(2**62), le=2**62)], ...] = ()
    """The bytes that were still allocated after each quarter, or once for a batch detector."""
    has_table: bool = False
    """Whether its code refers to a dict, set or cache with an entry for every second point."""
    fills_shared: bool = False
    """Whether that table was new, and a run was seen to leave objects behind all along."""


class CostRecord(Struct, frozen=True, forbid_unknown_fields=True):
    datasets: dict[str, DatasetCost]
    limits: dict[str, Annotated[float, Meta(gt=1, le=1e100)]]
    """For each guarded metric, the factor by which it may rise."""

    def __post_init__(self) -> None:
        if unknown := sorted(self.limits.keys() - COST_METRICS):
            raise ValueError(f"{unknown[0]!r} is no metric of cost")
