"""Baseline files on disk: where they are, and how to change them without losing any."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.errors import BaselineError

FOLDER = "tad_baselines"
LOCK_SECONDS = 120


def file_name(test: str) -> str:
    """The file that holds a test's baselines: one for each test function.

    >>> file_name("TestTrees::test_cardio[odds/cardio]")
    'TestTrees.test_cardio.json'
    """
    function = test.partition("[")[0].replace("::", ".")
    name = re.sub(r"[^\w.]|^\.", lambda match: quote(match[0], safe="").lstrip("."), function)
    if len(name.encode()) > 120:
        name = f"{name[:25]}-{hashlib.sha256(function.encode()).hexdigest()[:12]}"
    return f"{name}.json"


class Store:
    """The baselines of one project. Each file is read once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._files: dict[str, formats.Entries] = {}

    def key(self, module: Path, test: str, check: str) -> Key:
        return Key(self._name(module.parent / FOLDER / module.stem / file_name(test)), test, check)

    def get(self, key: Key) -> Record | None:
        return self.entries(key.file).get(key.test, {}).get(key.check)

    def entries(self, file: str) -> formats.Entries:
        if file not in self._files:
            path = self.root / file
            exists = os.path.lexists(path)
            self._files[file] = formats.parse(formats.read_bytes(path), file) if exists else {}
        return self._files[file]

    def files_beside(self, folder: Path) -> list[str]:
        """The baseline files of the test modules in a folder."""
        return sorted(self._name(path) for path in (folder / FOLDER).glob("*/*.json"))

    def keys(self, file: str) -> Iterator[Key]:
        for test, checks in self.entries(file).items():
            yield from (Key(file, test, check) for check in checks)

    def apply(self, changes: Mapping[Key, Record | None]) -> None:
        """Store each record, or delete the entry where it is None.

        Every new file is complete on disk before the first old one is replaced.
        """
        by_file: defaultdict[str, dict[Key, Record | None]] = defaultdict(dict)
        for key, record in changes.items():
            by_file[key.file][key] = record
        paths = {file: self._writable(file) for file in by_file}
        try:
            with ExitStack() as stack:
                for folder in sorted({path.parents[2] for path in paths.values()}):
                    _lock(folder, stack)
                drafts = {
                    path: _draft(path, self._merged(file, by_file[file]), stack)
                    for file, path in paths.items()
                }
                for path, draft in drafts.items():
                    _replace(path, draft)
        except OSError as error:
            raise BaselineError(f"Cannot write the baselines: {error}.") from None
        finally:
            self._files.clear()

    def _name(self, path: Path) -> str:
        inside = path.drive == self.root.drive
        return Path(os.path.relpath(path, self.root) if inside else path).as_posix()

    def _writable(self, file: str) -> Path:
        path = Path(os.path.normpath(self.root / file))
        *_, folder, module, name = "", "", "", *PurePosixPath(file).parts
        if folder != FOLDER or path.parents[1].name != FOLDER or not name.endswith(".json"):
            raise BaselineError(f"{file!r} is not the name of a baseline file.")
        if path.resolve() != path.parents[2].resolve() / FOLDER / module / name:
            raise BaselineError(f"{file} is behind a symbolic link, so it is not written.")
        return path

    def _merged(self, file: str, changes: Mapping[Key, Record | None]) -> formats.Entries:
        # Read again under the lock: another process may have written since.
        self._files.pop(file, None)
        entries = self.entries(file)
        for key, record in changes.items():
            checks = entries.setdefault(key.test, {})
            if record is None:
                checks.pop(key.check, None)
            else:
                checks[key.check] = record
        return {test: checks for test, checks in entries.items() if checks}


def _lock(folder: Path, stack: ExitStack) -> None:
    from filelock import FileLock

    # Every process sees __pycache__, whatever its TMPDIR, and no repository tracks it.
    path = folder / "__pycache__" / f"{FOLDER}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    stack.enter_context(FileLock(path, timeout=LOCK_SECONDS))


def _draft(path: Path, entries: formats.Entries, stack: ExitStack) -> Path | None:
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)  # left by a process that was killed
    if not entries:
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    stack.callback(draft.unlink, missing_ok=True)
    with draft.open("xb") as file:
        file.write(formats.render(entries))
        file.flush()
        os.fsync(file.fileno())
    return draft


def _replace(path: Path, draft: Path | None) -> None:
    if draft:
        draft.replace(path)
        return
    path.unlink(missing_ok=True)
    with suppress(OSError):  # the folders stay unless they are empty
        path.parent.rmdir()
        path.parents[1].rmdir()
