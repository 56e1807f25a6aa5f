"""The commands of `python -m pytest_tadeval`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from pytest_tadeval.errors import TadError
from pytest_tadeval.wording import printable


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return the exit status: 2 for bad input."""
    given = vars(_parser().parse_args(arguments))
    module, function = given.pop("call")
    try:
        status: int = getattr(import_module(f"{__name__}.{module}"), function)(**given)
    except TadError as error:
        print("error:", *map(printable, str(error).splitlines()), file=sys.stderr)
        return 2
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m pytest_tadeval")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=text)
        added.set_defaults(call=(module, name))
        return added

    datasets = command("datasets", "cache", "List datasets, their licences, and what is cached.")
    datasets.add_argument("patterns", nargs="*", metavar="PATTERN")

    fetch = command("fetch", "cache", "Download datasets into the cache.")
    fetch.add_argument("patterns", nargs="+", metavar="PATTERN")

    diff = command("diff", "diff", "Compare baselines. Exits with 1 if any got worse or is gone.")
    diff.add_argument("old", metavar="OLD", help="a folder or a git revision")
    diff.add_argument("new", metavar="NEW", nargs="?", default=".", help="likewise (default: .)")
    diff.add_argument("-v", "--verbose", action="store_true", help="list unchanged checks too")
    diff.add_argument("--markdown", action="store_true", help="print Markdown")

    accept = command("accept", "accept", "Apply the results in JSON reports to the baselines.")
    accept.add_argument("reports", nargs="+", type=Path, metavar="REPORT")
    accept.add_argument("--root", type=Path, default=Path(), help="pytest's rootdir (default: .)")
    return parser
