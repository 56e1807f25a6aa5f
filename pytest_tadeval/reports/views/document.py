"""The table as versioned JSON, for programs and for `accept`."""

from pathlib import Path

import msgspec

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key
from pytest_tadeval.reports.changes import BaseChanges
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.verdict.result import Result

FORMAT = 1


class JsonReport(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    base: BaseChanges | None = None
    results: list[Result]
    unchecked: list[Key] = []
    errors: list[str]


def render(table: ScoreTable) -> str:
    report = JsonReport(
        format=FORMAT,
        base=table.base,
        results=table.results,
        unchecked=list(table.unchecked),
        errors=list(table.errors),
    )
    return msgspec.json.encode(report).decode() + "\n"


def read(path: Path) -> list[Result]:
    return formats.decode(formats.read_bytes(path), JsonReport, path, newest=FORMAT).results
