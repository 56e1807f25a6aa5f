"""The table as versioned JSON, for programs and for `accept`."""

from pathlib import Path

import msgspec

from pytest_tadeval.baselines import formats
from pytest_tadeval.reports.table import ScoreTable
from pytest_tadeval.verdict.result import Result

FORMAT = 1


class Document(msgspec.Struct, frozen=True):
    format: int
    results: list[Result]
    errors: list[str]


def render(table: ScoreTable) -> str:
    return msgspec.json.encode(Document(FORMAT, table.results, list(table.errors))).decode() + "\n"


def read(path: Path) -> list[Result]:
    return formats.decode(formats.read_bytes(path), Document, path, newest=FORMAT).results
