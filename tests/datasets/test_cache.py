import gzip
import io
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from email.utils import formatdate

import pytest
from msgspec.structs import replace

from pytest_tadeval.datasets.catalog import collection, download
from pytest_tadeval.datasets.catalog.cache import cache_folder, fill_cache, locate
from pytest_tadeval.errors import DataUnavailableError
from tests.datasets.conftest import put

CONTENT = b"0.5,1\n" * 1000
PASSWORD = "hunter2"
PATH = "plant/pump.csv"


def kept(cache):
    return [p.name for p in cache.rglob("*") if p.is_file() and p.suffix != ".lock"]


def test_a_file_is_downloaded_once_and_then_serves_offline(host, cache, monkeypatch, capfd):
    source = host.offer(PATH, CONTENT)
    assert locate(source) == locate(source) == cache / PATH
    monkeypatch.setenv("TADEVAL_OFFLINE", "1")
    assert locate(source).read_bytes() == CONTENT
    assert host.requests == [PATH]
    assert capfd.readouterr() == ("", "")


def test_a_cached_file_has_ordinary_permissions(host, tmp_path):
    (tmp_path / "ordinary").touch()
    mode = locate(host.offer(PATH, CONTENT)).stat().st_mode
    assert mode == (tmp_path / "ordinary").stat().st_mode


FAULTS = {
    503: "status 503",
    429: "status 429",
    "html": "checksum",
    "cut": "cut",
    "cut without length": "checksum",
    "stalled": "timed out",
    "silent": "timed out",
}


@pytest.mark.parametrize(("fault", "cause"), FAULTS.items())
def test_a_failing_host_is_retried_and_leaves_nothing(host, cache, monkeypatch, fault, cause):
    if cause == "timed out":
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2)
    with pytest.raises(DataUnavailableError, match=rf"(?s){cause}.*TADEVAL_MIRROR"):
        locate(host.offer(PATH, CONTENT, fault, fault, fault))
    assert len(host.requests) == 3
    assert kept(cache) == []


@pytest.mark.parametrize("fault", [503, "html", "cut"])
def test_a_passing_fault_is_overcome(host, fault):
    assert locate(host.offer(PATH, CONTENT, fault, fault)).read_bytes() == CONTENT


def test_a_refusal_is_not_retried_and_the_next_address_serves(host):
    source = host.offer(PATH, CONTENT)
    source = replace(source, urls=(f"{host.url}/gone", *source.urls))
    assert locate(source).read_bytes() == CONTENT
    assert host.requests == ["gone", PATH]


def test_only_the_first_file_waits_for_a_host_that_is_down(host, monkeypatch):
    waits = []
    monkeypatch.setattr(download.time, "sleep", waits.append)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/pump.csv"
        source = replace(host.offer(PATH, CONTENT), urls=(url,))
        for _ in range(2):
            with pytest.raises(DataUnavailableError, match=r"no connection|timed out"):
                locate(source)
    assert len(waits) == 2


class Stopwatch:
    """Time that passes only in sleep."""

    def __init__(self):
        self.waits = []
        self.sleep = self.waits.append

    def monotonic(self):
        return sum(self.waits)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(download, "time", Stopwatch())
    return download.time


def three_files(host, *faults):
    return [host.offer(f"plant/{number}.csv", CONTENT, *faults) for number in range(3)]


@pytest.mark.parametrize("status", [429, 503])
def test_a_pause_that_the_host_asks_for_is_made_once_for_all_files(host, clock, status):
    sources = [host.offer(PATH, CONTENT, (status, "6")), *three_files(host)]
    assert [locate(source).read_bytes() for source in sources] == [CONTENT] * 4
    assert clock.waits == [6]


def test_a_pause_may_be_given_as_a_date_and_nonsense_is_ignored(host, clock):
    date = formatdate(time.time() + 50, usegmt=True)
    assert locate(host.offer(PATH, CONTENT, (429, date), (429, "soon"))).read_bytes() == CONTENT
    assert clock.waits == [pytest.approx(40, abs=10), 0]


