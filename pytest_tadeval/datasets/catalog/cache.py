"""Find a source's file: in a folder mirror, in the cache, or by downloading it into the cache."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from pytest_tadeval.datasets.catalog.collection import Address, Source
from pytest_tadeval.errors import DataUnavailableError

LARGE_FILE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Settings:
    """Where data is kept and where it may come from."""

    data_dir: str
    mirror: str = field(repr=False)  # It may hold a password, and tracebacks show arguments.
    offline: bool

    @classmethod
    def from_environment(cls) -> Settings:
        offline = os.environ.get("TADEVAL_OFFLINE", "").strip().lower()
        return cls(
            data_dir=os.environ.get("TADEVAL_DATA_DIR", "").strip(),
            mirror=os.environ.get("TADEVAL_MIRROR", "").strip(),
            offline=offline not in ("", "0", "false", "no", "off"),
        )

    @property
    def cache(self) -> Path:
        if self.data_dir:
            return Path(self.data_dir).expanduser()
        import platformdirs

        return platformdirs.user_cache_path("pytest-tadeval", appauthor=False)

    def addresses(self, source: Source) -> list[Address]:
        """Return where to download a file from: the mirror if there is one, or else upstream."""
        urls = [f"{self.mirror.rstrip('/')}/{source.path}"] if self.mirror else source.urls
        return [Address(url) for url in urls]

    @property
    def mirror_folder(self) -> Path | None:
        if not self.mirror or self.mirror.lower().startswith(("http://", "https://")):
            return None
        if self.mirror.lower().startswith("file://"):
            from urllib.parse import urlsplit
            from urllib.request import url2pathname

            return Path(url2pathname(urlsplit(self.mirror).path))
        return Path(self.mirror).expanduser()


def locate(source: Source) -> Path:
    """Return the verified file, or the archive that holds it."""
    settings = Settings.from_environment()
    if found := mirrored(source, settings):
        return found[1]
    return cached(source, settings) or _download(source, settings)


def fill_cache(source: Source) -> None:
    settings = Settings.from_environment()
    if cached(source, settings):
        return
    if found := mirrored(source, settings):
        form, path = found
        try:
            if form.vet:
                form.vet(path)
        except ValueError as error:
            raise DataUnavailableError(
                f"{path} in TADEVAL_MIRROR is damaged: {error}. Replace it with the original file."
            ) from None
        _store(form, settings, partial(shutil.copyfile, path))
    else:
        _download(source, settings)


def mirrored(source: Source, settings: Settings) -> tuple[Source, Path] | None:
    if (folder := settings.mirror_folder) is None:
        return None
    for form in source.forms:
        path = folder / form.path
        try:
            path.open("rb").close()
            digest = form.sha256 and _sha256(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise DataUnavailableError(f"TADEVAL_MIRROR cannot be read: {error}") from None
        if digest != form.sha256:
            raise DataUnavailableError(
                f"{path} in TADEVAL_MIRROR is damaged: its SHA-256 checksum is {digest}, not "
                f"{form.sha256}. Replace it with the original file, line ends unchanged."
            )
        return form, path
    return None


def cached(source: Source, settings: Settings) -> Path | None:
    for form in source.forms:
        if _is_whole(form, path := settings.cache / form.path):
            return path
    return None


def _is_whole(source: Source, path: Path) -> bool:
    try:
        return _sha256(path).encode() == (
            source.sha256.encode() if source.sha256 else _beside(path, "sha256").read_bytes()
        )
    except OSError:
        return False


def _sha256(path: Path) -> str:
    status = path.stat()
    if status.st_size < LARGE_FILE_BYTES:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return _remembered_digest(path, status.st_size, status.st_mtime_ns)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=16)
def _remembered_digest(path: Path, size: int, modified: int) -> str:
    """Hash an archive once, not once for each of its members."""
    return _digest(path)


def _beside(path: Path, extension: str) -> Path:
    return path.with_name(f"{path.name}.{extension}")


def _download(source: Source, settings: Settings) -> Path:
    _require_network(source, settings)
    from pytest_tadeval.datasets.catalog.download import DownloadError, download

    failures = []
    for form in source.forms:
        for address in settings.addresses(form):
            try:
                return _store(form, settings, partial(download, form, address))
            except DownloadError as failure:
                failures.append(f"\n  {address}: {failure}")
    fix = "Check TADEVAL_MIRROR" if settings.mirror else "Try again, or set TADEVAL_MIRROR"
    raise DataUnavailableError(
        f"{source.path} could not be downloaded:{''.join(failures)}\n"
        f"{fix}: a folder or URL that holds {source.path}."
    )


def _require_network(source: Source, settings: Settings) -> None:
    damaged = [path for form in source.forms if (path := settings.cache / form.path).exists()]
    state = f"its cached copy {damaged[0]} is damaged" if damaged else "it is not cached"
    if folder := settings.mirror_folder:
        lack = "lacks it" if folder.is_dir() else "does not exist"
        raise DataUnavailableError(
            f"{' or '.join(form.path for form in source.forms)} is needed, but {state} and the "
            f"TADEVAL_MIRROR folder {folder} {lack}. Add the file, or unset TADEVAL_MIRROR to "
            "download it."
        )
    if settings.offline:
        raise DataUnavailableError(
            f"{source.path} is needed, but {state} and this run is offline (--tad-offline or "
            "TADEVAL_OFFLINE). Fill the cache with `python -m pytest_tadeval fetch PATTERN` while "
            "online, or set TADEVAL_MIRROR to a folder that holds the file."
        )


def _store(source: Source, settings: Settings, write: Callable[[Path], object]) -> Path:
    """Write the file under a lock, and move it into place only when it is complete."""
    from filelock import FileLock

    path = settings.cache / source.path
    staging = _beside(path, "partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(path, "lock")):
            if _is_whole(source, path):  # Another process was first.
                return path
            shutil.rmtree(staging, ignore_errors=True)  # A killed process may have left it.
            staging.mkdir()
            try:
                write(staged := staging / path.name)
                # pooch's temporary files are private; the new folder has the user's usual mode.
                staged.chmod(staging.stat().st_mode & 0o666)
                if source.sha256 is None:
                    _beside(path, "sha256").write_bytes(_digest(staged).encode())
                staged.replace(path)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise DataUnavailableError(
            f"{source.path} cannot be written to the cache: {error}. Set TADEVAL_DATA_DIR to a "
            "writable folder with free space."
        ) from None
    return path
