"""One file from one address, with a time-out, retries and a checksum."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pooch
import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from pytest_tadeval import progress
from pytest_tadeval.datasets.catalog.collection import Address, Source

TIMEOUT_SECONDS = 20.0
"""How long a host may stay silent."""
RETRY_WAITS = (1.0, 2.0)
LONGEST_WAIT_SECONDS = 120.0
"""A host whose Retry-After asks for more is given up at once."""
CHUNK_BYTES = 2**16

# These hosts have used up a file's retries. Each has the time until which it asked for a pause.
# Until such a host answers again, its other files get one attempt each, so a suite waits only once.
_failing_hosts: dict[str, float] = {}


class DownloadError(Exception):
    """This address does not give the file. Another may."""


def download(source: Source, address: Address, target: Path) -> None:
    """urllib3's `Retry` cannot replace this loop, since it does not repeat a cut or wrong body."""
    host = address.host
    if (pause := _failing_hosts.get(host, -math.inf) - time.monotonic()) > 0:
        raise DownloadError(f"the host has asked for no request in the next {math.ceil(pause)} s")
    waits = [] if host in _failing_hosts else list(RETRY_WAITS)
    while True:
        try:
            _attempt(source, address, target)
        except (requests.RequestException, ValueError) as error:
            status, pause = _answer(error)
            is_temporary = not status or status >= 500 or status in (408, 429)
            if not is_temporary or not waits or pause > LONGEST_WAIT_SECONDS:
                if is_temporary and isinstance(error, requests.RequestException):
                    _failing_hosts[host] = time.monotonic() + pause
                raise DownloadError(_cause(error, status, pause)) from None
        else:
            _failing_hosts.pop(host, None)
            return
        target.unlink(missing_ok=True)
        time.sleep(max(waits.pop(0), pause))


def _attempt(source: Source, address: Address, target: Path) -> None:
    options: dict[str, Any] = {"timeout": TIMEOUT_SECONDS}
    if source.path.endswith(".gz"):
        options["headers"] = {"Accept-Encoding": "identity"}
        options["hooks"] = {"response": partial(_keep_packed, source)}
    with _progress(source) as bar:
        fetch = pooch.HTTPDownloader(bar, CHUNK_BYTES, **options)
        pooch.retrieve(address.url, source.sha256, target.name, target.parent, downloader=fetch)
    if source.vet:
        source.vet(target)


def _keep_packed(source: Source, response: requests.Response, **_: object) -> None:
    """Keep requests from unpacking a .gz file that the host sends as "Content-Encoding: gzip".

    If the body's length is not the file's, the host packed it a second time, and that is undone.
    """
    if response.headers.get("Content-Length") in (None, str(source.size)):
        response.raw.headers.discard("Content-Encoding")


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


def _answer(error: Exception) -> tuple[int, float]:
    """Return the host's status and the seconds of pause that it asks for, or 0 for either."""
    if not isinstance(error, requests.HTTPError) or error.response is None:
        return 0, 0
    try:
        return error.response.status_code, Retry().get_retry_after(error.response.raw) or 0
    except InvalidHeader:
        return error.response.status_code, 0


def _cause(error: Exception, status: int, pause: float) -> str:
    if status:
        request = f" and asked for a pause of {math.ceil(pause)} s" if pause else ""
        return f"the host answered with status {status}{request}"
    if not isinstance(error, requests.RequestException):
        return "the content fails its checksum or format, as a cut file or an HTML page would"
    # requests reports a time-out in the middle of the body as a ConnectionError.
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"timed out after {TIMEOUT_SECONDS:g} s of silence"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut short"
    return f"no connection ({type(error).__name__})"
