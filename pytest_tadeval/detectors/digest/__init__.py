"""A digest of a detector, which tells a check whether the detector was touched.

In doubt, code counts as touched: a needless change costs some seeds, and a missed one could hide a
drop. `objects` takes the detector apart, `imports` follows its classes and functions through the
project's files, and `settings` finds the other files that this code names. Each of them gives
facts, which are lines of text that are the same on every machine.
"""

from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from weakref import WeakKeyDictionary

from msgspec import Struct

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.digest.imports import reached_by
from pytest_tadeval.detectors.digest.objects import UNREADABLE, files_of, spelled, walk
from pytest_tadeval.detectors.digest.settings import settings_facts
from pytest_tadeval.detectors.digest.syntax import checksum
from pytest_tadeval.detectors.generators import seeded_globals
from pytest_tadeval.detectors.recipe import Built, Recipe
from pytest_tadeval.detectors.state import SEED_NAMES, is_a


class Digest(Struct, frozen=True):
    """What tells one version of a detector from another. A text is "" if it cannot be known."""

    arguments: str = ""
    """Covers the detector's name and arguments, so that most edits to its code leave it alone."""
    code: str = ""
    """Covers its arguments and weights, and the project's code and settings files that it uses."""
    libraries: dict[str, str] = {}
    """The versions of the installed distributions that it uses. They are no part of `code`."""


class _Outline(Struct, dict=True):
    """What a digest needs of a detector that has not run. It keeps none of its objects."""

    arguments: set[str] = set()
    """Facts about the values that its parts keep under the names of their parameters."""
    state: set[str] = set()
    """Facts about their other values, such as weights."""
    strings: set[str] = set()
    files: set[Path] = set()
    is_complete: bool = True
    """Whether all that should count could be read."""

    def add(self, name: str, root: object, *, arguments: bool, state: bool) -> None:
        """Add the code that an object holds, and if asked for, its arguments and its state."""
        for path, part, is_argument in walk(name, root):
            self.files |= files_of(part, needs_source=is_argument)
            # The attributes of a class are not built from the data, so they always count.
            is_wanted = (arguments if is_argument else state) or ".__class__." in path
            if is_wanted and (text := spelled(part)):
                (self.arguments if is_argument else self.state).add(f"{path} = {text}")
                self.is_complete &= part is not UNREADABLE
                if is_a(part, (str, PurePath)):
                    self.strings.add(str(part))

    @cached_property
    def digest(self) -> Digest:
        code = reached_by(frozenset(self.files))
        settings = settings_facts(code.stamps, code.strings | self.strings)
        facts = sorted(self.arguments | self.state | code.facts | settings)
        return Digest(
            checksum(sorted(self.arguments))[:6],
            checksum(facts)[:12] if self.is_complete else "",
            dict(sorted(code.versions.items())),
        )


_OUTLINES: WeakKeyDictionary[Recipe, _Outline] = WeakKeyDictionary()


def digest_of(recipe: Recipe, points: Points, seed: int) -> Digest:
    """Return the digest of a recipe, which is the same for all the datasets of a suite.

    The points and the seed serve to build the detector, if no run in this process has built it.

    >>> from river.anomaly import HalfSpaceTrees
    >>> def of(detector):
    ...     return digest_of(Recipe.of(detector), Points.of("synthetic/spikes"), 0)
    >>> of(HalfSpaceTrees(n_trees=5)) == of(HalfSpaceTrees(5)) != of(HalfSpaceTrees(6))
    True
    """
    # Code may have no source to read, and a digest must never fail a check.
    with suppress(Exception):
        if recipe not in _OUTLINES:
            with seeded_globals(seed):
                keep_outline(recipe, points, recipe.build(points, seed))
        return _OUTLINES[recipe].digest
    return Digest()


def keep_outline(recipe: Recipe, points: Points, built: Built) -> None:
    """Outline the first detector that a recipe builds, before it has seen a point."""
    if recipe in _OUTLINES:
        return
    outline, is_copy = _Outline(), recipe.origin == "instance"
    with suppress(Exception):
        # The built-in adapters are no code of the project's.
        if built.adapter and built.adapter in recipe.adapters:
            outline.add("adapter", built.adapter.connect, arguments=False, state=False)
        # The copy of an instance has been seeded, so its random weights are always the same.
        given = built.detector if is_copy and built.adapter else recipe.source
        outline.add("source", given, arguments=True, state=True)
        if not is_copy:
            # What is built from the data, as by a factory that takes `n_points`, changes with it.
            is_fixed = built.arguments.keys() <= set(SEED_NAMES)
            is_trained = built.trained or points.fit == "never"
            outline.add("made", built.detector, arguments=is_fixed, state=is_fixed and is_trained)
            # A factory may load another model for each dataset, and only the first is seen here.
            outline.is_complete &= is_fixed or not is_trained
        _OUTLINES[recipe] = outline
