"""The text of a baseline file, and the careful reading that baselines and reports share."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pytest_tadeval.baselines.record import Record
from pytest_tadeval.errors import BaselineError

FORMAT = 2
MOST_BYTES = 256 * 2**20
_VALUES_IN_LINE = 8

Entries = dict[str, dict[str, Record]]
"""Baselines by test, then by check."""

Shape = TypeVar("Shape")


class BaselineFile(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    tests: Entries


def read_bytes(path: Path) -> bytes:
    """Read a file that anyone may have written, up to just past the size limit."""
    try:
        if path.exists() and not path.is_file():
            raise BaselineError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, MOST_BYTES + 1))
    except OSError as error:
        raise BaselineError(f"Cannot read {path}: {error.strerror}.") from None


def decode(content: bytes, shape: type[Shape], source: object, *, newest: int = FORMAT) -> Shape:
    """Parse versioned JSON into `shape`, or raise an error that names `source`."""
    if len(content) > MOST_BYTES:
        raise BaselineError(f"{source} is over the limit of {MOST_BYTES >> 20} MiB.")
    if marker := re.search(rb"\n(<<<<<<<|=======|>>>>>>>)", b"\n" + content):
        line = content.count(b"\n", 0, marker.start()) + 1
        raise BaselineError(f"{source} has a merge conflict at line {line}. Resolve it first.")
    try:
        text = content.decode("utf-8-sig")
        document = json.loads(text, object_pairs_hook=_without_repeats)
        version = document.get("format") if isinstance(document, dict) else None
        if type(version) is not int or version < 1:
            raise ValueError('it has no "format" number')
        if version <= newest:
            return msgspec.json.decode(text, type=shape)
    except RecursionError:
        raise BaselineError(f"{source} is damaged: it is nested too deeply.") from None
    except (ValueError, msgspec.DecodeError) as error:
        raise BaselineError(f"{source} is damaged: {error}.") from None
    raise BaselineError(
        f"{source} has format {version}, and this release reads up to {newest}. "
        "Upgrade pytest-tadeval."
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A careless merge leaves two entries of one name, and JSON parsers keep the last in silence.
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{name!r} appears twice")
    return fields


def parse(content: bytes, source: object) -> Entries:
    """Read a file of any format. Format 2 only adds fields, so one schema reads both."""
    return decode(content, BaselineFile, source).tests


def render(entries: Entries) -> bytes:
    """The file's bytes: names sorted, fields in their order, and lists in short lines.

    >>> print(render({}).decode(), end="")
    {
      "format": 2,
      "tests": {}
    }
    """
    plain = msgspec.to_builtins(BaselineFile(FORMAT, entries), order="deterministic")
    return (_lay_out(plain, "") + "\n").encode()


_one_line = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _lay_out(value: object, indent: str) -> str:
    if isinstance(value, dict) and value:
        ends = "{}"
        lines = [f"{_one_line(name)}: {_lay_out(it, indent + '  ')}" for name, it in value.items()]
    elif isinstance(value, list | tuple) and len(value) > _VALUES_IN_LINE:
        ends = "[]"
        starts = range(0, len(value), _VALUES_IN_LINE)
        lines = [_one_line(value[start : start + _VALUES_IN_LINE])[1:-1] for start in starts]
    else:
        return _one_line(value)
    return f"{ends[0]}\n" + ",\n".join(f"{indent}  {it}" for it in lines) + f"\n{indent}{ends[1]}"
