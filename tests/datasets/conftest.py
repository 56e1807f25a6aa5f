import gzip
import hashlib
import io
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_tadeval.datasets import Dataset
from pytest_tadeval.datasets.catalog import download
from pytest_tadeval.datasets.catalog.collection import Source


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    """An empty cache for each test."""
    monkeypatch.setenv("TADEVAL_DATA_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(monkeypatch, tmp_path):
    """An empty folder mirror."""
    (tmp_path / "mirror").mkdir()
    monkeypatch.setenv("TADEVAL_MIRROR", str(tmp_path / "mirror"))
    return tmp_path / "mirror"


@pytest.fixture
def read(tmp_path):
    """Read this text as a file."""

    def read(text, **options):
        path = tmp_path / "pump.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Dataset.from_file(path, **options)

    return read


def put(folder, path, content):
    """Write a file into a mirror, and return the source that it satisfies."""
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(content)
    return Source(path, hashlib.sha256(content).hexdigest(), len(content))


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


class Host(ThreadingHTTPServer):
    """A host on loopback, which can be told to fail in the ways that real ones do."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = defaultdict(list)
        self.requests = []
        self.closing = threading.Event()

    def offer(self, path, content, *faults):
        """Serve a file, after failing once with each fault, and return its source.

        A fault is a status, a (status, Retry-After) pair, or a word that `Handler` knows.
        """
        self.files[path] = content
        self.faults[path] = list(faults)
        digest = hashlib.sha256(content).hexdigest()
        return Source(path, digest, len(content), (f"{self.url}/{path}",))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.lstrip("/")
        self.server.requests.append(path)
        self.server.authorization = self.headers["Authorization"]
        faults = self.server.faults[path]
        fault = faults.pop(0) if faults else None
        if fault == "silent":
            self.server.closing.wait(10)
            return
        if isinstance(fault, tuple):
            self.send_response(fault[0])
            self.send_header("Retry-After", fault[1])
            self.end_headers()
            return
        if isinstance(fault, int) or path not in self.server.files:
            self.send_error(fault or 404)
            return
        content = b"<html>Quota exceeded</html>" if fault == "html" else self.server.files[path]
        self.send_response(200)
        asked = "gzip" in self.headers["Accept-Encoding"]
        if fault == "packed if asked" and asked:
            content, fault = gzip.compress(content), "labelled gzip"
        if fault in ("labelled gzip", "labelled gzip without length"):
            self.send_header("Content-Encoding", "gzip")
        if not str(fault).endswith("without length"):
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        half = len(content) // 2
        self.wfile.write(content[:half])
        self.server.closing.wait({"stalled": 10, "slow": 0.5}.get(fault, 0))
        if fault not in ("cut", "cut without length", "stalled"):
            self.wfile.write(content[half:])

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    """Go online. A test that loads a catalog name must make this host the mirror first."""
    monkeypatch.delenv("TADEVAL_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY_WAITS", (0, 0))
    monkeypatch.setattr(download, "_failing_hosts", {})
    with Host() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.closing.set()
        server.shutdown()
        thread.join()


@pytest.fixture
def url_mirror(host, monkeypatch):
    monkeypatch.setenv("TADEVAL_MIRROR", f"{host.url}/")
    return host
