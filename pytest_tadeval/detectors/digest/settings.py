"""Find the settings and weights that a detector's code may read, by the strings in that code.

Watching which files are opened would not do. A module reads its settings when it is imported,
before any fixture has run, and a cached function reads them only in the first test that calls it.
"""

import hashlib
import os
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path

from pytest_tadeval.detectors.digest.syntax import stamp_of

_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".env", ".xml", ".txt")
_WEIGHTS = (".npy", ".npz", ".pkl", ".joblib", ".pt", ".pth", ".onnx", ".safetensors", ".h5")
SUFFIXES = _SETTINGS + _WEIGHTS
# These count even if the code does not name them, since a conftest or a framework may read them.
_USUAL = {stem + suffix for stem in ("settings", "config") for suffix in _SETTINGS}


def settings_facts(modules: Collection[Path], strings: set[str]) -> set[str]:
    """Return a fact for each file near the project's modules that one of the strings names."""
    # A string may be the name of an environment variable that holds the path.
    strings = strings | {os.environ[name] for name in strings.intersection(os.environ)}
    words = set("/".join(strings).replace("\\", "/").split("/"))
    # A name may be put together, as in f"{name}.json", "%s.json" % name or name + ".json".
    patterns = {re.sub(r"{\w*}|%s|^(?=\.)", "*", it) for it in words if it.endswith(SUFFIXES)}
    # A library's detector has no module in the project, and only its arguments can name a file.
    folders = {Path.cwd()} if modules or patterns else set()
    folders.update(*(_up_to_the_top(module, Path.cwd()) for module in modules))
    folders.update(Path(it).parent for it in strings if it.endswith(SUFFIXES) and is_absolute(it))
    pending = [(folder, folder / "__init__.py" in modules) for folder in folders]
    stems, facts = words | {module.stem for module in modules}, set()
    for folder, is_named in pending:
        for name in os.listdir(folder):  # noqa: PTH208 (It is faster, and every check calls it.)
            if name in words and (folder / name).is_dir():
                pending.append((folder / name, True))
            elif name.endswith(SUFFIXES):
                # "*.json" would match reports too, so the file's folder or stem must be named.
                is_likely = is_named or name.rpartition(".")[0] in stems or name in words
                usable = [it for it in patterns if is_likely or it.lstrip("*") not in SUFFIXES]
                if name in _USUAL or any(fnmatchcase(name, pattern) for pattern in usable):
                    facts.add(f"{name}: {file_checksum(folder / name, stamp_of(folder / name))}")
    return facts


def is_absolute(text: str) -> bool:
    """Whether a text is the absolute path of something in a folder of this machine."""
    folder = os.path.dirname(text).rstrip("/\\")  # noqa: PTH120
    return os.path.isabs(folder) and os.path.isdir(folder)  # noqa: PTH112, PTH117


@lru_cache(maxsize=4096)
def file_checksum(file: Path, stamp: object) -> str:
    """Return a checksum that line ends do not change. `stamp` tells when to read the file again."""
    content = file.read_bytes() if stamp else b""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


@cache
def _up_to_the_top(module: Path, here: Path) -> list[Path]:
    """Return the folders from a module's own up to the top of its project, or the working one."""
    markers = ("pyproject.toml", "setup.py", ".git")
    tops = (
        it for it in module.parents if it == here or any((it / name).exists() for name in markers)
    )
    top = next(tops, module.parent)
    return [folder for folder in module.parents if folder.is_relative_to(top)]
