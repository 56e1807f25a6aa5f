"""A digest of a detector, which tells a check whether the detector was touched.

In doubt, code counts as touched: a needless change costs some seeds, and a missed one could hide a
drop. `objects` takes the detector apart, `imports` follows its classes and functions through the
project's files, and `settings` finds the other files that this code names. Each of them gives
facts, which are lines of text that are the same on every machine.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from pytest_tadeval.datasets.points import Points
from pytest_tadeval.detectors.digest.imports import reached_by
from pytest_tadeval.detectors.digest.objects import Outline
from pytest_tadeval.detectors.digest.settings import settings_facts
from pytest_tadeval.detectors.digest.syntax import checksum
from pytest_tadeval.detectors.generators import seeded_globals
from pytest_tadeval.detectors.recipe import Built, Recipe
from pytest_tadeval.detectors.state import SEED_NAMES

_OUTLINES: WeakKeyDictionary[Recipe, Outline] = WeakKeyDictionary()
_DIGESTS: WeakKeyDictionary[Recipe, Digest] = WeakKeyDictionary()


@dataclass(frozen=True)
class Digest:
    """What tells one version of a detector from another. A text is "" if it cannot be known."""

    arguments: str = ""
    """Covers the detector's name and arguments, so that most edits to its code leave it alone."""
    code: str = ""
    """Covers its arguments and weights, and the project's code and settings files that it uses."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The versions of the installed distributions that it uses. They are no part of `code`."""


def digest_of(recipe: Recipe, points: Points, seed: int) -> Digest:
    """Return the digest of a recipe, which is the same for all the datasets of a suite.

    The points and the seed serve to build the detector, if no run in this process has built it.

    >>> from river.anomaly import HalfSpaceTrees
    >>> def of(detector):
    ...     return digest_of(Recipe.of(detector), Points.of("synthetic/spikes"), 0)
    >>> of(HalfSpaceTrees(n_trees=5)) == of(HalfSpaceTrees(5)) != of(HalfSpaceTrees(6))
    True
    """
    if recipe not in _DIGESTS:
        _DIGESTS[recipe] = Digest()
        # Code may have no source to read, and a digest must never fail a check.
        with suppress(Exception):
            if recipe not in _OUTLINES:
                with seeded_globals(seed):
                    keep_outline(recipe, points, recipe.build(points, seed))
            _DIGESTS[recipe] = _digest(_OUTLINES[recipe])
    return _DIGESTS[recipe]


def keep_outline(recipe: Recipe, points: Points, built: Built) -> None:
    """Outline the first detector that a recipe builds, before it has seen a point."""
    if recipe in _OUTLINES:
        return
    with suppress(Exception):
        outline, adapter = Outline(), built.adapter
        outline.add("adapter", adapter and adapter.connect, arguments=False, state=False)
        if recipe.origin == "instance" and adapter:
            outline.add("detector", built.detector, arguments=True, state=True)
        else:
            # What is built from the data, as by a factory that takes `n_points`, changes with it.
            is_fixed = built.arguments.keys() <= set(SEED_NAMES)
            is_trained = recipe.origin != "instance" and (built.trained or points.fit == "never")
            outline.add("source", recipe.source, arguments=True, state=True)
            outline.add(
                "detector", built.detector, arguments=is_fixed, state=is_fixed and is_trained
            )
            # A factory may load another model for each dataset, and only the first is seen here.
            outline.is_complete &= is_fixed or not is_trained
        _OUTLINES[recipe] = outline


def _digest(outline: Outline) -> Digest:
    code = reached_by(frozenset(outline.files))
    settings = settings_facts(code.stamps, code.strings | outline.strings)
    facts = sorted(outline.arguments | outline.state | code.facts | settings)
    versions = dict(sorted(code.versions.items()))
    return Digest(
        checksum(sorted(outline.arguments))[:6],
        checksum(facts)[:12] if outline.is_complete else "",
        versions,
    )
