"""The table as versioned JSON, for programs and for `accept`."""

from pathlib import Path

import msgspec

from pytest_tadeval.baselines import files
from pytest_tadeval.baselines.result import Result
from pytest_tadeval.reports.table import Table

FORMAT = 1


class Document(msgspec.Struct, frozen=True):
    format: int
    results: list[Result]
    errors: list[str]


def render(table: Table) -> str:
    return msgspec.json.encode(Document(FORMAT, table.results, list(table.errors))).decode() + "\n"


def read(path: Path) -> list[Result]:
    return files.decode(files.read_bytes(path), Document, path, newest=FORMAT).results
