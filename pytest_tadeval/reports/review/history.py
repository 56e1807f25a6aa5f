"""Each check's baseline over a line of commits. Only git is read, and no detector runs."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import msgspec
from msgspec import Raw

from pytest_tadeval.baselines import formats
from pytest_tadeval.baselines.outcome import Outcome
from pytest_tadeval.baselines.record import Key, Record
from pytest_tadeval.baselines.renames import renames
from pytest_tadeval.baselines.revisions import Commit, Repository, records_in
from pytest_tadeval.errors import BaselineError
from pytest_tadeval.reports.review.differences import Difference, stored_mean
from pytest_tadeval.reports.table import entry_title
from pytest_tadeval.wording import COST_METRICS, value_text

_Text = tuple[Raw, int]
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
        conditions = [(part.data, part.protocol, part.alerts) for part in it.datasets.values()]
        values = it.rows, it.accepted, it.unscaled and it.unscaled.rows, it.cost
        return self.key, values, conditions, it.scales, it.tolerance, it.dataset_tolerance


@dataclass(frozen=True)
class Step:
    """A commit that changed a baseline, or the one at which its history begins."""

    commit: Commit
    outcome: str
    values: dict[str, float | None]
    """The stored mean of each metric. For a suite, these are the means over its datasets."""
    notes: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """The outcome of each metric in `values`."""

    def text(self, metric: str) -> str:
        return value_text(metric, self.values.get(metric), self.units.get(metric, ""))


@dataclass
class CheckHistory:
    versions: list[_Version]

    @property
    def heading(self) -> str:
        """The check's last name, and its last detector if the format stores one."""
        title = entry_title(self.versions[-1].key)
        record = next(filter(None, (it.record for it in reversed(self.versions))), None)
        return f"{title}: {record.detector}" if record and record.detector else title

    @property
    def titles(self) -> set[str]:
        """Every name that the check has had."""
        return {entry_title(key) for key in {version.key for version in self.versions}}

    def is_flat(self) -> bool:
        return not any(self._changes_backwards())

    def steps(self, most: int | None = None) -> list[Step | None]:
        """The first step and the latest ones, with None in the place of those left out."""
        latest = list(islice(self._changes_backwards(), None if most is None else most + 1))
        steps: list[Step | None] = [_step(*pair) for pair in reversed(latest[:most])]
        return [_step(None, self.versions[0]), *[None] * (len(latest) > len(steps)), *steps]

    def _changes_backwards(self) -> Iterator[tuple[_Version, _Version]]:
        pairs = zip(self.versions[-2::-1], self.versions[::-1], strict=False)
        return ((before, after) for before, after in pairs if before.gist != after.gist)


def metrics_of(steps: Iterable[Step | None]) -> list[str]:
    return list(dict.fromkeys(metric for step in steps if step for metric in step.values))


def _step(earlier: _Version | None, version: _Version) -> Step:
    if (record := version.record) is None:
        return Step(version.commit, "damaged" if version.text else "removed", {})
    old_key = earlier.key if earlier and earlier.key != version.key else None
    difference = Difference(version.key, earlier.record if earlier else None, record, old_key)
    result, rows = difference.result, list(record.leading_rows)
    values = {metric: stored_mean(record, (dataset, metric)) for dataset, metric in rows}
    costs = (it for it in result.scores if it.metric in COST_METRICS and it.dataset == rows[0][0])
    values |= {score.metric: score.now for score in costs}
    lines = difference.data_note, result.summary, *result.notes, *difference.notes
    outcome = "start" if version.place == 0 and version.commit.parent else result.outcome
    units = {score.metric: score.unit for score in result.scores}
    outcomes = {it.metric: it.outcome for it in result.scores if it.dataset == rows[0][0]}
    notes = tuple(dict.fromkeys(filter(None, lines)))
    return Step(version.commit, outcome, values, notes, units, outcomes)


class _UndecodedFile(msgspec.Struct):
    format: int
    tests: dict[str, dict[str, Raw]]


def _undecoded(name: str, content: bytes, place: str) -> dict[Key, _Text]:
    """The text of each entry in a file. Finding it is many times faster than decoding it."""
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        file = msgspec.json.decode(content, type=_UndecodedFile)
        if file.format <= formats.FORMAT:
            tests = file.tests.items()
            return {
                Key(name, test, check): (it[check], file.format)
                for test, it in tests
                for check in it
            }
    # The full reader accepts a byte order mark, and otherwise says what is wrong.
    records = records_in(name, content, place)
    return {
        key: (Raw(msgspec.json.encode(record)), formats.FORMAT) for key, record in records.items()
    }


class History:
    """The histories of all checks, made by playing the commits in order."""

    def __init__(self, repository: Repository, commits: list[Commit]) -> None:
        self.commits = commits
        self.problems: list[str] = []
        """The files that could not be read. Their checks keep the values that they had."""
        self._checks: dict[Key, CheckHistory] = {}
        self._files: dict[str, dict[Key, _Text]] = {}
        blobs = [(name, blob) for it in commits for name, blob in it.blobs.items() if blob]
        with closing(repository.contents(blobs)) as contents:
            for place, commit in enumerate(commits):
                changed: dict[Key, _Text | None] = {}
                for name, blob in commit.blobs.items():
                    changed |= self._read(name, next(contents) if blob else None, commit)
                self._play([_Version(place, commit, key, text) for key, text in changed.items()])

    @property
    def checks(self) -> list[CheckHistory]:
        """Every check's history. Those that changed come first."""
        return sorted((self._checks[key] for key in sorted(self._checks)), key=CheckHistory.is_flat)

    def _read(self, name: str, content: bytes | None, commit: Commit) -> dict[Key, _Text | None]:
        """The entries of a file that this commit changed, with None for those it deleted."""
        try:
            now = {} if content is None else _undecoded(name, content, f"at {commit.short}")
        except BaselineError as error:
            self.problems.append(str(error))
            return {}
        was, self._files[name] = self._files.get(name, {}), now
        # Without a copy, each entry's text would keep its whole file in memory.
        changed = {key: (it[0].copy(), it[1]) for key, it in now.items() if was.get(key) != it}
        return dict.fromkeys(was.keys() - now.keys()) | changed

    def _play(self, versions: list[_Version]) -> None:
        for version in versions:
            self._checks.setdefault(version.key, CheckHistory([])).versions.append(version)
        if gone := [version.key for version in versions if not version.text]:
            self._follow_renames(gone, versions[0].place)

    def _follow_renames(self, gone: list[Key], place: int) -> None:
        last = {key: self._checks[key].versions[-2] for key in gone}
        first = {key: it.versions[0] for key, it in self._checks.items() if it.versions[-1].text}
        since = min(version.place for version in last.values())
        # A test may be renamed in one commit and its old entry pruned in a later one. Such a
        # pair is joined only if both entries hold the same values.
        for born, surely in ((range(place, place + 1), False), (range(since + 1, place), True)):
            old = {key: it.record for key, it in last.items() if key in self._checks and it.record}
            new = {key: it.record for key, it in first.items() if it.place in born and it.record}
            for new_key, old_key in renames(old, new, surely=surely).items():
                if last[old_key].place < first[new_key].place:
                    self._checks[new_key].versions[:0] = self._checks.pop(old_key).versions[:-1]
