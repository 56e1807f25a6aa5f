"""Series that are published in a zip, and that a mirror may hold as plain files without sums."""

import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TypeVar

from pytest_tadeval.datasets.catalog.cache import locate
from pytest_tadeval.datasets.catalog.collection import Source
from pytest_tadeval.errors import DatasetError

Content = TypeVar("Content")
# A RuntimeError is zipfile's answer to a method of packing, or an encryption, that it lacks.
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError


def unpinned_zip(path: str, url: str) -> Source:
    """Return the source of a zip without a known sum. Each member has a CRC of its own."""
    return Source(path, urls=(url,), vet=_vet_zip)


def zip_member(path: str, archive: Source, parse: Callable[[IO[bytes]], object]) -> Source:
    """Return the source of one series. `parse` raises ValueError if a file is not that series."""
    return Source(path, archive=archive, vet=partial(_parse_file, parse))


def read_member(
    source: Source, parse: Callable[[IO[bytes]], Content], *, folder: str | None = None
) -> Content:
    """Parse the plain file, or else the member of its name, in `folder` or anywhere in the zip."""
    path, name = locate(source), PurePosixPath(source.path).name
    try:
        if path.name == name:
            return _parse_file(parse, path)
        with zipfile.ZipFile(path) as archive:
            member = _find(archive, name) if folder is None else folder + name
            with archive.open(member) as file:
                return parse(file)
    except (KeyError, ValueError, OSError, *_ZIP_ERRORS) as error:
        raise DatasetError(
            f"{path} does not hold the series {name}: {error}. Replace it with the original, or "
            "delete it if it is in the cache."
        ) from None


def _find(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    endings = f"/{name}", f"\\{name}"  # Some Windows tools write their own separator.
    members = [it for it in archive.infolist() if f"/{it.filename}".endswith(endings)]
    if not members:
        raise ValueError("no member has that name")
    if len({member.CRC for member in members}) > 1:
        raise ValueError(f"{' and '.join(member.filename for member in members)} differ")
    return members[0]


def _parse_file(parse: Callable[[IO[bytes]], Content], path: Path) -> Content:
    with path.open("rb") as file:
        return parse(file)


def _vet_zip(path: Path) -> None:
    try:
        zipfile.ZipFile(path).close()
    except _ZIP_ERRORS:
        raise ValueError("it is not a whole zip") from None
