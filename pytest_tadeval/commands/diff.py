"""`diff`: what changed between two sets of baselines."""

import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.store import FOLDER
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports import markdown as markdown_view
from pytest_tadeval.reports import terminal
from pytest_tadeval.reports.table import Detail, ScoreTable
from pytest_tadeval.verdict.check import compare_records
from pytest_tadeval.verdict.result import Outcome, Result
from pytest_tadeval.wording import printable


def diff(old: str, new: str, verbose: bool, markdown: bool) -> int:
    before, after = _baselines(old), _baselines(new)
    if not before and not after:
        raise BaselineError(f"Neither {old} nor {new} holds a baseline.")
    results = [_result(key, before.get(key), record) for key, record in after.items()]
    gone = [f"Deleted: {_test(key)} ({key.check})" for key in sorted(before.keys() - after.keys())]
    if markdown:
        print(markdown_view.render(ScoreTable(results, errors=gone)), end="")
    else:
        changed = [each for each in results if verbose or each.outcome is not Outcome.UNCHANGED]
        lines = terminal.render(ScoreTable(changed), Detail.ALL if verbose else Detail.NORMAL)
        shown = [text for text, _ in lines[:-1]]
        print(*shown, *map(printable, gone), ScoreTable(results).summary(), sep="\n")
    worse = (Outcome.REGRESSED, Outcome.NOT_COMPARABLE)
    return 1 if gone or any(result.outcome in worse for result in results) else 0


def _result(key: Key, before: Record | None, after: Record) -> Result:
    outcome, scores, causes = compare_records(before, after)
    inputs = {name: part.data for name, part in after.datasets.items()}
    return Result(key.check, outcome, scores, _test(key), inputs=inputs, causes=causes)


def _test(key: Key) -> str:
    return f"{key.module}::{key.test}"


def _baselines(source: str) -> dict[Key, Record]:
    found = _in_folder(Path(source)) if Path(source).is_dir() else _in_revision(source)
    return {
        Key(name, test, check): record
        for name, content in found
        for test, checks in formats.parse(content, f"{name} in {source}").items()
        for check, record in checks.items()
    }


def _is_baseline(path: PurePosixPath) -> bool:
    hidden = any(part.startswith(".") or part == "site-packages" for part in path.parts)
    return path.match(f"{FOLDER}/*/*.json") and not hidden


def _in_folder(folder: Path) -> Iterator[tuple[str, bytes]]:
    """The files of a project, or else of a baselines folder itself, under whatever name."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob(f"{FOLDER}/*/*.json"))
    paths = {name: folder / name for name in names if _is_baseline(PurePosixPath(name))}
    if not paths and folder != Path():
        paths = {f"{FOLDER}/{it.parent.name}/{it.name}": it for it in folder.glob("*/*.json")}
    return ((name, formats.read_bytes(path)) for name, path in sorted(paths.items()))


def _in_revision(revision: str) -> Iterator[tuple[str, bytes]]:
    """The files at a revision, from the current folder down."""
    listing = _git(revision, "ls-tree", "-r", "-z", "--end-of-options", revision)
    blobs = {}
    for entry in listing.decode(errors="replace").split("\0")[:-1]:
        header, _, name = entry.partition("\t")
        if header.split()[1] == "blob" and _is_baseline(PurePosixPath(name)):
            blobs[name] = header.split()[2]
    asked = "".join(f"{blob}\n" for blob in blobs.values()).encode()
    contents, start = _git(revision, "cat-file", "--batch=%(objectsize)", given=asked), 0
    for name in blobs:
        header_end = contents.index(b"\n", start)
        end = header_end + 1 + int(contents[start:header_end])
        yield name, contents[header_end + 1 : end]
        start = end + 1


def _git(revision: str, *arguments: str, given: bytes = b"") -> bytes:
    try:
        return subprocess.check_output(["git", *arguments], input=given, stderr=subprocess.PIPE)
    except (OSError, subprocess.CalledProcessError) as error:
        reason = error if isinstance(error, OSError) else error.stderr.decode(errors="replace")
        raise BaselineError(
            f"{revision} is neither a folder nor a git revision: {str(reason).strip()}"
        ) from None
