"""One file from one address, with a time-out, retries and a checksum."""

import math
import time
from contextlib import nullcontext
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

# These hosts have used up a file's retries. Each has the time until which it asked for a pause.
# Until such a host answers again, its other files get one attempt each, so a suite waits only once.
_failing_hosts: dict[str, float] = {}


class DownloadError(Exception):
    """This address does not give the file. Another may."""


def download(source: Source, address: Address, target: Path) -> None:
    """urllib3's `Retry` cannot replace this loop, since it does not repeat a cut or wrong body."""
    host = repr(address).split("/")[2]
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
        time.sleep(max(waits.pop(0), pause))


def _attempt(source: Source, address: Address, target: Path) -> None:
    options: dict[str, Any] = {"timeout": TIMEOUT_SECONDS, "chunk_size": 2**16}
    if source.path.endswith(".gz"):
        options.update(headers={"Accept-Encoding": "identity"}, hooks={"response": _keep_packed})
    with progress.bar(source.path, 1, "B") or nullcontext() as bar:
        pooch.HTTPDownloader(bar, **options)(address.url, target, None)
    source.verify(target)


def _keep_packed(response: requests.Response, **_: object) -> None:
    """Keep requests from unpacking a .gz file that the host sends as "Content-Encoding: gzip"."""
    response.raw.headers.discard("Content-Encoding")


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
    if isinstance(error, requests.RequestException):
        # The error's own text may hold the address with its password.
        return f"the connection failed, timed out or was cut short ({type(error).__name__})"
    return "the content fails its checksum or format, as a cut file or an HTML page would"
