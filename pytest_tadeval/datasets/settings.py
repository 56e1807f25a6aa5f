"""Where data is kept and where it may come from, as the environment says now."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pytest_tadeval.datasets.sources import Source


@dataclass(frozen=True, repr=False)
class Address:
    """A URL that is shown without its password, in messages and in tracebacks."""

    url: str

    def __repr__(self) -> str:
        return re.sub(r"://[^/]*@", "://", self.url, count=1)

    @property
    def host(self) -> str:
        return repr(self).split("/")[2]


@dataclass(frozen=True)
class Settings:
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
