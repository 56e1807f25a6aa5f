"""Which file holds a class or a function, and whether it is the project's or a library's."""

import glob
import os
import re
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

# The key is a distribution's name, and the value is its version.
Versions = dict[str, str]

_path = cache(Path)
_PYTHON = Path(sysconfig.get_path("stdlib"))
_PLUGIN = Path(__file__).parents[2]
# With a marker after a semicolon, a requirement holds only for some platforms or extras.
_REQUIREMENT = re.compile(rb"\nRequires-Dist: ([\w.-]+)[^;\n]*$", re.MULTILINE)


@cache
def libraries_of(file: Path) -> Versions | None:
    """Return the versions that stand in for a file's code, or None if it is the project's.

    The project's code is all code but Python's own, this plugin's and what was installed from a
    package index. So it includes a package that tox has installed from a folder or a wheel.

    >>> import json, river
    >>> libraries_of(Path(json.__file__)), "scipy" in libraries_of(Path(river.__file__))
    ({}, True)
    """
    if file.is_relative_to(_PLUGIN):
        return {}
    for inside in (file, *file.parents):
        if metadata := _distribution_of(inside):
            return None if _was_built_here(metadata) else _versions(metadata)
        if inside.parent.name in ("site-packages", "dist-packages"):
            # The system's package manager may leave no record of what it installs.
            return {inside.stem: str(getattr(sys.modules.get(inside.stem), "__version__", "?"))}
    return {} if any(map(file.is_relative_to, (_PYTHON, _PYTHON.with_name("DLLs")))) else None


def file_of(code: Any) -> Path | None:
    """Return the file of a function, a class or a module, or None if it has none."""
    if type(code) is FunctionType:
        # Code that `exec` has made is not in its module's file.
        is_made = code.__code__.co_filename[0] == "<" and "<frozen" not in code.__code__.co_filename
        namespace = {} if is_made else code.__globals__
    else:
        module = (
            code if issubclass(type(code), ModuleType) else sys.modules.get(str(code.__module__))
        )
        namespace = getattr(module, "__dict__", {})
    return _path(namespace["__file__"]) if namespace.get("__file__") else None


def is_test_module(file: Path) -> bool:
    """Whether a file has one of the names that pytest collects by default."""
    return file.stem == "conftest" or file.stem.startswith("test_") or file.stem.endswith("_test")


@cache
def _installed_in(folder: Path) -> dict[str, Path]:
    """Return the metadata folder of each distribution that is installed in a folder, by name."""
    names = glob.glob("*-*.dist-info", root_dir=folder)  # noqa: PTH207 (It is faster.)
    return {_normalised(name.partition("-")[0]): folder / name for name in names}


@cache
def _distribution_of(package: Path) -> Path | None:
    """Return the metadata folder of the distribution that installed a top-level package."""
    installed, name = _installed_in(package.parent), _normalised(package.name)
    line = re.compile(b"\n%s[/,]" % re.escape(os.fsencode(package.name)))
    # Trying similar names first saves reading every record.
    similar = sorted(installed, key=lambda it: (it != name, it[0] != name[:1], it))
    records = (installed[it] / "RECORD" for it in similar)
    return next((it.parent for it in records if line.search(b"\n" + _content(it))), None)


def _was_built_here(metadata: Path) -> bool:
    # conda builds its packages from folders too, and they keep the file that says so.
    is_direct = (metadata / "direct_url.json").exists()
    return is_direct and b"conda" not in _content(metadata / "INSTALLER")


@cache
def _versions(metadata: Path) -> Versions:
    """Return the version of a distribution, and of those that it requires on every platform."""
    installed = _installed_in(metadata.parent)
    required = map(bytes.decode, _REQUIREMENT.findall(_content(metadata / "METADATA")))
    names = set(map(_normalised, [metadata.name.partition("-")[0], *required]))
    # What follows a plus sign, as in torch's "+cpu", names the platform.
    return {it: re.split("[-+]", installed[it].stem)[1] for it in names & installed.keys()}


def _normalised(name: str) -> str:
    return re.sub("[-_.]+", "-", name).lower()


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.exists() else b""
