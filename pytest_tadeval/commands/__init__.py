"""The commands of `python -m pytest_tadeval`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_tadeval.commands.accept import accept
from pytest_tadeval.commands.diff import diff
from pytest_tadeval.errors import TadError
from pytest_tadeval.wording import aligned, printable


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return the exit status: 2 for bad input."""
    given = vars(_parser().parse_args(arguments))
    try:
        status: int = given.pop("call")(**given)
    except TadError as error:
        print("error:", *map(printable, str(error).splitlines()), file=sys.stderr)
        return 2
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m pytest_tadeval")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(call: Callable[..., int], text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(call.__name__, help=text, description=text)
        added.set_defaults(call=call)
        return added

    add = command(datasets, "List datasets, their licences, and what is cached.").add_argument
    add("patterns", nargs="*", metavar="PATTERN")

    add = command(fetch, "Download datasets into the cache.").add_argument
    add("patterns", nargs="+", metavar="PATTERN")

    add = command(diff, "Compare baselines. Exits with 1 if any got worse or is gone.").add_argument
    add("old", metavar="OLD", help="a folder, a git revision, A..B or A...B")
    add("new", metavar="NEW", nargs="?", help="likewise (default: the work tree)")
    add("-v", "--verbose", action="store_true", help="list unchanged checks too")
    add("--markdown", action="store_true", help="print Markdown")

    add = command(accept, "Apply the results in JSON reports to the baselines.").add_argument
    add("reports", nargs="+", type=Path, metavar="REPORT")
    add("--root", type=Path, default=Path(), help="pytest's rootdir (default: .)")
    return parser


def datasets(patterns: list[str], download: bool = False) -> int:
    import pytest_tadeval.datasets as catalog  # it loads numpy

    rows = [
        (each.name, f"{-(-each.size // 1000):,} kB" if each.size else "", each.state, each.licence)
        for each in (catalog.fetch if download else catalog.describe)(*patterns)
    ]
    print("\n".join(aligned([("dataset", "download", "state", "licence"), *rows], "lrll")))
    return 0


def fetch(patterns: list[str]) -> int:
    return datasets(patterns, download=True)
