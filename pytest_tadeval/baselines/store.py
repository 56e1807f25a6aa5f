"""Baseline files on disk: where they are, and how to change them without losing any."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key, Record, function_of
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.wording import folded

FOLDER = "tad_baselines"
"""The default of the option `tad_baseline_dir`."""
LOCK_SECONDS = 120


def file_name(test: str) -> str:
    """The file that holds a test's baselines: one for each test function.

    >>> file_name("TestTrees::test_cardio[odds/cardio]")
    'TestTrees.test_cardio.json'
    """
    function = function_of(test).replace("::", ".")
    name = re.sub(r"[^\w.]|^\.", lambda match: quote(match[0], safe="").lstrip("."), function)
    if len(name.encode()) > 120:
        name = f"{name[:25]}-{hashlib.sha256(function.encode()).hexdigest()[:12]}"
    return f"{name}.json"


class Store:
    """The baselines of one project that lie in folders named `baseline_dir`.

    A sound file is read once. On most disks of macOS and Windows, names that differ only in case
    are one file. The store treats them so on every disk, and keeps the first spelling.
    """

    def __init__(self, root: Path, baseline_dir: str = FOLDER) -> None:
        self.root = root
        self.baseline_dir = baseline_dir
        self._files: dict[str, formats.Entries] = {}
        self._listings: dict[str, dict[str, str]] = {}

    def name(self, path: Path) -> str:
        """A path as seen from the project's root, with forward slashes."""
        return _relative(path, self.root)

    def path(self, name: str) -> Path:
        """The reverse of `name`. It removes "..", which would go astray if the root is a link."""
        return Path(os.path.normpath(self.root / name))

    def key(self, module: Path, test: str, check: str) -> Key:
        folder = _module_folder(module, self.root, self.baseline_dir)
        return Key(f"{folder}/{file_name(test)}", test, check)

    def located(self, key: Key) -> Key:
        """The key with its file spelled as on the disk."""
        above, name = posixpath.split(key.file)
        folder = self._folder(above)
        return Key(f"{folder}/{self._spelled(folder, name)}", key.test, key.check)

    def folder_of(self, module: Path) -> str:
        return self._folder(_module_folder(module, self.root, self.baseline_dir))

    def get(self, key: Key) -> Record | None:
        return self.checks(key).get(key.check)

    def checks(self, key: Key) -> dict[str, Record]:
        """All the baselines of the key's test, by the names of their checks."""
        return self.entries(self.located(key).file).get(key.test, {})

    def entries(self, file: str) -> formats.Entries:
        if file not in self._files:
            path = self.path(file)
            exists = os.path.lexists(path)
            self._files[file] = formats.parse(formats.read_bytes(path), file) if exists else {}
        return self._files[file]

    def files_beside(self, folder: Path) -> list[str]:
        """The baseline files of the test modules in a folder."""
        return sorted(self.name(path) for path in (folder / self.baseline_dir).glob("*/*.json"))

    def keys(self, file: str) -> list[Key]:
        return [Key(file, test, it) for test, checks in self.entries(file).items() for it in checks]

    def apply(self, changes: Mapping[Key, Record | None], tidy: Iterable[Path] = ()) -> None:
        """Store each record, or delete the entry where it is None.

        Every new file is first written as a draft, and no old file is replaced until all drafts
        are complete. Drafts that a killed process left behind are deleted, both beside the
        modules that change and in the folders of `tidy`.
        """
        folders = {self._writable(file).parents[2] for file in {key.file for key in changes}}
        folders.update(folder for folder in tidy if self._drafts(folder))
        try:
            with ExitStack() as stack:
                # A folder with two spellings would wait for its own lock.
                for folder in sorted({it.resolve() for it in folders}):
                    _lock(folder, stack)
                    for left in self._drafts(folder):
                        _remove(left)
                self._forget()  # another process may have written before the locks were taken
                paths = {self._writable(file): it for file, it in self._merged(changes).items()}
                drafts = {path: _draft(path, it, stack) for path, it in paths.items() if it}
                for path, draft in drafts.items():
                    draft.replace(path)
                for path in paths.keys() - drafts:
                    _remove(path)
        except OSError as error:
            raise BaselineError(f"Cannot write the baselines: {error}.") from None
        finally:
            self._forget()

    def _drafts(self, folder: Path) -> list[Path]:
        drafts = (folder / self.baseline_dir).glob("*/.*.json.draft")
        return [path for path in drafts if not _is_linked(path.with_name("file"))]

    def _forget(self) -> None:
        self._files.clear()
        self._listings.clear()

    def _spelled(self, folder: str, name: str) -> str:
        """The name if the folder has it, or else the first that differs from it only in case."""
        if folder not in self._listings:
            names = sorted(path.name for path in self.path(folder).glob("*"))
            alike = {folded(it): it for it in reversed(names)}
            self._listings[folder] = alike | {it: it for it in names}
        listing = self._listings[folder]
        # A file that is yet to be written keeps the spelling that is asked for first.
        return listing.get(name) or listing.setdefault(folded(name), name)

    def _folder(self, folder: str) -> str:
        """A module's folder. Its name may differ in case, unless another module has that name."""
        baselines, module = posixpath.split(folder)
        name = self._spelled(baselines, module)
        is_taken = self._spelled(posixpath.dirname(baselines), f"{name}.py") == f"{name}.py"
        return folder if is_taken else f"{baselines}/{name}"

    def _writable(self, file: str) -> Path:
        path = self.path(file)
        # The path must have the right shape both before and after ".." is resolved.
        folders = {it.parent.parent.name for it in (Path(file), path)}
        if folders != {self.baseline_dir} or path.suffix != ".json":
            raise BaselineError(f"{file!r} is not the name of a baseline file.")
        if _is_linked(path):
            raise BaselineError(f"{file} is behind a symbolic link, so it is not written.")
        return path

    def _merged(self, changes: Mapping[Key, Record | None]) -> dict[str, formats.Entries]:
        """The new content of each file that changes."""
        files: dict[str, formats.Entries] = {}
        for key in sorted(changes):
            file = self.located(key).file
            checks = files.setdefault(file, self.entries(file)).setdefault(key.test, {})
            if (record := changes[key]) is None:
                checks.pop(key.check, None)
            else:
                checks[key.check] = record
        return {
            file: {test: checks for test, checks in entries.items() if checks}
            for file, entries in files.items()
        }