@pytest.mark.parametrize(("pause", "waits"), [("6", [6, 6]), ("3600", [])])
def test_a_host_that_stays_busy_is_left_alone_until_its_pause_is_over(host, clock, pause, waits):
    first, *others = three_files(host)
    host.faults[first.path] = [(429, pause)] * (len(waits) + 1)
    with pytest.raises(DataUnavailableError, match=f"429 and asked for a pause of {pause} s"):
        locate(first)
    for source in others:
        with pytest.raises(DataUnavailableError, match=f"no request in the next {pause} s"):
            locate(source)
    assert (clock.waits, set(host.requests)) == (waits, {first.path})
    clock.sleep(int(pause))
    assert locate(first).read_bytes() == CONTENT


@pytest.mark.parametrize("status", [429, 503])
def test_a_failing_host_gets_its_retries_back_when_it_delivers(host, status):
    sources = three_files(host, status, status, status)
    for source in sources:
        with pytest.raises(DataUnavailableError, match=f"status {status}"):
            locate(source)
    assert len(host.requests) == 3 + 1 + 1
    assert [locate(source).read_bytes() for source in sources] == [CONTENT] * 3


@pytest.mark.parametrize(
    "habit", ["labelled gzip", "labelled gzip without length", "packed if asked"]
)
def test_a_gz_file_arrives_as_it_is_whatever_the_content_encoding(host, habit):
    packed = gzip.compress(CONTENT)
    assert locate(host.offer(f"{PATH}.gz", packed, habit)).read_bytes() == packed
    assert len(host.requests) == 1


def test_a_plain_file_that_is_packed_for_the_way_is_unpacked(host):
    assert locate(host.offer(PATH, CONTENT, "packed if asked")).read_bytes() == CONTENT
    assert len(host.requests) == 1


def test_a_damaged_cache_is_named_offline_and_mended_online(host, monkeypatch):
    source = host.offer(PATH, CONTENT)
    locate(source).write_bytes(CONTENT.replace(b"5", b"6"))
    with monkeypatch.context() as offline:
        offline.setenv("TADEVAL_OFFLINE", "1")
        with pytest.raises(DataUnavailableError, match=r"pump\.csv is damaged.*offline"):
            locate(source)
    assert locate(source).read_bytes() == CONTENT


def test_what_a_killed_download_left_is_cleared(host, cache):
    put(cache, f"{PATH}.part", CONTENT[:10])
    assert locate(host.offer(PATH, CONTENT)).read_bytes() == CONTENT
    assert kept(cache) == ["pump.csv"]


def test_an_interrupted_download_leaves_nothing(host, cache, monkeypatch):
    def interrupt(source, url, target):
        target.write_bytes(CONTENT[:10])
        raise KeyboardInterrupt

    monkeypatch.setattr(download, "download", interrupt)
    with pytest.raises(KeyboardInterrupt):
        locate(host.offer(PATH, CONTENT))
    assert kept(cache) == []


def test_a_cache_that_cannot_be_written_names_its_setting(host, cache):
    cache.write_text("a file, where a folder should be")
    with pytest.raises(DataUnavailableError, match="TADEVAL_DATA_DIR"):
        locate(host.offer(PATH, CONTENT))


def test_offline_asks_no_host_not_even_a_mirror(url_mirror, monkeypatch):
    monkeypatch.setenv("TADEVAL_OFFLINE", "1")
    with pytest.raises(DataUnavailableError, match=r"not cached.*offline.*fetch.*TADEVAL_MIRROR"):
        locate(url_mirror.offer(PATH, CONTENT))
    assert url_mirror.requests == []


def test_a_url_mirror_takes_the_place_of_upstream(url_mirror):
    source = replace(url_mirror.offer(PATH, CONTENT, 404), urls=(f"{url_mirror.url}/upstream",))
    with pytest.raises(DataUnavailableError, match=r"(?s)404.*Check TADEVAL_MIRROR"):
        locate(source)
    assert locate(source).read_bytes() == CONTENT
    assert url_mirror.requests == [PATH, PATH]


