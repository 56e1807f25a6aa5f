"""One file from one address, with a time-out, retries and a checksum."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pooch
import requests

from pytest_tadeval import progress
from pytest_tadeval.datasets.collection import Address, Source

TIMEOUT_SECONDS = 20.0
"""How long a host may stay silent."""
RETRY_WAITS = (1.0, 2.0)
CHUNK_BYTES = 2**16

# Without a network, each of a suite's files would otherwise sit through the same retries.
_unreachable_hosts: set[str] = set()


class DownloadError(Exception):
    """This address does not give the file. Another may."""


def download(source: Source, address: Address, target: Path) -> None:
    waits = [] if address.host in _unreachable_hosts else list(RETRY_WAITS)
    while True:
        try:
            return _attempt(source, address, target)
        except (requests.RequestException, ValueError) as error:
            if not waits or not _may_pass(error):
                if isinstance(error, requests.ConnectionError | requests.Timeout):
                    _unreachable_hosts.add(address.host)
                raise DownloadError(_cause(error)) from None
        target.unlink(missing_ok=True)
        time.sleep(waits.pop(0))


def _attempt(source: Source, address: Address, target: Path) -> None:
    with _progress(source) as bar:
        fetch = pooch.HTTPDownloader(bar, CHUNK_BYTES, timeout=TIMEOUT_SECONDS)
        pooch.retrieve(address.url, source.sha256, target.name, target.parent, downloader=fetch)
    if source.parse:
        source.parse(target.read_bytes())


@contextmanager
def _progress(source: Source) -> Iterator[Any]:
    """Show a bar on a terminal, in place of pooch's log lines, which hold the whole address."""
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    bar = progress.bar(source.path, 1, "B")
    try:
        yield bar
    finally:
        logger.setLevel(level)
        if bar is not None:
            bar.close()


def _status(error: Exception) -> int | None:
    response = error.response if isinstance(error, requests.HTTPError) else None
    return None if response is None else response.status_code


def _may_pass(error: Exception) -> bool:
    status = _status(error)
    return status is None or status >= 500 or status in (408, 429)


def _cause(error: Exception) -> str:
    if status := _status(error):
        return f"the host answered with status {status}"
    if not isinstance(error, requests.RequestException):
        return "the content fails its checksum or format, as a cut file or an HTML page would"
    # requests reports a time-out in the middle of the body as a ConnectionError.
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"timed out after {TIMEOUT_SECONDS:g} s of silence"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut short"
    return f"no connection ({type(error).__name__})"
