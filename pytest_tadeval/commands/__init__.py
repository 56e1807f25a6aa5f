"""The command `tadeval`, which also runs as `python -m pytest_tadeval`."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_tadeval import __version__
from pytest_tadeval.commands.accept import accept
from pytest_tadeval.commands.diff import diff
from pytest_tadeval.commands.history import history
from pytest_tadeval.commands.listing import datasets, fetch
from pytest_tadeval.errors import TadError
from pytest_tadeval.wording import printable


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return the exit status: 2 for bad input."""
    given = vars(_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Markdown goes into a file or a comment, which are UTF-8 whatever the console's encoding.
        encoding = "utf-8" if given.get("markdown") else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status: int = given.pop("call")(**given)
        sys.stdout.flush()
    except BrokenPipeError:  # This happens after `| head`, and Python would write again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (TadError, OSError) as error:
        print("error:", *map(printable, str(error).splitlines()), file=sys.stderr)
        return 2
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tadeval", description="Review and manage the baselines and data of pytest-tadeval."
    )
    parser.add_argument("--version", action="version", version=f"tadeval {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    baselines = argparse.ArgumentParser(add_help=False)
    baselines.add_argument(
        "--baseline-dir",
        metavar="NAME",
        help="the name of the folders that hold baselines "
        "(default: pytest's option tad_baseline_dir)",
    )

    def command(
        call: Callable[..., int], text: str, *parents: argparse.ArgumentParser
    ) -> Callable[..., argparse.Action]:
        """Add a command, and return the function that adds an argument to it."""
        added = commands.add_parser(call.__name__, help=text, description=text, parents=parents)
        added.set_defaults(call=call)
        return added.add_argument

    add = command(datasets, "List datasets, their licences, and what is cached.")
    add("patterns", nargs="*", metavar="PATTERN")

    add = command(fetch, "Download datasets into the cache.")
    add("patterns", nargs="+", metavar="PATTERN")

    add = command(diff, "Compare baselines. Exits with 1 if any got worse or is gone.", baselines)
    add("old", metavar="OLD", help="a folder, a git revision, A..B or A...B")
    add("new", metavar="NEW", nargs="?", help="likewise (default: the work tree)")
    add("-v", "--verbose", action="store_true", help="list unchanged checks too")
    add("--markdown", action="store_true", help="print Markdown")

    add = command(history, "Show the stored values of each check over git's commits.", baselines)
    add("revisions", metavar="RANGE", nargs="?", default="HEAD", help="a revision, A..B or A...B")
    add(
        "-k", dest="keyword", metavar="TEXT", default="", help="only checks with this in their name"
    )
    add("-v", "--verbose", action="store_true", help="show every step of a very long history")
    add("--markdown", action="store_true", help="print Markdown")
    add("--html", type=Path, metavar="PATH", help="write a page with a chart for each check")

    add = command(accept, "Apply the results in JSON reports to the baselines.", baselines)
    add("reports", nargs="+", type=Path, metavar="REPORT")
    add("--root", type=Path, default=Path(), help="pytest's rootdir (default: .)")
    return parser
