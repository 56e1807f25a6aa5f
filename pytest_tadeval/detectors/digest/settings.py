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

from pytest_tadeval.datasets.fingerprint import DATA_FILES
from pytest_tadeval.detectors.digest.syntax import stamp_of

# A name that is put together at run time can be matched only by its pattern, if it ends like this.
_SUFFIXES = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".pkl", ".joblib", ".pt")
# These count even if the code does not name them, since a conftest or a framework may read them.
_USUAL = {stem + suffix for stem in ("settings", "config") for suffix in _SUFFIXES}
_OUR_REPORT = re.compile(rb'{"format":\d+,"base":')


def settings_facts(modules: Collection[Path], strings: set[str]) -> set[str]:
    """Return a fact for each file near the project's modules that one of the strings names."""
    if not (modules or strings):
        return set()
    # A string may be the name of an environment variable that holds the path.
    strings = strings | {os.environ[name] for name in strings.intersection(os.environ)}
    words = set("/".join(strings).replace("\\", "/").split("/"))
    # A name may be put together, as in f"{name}.json", "%s.json" % name or name + ".json".
    patterns = {re.sub(r"{\w*}|%s|^(?=\.)", "*", it) for it in words if it.endswith(_SUFFIXES)}
    here = Path.cwd()
    folders = {here}.union(*(_up_to_the_top(module, here) for module in modules))
    folders.update(Path(it).parent for it in strings if is_absolute(it) and Path(it).is_file())
    pending = [(folder, folder / "__init__.py" in modules) for folder in folders]
    stems, named = words | {module.stem for module in modules}, set()
    for folder, is_named in pending:
        for name in os.listdir(folder):  # noqa: PTH208 (It is faster, and every check calls it.)
            if name in words and (folder / name).is_dir():
                pending.append((folder / name, True))
            elif name in words or (modules and name in _USUAL):
                named.add(folder / name)
            elif patterns and name.endswith(_SUFFIXES):
                # "*.json" would match any stray file, so its folder or its stem must be named.
                is_likely = is_named or name.rpartition(".")[0] in stems
                usable = [it for it in patterns if is_likely or it.lstrip("*") not in _SUFFIXES]
                named.update(folder / name for it in usable if fnmatchcase(name, it))
    counted = (it for it in named if it.suffix != ".log" and it.resolve() not in DATA_FILES)
    checksums = {file: file_checksum(file, stamp_of(file)) for file in counted}
    return {f"{file.name}: {checksum}" for file, checksum in checksums.items() if checksum}


def is_absolute(text: str) -> bool:
    """Whether a text is the absolute path of something in a folder of this machine."""
    folder = os.path.dirname(text).rstrip("/\\")  # noqa: PTH120
    return os.path.isabs(folder) and os.path.isdir(folder)  # noqa: PTH112, PTH117


@lru_cache(maxsize=4096)
def file_checksum(file: Path, stamp: object) -> str:
    """Return a checksum that line ends do not change, or "" for a JSON report of this plugin.

    The file is read again only if its `stamp` has changed.
    """
    content = (file.read_bytes() if stamp else b"").replace(b"\r\n", b"\n")
    return "" if _OUR_REPORT.match(content) else hashlib.sha256(content).hexdigest()


@cache
def _up_to_the_top(module: Path, here: Path) -> list[Path]:
    """Return the folders from a module's own up to the top of its project, or the working one."""
    markers = ("pyproject.toml", "setup.py", ".git")
    tops = (
        it for it in module.parents if it == here or any((it / name).exists() for name in markers)
    )
    top = next(tops, module.parent)
    return [folder for folder in module.parents if folder.is_relative_to(top)]
