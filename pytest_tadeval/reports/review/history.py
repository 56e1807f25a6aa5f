"""Each check's baseline over a line of commits. Only git is read, and no detector runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import msgspec
from msgspec.structs import replace

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.renames import renames
from pytest_tadeval.baselines.revisions import Commit, Repository
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.causes import notes
from pytest_tadeval.reports.review.differences import Difference
from pytest_tadeval.reports.table import entry_title
from pytest_tadeval.verdict.noise.seeds import mean_of
from pytest_tadeval.verdict.result import Row
from pytest_tadeval.wording import COST_METRICS

_Text = tuple[msgspec.Raw, int]
"""An entry as its file holds it, and the format of that file."""


@dataclass
class _Version:
    """An entry as one commit left it. Most are never shown, so each is decoded on demand."""

    place: int
    commit: Commit
    key: Key
    text: _Text | None
    """None if the commit deleted it."""

    @cached_property
    def record(self) -> Record | None:
        """The baseline, or None if it is deleted or damaged."""
        with suppress(ValueError):
            return self.text and formats.entry(*self.text)
        return None

    @cached_property
    def gist(self) -> object:
        """The fields whose change makes a step. A new digest of the code does not."""
        if (it := self.record) is None:
            return bool(self.text)
        parts = [(p.data, p.protocol, p.alerts, p.missed) for p in it.datasets.values()]
        values = it.rows, it.accepted, it.unscaled and it.unscaled.rows, it.cost
        return self.key, values, parts, it.scales, it.tolerance, it.dataset_tolerance


@dataclass(frozen=True)
class Step:
    """A commit that changed a baseline, or the one at which its history begins."""

    commit: Commit
    outcome: str
    rows: dict[str, Row]
    """Each metric's outcome and stored mean. For a suite, these are its own rows."""
    notes: list[str]

    def text(self, metric: str) -> str:
        row = self.rows.get(metric)
        return row.text(row.now) if row else ""


@dataclass
class CheckHistory:
    versions: list[_Version] = field(default_factory=list)

    @property
    def heading(self) -> str:
        """The check's last name, and its last detector if the format stores one."""
        title = entry_title(self.versions[-1].key)
        record = next(filter(None, (it.record for it in reversed(self.versions))), None)
        return f"{title}: {record.detector}" if record and record.detector else title

    @property
    def birth(self) -> int:
        """The place of the version with which the check was added, or last added again."""
        return max((at + 1 for at, it in enumerate(self.versions) if not it.text), default=0)

    def is_named(self, text: str) -> bool:
        """Whether any name that the check has had contains this text, in any case."""
        keys = {version.key for version in self.versions}
        return any(text.lower() in entry_title(key).lower() for key in keys)

    def steps(self, most: int | None = None) -> list[Step]:
        """The first step and the latest ones. The first has a note if any are left out."""
        first, changes = _step(None, self.versions[0]), self.changes_backwards()
        latest = [_step(*pair) for pair in islice(changes, most)]
        if any(changes):
            first.notes.append("Some steps after the first are left out: -v lists all.")
        return [first, *reversed(latest)]

    def changes_backwards(self) -> Iterator[tuple[_Version, _Version]]:
        pairs = zip(self.versions[-2::-1], self.versions[::-1], strict=False)
        return ((before, after) for before, after in pairs if before.gist != after.gist)


def metrics_of(steps: Iterable[Step]) -> list[str]:
    return list(dict.fromkeys(metric for step in steps for metric in step.rows))


def _step(earlier: _Version | None, version: _Version) -> Step:
    if (record := version.record) is None:
        return Step(version.commit, "damaged" if version.text else "removed", {}, [])
    old_key = earlier.key if earlier and earlier.text and earlier.key != version.key else None
    result = Difference(version.key, earlier.record if earlier else None, record, old_key).explained
    # After a change of the data, the result has the values under the old conditions.
    judged, leading = {row.row: row for row in result.scores}, list(record.leading_rows)
    rows = [replace(judged[it], now=mean_of(record.rows[it])) for it in leading if it in judged]
    rows += (
        it for it in result.scores if it.metric in COST_METRICS and it.dataset == leading[0][0]
    )
    outcome = "start" if version.place == 0 and version.commit.parent else result.outcome
    return Step(version.commit, outcome, {row.metric: row for row in rows}, notes(result))


def _undecoded(name: str, content: bytes, commit: Commit) -> dict[Key, _Text]:
    """The text of each entry in a file. Finding it is many times faster than decoding it."""
    try:
        file = msgspec.json.decode(content, type=formats.UnreadFile)
    except (ValueError, msgspec.DecodeError, RecursionError):
        # The careful reader accepts a byte order mark, and otherwise says what is wrong.
        file = formats.decode(content, formats.UnreadFile, f"{name} at {commit.short}")
    # Without a copy, each entry's text would keep its whole file in memory.
    return {
        Key(name, test, check): (text.copy(), file.format)
        for test, checks in file.tests.items()
        for check, text in checks.items()
    }


def histories(
    repository: Repository, commits: list[Commit]
) -> tuple[list[CheckHistory], list[str]]:
    """Play the commits in order, and return each check's history, with those that changed first.

    The second list has a message for each file that could not be read. The checks in such a file
    keep the values that they had.
    """
    checks: defaultdict[Key, CheckHistory] = defaultdict(CheckHistory)
    files: dict[str, dict[Key, _Text]] = {}
    problems = []
    contents = repository.contents(
        [it for commit in commits for it in commit.blobs.items() if it[1]]
    )
    for place, commit in enumerate(commits):
        changed: dict[Key, _Text | None] = {}
        for name, blob in commit.blobs.items():
            was, content = files.get(name, {}), next(contents) if blob else b""
            try:
                now = files[name] = _undecoded(name, content, commit) if blob else {}
            except BaselineError as error:
                problems.append(str(error))
            else:
                changed |= {it: now.get(it) for it in was | now if was.get(it) != now.get(it)}
        for key, text in changed.items():
            checks[key].versions.append(_Version(place, commit, key, text))
        if gone := [key for key, text in changed.items() if not text]:
            _follow_renames(checks, gone, place)
    by_name = (checks[key] for key in sorted(checks))
    return sorted(by_name, key=lambda it: not any(it.changes_backwards())), problems


def _follow_renames(checks: dict[Key, CheckHistory], gone: list[Key], place: int) -> None:
    last = {key: checks[key].versions[-2] for key in gone}
    first = {key: it.versions[it.birth] for key, it in checks.items() if it.versions[-1].text}
    since = min(version.place for version in last.values())
    # A test may be renamed in one commit and its old entry pruned in a later one. Such a pair is
    # joined only if both entries hold the same values.
    for born, surely in ((range(place, place + 1), False), (range(since + 1, place), True)):
        old = {key: it.record for key, it in last.items() if key in checks and it.record}
        new = {key: it.record for key, it in first.items() if it.place in born and it.record}
        for new_key, old_key in renames(old, new, surely=surely).items():
            if last[old_key].place < first[new_key].place:
                birth = checks[new_key].birth
                checks[new_key].versions[birth:birth] = checks.pop(old_key).versions[:-1]