def test_a_mirrors_password_is_sent_and_never_shown(host, monkeypatch, capfd):
    monkeypatch.setenv("TADEVAL_MIRROR", host.url.replace("://", f"://ci:{PASSWORD}@"))
    with pytest.raises(DataUnavailableError) as caught:
        locate(host.offer(PATH, CONTENT, 403))
    assert host.authorization.startswith("Basic ")
    report = caught.getrepr(style="long", funcargs=True, showlocals=True)
    assert PASSWORD not in str(report) + "".join(capfd.readouterr())


def test_a_folder_mirror_is_only_read_and_works_offline(folder, cache):
    assert locate(put(folder, PATH, CONTENT)) == folder / PATH
    assert [path.name for path in folder.rglob("*")] == ["plant", "pump.csv"]
    assert not cache.exists()


def test_a_file_that_a_folder_mirror_lacks_is_not_sought_upstream(host, folder):
    source = host.offer(PATH, CONTENT)
    with pytest.raises(DataUnavailableError, match=r"TADEVAL_MIRROR folder .* lacks it"):
        locate(source)
    folder.rmdir()
    with pytest.raises(DataUnavailableError, match="does not exist"):
        locate(source)
    assert host.requests == []


def test_a_folder_mirror_is_checksummed(folder):
    source = put(folder, PATH, CONTENT)
    put(folder, PATH, CONTENT.replace(b"\n", b"\r\n"))
    with pytest.raises(DataUnavailableError, match=r"damaged.*checksum.*line ends"):
        locate(source)


def test_an_unreadable_mirror_is_named(folder):
    source = put(folder, PATH, CONTENT)
    with pytest.raises(DataUnavailableError, match="TADEVAL_MIRROR is damaged or unreadable"):
        locate(replace(source, path="plant"))


def test_a_file_is_hashed_again_only_when_it_changes(folder):
    source = put(folder, PATH, CONTENT)
    locate(source)
    misses = collection._sha256.cache_info().misses
    locate(source)
    assert collection._sha256.cache_info().misses == misses
    put(folder, PATH, CONTENT[:-1])
    with pytest.raises(DataUnavailableError, match="damaged"):
        locate(source)


def test_filling_the_cache_copies_from_a_folder_mirror(folder, cache, monkeypatch):
    source = put(folder, PATH, CONTENT)
    fill_cache(source)
    monkeypatch.delenv("TADEVAL_MIRROR")
    fill_cache(source)
    assert locate(source) == cache / PATH


def test_a_terminal_gets_a_progress_bar(host, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    locate(host.offer(PATH, CONTENT))
    assert f"{PATH}:" in sys.stderr.getvalue()
    assert "%|" in sys.stderr.getvalue()


WORKER = """
import sys
from pytest_tadeval.datasets.catalog import cache
from pytest_tadeval.datasets.catalog import collection
from pytest_tadeval.datasets.catalog import download
print("ready", flush=True)
sys.stdin.readline()
print(len(cache.locate(collection.Source(*sys.argv[1:])).read_bytes()))
"""


def test_four_processes_on_an_empty_cache_download_once(url_mirror):
    source = url_mirror.offer(PATH, CONTENT, "slow")
    command = [sys.executable, "-W", "error", "-c", WORKER, source.path, source.sha256]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen(command, **pipes) for _ in range(4)]
    assert [worker.stdout.readline() for worker in workers] == ["ready\n"] * 4
    for worker in workers:
        print(file=worker.stdin, flush=True)
    assert [int(worker.communicate(timeout=60)[0]) for worker in workers] == [len(CONTENT)] * 4
    assert url_mirror.requests == [PATH]


@pytest.mark.parametrize(
    ("value", "offline"), [("1", True), ("True", True), ("0", False), ("false", False), ("", False)]
)
def test_offline_is_read_as_a_switch(host, monkeypatch, value, offline):
    monkeypatch.setenv("TADEVAL_OFFLINE", value)
    with suppress(DataUnavailableError):
        locate(host.offer(PATH, CONTENT))
    assert host.requests == ([] if offline else [PATH])


def test_the_default_cache_is_the_users_own(monkeypatch):
    monkeypatch.delenv("TADEVAL_DATA_DIR")
    cache = cache_folder()
    assert cache.is_absolute()
    assert f"{os.sep}pytest-tadeval" in str(cache)