# Every test needs these two several times, and working with paths is slow.
@cache
def _relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root) if path.drive == root.drive else path).as_posix()


@cache
def _module_folder(module: Path, root: Path, baseline_dir: str) -> str:
    return f"{_relative(module.parent / baseline_dir, root)}/{module.stem}"


def _is_linked(path: Path) -> bool:
    return path.resolve() != path.parents[2].resolve().joinpath(*path.parts[-3:])


def _lock(folder: Path, stack: ExitStack) -> None:
    from filelock import FileLock

    # The lock is in __pycache__, because processes may differ in TMPDIR, and git ignores it.
    path = folder / "__pycache__" / f"{FOLDER}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    stack.enter_context(FileLock(path, timeout=LOCK_SECONDS))


def _draft(path: Path, entries: formats.Entries, stack: ExitStack) -> Path:
    """Write a file's new content beside it."""
    content = formats.render(entries)
    try:
        formats.parse(content, path)
    except BaselineError as error:
        raise BaselineError(
            f"No baseline was changed, as this one could not be read again: {error} If it is too "
            "large, spread its checks over several test functions, which have a file each."
        ) from None
    draft = path.with_name(f".{path.name}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    stack.callback(draft.unlink, missing_ok=True)
    with draft.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return draft


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):  # the folders stay unless they are empty
        path.parent.rmdir()
        path.parents[1].rmdir()
