"""Stop anomaly detectors from getting worse unnoticed.

Every pytest run imports this module, so each public name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from pytest_tadeval import metrics
    from pytest_tadeval.assertions import (
        assert_at_least,
        assert_at_most,
        assert_beats_random,
        assert_bounded,
        assert_contract,
        assert_detects,
        assert_not_worse,
    )
    from pytest_tadeval.datasets import Collection, Dataset, Protocol, dataset_names, load_dataset
    from pytest_tadeval.errors import (
        BaselineError,
        DatasetError,
        DataUnavailableError,
        DetectorError,
        InputError,
        TadError,
        UndefinedMetricError,
    )
    from pytest_tadeval.plugin.fixture_types import CatalogFixture, RunFixture, SuiteFixture
    from pytest_tadeval.plugin.guard import BaselineFixture
    from pytest_tadeval.reports.ranking.comparison import Leaderboard, compare
    from pytest_tadeval.streaming import (
        Adapter,
        Batch,
        BestF1,
        Budgets,
        Conformal,
        GaussianTail,
        Metric,
        OwnAlerts,
        Quantile,
        Run,
        Stream,
        Suite,
        TopK,
        Totals,
        WalkForward,
        evaluate,
        evaluate_suite,
        metric,
    )
    from pytest_tadeval.undefined import Undefined

__all__ = [
    "Adapter",
    "BaselineError",
    "BaselineFixture",
    "Batch",
    "BestF1",
    "Budgets",
    "CatalogFixture",
    "Collection",
    "Conformal",
    "DataUnavailableError",
    "Dataset",
    "DatasetError",
    "DetectorError",
    "GaussianTail",
    "InputError",
    "Leaderboard",
    "Metric",
    "OwnAlerts",
    "Protocol",
    "Quantile",
    "Run",
    "RunFixture",
    "Stream",
    "Suite",
    "SuiteFixture",
    "TadError",
    "TopK",
    "Totals",
    "Undefined",
    "UndefinedMetricError",
    "WalkForward",
    "__version__",
    "assert_at_least",
    "assert_at_most",
    "assert_beats_random",
    "assert_bounded",
    "assert_contract",
    "assert_detects",
    "assert_not_worse",
    "compare",
    "dataset_names",
    "evaluate",
    "evaluate_suite",
    "load_dataset",
    "metric",
    "metrics",
]

# From the lightest up: a name comes from the first of these modules that has it.
_HOMES = (
    "errors",
    "undefined",
    "datasets",
    "streaming",
    "assertions",
    "reports.ranking.comparison",
    "plugin.fixture_types",
    "plugin.guard",
)


def _load(name: str) -> object:
    if name == "metrics":
        return import_module(f"{__name__}.metrics")
    for home in _HOMES if name in __all__ else ():
        if name in vars(module := import_module(f"{__name__}.{home}")):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# A type checker that saw this would accept the import of any name at all.
if not TYPE_CHECKING:
    __getattr__ = _load
