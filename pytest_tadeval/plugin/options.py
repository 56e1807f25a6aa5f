"""Command-line and ini options."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from pytest_tadeval.errors import TadError

if TYPE_CHECKING:
    from pytest_tadeval.verdict.tolerances import CheckSettings
    from pytest_tadeval.verdict.update.policy import UpdatePolicy

_FLAGS = {
    "--tad-baseline": "Print the score table, and fail if no check ran. A missing baseline is "
    "recorded, and its test fails in that one run.",
    "--tad-refresh": "Record new checks, new data and improvements. Never accepts a drop.",
    "--tad-update": "Record every check as it is now, which also accepts drops.",
    "--tad-prune": "Delete the baselines that no test uses.",
    "--tad-table": "Print every value of every check, and the leaderboard.",
    "--tad-all-seeds": "Run every stored seed, also when the first one is unchanged.",
    "--tad-exact": "Fail every check whose scores changed at all, also for the better.",
    "--tad-report-values": "Include the values of your own data in the HTML report.",
    "--tad-offline": "Download nothing.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tadeval", "anomaly detector baselines")
    for flag, text in _FLAGS.items():
        group.addoption(flag, action="store_true", help=text)
    group.addoption(
        "--tad-report",
        action="append",
        default=[],
        metavar="PATH",
        help="Write the scores to a .md, .csv, .json or .html file. Can be repeated.",
    )
    group.addoption(
        "--tad-base",
        metavar="REV",
        help="Also report how the baselines differ from those of this git revision.",
    )
    group.addoption(
        "--tad-jobs",
        type=int,
        metavar="N",
        help="Spread a suite's datasets and a check's seeds over N processes; -1 for all cores.",
    )
    parser.addini(
        "tad_baseline_dir",
        "The name of the folder, beside each test file, that holds its baselines.",
        default="tad_baselines",
    )
    parser.addini("tad_tolerance", "Tolerated drop, as a share of the range (0.01).", "float", None)
    parser.addini("tad_seeds", "The most seeds that a check records or runs (64).", "int", None)
    parser.addini("tad_cost", "Also guard each detector's time and memory.", "bool", False)
    parser.addini("tad_jobs", "The default of --tad-jobs (1).", "int", 1)
    parser.addini("tad_offline", "Always act as --tad-offline.", "bool", False)
    parser.addini("tad_skip_missing_data", "Skip tests whose data cannot be had.", "bool", False)


@contextmanager
def as_usage_error(setting: str) -> Iterator[None]:
    """Refuse a bad setting as pytest refuses its own, before any test runs."""
    try:
        yield
    except TadError as error:
        raise pytest.UsageError(f"{setting}: {error}") from None


class Options:
    """The flags and ini options of one session."""

    def __init__(self, config: pytest.Config) -> None:
        given = config.option
        self._config = config
        self.report_values: bool = given.tad_report_values
        self.baseline_dir: str = self._ini("tad_baseline_dir")
        self.table: bool = given.tad_table
        self.reports = [config.invocation_params.dir / path for path in given.tad_report]
        self.offline: bool = given.tad_offline or self._ini("tad_offline")
        self.skip_missing_data: bool = self._ini("tad_skip_missing_data")
        self.jobs: int = self._ini("tad_jobs") if given.tad_jobs is None else given.tad_jobs
        self.cost: bool = self._ini("tad_cost")
        self.base: str | None = given.tad_base or None  # CI passes "" outside a pull request
        changes_baselines = given.tad_refresh or given.tad_update or given.tad_prune
        self.asked = any(
            (given.tad_baseline, self.table, changes_baselines, self.reports, self.base)
        )
        """Whether a flag asks for checks, so that a session without any still has a summary."""
        if self.jobs < 1 and self.jobs != -1:
            raise pytest.UsageError(f"--tad-jobs takes 1 or more, or -1, not {self.jobs}.")
        if not re.fullmatch(r"\.?\w[\w.+ -]*", self.baseline_dir):
            raise pytest.UsageError(
                "tad_baseline_dir is the name of a folder beside each test file, such as "
                f"tad_baselines-py313, and cannot be {self.baseline_dir!r}."
            )
        if self._ini("tad_tolerance") is not None or self._ini("tad_seeds") is not None:
            _ = self.limits  # refuse bad values before any test runs

    @cached_property
    def limits(self) -> CheckSettings:
        from pytest_tadeval.verdict.tolerances import CheckSettings

        given = self._config.option
        defaults = CheckSettings(
            all_seeds=given.tad_all_seeds, exact=given.tad_exact, cost=self.cost
        )
        with as_usage_error("tad_tolerance or tad_seeds"):
            return defaults.overridden(self._ini("tad_tolerance"), self._ini("tad_seeds"))

    @cached_property
    def policy(self) -> UpdatePolicy:
        from pytest_tadeval.verdict.update.policy import UpdatePolicy

        given = self._config.option
        return UpdatePolicy(
            update=given.tad_update,
            baseline=given.tad_baseline,
            propose=self.reports_to(".json"),
            refresh=given.tad_refresh,
            prune=given.tad_prune,
        )

    def reports_to(self, suffix: str) -> bool:
        return any(path.suffix.lower() == suffix for path in self.reports)

    def _ini(self, name: str) -> Any:
        try:
            return self._config.getini(name)
        except (TypeError, ValueError) as error:
            raise pytest.UsageError(f"{name}: {error}") from None


OPTIONS = pytest.StashKey[Options]()
