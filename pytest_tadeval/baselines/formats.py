"""The text of a baseline file, and the careful reading that baselines and reports share."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from pytest_tadeval.baselines.migrations import upgraded
from pytest_tadeval.baselines.record import Record
from pytest_tadeval.errors import BaselineError

FORMAT = 3
MOST_BYTES = 256 * 2**20
_VALUES_IN_LINE = 6
_IN_ONE_LINE = ("protocol", "totals")

Entries = dict[str, dict[str, Record]]
"""Baselines by test, then by check."""

Shape = TypeVar("Shape")


class _Versioned(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class UnreadFile(msgspec.Struct, forbid_unknown_fields=True):
    """A file of a known format, with each entry still as its text."""

    format: Annotated[int, msgspec.Meta(ge=1, le=FORMAT)]
    tests: dict[str, dict[str, msgspec.Raw]]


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
    _check_size(content, source)
    try:
        text = content.decode("utf-8-sig")
        # Finding the version checks the syntax and builds nothing, so most damage costs little.
        if (version := msgspec.json.decode(text, type=_Versioned).format) <= newest:
            decoded = msgspec.json.decode(text, type=shape)
            json.loads(text, object_pairs_hook=_refuse_repeats, parse_float=bool)
            return decoded
    except MemoryError:
        raise BaselineError(f"{source} does not fit in memory.") from None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        if marker := re.search(rb"\n(<<<<<<<|=======|>>>>>>>)", b"\n" + content):
            line = content.count(b"\n", 0, marker.start()) + 1
            raise BaselineError(
                f"{source} has a merge conflict at line {line}. Resolve it first."
            ) from None
        raise BaselineError(f"{source} is damaged: {error!s:.300}.") from None
    raise BaselineError(
        f"{source} has format {version}, and this release reads up to {newest}. "
        "Upgrade pytest-tadeval."
    )


def _check_size(content: bytes, source: object) -> None:
    if len(content) > MOST_BYTES:
        raise BaselineError(f"{source} is over the limit of {MOST_BYTES >> 20} MiB.")
    # Denser text than any release writes would take many times its size in memory.
    for marks, least_bytes in ((b",", 5), (b"[{:", 20)):
        most = MOST_BYTES // least_bytes
        if len(content) > most and sum(map(content.count, marks)) > most:
            raise BaselineError(f"{source} is over the limit of {most:,} values.")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    # A careless merge leaves two entries of one name, and JSON parsers keep the last in silence.
    if len(dict(pairs)) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{name!r} appears twice")


def parse(content: bytes, source: object) -> Entries:
    """Read a file of any format. Entries of older formats are converted to the newest."""
    file = decode(content, UnreadFile, source)
    entries: Entries = {test: {} for test in file.tests}
    for test, checks in file.tests.items():
        for check, text in checks.items():
            try:
                entries[test][check] = entry(text, file.format)
            except ValueError as error:
                raise BaselineError(f"{source} is damaged in {test!r:.200}: {error}.") from None
    return entries


def entry(text: msgspec.Raw, format: int) -> Record:
    """Read one baseline from a file of this format, or raise a ValueError."""
    try:
        if format == FORMAT:
            return msgspec.json.decode(text, type=Record)
        fields = msgspec.json.decode(text, type=dict[str, Any])
        # `msgspec.convert` of version 0.19 crashes on a whole number that no float can hold.
        return msgspec.json.decode(msgspec.json.encode(upgraded(fields, format)), type=Record)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{error!s:.300}") from None


def render(entries: Entries) -> bytes:
    """The file's bytes: names sorted, fields in their order, and lists in short lines.

    >>> print(render({}).decode(), end="")
    {
      "format": 3,
      "tests": {}
    }
    """
    plain = msgspec.to_builtins({"format": FORMAT, "tests": entries}, order="deterministic")
    return (_lay_out(plain, "") + "\n").encode()


_one_line = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _lay_out(value: object, indent: str) -> str:
    if isinstance(value, dict) and value:
        ends = "{}"
        lines = [
            f"{_one_line(name)}: "
            + (_one_line(it) if name in _IN_ONE_LINE else _lay_out(it, indent + "  "))
            for name, it in value.items()
        ]
    elif isinstance(value, list | tuple) and value and isinstance(value[0], dict | list | tuple):
        ends, lines = "[]", [_lay_out(it, indent + "  ") for it in value]
    elif isinstance(value, list | tuple) and len(value) > _VALUES_IN_LINE:
        ends = "[]"
        starts = range(0, len(value), _VALUES_IN_LINE)
        lines = [_one_line(value[start : start + _VALUES_IN_LINE])[1:-1] for start in starts]
    else:
        return _one_line(value)
    return f"{ends[0]}\n" + ",\n".join(f"{indent}  {it}" for it in lines) + f"\n{indent}{ends[1]}"
