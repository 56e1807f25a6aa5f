"""Find a source's file: in a folder mirror, in the cache, or by downloading it into the cache."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from pytest_tadeval.datasets.catalog.collection import Address, Collection, Source, checksum
from pytest_tadeval.datasets.dataset import Dataset
from pytest_tadeval.errors import DataUnavailableError


def settings_hash() -> int:
    """Return a number that changes with the settings. Unlike them, it holds no password."""
    return hash((_setting("DATA_DIR"), _setting("MIRROR"), _setting("OFFLINE")))


def _setting(name: str) -> str:
    return os.environ.get(f"TADEVAL_{name}", "").strip()


def cache_folder() -> Path:
    if folder := _setting("DATA_DIR"):
        return Path(folder).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("pytest-tadeval", appauthor=False)


def _mirror_folder() -> Path | None:
    mirror = _setting("MIRROR")
    is_url = mirror.lower().startswith(("http://", "https://"))
    return Path(mirror).expanduser() if mirror and not is_url else None


def downloaded(
    name: str, licence: str, read: Callable[..., Dataset], files: Mapping[str, tuple[Source, ...]]
) -> Collection:
    """Return a collection in which `read(key, *paths)` makes a dataset of that key's files."""

    def load(key: str) -> Dataset:
        return read(key, *map(locate, files[key]))

    return Collection(name, {key: partial(load, key) for key in files}, licence, files)


def locate(source: Source) -> Path:
    """Return the verified file, or the archive that holds it."""
    if found := mirrored(source):
        return found[1]
    return cached(source) or _download(source)


def fill_cache(source: Source) -> None:
    if cached(source):
        return
    if found := mirrored(source, vet=True):
        form, path = found
        _store(form, partial(shutil.copyfile, path))
    else:
        _download(source)


def mirrored(source: Source, *, vet: bool = False) -> tuple[Source, Path] | None:
    """Find a form of the file in a folder mirror. `vet` also parses one that has no known sum."""
    if (folder := _mirror_folder()) is None:
        return None
    for form in source.forms:
        path = folder / form.path
        try:
            if not path.exists():
                continue
            if form.sha256 or vet:
                form.verify(path)
        except (OSError, ValueError) as error:
            raise DataUnavailableError(
                f"{path} in TADEVAL_MIRROR is damaged or unreadable: {error}. Replace it with a "
                "readable copy of the original file, line ends unchanged."
            ) from None
        return form, path
    return None


def cached(source: Source) -> Path | None:
    for form in source.forms:
        if _is_whole(form, path := cache_folder() / form.path):
            return path
    return None


def _is_whole(source: Source, path: Path) -> bool:
    try:
        return checksum(path).encode() == (
            source.sha256.encode() if source.sha256 else _beside(path, "sha256").read_bytes()
        )
    except OSError:
        return False


def _beside(path: Path, extension: str) -> Path:
    return path.with_name(f"{path.name}.{extension}")


def _download(source: Source) -> Path:
    _require_network(source)
    from pytest_tadeval.datasets.catalog.download import DownloadError, download

    failures = []
    for form in source.forms:
        for address in _addresses(form):
            try:
                return _store(form, partial(download, form, address))
            except DownloadError as failure:
                failures.append(f"\n  {address}: {failure}")
    fix = "Check TADEVAL_MIRROR" if _setting("MIRROR") else "Try again, or set TADEVAL_MIRROR"
    raise DataUnavailableError(
        f"{source.path} could not be downloaded:{''.join(failures)}\n"
        f"{fix}: a folder or URL that holds {source.path}."
    )


def _addresses(source: Source) -> list[Address]:
    """Return where to download a file from: the mirror if there is one, or else upstream."""
    if mirror := _setting("MIRROR"):
        return [Address(f"{mirror.rstrip('/')}/{source.path}")]
    return [Address(url) for url in source.urls]


def _require_network(source: Source) -> None:
    damaged = [path for form in source.forms if (path := cache_folder() / form.path).exists()]
    state = f"its cached copy {damaged[0]} is damaged" if damaged else "it is not cached"
    if folder := _mirror_folder():
        raise DataUnavailableError(
            f"{' or '.join(form.path for form in source.forms)} is needed, but {state} and the "
            f"TADEVAL_MIRROR folder {folder} lacks it or does not exist. Add the file, or unset "
            "TADEVAL_MIRROR to download it."
        )
    if _setting("OFFLINE").lower() not in ("", "0", "false", "no", "off"):
        raise DataUnavailableError(
            f"{source.path} is needed, but {state} and this run is offline (--tad-offline or "
            "TADEVAL_OFFLINE). Fill the cache with `python -m pytest_tadeval fetch PATTERN` while "
            "online, or set TADEVAL_MIRROR to a folder that holds the file."
        )


def _store(source: Source, write: Callable[[Path], object]) -> Path:
    """Write the file under a lock, and move it into place only when it is complete."""
    from filelock import FileLock

    path = cache_folder() / source.path
    staged = _beside(path, "part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(path, "lock")):
            if _is_whole(source, path):  # Another process was first.
                return path
            try:
                write(staged)
                if source.sha256 is None:
                    _beside(path, "sha256").write_bytes(checksum(staged).encode())
                staged.replace(path)
            finally:
                staged.unlink(missing_ok=True)
    except OSError as error:
        raise DataUnavailableError(
            f"{source.path} cannot be written to the cache: {error}. Set TADEVAL_DATA_DIR to a "
            "writable folder with free space."
        ) from None
    return path
