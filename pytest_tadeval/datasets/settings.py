"""Where data is kept and where it may come from, as the environment says now."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    data_dir: str
    mirror: str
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

    @property
    def mirror_url(self) -> str | None:
        is_url = self.mirror.lower().startswith(("http://", "https://"))
        return self.mirror.rstrip("/") if is_url else None

    @property
    def mirror_folder(self) -> Path | None:
        if not self.mirror or self.mirror_url:
            return None
        if self.mirror.lower().startswith("file://"):
            from urllib.parse import urlsplit
            from urllib.request import url2pathname

            return Path(url2pathname(urlsplit(self.mirror).path))
        return Path(self.mirror).expanduser()
