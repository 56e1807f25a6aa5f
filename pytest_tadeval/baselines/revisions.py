"""Baselines as git holds them. No output is parsed that a user's settings could alter."""

import subprocess
import tempfile
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import msgspec

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.store import FOLDER
from pytest_tadeval.errors import BaselineError

Files = dict[str, bytes]
"""The contents of baseline files, by their paths from the project's folder."""

_PATHS = f":(glob)**/{FOLDER}/*/*.json"
UNSHALLOW = (
    'This clone is shallow. Fetch the rest with `git fetch --unshallow origin "+refs/heads/*:'
    'refs/remotes/origin/*"`, or give actions/checkout `fetch-depth: 0`.'
)


def is_baseline(name: str) -> bool:
    """Whether a path is that of a project's own baseline file.

    >>> is_baseline("tad_baselines/test_a/test_b.json"), is_baseline(".tox/tad_baselines/a/b.json")
    (True, False)
    """
    path = PurePosixPath(name)
    foreign = any(part.startswith(".") or part == "site-packages" for part in path.parts)
    return path.match(f"{FOLDER}/*/*.json") and not foreign


def records_in(name: str, content: bytes, place: str) -> dict[Key, Record]:
    tests = formats.parse(content, f"{name} {place}")
    return {Key(name, test, check): tests[test][check] for test in tests for check in tests[test]}


class _UnparsedFile(msgspec.Struct):
    format: int
    tests: dict[str, dict[str, msgspec.Raw]]


def unread_entries(name: str, content: bytes, place: str) -> dict[Key, msgspec.Raw]:
    """Each entry's text, which is found many times faster than it is decoded."""
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        file = msgspec.json.decode(content, type=_UnparsedFile)
        if file.format <= formats.FORMAT:
            tests = file.tests.items()
            return {Key(name, test, check): it[check] for test, it in tests for check in it}
    # The careful reader takes a byte order mark, and otherwise says what is wrong.
    records = records_in(name, content, place)
    return {key: msgspec.Raw(msgspec.json.encode(record)) for key, record in records.items()}


def read_entry(text: msgspec.Raw) -> Record | None:
    """The baseline, or None if it is damaged."""
    try:
        return msgspec.json.decode(text, type=Record)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    date: str
    subject: str
    blobs: dict[str, str] = field(default_factory=dict)
    """The baseline files that it changed, each with its blob's id, or "" if it was deleted."""

    @property
    def short(self) -> str:
        return self.id[:7]


