"""Find the frames and files that the user means, and give each its name."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from pytest_tadeval.datasets.arrays import is_frame
from pytest_tadeval.datasets.tables.options import Options
from pytest_tadeval.datasets.tables.reader import EXCEL, PARQUET, UNPACKERS, read_table
from pytest_tadeval.datasets.tables.table import Table, blaming, table_of
from pytest_tadeval.errors import DatasetError, InputError

Sources = dict[str, object]
"""Paths and frames by the name of their dataset."""

TABLES = (".csv", ".tsv", ".txt", *PARQUET)
ARCHIVES = (*UNPACKERS, ".zip")


def find_sources(method: str, source: object, name: str | None, options: Options) -> Sources:
    """Return what "from_frame", "from_file" or "many" was given, by the name of each dataset."""
    if method == "many":
        return _several(source, options)
    if is_path(source) != (method == "from_file"):
        raise InputError(
            f"{method} cannot take a {type(source).__name__}. Give a path to from_file, and a "
            "DataFrame to from_frame."
        )
    return {stem(as_path(source)) if name is None and is_path(source) else name or "": source}


def _several(source: Any, options: Options) -> Sources:
    is_list = isinstance(source, Iterable) and not is_frame(source)
    if isinstance(source, Mapping):
        found: Sources = by_name(source, str)
    elif is_path(source):
        beside = options.label, options.events, options.exclude, options.train
        files = [as_path(path) for path in beside if is_path(path) and as_path(path).is_file()]
        found = _files(as_path(source), files)
    elif is_frame(source) and options.by:
        found = {"frame": source}
    elif is_list and all(map(is_path, paths := list(source))):
        found = _named([(stem(as_path(path)), as_path(path)) for path in paths])
    else:
        raise InputError(
            "Dataset.many needs a folder, a glob, a list of paths, a dict of frames by name, or "
            f"one table and the column of its series as by=, not {type(source).__name__}."
        )
    if not found:
        raise DatasetError(
            f"There is no CSV, TSV or Parquet file at {source}, as seen from {Path.cwd()}. Choose "
            "other files with a glob such as 'data/*.xlsx'."
        )
    if options.by and len(found) > 1:
        raise InputError(f"by= splits one table, but there are {len(found)}. Join them first.")
    return dict(sorted(found.items()))


def by_name(given: Mapping[Any, Any], name_of: Callable[[Any], str]) -> dict[str, Any]:
    """Return the values under the names of their keys, and refuse keys that would share one."""
    keys: dict[str, Any] = {}
    for key in given:
        if (first := keys.setdefault(name := name_of(key), key)) is not key:
            raise DatasetError(f"{first!r} and {key!r} would have one name, {name!r}. Rename one.")
    return {name: given[key] for name, key in keys.items()}


def open_table(source: object, options: Options, argument: str = "") -> Table:
    """Read a file or take a frame. Errors name the file, or else the argument that gave it."""
    origin = str(source) if is_path(source) else argument and f"{argument}="
    origin += " (first sheet)" if origin.lower().endswith(EXCEL) else ""
    with blaming(origin):
        if is_path(source):
            table = read_table(as_path(source), options, bare_column=argument == "label")
        else:
            table = table_of(source, options)
    return replace(table, origin=origin)


def open_rows(given: Any, options: Options, argument: str) -> Table:
    """Open labels or training rows, which may also be an array or a Dataset."""
    if is_path(given) or is_frame(given):
        return open_table(given, options, argument)
    if hasattr(given, "time_index"):  # A Dataset.
        frame = given.to_frame()
        frame.index.name = frame.index.name or (None if given.timestamps is None else "time")
        return open_table(frame, options, argument)
    values = np.asarray(given, dtype=None if hasattr(given, "dtype") else object)
    if values.ndim not in (1, 2):
        raise InputError(f"{argument}= takes a frame, an array or a file, not {given!r:.80}.")
    table = open_table(pd.DataFrame(values).infer_objects(), options, argument)
    return replace(table, index=None)


def neighbours(sources: Sources) -> set[str]:
    """Return the names of the tables in the same folders, in lower case."""
    folders = {as_path(path).parent for path in sources.values() if is_path(path)}
    files = (file for folder in folders for file in folder.iterdir() if is_table(file))
    return {name.casefold() for file in files for name in file_names(file)}


def file_names(path: Path) -> list[str]:
    """Return the ways to name a file: its stem, and each tail of its path.

    >>> file_names(Path("data/pump.csv"))[:3]
    ['pump', 'pump.csv', 'data/pump.csv']
    """
    parts = path.absolute().as_posix().split("/")
    return [stem(path), *("/".join(parts[n:]) for n in reversed(range(len(parts))))]


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def as_path(given: Any) -> Path:
    # Path.expanduser would raise on a file named like ~backup.csv.
    return Path(os.path.expanduser(given))  # noqa: PTH111


def is_table(path: PurePath) -> bool:
    return _unpacked(path).suffix.lower() in TABLES and not path.name.startswith(".")


def stem(path: PurePath) -> str:
    return _unpacked(path).stem


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in ARCHIVES else path


def _files(source: Path, beside: list[Path]) -> Sources:
    """List a folder or a glob, without the files of labels, periods and training rows."""
    if source.is_file():
        return {stem(source): source}
    if source.is_dir():
        root, paths = source, [path for path in source.iterdir() if is_table(path)]
    else:
        # Names start where the pattern starts to vary, so that a new file renames no other.
        root = Path(*takewhile(lambda part: glob.escape(part) == part, source.parent.parts))
        paths = [*map(Path, glob.glob(str(source), recursive=True))]  # noqa: PTH207
    files = [
        path for path in sorted(paths) if path.is_file() and not any(map(path.samefile, beside))
    ]
    return _named([((f.parent.relative_to(root) / stem(f)).as_posix(), f) for f in files])


def _named(files: list[tuple[str, Path]]) -> Sources:
    for name, count in Counter(name for name, _ in files).items():
        if count > 1:
            twins = " and ".join(str(path) for other, path in files if other == name)
            raise DatasetError(
                f"{twins} would have one name, {name!r}. Choose with a glob, or give a dict of "
                "paths by name."
            )
    return dict(files)
