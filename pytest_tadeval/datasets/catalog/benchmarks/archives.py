"""Series that are published in a zip, and that a mirror may hold as plain files without sums."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from pytest_tadeval.errors import DatasetError
from pytest_tadeval.metrics.inputs import Floats

# A RuntimeError is zipfile's answer to a method of packing, or an encryption, that it lacks.
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError


def read_member(
    path: Path, member: str, parse: Callable[[str, Path | IO[bytes]], Floats]
) -> Floats:
    """Parse a plain file, or the member of a zip whose own path ends in `member`.

    `parse` gets the series' file name and the content. It raises ValueError if they do not agree.
    """
    try:
        if path.suffix != ".zip":
            return parse(Path(member).name, path)
        with zipfile.ZipFile(path) as archive, archive.open(_find(archive, member)) as file:
            return parse(Path(member).name, file)
    except (ValueError, OSError, *_ZIP_ERRORS) as error:
        raise DatasetError(
            f"{path} does not hold the series {Path(member).name}: {error}. Replace it with the "
            "original, or delete it if it is in the cache."
        ) from None


def _find(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    endings = f"/{name}", f"\\{name}"  # Some Windows tools write their own separator.
    members = [it for it in archive.infolist() if f"/{it.filename}".endswith(endings)]
    if (versions := len({member.CRC for member in members})) != 1:
        raise ValueError(f"{versions} different members have that name")
    return members[0]


def vet_zip(name: str, path: Path) -> None:
    """Check a zip without a known sum. Each member has a CRC of its own."""
    try:
        zipfile.ZipFile(path).close()
    except _ZIP_ERRORS:
        raise ValueError("it is not a whole zip") from None
