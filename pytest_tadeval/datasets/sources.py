"""The files behind the public collections: where they are, and what their bytes must be."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    path: str
    """Its place in a mirror and in the cache, with forward slashes."""
    sha256: str | None = None
    size: int | None = None
    urls: tuple[str, ...] = ()
    """Upstream addresses, in the order in which they are tried."""
    archive: Source | None = None
    """An archive that holds this file, and serves where the file itself is not to be had."""
    parse: Callable[[bytes], object] | None = None
    """Vets a download that has no known sum: it raises ValueError on the wrong content."""

    @property
    def forms(self) -> tuple[Source, ...]:
        return (self, self.archive) if self.archive else (self,)


def packaged_text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


SOURCES = {
    path: Source(path, facts["sha256"], facts["size"], tuple(facts["urls"]))
    for path, facts in json.loads(packaged_text("sources.json")).items()
}


def sources_in(folder: str) -> dict[str, Source]:
    """Return the sources under a folder, by their path in it without the extension."""
    return {
        path.removeprefix(folder).rpartition(".")[0]: source
        for path, source in SOURCES.items()
        if path.startswith(folder)
    }