class Repository:
    """A git repository as seen from one of its folders: paths start there, and nothing is above."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    def resolve(self, revision: str) -> str:
        """The id of the commit that a revision names."""
        if commit := self._find(revision):
            return commit
        if self._find(f"origin/{revision}"):
            advice = f"Did you mean origin/{revision}?"
        else:
            advice = UNSHALLOW if self.shallow else "If it is on a remote, `git fetch` it first."
        raise BaselineError(f"git has no revision {revision!r} here. {advice}")

    def merge_base(self, one: str, other: str) -> str:
        """The commit at which two revisions parted."""
        if base := self._git("merge-base", self.resolve(one), self.resolve(other)).strip():
            return base
        advice = UNSHALLOW if self.shallow else ""
        raise BaselineError(f"{one} and {other} have no commit in common here. {advice}".rstrip())

    def span(self, text: str) -> tuple[str, str]:
        """The commits at the ends of A..B, or of A...B, which starts at their merge base."""
        start, dots, end = text.partition("..." if "..." in text else "..")
        start, end = start or "HEAD", end or "HEAD"
        first = self.merge_base(start, end) if dots == "..." else self.resolve(start)
        return first, self.resolve(end)

    def files_at(self, commit: str) -> Files:
        blobs = self._blobs_at(commit)
        return dict(zip(blobs, self.contents(list(blobs.values())), strict=True))

    def work_tree(self) -> Files:
        """The files as they are on disk, new ones too, but none that git ignores."""
        listing = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard", _PATHS)
        paths = {name: self.folder / name for name in listing.split("\0") if is_baseline(name)}
        return {name: formats.read_bytes(path) for name, path in paths.items() if path.exists()}

    def edits_with(self, word: str, commit: str) -> set[str]:
        """The Python files in which a line with this word has come or gone since a commit."""
        asked = "diff-index", f"-G{word}", "--name-only", "--relative", "-z", commit, "--", "*.py"
        return set(self._git(*asked).split("\0"))

    def mentions(self, commit: str, name: str, word: str) -> bool:
        """Whether a commit has this file, with this word in it."""
        return bool(self._git("grep", "-lwFe", word, commit, "--", f":(literal){name}"))

    def commits(self, start: str | None, end: str) -> list[Commit]:
        """The first-parent line from `start` to `end`, in order. The first has all its files."""
        line = self._log(end, *([f"^{start}"] if start else []))
        if start and (not line or line[0].parent):
            line[:0] = self._log("--max-count=1", line[0].parent if line else end)
        line[0].blobs.update(self._blobs_at(line[0].id))
        by_id = {commit.id: commit for commit in line}
        pairs = "".join(f"{commit.id} {commit.parent}\n" for commit in line[1:])
        changes = self._git("diff-tree", "--stdin", "-r", "-z", "--relative", _PATHS, given=pairs)
        # A commit's id, then ":mode mode blob blob status" and a path for each of its changes.
        fields, commit = iter(changes.split("\0")[:-1]), line[0]
        for text in fields:
            if not text.startswith(":"):
                commit = by_id[text]
            elif is_baseline(name := next(fields)):
                _, mode, _, blob, _ = text.split()
                commit.blobs[name] = blob if mode.startswith("100") else ""
        return line

    def contents(self, blobs: Sequence[str]) -> Generator[bytes, None, None]:
        """Each blob in turn, from one git process and with one blob in memory at a time."""
        with tempfile.TemporaryFile() as asked:
            asked.write("".join(f"{blob}\n" for blob in blobs).encode())
            asked.seek(0)
            command = ["git", "cat-file", "--batch=%(objectsize)", "--buffer"]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, cwd=self.folder, stdin=asked, stdout=pipe) as git:
                assert git.stdout is not None
                for blob in blobs:
                    if not (size := git.stdout.readline().strip()).isdigit():
                        raise BaselineError(f"git cannot read its object {blob}. Try `git fetch`.")
                    yield git.stdout.read(int(size))
                    git.stdout.read(1)

    def _find(self, revision: str) -> str:
        asked = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return self._git("rev-parse", *asked).strip()

    def _log(self, *arguments: str) -> list[Commit]:
        shape = (
            "--first-parent",
            "--reverse",
            "--encoding=UTF-8",
            "--format=%H%x00%P%x00%cs%x00%s",
        )
        lines = self._git("rev-list", *shape, *arguments, "--").split("\n")
        rows = (line.split("\0", 3) for line in lines if "\0" in line)
        return [Commit(id, parents.split(" ")[0], day, text) for id, parents, day, text in rows]

    def _blobs_at(self, commit: str) -> dict[str, str]:
        entries = (
            it.partition("\t") for it in self._git("ls-tree", "-r", "-z", commit).split("\0")
        )
        return {
            name: header.split()[2]
            for header, _, name in entries
            if FOLDER in name and header.startswith("100") and is_baseline(name)  # regular files
        }

    def _git(self, *arguments: str, given: str = "") -> str:
        """The command's output. Status 1 is git's way to say that it found nothing."""
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.folder, input=given.encode(), capture_output=True
            )
        except OSError as error:
            raise BaselineError(f"Cannot run git: {error.strerror}.") from None
        if done.returncode not in (0, 1):
            said = done.stderr.decode(errors="replace").strip()
            raise BaselineError(f"git failed in {self.folder.resolve()}: {said}")
        return done.stdout.decode(errors="replace")
