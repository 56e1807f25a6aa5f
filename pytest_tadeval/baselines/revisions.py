"""Baselines as git holds them. No output is parsed that a user's settings could alter."""

import os
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import Self

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.store import FOLDER
from pytest_tadeval.errors import BaselineError

Files = dict[str, bytes]
"""The contents of baseline files, by their paths from the project's folder."""

_UNSHALLOW = (
    'This clone is shallow. Fetch the rest with `git fetch --unshallow origin "+refs/heads/*:'
    'refs/remotes/origin/*"`, or give actions/checkout `fetch-depth: 0`.'
)

# git sets these for its hooks. They make git mistake a subfolder for the top of the work tree.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# How the modes of a regular file and of a submodule start in git's listings.
_FILE, _SUBMODULE = "100", "160"


def records_in(files: Files, place: str) -> dict[Key, Record]:
    """The baselines in these files. `place` says in an error which version of them it is."""
    return {
        Key(name, test, check): record
        for name, content in sorted(files.items())
        for test, checks in formats.parse(content, f"{name} {place}").items()
        for check, record in checks.items()
    }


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


@dataclass(frozen=True)
class Repository:
    """The part of a git repository that lies in one folder. All paths start at that folder."""

    folder: Path
    baseline_dir: str = FOLDER

    @property
    def shallow_note(self) -> str:
        """How to fetch the rest of a shallow clone. It is empty for a whole one."""
        return _UNSHALLOW if "true" in self._git("rev-parse", "--is-shallow-repository") else ""

    def is_baseline(self, name: str) -> bool:
        """Whether a path is that of a baseline file, and not of one in an installed package.

        >>> Repository(Path()).is_baseline(".ci/tad_baselines/test_a/test_b.json")
        True
        >>> Repository(Path()).is_baseline("site-packages/other/tad_baselines/test_a/test_b.json")
        False
        """
        parts = PurePosixPath(name).parts if name.endswith(".json") else ()
        return parts[-3:-2] == (self.baseline_dir,) and "site-packages" not in parts

    def has_revision(self, name: str) -> bool:
        """Whether a name is a revision. Outside a repository, or without git, none is."""
        with suppress(BaselineError):
            return bool(self._find(name))
        return False

    def resolve(self, revision: str) -> str:
        """The id of the commit that a revision names."""
        if commit := self._find(revision):
            return commit
        note = self.shallow_note or f"If it is on a remote, fetch it and try origin/{revision}."
        raise BaselineError(f"git has no revision {revision!r} in {self.folder.resolve()}. {note}")

    def merge_base(self, one: str, other: str) -> str:
        """The commit at which two revisions parted."""
        if base := self._git("merge-base", self.resolve(one), self.resolve(other)).strip():
            return base
        raise BaselineError(f"{one} and {other} have no commit in common here. {self.shallow_note}")

    def span(self, text: str) -> tuple[str, str]:
        """The commits at the ends of A..B, or of A...B, which starts at their merge base."""
        start, dots, end = text.partition("..." if "..." in text else "..")
        start, end = start or "HEAD", end or "HEAD"
        first = self.merge_base(start, end) if dots == "..." else self.resolve(start)
        return first, self.resolve(end)

    def files_at(self, commit: str, names: Collection[str] | None = None) -> Files:
        """The baseline files of a commit, or else the named files, also in its submodules."""
        tree = self._listing("ls-tree", "-r", commit)
        files = self._read(self._blobs(tree, names))
        for folder, inner in self._submodules(tree):
            # A shallow submodule may lack the commit. That is an error only if it has baselines.
            if inner._find(pinned := tree[folder][2]) or inner.work_tree():
                below = names and {name.removeprefix(f"{folder}/") for name in names}
                files |= _below(folder, inner.files_at(inner.resolve(pinned), below))
        return files

    def work_tree(self) -> Files:
        """The baseline files as they are on disk: new ones too, but none that git ignores."""
        index = self._listing("ls-files", "--stage")
        # A sparse checkout leaves files off the disk without deleting them, and tags them S.
        tagged = self._git("ls-files", "-z", "-t", "-co", "--exclude-standard", self._paths)
        tags = {line[2:]: line[0] for line in tagged.split("\0") if self.is_baseline(line[2:])}
        paths = {name: self.folder / name for name in tags}
        files = {name: formats.read_bytes(path) for name, path in paths.items() if path.exists()}
        files |= self._read({it: index[it][1] for it in tags.keys() - files if tags[it] == "S"})
        for name, inner in self._submodules(index):
            files |= _below(name, inner.work_tree())
        return files

    def commits(self, start: str | None, end: str) -> list[Commit]:
        """The first-parent line from `start` to `end`, in order. The first has all its files."""
        line = self._log(end, *([f"^{start}"] if start else []))
        if start and (not line or line[0].parent):
            line[:0] = self._log("--max-count=1", line[0].parent if line else end)
        line[0].blobs.update(self._blobs(self._listing("ls-tree", "-r", line[0].id)))
        by_id = {commit.id: commit for commit in line}
        pairs = "".join(f"{commit.id} {commit.parent}\n" for commit in line[1:])
        raw = self._git("diff-tree", "--stdin", "-r", "-z", "--relative", self._paths, given=pairs)
        # A commit's id, then ":mode mode blob blob status" and a path for each of its changes.
        fields, commit = iter(raw.split("\0")[:-1]), line[0]
        for text in fields:
            if not text.startswith(":"):
                commit = by_id[text]
            elif self.is_baseline(name := next(fields)):
                _, mode, _, blob, _ = text.split()
                commit.blobs[name] = blob if mode.startswith(_FILE) else ""
        return line

    def contents(self, blobs: Sequence[tuple[str, str]]) -> Iterator[bytes]:
        """The content of each (path, blob) in turn, as a checkout would write it to the disk."""
        names = "".join(f"{name}\0" for name in {name for name, _ in blobs})
        answers = self._git("check-attr", "-z", "--stdin", "filter", given=names).split("\0")
        filters = dict(zip(answers[::3], answers[2::3], strict=False))
        asked = "".join(f"{blob}\n" for _, blob in blobs)
        # All the versions of a long history may not fit into the memory.
        with TemporaryFile() as batch:
            self._run("cat-file", "--batch=%(objectsize)", given=asked, output=batch.fileno())
            batch.seek(0)
            for name, blob in blobs:
                if not (size := batch.readline().strip()).isdigit():
                    raise BaselineError(f"git cannot read its object {blob}. Try `git fetch`.")
                content = batch.read(int(size) + 1)[:-1]
                # A batch cannot apply a filter such as LFS, as it reports the unfiltered size.
                if filters.get(name, "unset") not in ("unspecified", "unset"):
                    path = self._git("rev-parse", "--show-prefix").rstrip("\n") + name
                    content = self._run("cat-file", "--filters", f"--path={path}", blob)
                yield content

    @property
    def _paths(self) -> str:
        return f":(glob)**/{self.baseline_dir}/*/*.json"

    def _read(self, blobs: dict[str, str]) -> Files:
        return dict(zip(blobs, self.contents(list(blobs.items())), strict=True)) if blobs else {}

    def _find(self, revision: str) -> str:
        asked = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        found = self._git("rev-parse", *asked).strip()
        return found if found.isalnum() else ""  # for "^main", git answers "^" and an id

    def _log(self, *arguments: str) -> list[Commit]:
        shape = "--first-parent", "--reverse", "--encoding=UTF-8", "--format=%H%x00%P%x00%cs%x00%s"
        lines = self._git("rev-list", *shape, *arguments, "--").split("\n")
        rows = (line.split("\0", 3) for line in lines if "\0" in line)
        return [Commit(id, parents.split(" ")[0], day, text) for id, parents, day, text in rows]

    def _listing(self, command: str, *arguments: str) -> dict[str, list[str]]:
        """The fields that `ls-tree` or `ls-files` prints for each path. The mode comes first."""
        lines = (line.partition("\t") for line in self._git(command, "-z", *arguments).split("\0"))
        return {name: fields.split() for fields, _, name in lines if name}

    def _blobs(
        self, tree: dict[str, list[str]], names: Collection[str] | None = None
    ) -> dict[str, str]:
        """The blob of each baseline file in a tree, or else of each of the named files."""
        wanted = filter(self.is_baseline, tree) if names is None else tree.keys() & names
        return {name: tree[name][2] for name in wanted if tree[name][0].startswith(_FILE)}

    def _submodules(self, listing: dict[str, list[str]]) -> Iterator[tuple[str, Self]]:
        for name, (mode, *_) in listing.items():
            if mode.startswith(_SUBMODULE) and (self.folder / name / ".git").exists():
                yield name, type(self)(self.folder / name, self.baseline_dir)

    def _git(self, *arguments: str, given: str = "") -> str:
        return self._run(*arguments, given=given).decode(errors="replace")

    def _run(self, *arguments: str, given: str = "", output: int = subprocess.PIPE) -> bytes:
        """The command's output. Status 1 is git's way to say that it found nothing."""
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env={name: it for name, it in os.environ.items() if name not in _HOOK_VARIABLES},
                input=given.encode(),
                stdout=output,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise BaselineError(f"Cannot run git: {error.strerror}.") from None
        if done.returncode not in (0, 1):
            said = done.stderr.decode(errors="replace").strip()
            raise BaselineError(f"git failed in {self.folder.resolve()}: {said}")
        return done.stdout


def _below(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}
